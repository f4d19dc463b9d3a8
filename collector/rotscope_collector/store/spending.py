"""The spending of the stored runs."""

from __future__ import annotations

from collections.abc import Iterator

import msgspec

from rotscope_analyzers.selection import labels
from rotscope_analyzers.views.spend import GROUPINGS, SpendView, spend
from rotscope_analyzers.views.summary import RunSummary
from rotscope_collector.errors import InputError
from rotscope_collector.filters import parse_selection, require_keys
from rotscope_collector.store.overviews import Filters
from rotscope_collector.store.store import Store

_decode = msgspec.msgpack.Decoder(RunSummary).decode


def stored_spend(store: Store, filters: Filters, by: str | None) -> SpendView:
    selection = parse_selection(*filters)
    grouping = next((known for known in GROUPINGS if known == by), None)
    if by and grouping is None:
        raise InputError(f"by must be one of {', '.join(GROUPINGS)}")
    keys: set[str] = set()

    def selected() -> Iterator[RunSummary]:
        with store.database.cursor() as cursor:
            cursor.execute("SELECT summary FROM runs ORDER BY id")
            # In batches, because ingest cannot run while one is being fetched.
            for batch in iter(lambda: cursor.fetchmany(500), []):
                for run in (_decode(row[0]) for row in batch):
                    keys.update(run.attributes)
                    if not selection.where or selection.accepts(labels(run)):
                        yield run

    view = spend(selected(), grouping, selection)
    require_keys(selection.where, keys)
    return view
