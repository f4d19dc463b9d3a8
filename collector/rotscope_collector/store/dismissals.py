"""The table of dismissed findings and muted problems."""

from __future__ import annotations

from msgspec.structs import astuple

from rotscope_analyzers.dismissals import Dismissal
from rotscope_collector.store.database import Cursor, Database, append

_COLUMNS = Dismissal.__struct_fields__


def read(database: Database) -> list[Dismissal]:
    """All dismissals, newest first. A read-only store of the first format has no such table."""
    if database.meta("format") == "1":
        return []
    rows = database.query(f"SELECT {', '.join(_COLUMNS)} FROM dismissals ORDER BY created_at DESC")
    return [Dismissal(**dict(zip(_COLUMNS, row, strict=True))) for row in rows]


def change(cursor: Cursor, dismissal: Dismissal, *, is_active: bool) -> list[str]:
    """Add it or take it out, and return the runs whose reports that changes."""
    cursor.execute(
        "DELETE FROM dismissals WHERE run_id IS NOT DISTINCT FROM ? AND fingerprint = ?"
        " AND turn IS NOT DISTINCT FROM ?",
        [dismissal.run_id, dismissal.fingerprint, dismissal.turn],
    )
    if is_active:
        append(cursor, "dismissals", [astuple(dismissal)])
    if dismissal.run_id:
        return [dismissal.run_id]
    query = "SELECT id FROM runs WHERE list_contains(fingerprints, ?)"
    return [id for (id,) in cursor.execute(query, [dismissal.fingerprint]).fetchall()]
