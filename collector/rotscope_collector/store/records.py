"""Stored records, and how to put their pieces together again."""

from __future__ import annotations

import struct
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple, TypeVar

from rotscope_collector.store.entries import Kind
from rotscope_collector.store.salvage import salvage

T = TypeVar("T")

BATCH_BYTES = 16 << 20
CACHE_BYTES = 16 << 20  # twice this is held at most
_PIECE_OVERHEAD = 100


class StoredRecord(NamedTuple):
    seq: int  # its number in the order of arrival
    kind: Kind
    name: str | None
    size: int
    pieces: bytes  # their ids, packed

    def piece_ids(self) -> tuple[int, ...]:
        return unpack_ids(self.pieces)


class Page(NamedTuple):
    records: list[StoredRecord]
    seq: int  # the last sequence number that it covers


class StoredPartition(NamedTuple):
    id: int
    records: list[StoredRecord]
    links: list[int]
    locators: dict[str, str]  # where each of its runs begins, by run id
    is_outdated: bool


def unpack_ids(packed: bytes) -> tuple[int, ...]:
    return struct.unpack(f"<{len(packed) // 8}q", packed)


def pack_ids(ids: Sequence[int]) -> bytes:
    return struct.pack(f"<{len(ids)}q", *ids)


class PieceReader:
    """Fetches pieces in bulk and keeps recent ones, since each call repeats the one before it."""

    def __init__(self, fetch: Callable[[list[int]], dict[int, bytes]]) -> None:
        self._fetch = fetch
        self._new_cache: dict[int, bytes] = {}
        self._old_cache: dict[int, bytes] = {}
        self._new_cache_bytes = 0

    def read(self, records: Iterable[StoredRecord]) -> Iterator[tuple[StoredRecord, list[bytes]]]:
        """Each record with its pieces, which in a damaged store may be fewer, or none."""
        for batch in batches(records, lambda record: record.size, BATCH_BYTES):
            ids = [record.piece_ids() for record in batch]
            by_id = self._load(set().union(*ids))
            for record, piece_ids in zip(batch, ids, strict=True):
                try:
                    pieces = list(map(by_id.__getitem__, piece_ids))
                except KeyError:
                    pieces = salvage(record.kind, list(map(by_id.get, piece_ids)))
                yield record, pieces

    def _load(self, ids: set[int]) -> dict[int, bytes]:
        """A cache that holds all these pieces, except those that cannot be read."""
        if self._new_cache_bytes > CACHE_BYTES:
            self._old_cache, self._new_cache, self._new_cache_bytes = self._new_cache, {}, 0
        not_in_new = ids.difference(self._new_cache)
        found = {id: self._old_cache[id] for id in not_in_new if id in self._old_cache}
        if missing := not_in_new.difference(found):
            found |= self._fetch(sorted(missing))
        self._new_cache |= found
        self._new_cache_bytes += sum(map(len, found.values())) + _PIECE_OVERHEAD * len(found)
        return self._new_cache


def batches(items: Iterable[T], size_of: Callable[[T], int], batch_bytes: int) -> Iterator[list[T]]:
    batch: list[T] = []
    size = 0
    for item in items:
        batch.append(item)
        size += size_of(item)
        if size >= batch_bytes:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch
