"""The tables that the worker fills. They can be thrown away and rebuilt, so they have no format.

A partition is a set of records that must be assembled together: traces that share a link, or the
files of one conversation. Partitions merge as late data joins them. One is dissolved, and its
records are placed anew, when it was made by other code or settings, or when a link of it turns out
to be overused. One with a negative id holds nothing to analyse, such as a trace without a call.
"""

from __future__ import annotations

import hashlib
import time

import msgspec

from rotscope_analyzers.model import Run
from rotscope_analyzers.problems.occurrences import Occurrence
from rotscope_analyzers.report import RunReport
from rotscope_analyzers.views.summary import RunSummary
from rotscope_collector.store import outcomes
from rotscope_collector.store.database import Cursor, among, append
from rotscope_collector.store.results import NEEDS_REANALYSIS, Alert, PackedRun, Results

_TABLES = {
    "members": "seq BIGINT, partition_id BIGINT, made_by BIGINT",
    "links": "link UBIGINT, partition_id BIGINT",
    "runs": """
        id VARCHAR, partition_id BIGINT, locator VARCHAR, parent_id VARCHAR, verdict VARCHAR,
        rank INTEGER, wasted_tokens BIGINT, wasted_usd DOUBLE, cost_usd DOUBLE, turn_count INTEGER,
        updated_at DOUBLE, model VARCHAR, agent VARCHAR, kinds VARCHAR[], warnings VARCHAR[],
        search VARCHAR USING COMPRESSION uncompressed, summary BLOB USING COMPRESSION uncompressed,
        conversation_id VARCHAR, kind VARCHAR, source VARCHAR, started_at DOUBLE, labels VARCHAR[],
        fingerprints VARCHAR[], problems VARCHAR[], occurrences BLOB USING COMPRESSION uncompressed,
        revision BIGINT
    """,
    "run_parts": "run_id VARCHAR, part INTEGER, data BLOB USING COMPRESSION zstd",
    "imports": "key BLOB, first_seq BIGINT, seqs BLOB, answer BLOB",
}
_TABLES_BY_RUN = ("exports", "outcomes", "dismissals")  # not derived, but keyed by run
_IN_LIST = "IN (SELECT unnest(?::VARCHAR[]))"


def layout() -> str:
    """A digest of the tables and what is packed in them. While it holds, old rows can be read."""
    shapes = msgspec.json.schema_components([Run, RunReport, RunSummary, Occurrence])[1]
    return hashlib.sha256(msgspec.json.encode([_TABLES, shapes])).hexdigest()


def reset(cursor: Cursor) -> None:
    for table, columns in _TABLES.items():
        cursor.execute(f"CREATE OR REPLACE TABLE {table} ({columns})")


def dissolve(cursor: Cursor, partitions: set[int], made_by: int) -> int:
    """Delete these partitions' links and members. Their runs stay until replaced.

    Returns how many of their records were out of date.
    """
    chosen = among("partition_id", partitions)
    cursor.execute(f"DELETE FROM links WHERE {chosen}")
    rows = cursor.execute(f"DELETE FROM members WHERE {chosen} RETURNING made_by").fetchall()
    return sum(row_made_by != made_by for (row_made_by,) in rows)


def mark_outdated(cursor: Cursor, run_ids: list[str]) -> None:
    """Have the partitions of these runs analysed again."""
    holders = f"partition_id IN (SELECT partition_id FROM runs WHERE id {_IN_LIST})"
    cursor.execute(f"UPDATE members SET made_by = {NEEDS_REANALYSIS} WHERE {holders}", [run_ids])


def save(cursor: Cursor, results: Results, revision: int, made_by: int) -> int:
    """Write the results. Returns about how many bytes of dead rows this leaves in the file."""
    if results.merged:
        _merge(cursor, results.merged)
    members = results.members.items()
    append(cursor, "members", [(seq, id, made_by) for id, seqs in members for seq in seqs])
    append(cursor, "links", results.links)
    if results.replaced_by:
        _remove_runs(cursor, results.replaced_by)
    dead_bytes = _replace_runs(cursor, results.runs, revision) if results.runs else 0
    if rows := [run.row for run in results.runs]:
        main_runs = {r.conversation_id: r.id for r in rows if r.conversation_id and not r.parent_id}
        outcomes.apply_to_saved(cursor, [row.id for row in rows], main_runs)
    for table, messages in (("outbox", results.alerts), ("exports", results.exports)):
        if messages:
            _queue(cursor, table, messages)
    return dead_bytes


