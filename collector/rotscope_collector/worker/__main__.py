"""The worker's process. The collector starts it, and talks to it on standard input and output."""

from __future__ import annotations

import gc
import logging
import os
import pickle
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from rotscope_collector.exit_with_parent import exit_with_parent
from rotscope_collector.responses import Busy
from rotscope_collector.store.results import Stale
from rotscope_collector.worker.channel import Remote
from rotscope_collector.worker.crash_marker import CrashMarker
from rotscope_collector.worker.engine import Engine
from rotscope_collector.worker.start_options import StartOptions

RETRY_SECONDS = 2


def main() -> None:
    exit_with_parent()
    logging.basicConfig(format="rotscope: %(message)s")
    calls = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # a stray print must not land among the calls
    feed: Any = Remote(calls, sys.stdin.buffer)
    # The worker holds millions of objects and few cycles; the default would scan them too often.
    gc.freeze()
    gc.set_threshold(50_000, 10, 10)
    with (
        suppress(EOFError, BrokenPipeError),
        Path(sys.argv[1]).open("r+b", buffering=0) as marker_file,
    ):
        options: StartOptions = pickle.load(sys.stdin.buffer)
        while True:
            try:
                Engine(feed, options, CrashMarker(marker_file, options.skipped)).run_forever()
            except Stale:
                continue
            except Busy:
                time.sleep(RETRY_SECONDS)


if __name__ == "__main__":
    main()
