"""The judge's reviews. They were paid for and cannot be rebuilt, so they outlive the reports."""

from __future__ import annotations

import time

import msgspec

from rotscope_analyzers.judge.review import Review
from rotscope_collector.store.database import Cursor, Database, append
from rotscope_collector.store.results import NEEDS_REANALYSIS

_IN_LIST = "IN (SELECT unnest(?::VARCHAR[]))"


def read(database: Database, run_ids: list[str]) -> dict[str, Review]:
    """The reviews, by run id. A run that took over from another may have two: the later wins."""
    query = f"SELECT run_id, review FROM reviews WHERE run_id {_IN_LIST} ORDER BY created_at"
    rows = database.query(query, run_ids)
    return {id: msgspec.json.decode(review, type=Review) for id, review in rows}


def write(cursor: Cursor, run_id: str, review: Review, turns: int) -> None:
    cursor.execute("DELETE FROM reviews WHERE run_id = ?", [run_id])
    append(cursor, "reviews", [(run_id, turns, time.time(), msgspec.json.encode(review))])


def mark_outdated(cursor: Cursor, run_ids: list[str]) -> None:
    """Have those of these runs that have a review analysed again."""
    cursor.execute(
        f"UPDATE members SET made_by = {NEEDS_REANALYSIS} WHERE partition_id IN"
        f" (SELECT partition_id FROM runs JOIN reviews ON id = run_id WHERE id {_IN_LIST})",
        [run_ids],
    )


def unreviewed(database: Database, after: int) -> list[tuple[str, int, bytes, bool]]:
    """Runs that changed after a revision and have turns that the judge was not asked about.

    Each comes with its revision, its packed summary, and whether the judge has read any of it.
    """
    return database.query(
        "SELECT id, revision, summary, turns IS NOT NULL FROM runs LEFT JOIN"
        " (SELECT run_id, max(turns) AS turns FROM reviews GROUP BY run_id) ON id = run_id"
        " WHERE revision > ? AND verdict <> 'unknown' AND turn_count > coalesce(turns, 0)",
        after,
    )
