"""Read partitions back: their records, their links and where their runs begin."""

from __future__ import annotations

from collections import defaultdict
from typing import Any

from rotscope_collector.store.database import among
from rotscope_collector.store.records import StoredPartition
from rotscope_collector.store.results import NEEDS_REANALYSIS, OVERUSED
from rotscope_collector.store.store import Store

OUTDATED_RECORDS, OUTDATED_BYTES = 512, 8 << 20  # about so much is given out at a time


def with_links(store: Store, links: list[int]) -> dict[int, int]:
    """The partition of each link that has one."""
    return dict(
        store.database.query(f"SELECT link, partition_id FROM links WHERE {among('link', links)}")
    )


def overused_links(store: Store) -> set[int]:
    return {link for (link,) in _by_partition(store, "link", "links", [OVERUSED])[OVERUSED]}


def read(store: Store, ids: list[int]) -> list[StoredPartition]:
    members = _by_partition(store, "seq, made_by", "members", ids)
    links = _by_partition(store, "link", "links", ids)
    runs = _by_partition(store, "id, locator", "runs", ids)
    seqs = [seq for rows in members.values() for seq, _ in rows]
    records = {record.seq: record for record in store.archive.records(seqs)}
    return [
        StoredPartition(
            id,
            [records[seq] for seq, _ in sorted(members[id]) if seq in records],
            [link for (link,) in links[id]],
            dict(runs[id]),
            is_outdated=any(made_by != store.made_by for _, made_by in members[id]),
        )
        for id in ids
    ]


def outdated(store: Store) -> list[StoredPartition]:
    """A few partitions made under another fingerprint; first, those marked NEEDS_REANALYSIS."""
    operator, made_by = ("=", NEEDS_REANALYSIS) if store.needs_reanalysis else ("<>", store.made_by)
    query = f"SELECT partition_id FROM members WHERE made_by {operator} ? LIMIT {OUTDATED_RECORDS}"
    ids = dict.fromkeys(id for (id,) in store.database.query(query, made_by))
    found, size = [], 0
    for partition in read(store, list(ids)):
        found.append(partition)
        size += sum(record.size for record in partition.records)
        if size >= OUTDATED_BYTES:
            break
    return found


def _by_partition(store: Store, columns: str, table: str, ids: list[int]) -> dict[int, list[Any]]:
    query = f"SELECT partition_id, {columns} FROM {table} WHERE {among('partition_id', ids)}"
    found = defaultdict(list)
    for partition, *row in store.database.query(query):
        found[partition].append(row)
    return found
