"""Read bundles back: their records, their links and where their runs begin."""

from __future__ import annotations

from collections import defaultdict
from typing import Any

from rotscope_collector.store.database import among
from rotscope_collector.store.records import StoredBundle
from rotscope_collector.store.results import AWAITS_RENEWAL, CROWDED
from rotscope_collector.store.store import Store

OUTDATED_RECORDS, OUTDATED_BYTES = 512, 8 << 20  # about so much is given out at a time


def with_links(store: Store, links: list[int]) -> dict[int, int]:
    """The bundle of each link that has one."""
    return dict(
        store.database.query(f"SELECT link, bundle FROM links WHERE {among('link', links)}")
    )


def crowded_links(store: Store) -> set[int]:
    return {link for (link,) in _by_bundle(store, "link", "links", [CROWDED])[CROWDED]}


def read(store: Store, ids: list[int]) -> list[StoredBundle]:
    members = _by_bundle(store, "seq, made_by", "members", ids)
    links = _by_bundle(store, "link", "links", ids)
    runs = _by_bundle(store, "id, locator", "runs", ids)
    seqs = [seq for rows in members.values() for seq, _ in rows]
    records = {record.seq: record for record in store.archive.records(seqs)}
    return [
        StoredBundle(
            id,
            [records[seq] for seq, _ in sorted(members[id]) if seq in records],
            [link for (link,) in links[id]],
            dict(runs[id]),
            is_outdated=any(maker != store.made_by for _, maker in members[id]),
        )
        for id in ids
    ]


def outdated(store: Store) -> list[StoredBundle]:
    """A few of those that were made under another fingerprint; first, those that await renewal."""
    test, maker = ("=", AWAITS_RENEWAL) if store.awaits_renewal else ("<>", store.made_by)
    query = f"SELECT bundle FROM members WHERE made_by {test} ? LIMIT {OUTDATED_RECORDS}"
    ids = dict.fromkeys(id for (id,) in store.database.query(query, maker))
    found, size = [], 0
    for bundle in read(store, list(ids)):
        found.append(bundle)
        size += sum(record.size for record in bundle.records)
        if size >= OUTDATED_BYTES:
            break
    return found


def _by_bundle(store: Store, columns: str, table: str, ids: list[int]) -> dict[int, list[Any]]:
    query = f"SELECT bundle, {columns} FROM {table} WHERE {among('bundle', ids)}"
    found = defaultdict(list)
    for bundle, *row in store.database.query(query):
        found[bundle].append(row)
    return found
