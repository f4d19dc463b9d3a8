"""Remember what importing a file gave, so that the same bytes are not read twice."""

from __future__ import annotations

from contextlib import suppress

import msgspec

from rotscope_collector.responses import Busy, Imported
from rotscope_collector.store.database import among, append
from rotscope_collector.store.records import pack_ids, unpack_ids
from rotscope_collector.store.store import Store


def find_result(store: Store, key: bytes) -> Imported | None:
    """The earlier answer, if all the records that the file became are still stored."""
    for packed, answer in store.database.query(
        "SELECT seqs, answer FROM imports WHERE key = ?", key
    ):
        seqs = unpack_ids(packed)
        query = f"SELECT count(*) FROM records WHERE seq BETWEEN ? AND ? AND {among('seq', seqs)}"
        if store.database.value(query, seqs[0], seqs[-1]) == len(seqs):
            return msgspec.msgpack.decode(answer, type=Imported)
    return None


def save_result(store: Store, key: bytes, digests: list[bytes], imported: Imported) -> None:
    answer = msgspec.msgpack.encode(msgspec.structs.replace(imported, added=False))
    if seqs := store.archive.seqs_of(digests):
        with suppress(Busy), store.locked(), store.database.transaction() as cursor:
            append(cursor, "imports", [(key, seqs[0], pack_ids(seqs), answer)])


def runs_condition(store: Store, upload: str) -> str:
    """SQL for the runs that an imported file is now part of, whatever has joined it since."""
    rows = store.database.query("SELECT seqs FROM imports WHERE lower(hex(key)) = ?", upload)
    seqs = [seq for (packed,) in rows for seq in unpack_ids(packed)]
    return (
        f"partition_id IN (SELECT partition_id FROM members WHERE {among('seq', seqs)})"
        if seqs
        else "false"
    )