def row_conditions(partitions: list[int]) -> dict[str, str]:
    """By table, a condition for the rows of these partitions, in an order to delete them."""
    chosen = among("partition_id", partitions)
    of_runs = f"run_id IN (SELECT id FROM store.runs WHERE {chosen})"
    return {
        "imports": f"first_seq IN (SELECT seq FROM store.members WHERE {chosen})",
        **dict.fromkeys(("run_parts", "aliases", "alerted", "outbox"), of_runs),
        **dict.fromkeys(_TABLES_BY_RUN, f"run_id IS NOT NULL AND {of_runs}"),
        "reviews": f"run_id NOT IN (SELECT id FROM store.runs WHERE NOT ({chosen}))",
        **dict.fromkeys(("members", "links", "runs"), chosen),
    }


def _merge(cursor: Cursor, merged: dict[int, int]) -> None:
    pairs = "(SELECT unnest(?::BIGINT[]) AS old, unnest(?::BIGINT[]) AS new)"
    for table in ("members", "links", "runs"):
        update = f"UPDATE {table} SET partition_id = new FROM {pairs} WHERE partition_id = old"
        cursor.execute(update, [list(merged), list(merged.values())])


def _remove_runs(cursor: Cursor, replaced_by: dict[str, str | None]) -> None:
    """Delete runs that no longer exist, and move what refers to each to its successor."""
    cursor.execute(f"DELETE FROM runs WHERE id {_IN_LIST}", [list(replaced_by)])
    cursor.execute(f"DELETE FROM run_parts WHERE run_id {_IN_LIST}", [list(replaced_by)])
    cursor.execute(f"DELETE FROM aliases WHERE alias {_IN_LIST}", [list(replaced_by)])
    find_successors = {old: new for old, new in replaced_by.items() if new}
    pairs = "(SELECT unnest(?::VARCHAR[]) AS old, unnest(?::VARCHAR[]) AS new)"
    for table in (*_TABLES_BY_RUN, "aliases", "alerted", "outbox", "reviews"):
        update = f"UPDATE {table} SET run_id = new FROM {pairs} WHERE run_id = old"
        cursor.execute(update, [list(find_successors), list(find_successors.values())])
    append(cursor, "aliases", list(find_successors.items()))


def _replace_runs(cursor: Cursor, runs: list[PackedRun], revision: int) -> int:
    """Write runs over their earlier versions. Returns about how many bytes were replaced."""
    ids = [run.row.id for run in runs]
    deleted = cursor.execute(f"DELETE FROM runs WHERE id {_IN_LIST} RETURNING id", [ids]).fetchall()
    known = {id for (id,) in deleted}
    replaced = [run for run in runs if run.row.id in known]
    if replaced:
        cursor.execute(
            "DELETE FROM run_parts"
            " USING (SELECT unnest(?::VARCHAR[]) AS id, unnest(?::VARCHAR[])::INTEGER[] AS kept)"
            " WHERE run_id = id AND NOT list_contains(kept, part)",
            [[run.row.id for run in replaced], [str(run.unchanged_parts) for run in replaced]],
        )
    append(cursor, "runs", [(*run.row, revision) for run in runs])
    append(cursor, "run_parts", [(r.row.id, *part) for r in runs for part in r.parts.items()])
    return sum(
        len(run.row.search) + len(run.row.summary) + sum(map(len, run.parts.values()))
        for run in replaced
    )


def _queue(cursor: Cursor, table: str, alerts: list[Alert]) -> None:
    """Add to a table the alerts none of whose keys was seen before, and record all the keys."""
    keys = among("key", (key for alert in alerts for key in alert.keys))
    seen = {key for (key,) in cursor.execute(f"SELECT key FROM alerted WHERE {keys}").fetchall()}
    new_keys, queued = [], []
    for alert in alerts:
        if seen.isdisjoint(alert.keys):
            queued.append((alert.keys[0], alert.run_id, time.time(), alert.payload))
        new_keys += [(key, alert.run_id) for key in set(alert.keys) - seen]
        seen.update(alert.keys)
    append(cursor, "alerted", new_keys)
    append(cursor, table, queued)
