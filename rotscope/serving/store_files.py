"""The files that go with a store."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


def beside(store: Path, suffix: str) -> Path:
    return store.with_name(f"{store.name}.{suffix}")


@contextmanager
def owner_only() -> Iterator[None]:
    """Make new files private. Only the umask can protect DuckDB's own log and spill files."""
    before = os.umask(0o077)
    try:
        yield
    finally:
        os.umask(before)
