"""Dismissals as JSON: to carry to a CI job, and as a copy beside the store.

Commands that read files use that copy, since a collector may hold the store's lock.
"""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from rotscope_analyzers.dismissals import Dismissal
from rotscope_collector.errors import InputError
from rotscope_collector.readers.decoding import to_utf8
from rotscope_collector.readers.sources import Source


class DismissalList(Struct):
    dismissals: list[Dismissal]


def read_dismissals(path: Path) -> tuple[Dismissal, ...]:
    try:
        text = to_utf8(Source(str(path)).load(), [])
        return tuple(msgspec.json.decode(text, type=DismissalList).dismissals)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except msgspec.DecodeError as error:
        raise InputError(
            f"{path}: is not what `rotscope dismissed -f json` writes: {error}"
        ) from None


def read_copy(store: Path) -> tuple[Dismissal, ...]:
    return read_dismissals(copy_path(store)) if store.exists() and copy_path(store).exists() else ()


def write_copy(store: Path, dismissals: Sequence[Dismissal]) -> None:
    """Write the copy beside the store. It has no trace text, so a delete need not wait for it."""
    copy = copy_path(store)
    if not dismissals:
        copy.unlink(missing_ok=True)
        return
    bare = [replace(each, title="", reason="") for each in dismissals]
    partial = copy.with_name(f"{copy.name}.new")
    partial.write_bytes(msgspec.json.encode(DismissalList(bare)))
    partial.replace(copy)


def copy_path(store: Path) -> Path:
    return store.with_name(f"{store.name}.dismissed")
