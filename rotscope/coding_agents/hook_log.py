"""The log of the hooks' errors, which must not disturb the agent."""

from __future__ import annotations

import os
import time
from contextlib import suppress
from pathlib import Path

from platformdirs import user_log_path

from rotscope.output.terminal import printable

_LARGEST_LOG = 1 << 20  # bytes, after which the log starts again


def log_path() -> Path:
    return user_log_path("rotscope") / "hook.log"


def log_error(cause: str) -> None:
    with suppress(OSError, RuntimeError):
        path = log_path()
        path.parent.mkdir(parents=True, exist_ok=True)
        if path.exists() and path.stat().st_size > _LARGEST_LOG:
            path.replace(path.with_suffix(".old"))
        path.touch(0o600)
        with path.open("a", encoding="utf-8") as file:
            stamp = time.strftime("%Y-%m-%d %H:%M:%S")
            print(stamp, os.getpid(), printable(cause[-4000:], keep_lines=True), file=file)
