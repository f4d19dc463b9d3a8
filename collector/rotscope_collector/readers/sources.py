"""Turn the paths that a user gives into the files to read."""

from __future__ import annotations

import os
import stat
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from rotscope_collector.errors import InputError
from rotscope_collector.readers.base import NotATrace
from rotscope_collector.readers.decoding import MAX_BYTES, TOO_LARGE, may_be_trace

STDIN = "-"
_SKIPPED_FOLDERS = frozenset({".git", ".hg", ".svn", ".venv", "node_modules", "__pycache__"})


@dataclass(frozen=True)
class Source:
    """One input. It can be sent to another process, and read there."""

    name: str  # the path as given, or "-"
    is_explicit: bool = True  # given outright, not found in a folder
    data: bytes | None = field(default=None, repr=False)  # of a pipe, which can be read only once
    problem: str | None = None  # why it cannot be read, if that is already known
    size: int = 0  # bytes as stored
    base: str = ""  # what a relative name is relative to

    def load(self) -> bytes:
        if self.problem:
            raise InputError(self.problem)
        if self.data is not None:
            return self.data
        try:
            return self._load()
        except (OSError, ValueError) as error:
            raise InputError(f"cannot be read: {_error_text(error)}") from None

    def _load(self) -> bytes:
        if self.name == STDIN:
            if sys.stdin is None:
                raise InputError("standard input is closed")
            return sys.stdin.buffer.read(MAX_BYTES + 1)
        with Path(self.base, self.name).open("rb") as file:
            size = os.fstat(file.fileno()).st_size
            if size > MAX_BYTES:
                raise (InputError if may_be_trace(file.read(4096)) else NotATrace)(TOO_LARGE)
            return file.read() if size else file.read(MAX_BYTES + 1)


def discover(paths: Iterable[str | os.PathLike[str]]) -> Iterator[Source]:
    """Each file once, however many paths or links lead to it. It never raises: `load` does."""
    seen: set[object] = set()
    for name in (os.fspath(path) for path in paths):
        status = None if name == STDIN else _status(name)
        if status and stat.S_ISDIR(status.st_mode):
            yield from _walk(name, seen)
        elif _mark_if_new(name, status, seen):
            is_pipe = name == STDIN or (status and stat.S_ISFIFO(status.st_mode))
            yield _preloaded(Source(name)) if is_pipe else _file(name, status, is_explicit=True)


def _walk(folder: str, seen: set[object]) -> Iterator[Source]:
    """The files under a folder: depth first, by name, a folder's files before its folders."""
    folders = [folder]
    while folders:
        folder = folders.pop()
        if not _mark_if_new(folder, _status(folder), seen):
            continue
        try:
            with os.scandir(folder) as listing:
                entries = sorted((entry.path, entry.name) for entry in listing)
        except OSError as error:
            yield Source(
                folder, is_explicit=False, problem=f"cannot be listed: {_error_text(error)}"
            )
            continue
        inner = []
        for path, name in entries:
            status = _status(path)
            mode = status.st_mode if status else 0
            if stat.S_ISDIR(mode) and name not in _SKIPPED_FOLDERS:
                inner.append(path)
            elif stat.S_ISREG(mode) and _mark_if_new(path, status, seen):
                yield _file(path, status, is_explicit=False)
        folders += reversed(inner)


def _file(name: str, status: os.stat_result | None, is_explicit: bool) -> Source:
    if status is None:
        return Source(name, is_explicit, problem=None if name else "is an empty path")
    base = "" if Path(name).is_absolute() else str(Path.cwd())
    return Source(name, is_explicit, size=status.st_size, base=base)


def _preloaded(source: Source) -> Source:
    try:
        data = source.load()
    except InputError as error:
        return replace(source, problem=str(error))
    return replace(source, data=data, size=len(data))


def _status(path: str) -> os.stat_result | None:
    try:
        return Path(path).stat() if path else None
    except (OSError, ValueError):
        return None


def _mark_if_new(path: str, status: os.stat_result | None, seen: set[object]) -> bool:
    key = (status.st_dev, status.st_ino) if status and status.st_ino else path
    if key in seen:
        return False
    seen.add(key)
    return True


def _error_text(error: Exception) -> str:
    return str(getattr(error, "strerror", None) or error).lower()
