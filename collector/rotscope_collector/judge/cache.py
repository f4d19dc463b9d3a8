"""The judge's answers and the day's spend, on disk and shared by every process of one user."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from pathlib import Path

import msgspec
from platformdirs import user_cache_path

from rotscope_analyzers.judge.review import Review, ReviewedPart
from rotscope_collector.judge.model import JudgeError

_TABLES = """
CREATE TABLE IF NOT EXISTS parts (
    content TEXT, reviewer TEXT, part BLOB NOT NULL, PRIMARY KEY (content, reviewer)
);
CREATE TABLE IF NOT EXISTS spend (day TEXT PRIMARY KEY, tokens INTEGER NOT NULL);
"""


class JudgeCache:
    def __init__(self, folder: Path | None) -> None:
        folder = folder.expanduser() if folder else user_cache_path("rotscope")
        self._path = folder / "judge.sqlite"

    def get(self, contents: Iterable[str], reviewer: str | None) -> Review | None:
        """What a reviewer said of a run with these hashes; for None, the one that answered last."""
        if not self._path.exists():
            return None
        query = (
            "SELECT reviewer, part FROM parts WHERE content IN (SELECT value FROM json_each(?))"
            " AND reviewer = coalesce(?, reviewer) ORDER BY rowid DESC"
        )
        with self._open() as db:
            hashes = msgspec.json.encode(list(contents)).decode()
            rows = db.execute(query, [hashes, reviewer]).fetchall()
            parts = [
                msgspec.json.decode(part, type=ReviewedPart)
                for name, part in rows
                if name == rows[0][0]
            ]
        return Review(rows[0][0], tuple(sorted(parts, key=lambda p: p.end))) if rows else None

    def put(self, reviewer: str, part: ReviewedPart) -> None:
        with self._open() as db:
            row = part.content, reviewer, msgspec.json.encode(part)
            db.execute("INSERT OR REPLACE INTO parts VALUES (?, ?, ?)", row)

    def reserve(self, tokens: int, budget: int) -> str | None:
        """Take tokens from today's budget. Returns the day, or None if too few are left."""
        day = datetime.now(UTC).date().isoformat()
        with self._open() as db:
            db.execute("INSERT OR IGNORE INTO spend VALUES (?, 0)", [day])
            taken = db.execute(
                "UPDATE spend SET tokens = tokens + ? WHERE day = ? AND tokens + ? <= ?",
                [tokens, day, tokens, budget],
            )
            return day if taken.rowcount else None

    def refund(self, day: str, tokens: int) -> None:
        with self._open() as db:
            db.execute("UPDATE spend SET tokens = tokens - ? WHERE day = ?", [tokens, day])

    @contextmanager
    def _open(self) -> Iterator[sqlite3.Connection]:
        """A connection in one transaction.

        Raises JudgeError if the file is unusable: spend would have no limit, so nothing is asked.
        """
        try:
            self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._path.touch(mode=0o600)
            with closing(sqlite3.connect(self._path, timeout=30)) as db, db:
                db.executescript(_TABLES)
                yield db
        except (OSError, sqlite3.Error, msgspec.MsgspecError) as error:
            raise JudgeError(f"its cache {self._path} cannot be used ({error})") from None
