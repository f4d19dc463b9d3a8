"""What the worker is busy with, kept in a file so that it is known after a crash or a hang."""

from __future__ import annotations

import itertools
import mmap
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import BinaryIO

_MARK_BYTES = 64


class SkippedAfterCrash(Exception):
    """This step stopped a worker before."""


class CrashMarker:
    def __init__(self, file: BinaryIO | None = None, skipped: Collection[str] = ()) -> None:
        self._mark = mmap.mmap(file.fileno(), _MARK_BYTES) if file else None  # spares system calls
        self._skipped = skipped
        self._count = itertools.count()

    @contextmanager
    def during(self, step: str) -> Iterator[None]:
        """Record the step in the file while the block runs. Raises if it is one to skip."""
        if step in self._skipped:
            raise SkippedAfterCrash(
                "it took longer than server.analysis_timeout, or crashed the worker"
            )
        self._write(f"{step}#{next(self._count)}")
        try:
            yield
        finally:
            self._write("")

    def _write(self, mark: str) -> None:
        if self._mark:
            self._mark[:] = mark.ljust(_MARK_BYTES).encode()[:_MARK_BYTES]


def clear_mark(file: BinaryIO) -> None:
    """Write an empty mark. Do it before a worker gets the file, so that its marks need no room."""
    file.write(b" " * _MARK_BYTES)


def read_mark(file: BinaryIO) -> str:
    """The current mark: empty between steps, and different each time that a step is taken."""
    file.seek(0)
    return file.read(_MARK_BYTES).decode().strip()


def step_of(mark: str) -> str:
    return mark.partition("#")[0]
