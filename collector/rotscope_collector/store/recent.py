"""A cache for what each call repeats of the one before it."""

from __future__ import annotations

from typing import Generic, TypeVar

K = TypeVar("K")
V = TypeVar("V")

_ENTRY_BYTES = 200


class BoundedCache(dict[K, V], Generic[K, V]):
    """A dict that empties itself when it is full, so that looking up costs nothing extra."""

    def __init__(self, most_bytes: int) -> None:
        super().__init__()
        self._most_bytes = most_bytes
        self._bytes = 0

    def put(self, key: K, value: V, size: int) -> V:
        self._bytes += size + _ENTRY_BYTES
        if self._bytes > self._most_bytes:
            self.clear()
            self._bytes = size
        self[key] = value
        return value
