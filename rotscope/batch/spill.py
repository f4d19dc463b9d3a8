"""Put bytes aside on disk until they are needed."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from rotscope_collector.errors import RotscopeError


@dataclass(frozen=True, slots=True)
class Slot:
    path: Path
    offset: int
    size: int

    def read(self) -> bytes:
        with self.path.open("rb") as file:
            file.seek(self.offset)
            return file.read(self.size)


def spill(path: Path, blobs: Iterable[bytes]) -> list[Slot]:
    """Append the blobs to a file."""
    try:
        with path.open("ab") as file:
            return [Slot(path, file.tell(), file.write(blob)) for blob in blobs]
    except OSError as error:
        raise _no_room(error) from None


def temporary_folder() -> TemporaryDirectory[str]:
    """Only its owner can read it."""
    try:
        return TemporaryDirectory(prefix="rotscope-", ignore_cleanup_errors=True)
    except OSError as error:
        raise _no_room(error) from None


def _no_room(error: OSError) -> RotscopeError:
    return RotscopeError(f"cannot write temporary files ({error.strerror}): set TMPDIR to a folder")
