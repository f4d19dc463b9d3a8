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
    """DuckDB makes its log and its spill files by itself, so only the umask can protect them."""
    before = os.umask(0o077)
    try:
        yield
    finally:
        os.umask(before)
