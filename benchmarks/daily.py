"""The CPU seconds of `status`, `hook` and `spend`, start-up and child processes included.

python benchmarks/daily.py [--logs FOLDER] [--grow FILE]
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path
from time import process_time

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from support.conversations import Conversation
from support.metered import prose

REPEATS = 15


def cpu(*arguments, given=b""):
    used = sum(os.times()[2:4])
    argv = [sys.executable, "-m", "rotscope", *map(str, arguments)]
    subprocess.run(argv, input=given, capture_output=True, check=True)
    return sum(os.times()[2:4]) - used


def conversation(session, turns):
    talk = Conversation(session).ask("Work out how the cart is priced.")
    for number in range(turns // 5):
        talk.read(2, lines=150).edit(f"part{number}.py").run("pytest", f"{number} passed in 1s")
        talk.say(f"I changed the rate. {prose(60, number)}.").ask(f"Go on: {prose(20, number)}.")
        if talk.window > 160_000:
            talk.summarise(prose(1500, number))
    return talk


def show(name, figures):
    print(f"{name:<34} median {statistics.median(figures):.2f}, worst {max(figures):.2f}")


def growing(folder, source):
    lines = source.read_bytes().splitlines(keepends=True)
    log = folder / "growing.jsonl"
    event = json.dumps({"hook_event_name": "PostToolBatch", "transcript_path": str(log)}).encode()
    print(f"A log of {len(lines):,} lines, {source.stat().st_size / 1e6:.1f} MB")
    for command in ("status", "hook"):
        figures = []
        for left in reversed(range(REPEATS + 1)):
            log.write_bytes(b"".join(lines[: len(lines) - 2 * left]))
            figures.append(cpu(command, given=event))
        if command == "status":
            show("status, with nothing cached", figures[:1])
        show(f"{command}, after it grew", figures[1:])
    show("status, unchanged", [cpu("status", given=event) for _ in range(REPEATS)])


def spending(logs):
    files = sorted(logs.rglob("*.jsonl"))
    print(f"{len(files)} logs, {sum(file.stat().st_size for file in files) / 1e6:.0f} MB")
    show("spend, with nothing cached", [cpu("spend", logs)])
    ratios = []
    for _ in range(5):
        began = process_time()
        for line in (line for file in files for line in file.read_bytes().splitlines()):
            with suppress(ValueError):
                json.loads(line)
        parsing = process_time() - began
        ratios.append(cpu("spend", logs) / parsing)
    show(f"spend, unchanged, over {parsing:.2f} to parse", ratios)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--logs", type=Path, help="for spend; by default generated")
    parser.add_argument("--grow", type=Path, help="one log; by default 300 generated turns")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        os.environ |= {"XDG_CACHE_HOME": name, "XDG_STATE_HOME": name, "XDG_CONFIG_HOME": name}
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed program has its bytecode
        growing(folder, options.grow or conversation("long", 300).save(folder / "long.jsonl"))
        for number in range(0 if options.logs else 40):
            conversation(f"s{number}", 300).save(folder / f"logs/{number}.jsonl")
        spending(options.logs or folder / "logs")


if __name__ == "__main__":
    main()
