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
from rotscope_collector.store.results import NEEDS_REANALYSIS, Position, Results

LEAST_DEAD_BYTES = 8 << 20  # less is not worth a rewrite
_LIVE = "name IS NULL"


class Store:
    def __init__(self, path: Path, fingerprint: str, read_only: bool = False) -> None:
        """Open the store. Reports made under another fingerprint stay until they are made again."""
        self.database = Database(path, read_only)
        # The fingerprint as a number, which marks the partitions made under it.
        self.made_by = int.from_bytes(hashlib.sha256(fingerprint.encode()).digest()[:7])
        self.epoch = 0  # counts the changes that the worker did not make
        self.revision = _now_microseconds()  # grows whenever a run changes
        self.was_rebuilt_after_damage = False  # the derived tables are rebuilt only once
        self.position = Position()
        self.outdated_count = 0  # records whose partition was made under another fingerprint
        self.dismissals: list[Dismissal] = []
        self.needs_reanalysis = False  # a report lacks a review or a dismissal that is stored
        self._has_reviews = False
        self._unread_reviews: set[str] = set()  # stored since the worker last read them
        self._dead_bytes = self._rebuilt_to = 0
        self._derived_lock = threading.RLock()
        self._progress = threading.Condition()
        self._count_unanalysed = lru_cache(1)(self._query_unanalysed)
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
        with self._derived_lock:
            self.database.close()

    def pending(self) -> int:
        """How many records are not analysed, or were so under another fingerprint."""
        outdated_count, position, last = self.outdated_count, self.position, self.archive.last_seq
        if min(position) < self.backlog_end:
            with suppress(Damaged):
                return outdated_count + self._count_unanalysed(position, last, self.epoch)
        return outdated_count + max(0, last - position.live, self.backlog_end - position.backlog)

    @property
    def backlog_end(self) -> int:
        """The sequence number at which the backlog ends; see `Position`."""
        return max(self.archive.last_imported_seq, self._rebuilt_to)

    def wait_for_analysis(self, seconds: float) -> bool:
        """Wait until all that is stored now is in a partition; False if the time ran out."""
        live, backlog = self.archive.last_seq, self.backlog_end
        with self._progress:
            return self._progress.wait_for(
                lambda: (
                    self.position.live >= live
                    and self.position.backlog >= backlog
                    and not self.needs_reanalysis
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
        return self.archive.page(after, self.backlog_end, self._backlog_condition)

    def save(self, results: Results) -> None:
        """Store reports together with the position that they reach."""
        with self._derived_lock:
            revision, renewed_count = max(self.revision + 1, _now_microseconds()), 0
            with self.database.writing() as cursor:
                if results.dissolved:
                    renewed_count = derived.dissolve(cursor, results.dissolved, self.made_by)
                if dead := derived.save(cursor, results, revision, self.made_by):
                    set_meta(cursor, "dead_bytes", self._dead_bytes + dead)
                missed_review = [
                    run.row.id for run in results.runs if run.row.id in self._unread_reviews
                ]
                missed_review += (
                    filter(None, results.replaced_by.values()) if self._has_reviews else ()
                )
                if missed_review:
                    reviews.mark_outdated(cursor, missed_review)
                # A run with a dismissal has a new id, under which it was analysed without it.
                if successors := [
                    id for d in self.dismissals if (id := results.replaced_by.get(d.run_id or ""))
                ]:
                    derived.mark_outdated(cursor, successors)
                if results.position.live != self.position.live:
                    set_meta(cursor, "analysed", results.position.live)
                if results.position.backlog != self.position.backlog:
                    set_meta(cursor, "backlog", results.position.backlog)
            self._dead_bytes += dead
            if results.runs or results.replaced_by:
                self.revision = revision
            with self._progress:
                self.position = results.position
                self.outdated_count -= renewed_count
                if successors:
                    self.epoch += 1
                    self._load()
                elif missed_review or self.needs_reanalysis:
                    self._count_outdated()
                self._progress.notify_all()

    def set_outcomes(self, entries: Sequence[OutcomeEntry]) -> list[str]:
        """Store outcomes, and return the ids that name no run yet."""
        with self._derived_lock:
            revision = max(self.revision + 1, _now_microseconds())
            with self.database.writing() as cursor:
                unmatched = outcomes.write(cursor, entries, revision)
            self.revision = revision
        return unmatched

    def change_dismissal(self, dismissal: Dismissal, *, is_active: bool) -> None:
        """Add or remove a dismissal. The worker starts over, and remakes the reports concerned."""
        with self._derived_lock:
            with self.database.writing() as cursor:
                derived.mark_outdated(
                    cursor, dismissals.change(cursor, dismissal, is_active=is_active)
                )
            self.epoch += 1
            self.revision = max(self.revision + 1, _now_microseconds())
            self._load()
        self.archive.wake()

    def reviews(self, run_ids: list[str], *, for_reports: bool = False) -> dict[str, Review]:
        """The stored reviews, by run id. `for_reports` notes that the worker has read them."""
        with self._derived_lock:
            if for_reports:
                self._unread_reviews.difference_update(run_ids)
            return reviews.read(self.database, run_ids) if self._has_reviews and run_ids else {}

    def save_review(self, run_id: str, review: Review, turns: int) -> None:
        """Store a review. The worker then makes the run's report again."""
        with self._derived_lock:
            with self.database.writing() as cursor:
                reviews.write(cursor, run_id, review, turns)
                reviews.mark_outdated(cursor, [run_id])
            self._unread_reviews.add(run_id)
            self._count_outdated()
        self.archive.wake()

    def locked(self) -> threading.RLock:
        """A lock. While it is held, no run changes."""
        return self._derived_lock

    def remove(self, partitions: list[int], *, in_place: bool = False) -> list[str]:
        """Delete partitions and return their runs' ids. On failure nothing has changed.

        None of their text is left in the file, unless `in_place`: then `tidy` does that later.
        """
        with self._derived_lock:
            chosen = among("partition_id", partitions)
            ids = self.database.query(f"SELECT id FROM runs WHERE {chosen}")
            seqs = self.database.query(f"SELECT seq FROM members WHERE {chosen}")
            with self.archive.removing([seq for (seq,) in seqs]) as received:
                # A sequence number is never used twice.
                meta = {"last_seq": self.archive.last_seq, "holds_deleted": int(in_place)}
                rows = received | derived.row_conditions(partitions)
                try:
                    if in_place:
                        self._delete(rows, meta)
                    else:
                        self.database.rewrite(rows, meta | {"dead_bytes": 0})
                finally:
                    self.epoch += 1
                    self.revision = max(self.revision + 1, _now_microseconds())
            self._load()
        return [id for (id,) in ids]

    def expire(self, before: float) -> list[str]:
        """Delete the partitions that have received nothing since a time."""
        with self._derived_lock:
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

    def reclaim_space(self) -> None:
        """Finish a removal in place, and reclaim space when old reports are half the file."""
        with self._derived_lock:
            half = self.database.path.stat().st_size // 2
            is_due = self._dead_bytes > max(LEAST_DEAD_BYTES, half) or self._meta_int(
                "holds_deleted"
            )
            if is_due and not self.database.is_damaged and self.database.has_room_to_rewrite():
                self.database.rewrite(meta={"holds_deleted": 0, "dead_bytes": 0})
                self._dead_bytes = 0

    def drop_reports(self) -> None:
        """Empty the derived tables. What they covered becomes the backlog."""
        with self._derived_lock:
            analysed = max(self._meta_int("analysed"), self._meta_int("rebuilt_to"))
            meta = {"analysed": analysed, "rebuilt_to": analysed, "backlog": 0}
            with self.database.writing() as cursor:
                derived.reset(cursor)
                for key, value in (meta | {"fingerprint": derived.layout()}).items():
                    set_meta(cursor, key, value)
            self.epoch += 1
            self.revision = max(self.revision + 1, _now_microseconds())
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
        self._dead_bytes = self._meta_int("dead_bytes")
        self._rebuilt_to = self._meta_int("rebuilt_to")
        self._backlog_condition = f"NOT ({_LIVE}) OR seq <= {self._rebuilt_to:d}"
        self.position = Position(self._meta_int("analysed"), self._meta_int("backlog"))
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
                counts = self.database.query(query, NEEDS_REANALYSIS, self.made_by)[0]
                self._has_reviews = bool(self.database.value("SELECT count(*) FROM reviews"))
        self.outdated_count, self.needs_reanalysis = counts[0], bool(counts[1])

    def _query_unanalysed(self, position: Position, last: int, _epoch: int) -> int:
        query = (
            "SELECT count(*) FROM records WHERE seq > ? AND seq <= ?"
            f" AND seq > CASE WHEN {self._backlog_condition} THEN ? ELSE ? END"
        )
        return int(self.database.value(query, min(position), last, position.backlog, position.live))

    def _meta_int(self, key: str) -> int:
        return int(self.database.meta(key) or 0)


def _now_microseconds() -> int:
    """The time, which makes revisions that differ across restarts too."""
    return time.time_ns() // 1000
