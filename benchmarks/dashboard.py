"""Time the list, a long run, its conversation and a turn in a real browser, with many runs stored.

    python benchmarks/dashboard.py [--runs 10000] [--turns 2000]

Each page is timed until it is painted, both from a click and from loading its address.
A first visit is by a browser with an empty cache.
"""

import argparse
import json
import statistics
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

from support import chats
from support.dashboard import LAPTOP, chromium, point_at_turn
from support.serving import serve

REPEATS = 5
BATCH = 500
LONG_TASK = "Audit every module of the warehouse service."
READY = {
    "list": ".runs tbody tr",
    "run": ".figure .scatterlayer path",
    "conversation": ".sought .count",
    "turn": ".message",
    "fleet": ".intervals",
}


def short_runs(first, count):
    """As JSON Lines. One in ten is stuck."""
    for number in range(first, first + count):
        write = chats.healthy if number % 10 else chats.stuck
        messages = write(4 + number % 9, task=f"Look after shop {number}.")
        yield json.dumps({"model": "gpt-4o", "messages": messages})


def long_run(turns):
    """One window that only grows, with a loop every 250 turns: the worst case for a turn."""
    messages = chats.opening(LONG_TASK)
    for turn in range(1, turns + 1):
        if turn % 250 > 243:
            error = f"Error: shard {turn // 250} is locked by another job"
            messages += chats.step(turn, "migrate", {"shard": turn // 250}, error)
        else:
            lines = (
                f"def rule_{turn}_{n}(order): return order.size > {turn * n}" for n in range(9)
            )
            messages += chats.step(turn, "read", {"path": f"rules/m{turn}.py"}, "\n".join(lines))
    return json.dumps({"model": "gpt-4.1", "messages": messages})


def fill(client, runs, turns):
    for first in range(0, runs - 1, BATCH):
        lines = "\n".join(short_runs(first, min(BATCH, runs - 1 - first)))
        client.import_bytes(lines.encode(), f"shops-{first}.jsonl")
    [long_id] = client.import_bytes(long_run(turns).encode(), "audit.json").runs
    print(f"{client.wait_for_analysis().runs:,} runs stored", file=sys.stderr)
    return long_id


def time_pages(browser, url, long_id, turns):
    seconds = defaultdict(list)
    page = browser.new_page(viewport=LAPTOP)

    def timed(name, how, action, *arguments):
        began = time.perf_counter()
        action(*arguments)
        page.wait_for_function("ready => document.querySelector(ready)", arg=READY[name])
        page.evaluate("new Promise(done => requestAnimationFrame(() => setTimeout(done)))")
        seconds[name, how].append(time.perf_counter() - began)
        page.wait_for_timeout(500)

    timed("list", "first visit", page.goto, url)
    page.close()
    page = browser.new_page(viewport=LAPTOP)  # as from a shared link: no script is cached yet
    timed("run", "first visit", page.goto, f"{url}/run?id={long_id}")
    for repeat in range(REPEATS):
        turn = turns - 100 * repeat
        timed("run", "address", page.goto, f"{url}/run?id={long_id}")
        timed("turn", "address", page.goto, f"{url}/turn?id={long_id}&turn={max(turn, 1)}")
        timed("conversation", "address", page.goto, f"{url}/conversation?id={long_id}&turn={turn}")
        timed("list", "address", page.goto, url)
        page.get_by_placeholder("Search").fill(LONG_TASK)
        page.wait_for_function("() => document.querySelectorAll('.task').length === 1")
        timed("run", "click", page.locator(".task").click)
        timed("conversation", "click", page.mouse.click, *point_at_turn(page, max(turn - 50, 1)))
        timed("turn", "click", page.locator(READY["conversation"]).click)
        timed("fleet", "click", page.get_by_role("link", name="Fleet").first.click)
        timed("list", "click", page.get_by_role("link", name="Runs").first.click)
    return seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--runs", type=int, default=10_000)
    parser.add_argument("--turns", type=int, default=2000)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, serve(folder, dashboard=True) as server:
        long_id = fill(server.client, options.runs, options.turns)
        with chromium() as browser:
            seconds = time_pages(browser, server.dashboard_url, long_id, options.turns)
        for (name, how), times in sorted(seconds.items()):
            median = statistics.median(times)
            print(f"{name:14}{how:12} median {median:.2f} s, worst {max(times):.2f} s")
        for path in ("runs", f"runs/{long_id}", f"runs/{long_id}/turns/{options.turns}", "fleet"):
            size = len(server.http.get(f"/api/{path}").content)
            print(f"/api/{path.replace(long_id, 'ID'):20} {size / 1000:,.0f} kB")


if __name__ == "__main__":
    main()
