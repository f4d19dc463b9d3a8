"""The store as a whole: keeps what is derived in step with what was received."""

from __future__ import annotations

import hashlib
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from rotscope_analyzers.dismissals import Dismissal
from rotscope_analyzers.judge.review import Review
from rotscope_collector.dismissal_files import write_copy
from rotscope_collector.responses import Busy, Damaged, OutcomeEntry
from rotscope_collector.store import derived, dismissals, outcomes, reviews
from rotscope_collector.store.archive import Archive
from rotscope_collector.store.database import Database, NeedsWriting, among, set_meta
from rotscope_collector.store.records import Page
from rotscope_collector.store.results import AWAITS_RENEWAL, Position, Results

LEAST_DEAD_BYTES = 8 << 20  # less is not worth a rewrite
_LIVE = "name IS NULL"


class Store:
    def __init__(self, path: Path, fingerprint: str, read_only: bool = False) -> None:
        """Reports that were made under another fingerprint stay until they are made again."""
        self.database = Database(path, read_only)
        self.made_by = int.from_bytes(hashlib.sha256(fingerprint.encode()).digest()[:7])
        self.epoch = 0  # counts the changes that the worker did not make
        self.revision = _now()
        self.was_emptied = False  # of its reports, because they were damaged
        self.position = Position()
        self.outdated = 0  # records whose partition was made under another fingerprint
        self.dismissals: list[Dismissal] = []
        self.awaits_renewal = False  # a report lacks a review or a dismissal that is stored
        self._has_reviews = False
        self._unread_reviews: set[str] = set()  # stored since the worker last read them
        self._dead_bytes = self._deferred_to = 0
        self._deriving = threading.RLock()
        self._progress = threading.Condition()
        self._count_waiting = lru_cache(1)(self._query_waiting)
        try:
            self.archive = Archive(self.database)
            self.has_reports = self.database.meta("fingerprint") == derived.layout()
            if not (self.has_reports or read_only):
                self.drop_reports()
            self._load()
        except BaseException:
            self.database.close()
            raise

    def close(self) -> None:
        with self._deriving:
            self.database.close()

    def pending(self) -> int:
        """The records that are not analysed, or were so under another fingerprint."""
        outdated, position, last = self.outdated, self.position, self.archive.last_seq
        if min(position) < self.backlog_end:
            with suppress(Damaged):
                return outdated + self._count_waiting(position, last, self.epoch)
        return outdated + max(0, last - position.live, self.backlog_end - position.backlog)

    @property
    def backlog_end(self) -> int:
        return max(self.archive.last_imported, self._deferred_to)

    def wait_for_analysis(self, seconds: float) -> bool:
        """Wait until all that is stored now is in a partition; False if the time ran out."""
        live, backlog = self.archive.last_seq, self.backlog_end
        with self._progress:
            return self._progress.wait_for(
                lambda: (
                    self.position.live >= live
                    and self.position.backlog >= backlog
                    and not self.awaits_renewal
                ),
                seconds,
            )

    def require_reports(self) -> None:
        """Raises NeedsWriting unless every record is in a partition whose reports can be read."""
        if not (self.has_reports and self.wait_for_analysis(0)):
            raise NeedsWriting

    def live_page(self, after: int) -> Page:
        return self.archive.page(after, self.archive.last_seq, _LIVE)

    def backlog_page(self, after: int) -> Page:
        return self.archive.page(after, self.backlog_end, self._backlog)

    def save(self, results: Results) -> None:
        """Store reports together with the position that they reach."""
        with self._deriving:
            revision, renewed = max(self.revision + 1, _now()), 0
            with self.database.writing() as cursor:
                if results.dissolved:
                    renewed = derived.dissolve(cursor, results.dissolved, self.made_by)
                if dead := derived.save(cursor, results, revision, self.made_by):
                    set_meta(cursor, "dead_bytes", self._dead_bytes + dead)
                late = [run.row.id for run in results.runs if run.row.id in self._unread_reviews]
                late += filter(None, results.gone.values()) if self._has_reviews else ()
                if late:
                    reviews.mark(cursor, late)
                # A run with a dismissal has a new id, under which it was analysed without it.
                if successors := [
                    id for d in self.dismissals if (id := results.gone.get(d.run_id or ""))
                ]:
                    derived.outdate(cursor, successors)
                if results.position.live != self.position.live:
                    set_meta(cursor, "analysed", results.position.live)
                if results.position.backlog != self.position.backlog:
                    set_meta(cursor, "backlog", results.position.backlog)
            self._dead_bytes += dead
            if results.runs or results.gone:
                self.revision = revision
            with self._progress:
                self.position = results.position
                self.outdated -= renewed
                if successors:
                    self.epoch += 1
                    self._load()
                elif late or self.awaits_renewal:
                    self._count_outdated()
                self._progress.notify_all()

    def set_outcomes(self, entries: Sequence[OutcomeEntry]) -> list[str]:
        """Returns the ids that name no run yet."""
        with self._deriving:
            revision = max(self.revision + 1, _now())
            with self.database.writing() as cursor:
                unmatched = outcomes.write(cursor, entries, revision)
            self.revision = revision
        return unmatched

    def change_dismissal(self, dismissal: Dismissal, *, holds: bool) -> None:
        """The worker then starts over, and makes the reports that it concerns again."""
        with self._deriving:
            with self.database.writing() as cursor:
                derived.outdate(cursor, dismissals.change(cursor, dismissal, holds=holds))
            self.epoch += 1
            self.revision = max(self.revision + 1, _now())
            self._load()
        self.archive.wake()

    def reviews(self, run_ids: list[str], *, for_reports: bool = False) -> dict[str, Review]:
        with self._deriving:
            if for_reports:
                self._unread_reviews.difference_update(run_ids)
            return reviews.read(self.database, run_ids) if self._has_reviews and run_ids else {}

    def save_review(self, run_id: str, review: Review, turns: int) -> None:
        """The worker then makes the run's report again."""
        with self._deriving:
            with self.database.writing() as cursor:
                reviews.write(cursor, run_id, review, turns)
                reviews.mark(cursor, [run_id])
            self._unread_reviews.add(run_id)
            self._count_outdated()
        self.archive.wake()

    def frozen(self) -> threading.RLock:
        """While this is held, no run changes."""
        return self._deriving

    def remove(self, partitions: list[int], *, in_place: bool = False) -> list[str]:
        """Delete partitions and return their runs' ids. On failure nothing has changed.

        None of their text is left in the file, unless `in_place`: then `tidy` does that later.
        """
        with self._deriving:
            chosen = among("partition_id", partitions)
            ids = self.database.query(f"SELECT id FROM runs WHERE {chosen}")
            seqs = self.database.query(f"SELECT seq FROM members WHERE {chosen}")
            with self.archive.removing([seq for (seq,) in seqs]) as received:
                # A sequence number is never used twice.
                meta = {"last_seq": self.archive.last_seq, "holds_deleted": int(in_place)}
                rows = received | derived.rows_of(partitions)
                try:
                    if in_place:
                        self._delete(rows, meta)
                    else:
                        self.database.rewrite(rows, meta | {"dead_bytes": 0})
                finally:
                    self.epoch += 1
                    self.revision = max(self.revision + 1, _now())
            self._load()
        return [id for (id,) in ids]

    def expire(self, before: float) -> list[str]:
        """Delete the partitions that have received nothing since a time."""
        with self._deriving:
            rows = self.database.query(
                "SELECT partition_id FROM members JOIN records USING (seq)"
                " GROUP BY partition_id HAVING max(received_at) < ?",
                before,
            )
            if not (partitions := [partition for (partition,) in rows]):
                return []
            with suppress(Busy):
                return self.remove(partitions)
            # With no room for a new file, this at least makes room in the old one.
            return self.remove(partitions, in_place=True)

    def tidy(self) -> None:
        """Finish a removal in place, and reclaim space when old reports are half the file."""
        with self._deriving:
            half = self.database.path.stat().st_size // 2
            is_due = self._dead_bytes > max(LEAST_DEAD_BYTES, half) or self._number("holds_deleted")
            if is_due and not self.database.is_damaged and self.database.has_room_to_rewrite():
                self.database.rewrite(meta={"holds_deleted": 0, "dead_bytes": 0})
                self._dead_bytes = 0

    def drop_reports(self) -> None:
        """Empty the derived tables. What they covered becomes the backlog."""
        with self._deriving:
            analysed = max(self._number("analysed"), self._number("rebuilt_to"))
            meta = {"analysed": analysed, "rebuilt_to": analysed, "backlog": 0}
            with self.database.writing() as cursor:
                derived.reset(cursor)
                for key, value in (meta | {"fingerprint": derived.layout()}).items():
                    set_meta(cursor, key, value)
            self.epoch += 1
            self.revision = max(self.revision + 1, _now())
            self.has_reports = True
            self._load()

    def _delete(self, rows: dict[str, str], meta: dict[str, int]) -> None:
        with self.database.writing() as cursor:
            for table, condition in rows.items():
                cursor.execute(f"DELETE FROM {table} WHERE {condition}")
            for key, value in meta.items():
                set_meta(cursor, key, value)
        with suppress(Busy):
            self.database.query("CHECKPOINT")  # frees the blocks

    def _load(self) -> None:
        self._dead_bytes = self._number("dead_bytes")
        self._deferred_to = self._number("rebuilt_to")
        self._backlog = f"NOT ({_LIVE}) OR seq <= {self._deferred_to:d}"
        self.position = Position(self._number("analysed"), self._number("backlog"))
        with suppress(Damaged, OSError):
            self.dismissals = dismissals.read(self.database)
            if not self.database.read_only:
                write_copy(self.database.path, self.dismissals)
        self._count_outdated()

    def _count_outdated(self) -> None:
        counts = 0, 0
        with suppress(Damaged):
            if self.has_reports:
                query = (
                    "SELECT count(*), count(*) FILTER (made_by = ?) FROM members WHERE made_by <> ?"
                )
                counts = self.database.query(query, AWAITS_RENEWAL, self.made_by)[0]
                self._has_reviews = bool(self.database.value("SELECT count(*) FROM reviews"))
        self.outdated, self.awaits_renewal = counts[0], bool(counts[1])

    def _query_waiting(self, position: Position, last: int, _epoch: int) -> int:
        query = (
            "SELECT count(*) FROM records WHERE seq > ? AND seq <= ?"
            f" AND seq > CASE WHEN {self._backlog} THEN ? ELSE ? END"
        )
        return int(self.database.value(query, min(position), last, position.backlog, position.live))

    def _number(self, key: str) -> int:
        return int(self.database.meta(key) or 0)


def _now() -> int:
    """Microseconds, which make revisions that differ across restarts too."""
    return time.time_ns() // 1000
