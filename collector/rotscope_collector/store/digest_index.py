"""Digests and their ids, in memory at 24 bytes each.

DuckDB's own index takes twice that, and a scan for each request would slow as the store grows.
"""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np

from rotscope_collector.store.entries import DIGEST_BYTES

_DIGEST = f"S{DIGEST_BYTES}"
MOST_RECENT = 30_000


class DigestIndex:
    """Sorted arrays, and a dict of the latest additions that is merged into them when full."""

    def __init__(self, batches: Iterable[list[tuple[bytes, int]]] = ()) -> None:
        row = np.dtype([("digest", _DIGEST), ("id", np.int64)])
        rows = np.concatenate([np.empty(0, row), *(np.array(batch, row) for batch in batches)])
        rows = rows[::-1]  # a piece is stored again when its first copy cannot be relied on
        self._digests, first = np.unique(rows["digest"], return_index=True)
        self._ids = rows["id"][first]
        self._recent: dict[bytes, int] = {}

    def __len__(self) -> int:
        return len(self._digests) + len(self._recent)

    def find(self, digests: Iterable[bytes]) -> dict[bytes, int]:
        """The ids of those that it holds."""
        found, older = {}, []
        for digest in digests:
            if digest in self._recent:
                found[digest] = self._recent[digest]
            else:
                older.append(digest)
        if older and len(self._digests):
            wanted = np.array(older, _DIGEST)
            places = np.searchsorted(self._digests, wanted).clip(max=len(self._digests) - 1)
            hits = np.flatnonzero(self._digests[places] == wanted)
            ids = self._ids[places[hits]].tolist()
            found.update(zip(map(older.__getitem__, hits.tolist()), ids, strict=True))
        return found

    def add(self, ids: dict[bytes, int]) -> None:
        """Add digests. For one that it holds, the new id is found from now on."""
        self._recent.update(ids)
        if len(self._recent) >= MOST_RECENT:
            digests = np.array(list(self._recent), _DIGEST)
            order = np.argsort(digests)
            places = np.searchsorted(self._digests, digests[order])
            self._ids = np.insert(self._ids, places, np.array(list(self._recent.values()))[order])
            self._digests = np.insert(self._digests, places, digests[order])
            self._recent = {}
