"""What `rotscope analyze` costs, start-up included. Linux only.

python benchmarks/batch.py [speed] [transcripts] [length] [memory] [start] [dask] [--data FOLDER]
"""

import argparse
import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
from contextlib import suppress
from itertools import islice
from pathlib import Path
from time import perf_counter, process_time
from typing import NamedTuple

import load
import psutil
from chats import write_chats

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from support.cluster import cluster
from support.transcripts import ClaudeLog

# The kernel's figure for a child starts from its parent's peak, so the command tells its own.
COMMAND = """
import atexit, sys
from rotscope.cli import main
atexit.register(lambda: sys.stderr.write(open("/proc/self/status").read()))
main()
"""


class Cost(NamedTuple):
    wall: float
    cpu: float  # of the command and its children
    mib: float  # the command's peak


def analyze(*arguments):
    argv = [sys.executable, "-c", COMMAND, "analyze", "--config", os.devnull, *arguments]
    began, used = perf_counter(), sum(os.times()[2:4])
    done = subprocess.run(argv, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, check=True)
    kib = int(done.stderr.split(b"VmHWM:")[1].split()[0])
    return Cost(perf_counter() - began, sum(os.times()[2:4]) - used, kib / 1024)


def speed(folder, data):
    source, report = data or write_chats(folder / "chats", 500, 20), folder / "report.json"
    for label, options in (("one process", ["--jobs", "1"]), ("all cores", [])):
        cost = analyze(source, "--format", "json", "--output", report, *options)
        turns = sum(len(run["turns"]) for run in json.loads(report.read_bytes())["runs"])
        print(
            f"{label}: {turns:,} turns in {cost.wall:.1f} s, {turns / cost.cpu:,.0f} a CPU second"
        )


def transcripts(folder, data):
    """The median of three, each against the parse just before it: a machine's pace drifts."""
    source = data or write_transcripts(folder / "transcripts", 8, 400)
    files = sorted(source.rglob("*.jsonl"))
    files = [file for file in files if not file.name.startswith("expected")]
    start_up = analyze(write_chats(folder / "one", 1, 1), "--format", "json").cpu
    pairs = [
        (
            min(map(_parse_lines, [files] * 3)),
            analyze(*files, "--format", "json", "--jobs", "1").cpu,
        )
        for _ in range(3)
    ]
    whole = statistics.median(cpu / parse for parse, cpu in pairs)
    net = statistics.median((cpu - start_up) / parse for parse, cpu in pairs)
    print(
        f"{len(files)} transcripts, {sum(file.stat().st_size for file in files) / 1e6:.0f} MB:"
        f" {whole:.1f} times the CPU of json.loads on their lines; {net:.1f} less start-up"
    )


def _parse_lines(files):
    began = process_time()
    for file in files:
        for line in file.read_bytes().splitlines():
            with suppress(ValueError):
                json.loads(line)
    return process_time() - began


def write_transcripts(folder, count, turns):
    """Sessions in Claude Code's format."""
    folder.mkdir()
    for number in range(count):
        rng, log = random.Random(number), ClaudeLog()
        log.user(load.prose(rng, 400))
        for turn in range(turns):
            id, usage = f"toolu_{turn}", {"window": 9000 + 400 * turn}
            tool, arguments = rng.choice([("Bash", "command"), ("Read", "file_path")])
            log.reply(load.prose(rng, rng.randint(40, 400)), f"m{turn}", **usage)
            log.use(id, tool, {arguments: load.text(rng, 1)}, id=f"m{turn}", **usage)
            result = load.text(rng, int(8000 * (1 / 27) ** rng.random()))
            log.result(id, result, toolUseResult={"stdout": result})
        lines = (json.dumps(line | {"sessionId": f"session-{number}"}) for line in log.lines)
        (folder / f"{number}.jsonl").write_text("\n".join(lines))
    return folder


def length(folder, _):
    base, short, long = (
        analyze(write_chats(folder / str(turns), 1, turns), "--format", "json").cpu
        for turns in (1, 1_000, 10_000)
    )
    times = (long - base) / (short - base)
    print(f"1,000 turns: {short:.1f} CPU s; 10,000: {long:.1f}; {times:.1f} times, less start-up")


def memory(folder, _):
    for name, write, turns in (("chat", write_chats, 20), ("span", write_spans, 5)):
        for count in (200, 2_000):
            source = write(folder / f"{name}{count}", count, turns)
            cost = analyze(source, "--format", "json", "--jobs", "1")
            print(f"{count:,} {name} files: {cost.mib:.0f} MiB")


def start(folder, _):
    source = write_chats(folder / "one", 1, 30)
    costs = [analyze(source) for _ in range(7)]
    print(f"one run of 30 turns, as text: {statistics.median(c.wall for c in costs):.2f} s")


def dask(folder, _):
    source = write_chats(folder / "chats", 5_000, 4)
    options = source, "--format", "parquet", "--output", folder / "tables"
    for workers in (1, 2):
        with tempfile.TemporaryDirectory() as home, cluster(home, workers) as started:
            cost = analyze(*options, "--scheduler", started.address)
            busiest = max(sum(psutil.Process(w.pid).cpu_times()[:2]) for w in started.workers)
        print(
            f"5,000 runs, {workers} Dask worker(s): {cost.wall:.1f} s;"
            f" CPU s: busiest worker {busiest:.1f}, client {cost.cpu:.1f}"
        )


def write_spans(folder, count, turns):
    """Twenty conversations at a time are interleaved, and each is split over many files."""
    folder.mkdir()
    stream = load.spans(count, turns, largest_result=2000)
    for number in range(count):
        (folder / f"{number}.pb").write_bytes(load.body(islice(stream, 2 * turns + 1)))
    return folder


SUITES = {suite.__name__: suite for suite in (speed, transcripts, length, memory, start, dask)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suites", nargs="*")
    parser.add_argument("--data", type=Path, help="real runs, for `speed` and `transcripts`")
    given = parser.parse_args()
    for name in given.suites or SUITES:
        with tempfile.TemporaryDirectory() as scratch:
            SUITES[name](Path(scratch), given.data)
