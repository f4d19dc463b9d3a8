"""Time the Problems page in a real browser, with many runs stored.

    python benchmarks/problems.py [--runs 50000] [--analysed 2500]

The page reads only a run's row, so the runs beyond those analysed are copies of their rows.
The store changes before each visit, so that no answer comes from a cache. The CPU is that of the
collector, the dashboard and the browser together.
"""

import argparse
import json
import random
import statistics
import sys
import tempfile
import time
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

import duckdb
import psutil

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

from rotscope_collector.responses import OutcomeEntry
from support import chats
from support.dashboard import LAPTOP, chromium
from support.serving import serve

REPEATS = 5
BATCH = 500
TOOLS = [f"{verb}_{noun}" for verb in ("get", "add", "move", "drop") for noun in "abcdefghij"]
REASONS = ["is locked", "not found", "was denied", "is full", "has expired"]


def run(number, dice):
    """A line of JSON. Half of the runs have one of 200 errors, some far commoner than others."""
    messages = chats.opening(f"Look after shop {number}.")
    has_error = dice.random() < 0.5
    if has_error:
        reason, tool = divmod(int(200 * dice.random() ** 3), len(TOOLS))
        error = f"Error: A{number} {REASONS[reason]}"
        messages += chats.step(1, TOOLS[tool], {"id": f"A{number}"}, error)
    messages.append({"role": "assistant", "content": "I will pass this on."})
    passed = dice.random() > (0.4 if has_error else 0.1)
    labels = {"release": f"1.{number % 4}", "user": f"u{number % 5000}"}
    return json.dumps({"model": "gpt-4o", "messages": messages, "passed": passed, **labels})


def fill(client, runs):
    dice = random.Random(1)
    for first in range(0, runs, BATCH):
        lines = (run(number, dice) for number in range(first, min(first + BATCH, runs)))
        client.import_bytes("\n".join(lines).encode(), f"shops-{first}.jsonl")
    client.wait_for_analysis(3600)


def copy_rows(db, count):
    with duckdb.connect(db) as connection:
        connection.execute(
            "INSERT INTO runs SELECT runs.* REPLACE"
            " (md5(id || copy)[:16] AS id, partition_id + copy * 1000000 AS partition_id)"
            " FROM runs, range(1, $count // (SELECT count(*) FROM runs) + 2) AS copies(copy)"
            " LIMIT $count",
            {"count": count},
        )


def cpu_seconds():
    total = 0
    for child in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            total += sum(child.cpu_times()[:4])
    return total


def time_visits(browser, server):
    seconds, url = defaultdict(list), server.dashboard_url
    [run_id] = server.client.import_bytes(run(0, random.Random(2)).encode(), "one.json").runs
    stored = server.client.wait_for_analysis(600).runs
    print(f"{stored:,} runs stored, with {server.client.problems().total} problems")
    page = browser.new_page(viewport=LAPTOP)
    page.set_default_timeout(120_000)

    def timed(how, action, *arguments):
        page.goto(url)
        page.wait_for_selector(".runs tbody tr")
        server.client.set_outcomes([OutcomeEntry(run_id, score=time.time())])
        server.client.wait_for_analysis()
        page.wait_for_timeout(2000)
        cpu, began = cpu_seconds(), time.perf_counter()
        action(*arguments)
        page.wait_for_function("() => document.querySelector('.problem')")
        page.evaluate("new Promise(done => requestAnimationFrame(() => setTimeout(done)))")
        seconds[how, "elapsed"].append(time.perf_counter() - began)
        seconds[how, "CPU"].append(cpu_seconds() - cpu)

    for _ in range(REPEATS):
        timed("by a click", page.get_by_role("link", name="Problems").first.click)
        timed("by its address", page.goto, f"{url}/problems")
        timed("split by release", page.goto, f"{url}/problems?by=release")
    return seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--runs", type=int, default=50_000)
    parser.add_argument("--analysed", type=int, default=2500)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        with serve(folder) as server:
            fill(server.client, min(options.analysed, options.runs))
        copy_rows(server.db, max(options.runs - options.analysed, 0))
        with serve(folder, dashboard=True) as server, chromium() as browser:
            seconds = time_visits(browser, server)
    for (how, clock), times in seconds.items():
        print(f"{how:18}{clock:9}median {statistics.median(times):.2f} s, worst {max(times):.2f} s")


if __name__ == "__main__":
    main()
