"""Keep the worker and the dashboard running for as long as the collector does."""

from __future__ import annotations

import logging
import os
import subprocess
import sys
import threading
import time
from collections import Counter
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO

from rotscope_collector.exit_with_parent import PARENT_VARIABLE
from rotscope_collector.store.feed import Feed
from rotscope_collector.store.store import Store
from rotscope_collector.worker.channel import answer_calls, send
from rotscope_collector.worker.crash_marker import clear_mark, read_mark, step_of
from rotscope_collector.worker.start_options import StartOptions

log = logging.getLogger(__name__)

POLL_SECONDS = 0.2
FIRST_DELAY, LONGEST_DELAY = 0.1, 30.0
HEALTHY_SECONDS = 10  # a child that lived this long is restarted at once
GRACE_SECONDS = 3
FAILING_STARTS = 3  # a child that ended so often in a row, soon after it started, is failing
CRASHES_TO_SKIP = 2  # one death during a step may be chance

Process = subprocess.Popen[bytes]


class Child:
    """A process, and the thread that restarts it."""

    def __init__(self, name: str, argv: list[str], environment: dict[str, str]) -> None:
        self._name = name
        self._argv = argv
        self._environment = environment | {PARENT_VARIABLE: str(os.getpid())}
        self._stopping = threading.Event()
        self._failed_starts = 0
        self._recovered_at = 0.0  # when its present start will have lasted long enough
        self._thread = threading.Thread(target=self._supervise, name=name, daemon=True)

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        self._stopping.set()
        self._thread.join()

    def problem(self) -> str | None:
        is_recent = time.monotonic() < self._recovered_at
        is_failing = self._failed_starts >= FAILING_STARTS and is_recent
        return f"the {self._name} keeps stopping: see the collector's log" if is_failing else None

    def _spawn(self, pipes: int | None = None) -> Process:
        # A group of its own keeps the terminal's Ctrl-C away, so that we end it in good order.
        stdin = pipes or subprocess.DEVNULL
        group = None if sys.platform == "win32" else 0
        return subprocess.Popen(
            self._argv, stdin=stdin, stdout=pipes, env=self._environment, process_group=group
        )

    def _run_once(self) -> int:
        process = self._spawn()
        while self._keeps_running(process):
            pass
        return _terminate(process)

    def _keeps_running(self, process: Process) -> bool:
        """Wait a moment, then return True if the process is alive and is not to be stopped."""
        return not self._stopping.wait(POLL_SECONDS) and process.poll() is None

    def _supervise(self) -> None:
        delay = FIRST_DELAY
        while True:
            began = time.monotonic()
            try:
                cause = f"status {self._run_once()}"
            except OSError as error:
                cause = str(error)
            lived = time.monotonic() - began
            delay = FIRST_DELAY if lived > HEALTHY_SECONDS else min(2 * delay, LONGEST_DELAY)
            self._failed_starts = 0 if lived > HEALTHY_SECONDS else self._failed_starts + 1
            self._recovered_at = time.monotonic() + delay + HEALTHY_SECONDS
            if self._stopping.wait(delay):
                return
            log.warning("the %s stopped (%s); starting it again", self._name, cause)


class Worker(Child):
    """The worker's process. Also serves its feed, and skips the steps that hang or crash it."""

    def __init__(self, store: Store, options: StartOptions, timeout: float, marker: Path) -> None:
        argv = [sys.executable, "-P", "-m", "rotscope_collector.worker", str(marker)]
        super().__init__("analysis worker", argv, dict(os.environ))
        self._store = store
        self._options = options
        self._timeout = timeout
        self._marker_path = marker
        self._crashes_by_step = Counter[str]()

    def _run_once(self) -> int:
        skipped = frozenset(
            step for step, n in self._crashes_by_step.items() if step and n >= CRASHES_TO_SKIP
        )
        with self._marker_path.open("w+b", buffering=0) as marker:
            clear_mark(marker)
            process = self._spawn(subprocess.PIPE)
            options = replace(self._options, skipped=skipped)
            threading.Thread(target=self._serve_feed, args=(process, options), daemon=True).start()
            hung = self._watch(process, marker)
            status = _terminate(process)
            self._crashes_by_step[step_of(read_mark(marker))] += CRASHES_TO_SKIP if hung else 1
        self._marker_path.unlink(missing_ok=True)
        return status

    def _watch(self, process: Process, marker: BinaryIO) -> bool:
        """Returns when the worker should end, and says whether that is because it hangs."""
        mark, since = "", time.monotonic()
        while self._keeps_running(process):
            if (now := read_mark(marker)) != mark or not mark:
                mark, since = now, time.monotonic()
            elif time.monotonic() - since > self._timeout:
                log.warning("the analysis of %s takes too long; setting it aside", step_of(mark))
                return True
        return False

    def _serve_feed(self, process: Process, options: StartOptions) -> None:
        assert process.stdin and process.stdout
        with suppress(OSError), process.stdin, process.stdout:  # closing them ends the worker
            send(process.stdin, options)
            answer_calls(Feed(self._store), process.stdout, process.stdin)


def _terminate(process: Process) -> int:
    process.terminate()
    try:
        return process.wait(GRACE_SECONDS)
    except subprocess.TimeoutExpired:
        process.kill()
        return process.wait()
