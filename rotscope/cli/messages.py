"""Messages for the user. They go to standard error, so that the output can be piped."""

from __future__ import annotations

import os
import sys

from rotscope.output.terminal import printable


def note(message: str) -> None:
    """Print a message. A reader that has gone, as after `2>&1 | head`, changes no exit code."""
    try:
        print(printable(message, keep_lines=True), file=sys.stderr, flush=True)
    except BrokenPipeError:  # Python would fail once more, flushing at exit
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stderr.fileno())


def print_error(message: str) -> None:
    note(f"rotscope: {message}")
