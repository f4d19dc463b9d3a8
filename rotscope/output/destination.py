"""Where a report goes: standard output or a file."""

from __future__ import annotations

import io
import os
import secrets
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, TextIO

from rotscope_collector.errors import RotscopeError


@contextmanager
def binary(path: Path | None) -> Iterator[BinaryIO]:
    with writing_to(path):
        if path is None:
            yield sys.stdout.buffer
        else:
            with replacing(path) as partial, partial.open("wb") as file:
                yield file


@contextmanager
def text(path: Path | None, encoding: str | None = None) -> Iterator[TextIO]:
    """A text stream. With no encoding, standard output keeps its own, and a file gets UTF-8."""
    with binary(path) as file:
        if path is None and encoding is None:
            yield sys.stdout
            return
        wrapper = io.TextIOWrapper(file, encoding or "utf-8", "backslashreplace", newline="")
        try:
            yield wrapper
        finally:
            wrapper.detach()


@contextmanager
def replacing(path: Path, private: bool = False) -> Iterator[Path]:
    """A path to write to, whose file takes the place of `path` only if the block succeeds.

    A pipe or a device is written to directly, and a link keeps pointing where it did.
    """
    target = path.resolve()
    if path.exists() and (not target.is_file() or _is_standard_stream(target)):
        yield path
        return
    target.parent.mkdir(parents=True, exist_ok=True)
    partial = target.with_name(f".{target.name[:40]}.{secrets.token_hex(4)}.partial")
    partial.touch(0o600 if private else 0o666, exist_ok=False)
    try:
        if target.exists() and not private:
            shutil.copymode(target, partial)
        yield partial
        with partial.open("r+b") as written:
            os.fsync(written.fileno())
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)


def _is_standard_stream(file: Path) -> bool:
    """True for /dev/stdout when the shell has sent that to a file."""
    with suppress(OSError):
        return any(os.path.samestat(file.stat(), os.fstat(stream)) for stream in (1, 2))
    return False


@contextmanager
def writing_to(path: Path | None) -> Iterator[None]:
    """Turn write errors into RotscopeError, but ignore a reader that stops early, like `head`."""
    try:
        yield
        sys.stdout.flush()
    except OSError as error:
        if path is None:  # or Python would fail once more, flushing at exit
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if not isinstance(error, BrokenPipeError):
            place = path or "standard output"
            raise RotscopeError(f"cannot write {place}: {error.strerror or error}") from None
