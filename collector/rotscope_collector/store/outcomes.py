"""The outcomes that users enter, laid over the runs. No analysis depends on them."""

from __future__ import annotations

from collections.abc import Sequence

import msgspec

from rotscope_analyzers.model import Outcome
from rotscope_analyzers.report import RunReport
from rotscope_analyzers.views.summary import RunSummary
from rotscope_collector.responses import OutcomeEntry
from rotscope_collector.store.database import Cursor, Database, append
from rotscope_collector.store.results import HEAD_PART, label_texts, unpack_run

_IN_LIST = "IN (SELECT unnest(?::VARCHAR[]))"
# An outcome may come before its run, under the id of the conversation.
_RESOLVE = """
    SELECT given, coalesce(named.id, aliases.run_id, main.id)
    FROM (SELECT unnest(?::VARCHAR[]) AS given)
    LEFT JOIN runs named ON named.id = given
    LEFT JOIN aliases ON alias = given
    LEFT JOIN runs main ON main.conversation_id = given AND main.parent_id IS NULL
"""


def write(cursor: Cursor, entries: Sequence[OutcomeEntry], revision: int) -> list[str]:
    """Store outcomes, and return the ids that name no run yet. An empty entry undoes the last."""
    latest = {entry.run_id: entry for entry in entries}
    found = cursor.execute(_RESOLVE, [list(latest)]).fetchall()
    by_run = {id or given: latest[given] for given, id in found}
    removal = f"DELETE FROM outcomes WHERE run_id {_IN_LIST} RETURNING run_id, attributes"
    earlier = dict(cursor.execute(removal, [list(by_run)]).fetchall())
    rows = []
    for id, entry in by_run.items():
        attributes = msgspec.json.decode(earlier.get(id, "{}")) | entry.attributes
        if entry.attributes or (entry.passed, entry.score) != (None, None):
            rows.append((id, entry.passed, entry.score, msgspec.json.encode(attributes).decode()))
    append(cursor, "outcomes", rows)
    _update_rows(cursor, list(by_run))
    cursor.execute(f"UPDATE runs SET revision = ? WHERE id {_IN_LIST}", [revision, list(by_run)])
    return [given for given, id in found if id is None]


def apply_to_saved(cursor: Cursor, ids: list[str], conversations: dict[str, str]) -> None:
    """Apply stored outcomes to runs that were just saved. `conversations` has their main runs."""
    query = f"SELECT run_id FROM outcomes WHERE run_id {_IN_LIST}"
    with_outcome = {id for (id,) in cursor.execute(query, [[*ids, *conversations]]).fetchall()}
    for conversation in with_outcome & conversations.keys() - set(ids):
        run = conversations[conversation]
        cursor.execute("DELETE FROM outcomes WHERE run_id = ?", [run])
        cursor.execute("UPDATE outcomes SET run_id = ? WHERE run_id = ?", [run, conversation])
        with_outcome.add(run)
    if with_outcome:
        _update_rows(cursor, list(with_outcome))


def apply_to_report(database: Database, run_id: str, report: bytes) -> bytes:
    rows = database.query("SELECT passed, score, attributes FROM outcomes WHERE run_id = ?", run_id)
    if not rows:
        return report
    decoded = msgspec.json.decode(report, type=RunReport)
    _apply(decoded, *rows[-1])
    return msgspec.json.encode(decoded)


def _update_rows(cursor: Cursor, ids: list[str]) -> None:
    """Set these runs' summaries, labels and search text from the trace and the entered outcome.

    It starts from what the trace itself says, so that taking an outcome back restores that.
    """
    rows = cursor.execute(
        "SELECT summary, search, data, passed, score, attributes FROM runs"
        f" JOIN run_parts ON run_parts.run_id = id AND part = {HEAD_PART}"
        f" LEFT JOIN outcomes ON outcomes.run_id = id WHERE id {_IN_LIST}",
        [ids],
    ).fetchall()
    updates = []
    for packed, search, head, *entered in rows:
        summary, own = msgspec.msgpack.decode(packed, type=RunSummary), unpack_run(head, ())
        summary.attributes, summary.outcome = own.attributes, own.outcome
        _apply(summary, *entered)
        words = (value.casefold() for value in summary.attributes.values())
        search = "\n".join([search, *(word for word in words if word not in search)])
        updates.append((summary.id, label_texts(summary), search, msgspec.msgpack.encode(summary)))
    if updates:
        cursor.execute(
            "UPDATE runs SET labels = new.labels, search = new.search, summary = new.summary FROM ("
            " SELECT unnest(?::VARCHAR[]) AS id, unnest(?::VARCHAR[][]) AS labels,"
            " unnest(?::VARCHAR[]) AS search, unnest(?::BLOB[]) AS summary"
            ") AS new WHERE runs.id = new.id",
            list(map(list, zip(*updates, strict=True))),
        )


def _apply(
    run: RunReport | RunSummary, passed: bool | None, score: float | None, attributes: str | None
) -> None:
    if (passed, score) != (None, None):
        run.outcome = Outcome(passed, score)
    run.attributes = run.attributes | msgspec.json.decode(attributes or "{}")
