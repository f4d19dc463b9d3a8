"""What was received: the source of truth, with each distinct piece kept once."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from itertools import groupby
from typing import TypeVar

import numpy as np

from rotscope_collector.responses import Busy, Damaged
from rotscope_collector.store.database import DISK_FULL, Database, among, append
from rotscope_collector.store.digest_index import DigestIndex
from rotscope_collector.store.entries import ArchiveEntry
from rotscope_collector.store.records import Page, PieceReader, StoredRecord, pack_ids

T = TypeVar("T")

PAGE_RECORDS = 512  # records
# Pieces are read a stretch of ids at a time, which lets DuckDB skip the rest of the table.
PIECE_ID_RANGE = 8192
_COLUMNS = "seq, kind, name, size, pieces"
_LOST_TOGETHER = 64  # damage takes neighbouring rows: so few between two lost ones are lost too


class Archive:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._write_lock = threading.Lock()
        self._record_added = threading.Condition()
        self.log_count = self.file_count = self.last_imported_seq = self._unindexed_spans = 0
        # Pieces that a new record must not rely on. It stores them again.
        self._unreadable_pieces: set[int] = set()
        self._pieces_being_removed: set[int] = set()
        self._load()

    @property
    def span_count(self) -> int:
        return len(self._span_index) + self._unindexed_spans

    def add(self, entries: Sequence[ArchiveEntry]) -> int:
        """Commit those that are not stored yet, and say how many that was."""
        with self._write_lock:
            if self._may_be_out_of_sync:
                self._recover()
            distinct = {entry.digest: entry for entry in entries}
            stored = self._record_index.find(distinct)
            fresh = [entry for digest, entry in distinct.items() if digest not in stored]
            if fresh:
                self._commit(fresh)
        with self._record_added:
            self._record_added.notify_all()
        return len(fresh)

    def wait(self, after: int, seconds: float, until: Callable[[], bool] = bool) -> None:
        """Return once a record later than `after` is stored, `until` holds, or the time is up."""
        with self._record_added:
            self._record_added.wait_for(lambda: self.last_seq > after or until(), seconds)

    def wake(self) -> None:
        """Have those who `wait` look at their condition again."""
        with self._record_added:
            self._record_added.notify_all()

    def page(self, after: int, last: int, condition: str = "true") -> Page:
        """The next few readable records up to `last` that meet a condition, in order of arrival."""
        first: int | None = after + 1
        with suppress(Damaged):
            query = f"SELECT min(seq) FROM records WHERE seq > ? AND seq <= ? AND ({condition})"
            first = self._database.value(query, after, last) if after < last else None
        if first is None:
            return Page([], max(after, last))

        def fetch(seqs: Sequence[int]) -> list[StoredRecord]:
            return self._select_records(f"seq BETWEEN ? AND ? AND ({condition})", seqs[0], seqs[-1])

        seqs = range(first, min(first + PAGE_RECORDS, last + 1))
        return Page(_fetch_readable(fetch, seqs), seqs[-1])

    def all(self) -> Iterator[StoredRecord]:
        """Every record that is stored now; later arrivals could go on for ever."""
        after, last = 0, self.last_seq
        while after < last:
            records, after = self.page(after, last)
            yield from records

    def records(self, seqs: Sequence[int]) -> list[StoredRecord]:
        def fetch(seqs: Sequence[int]) -> list[StoredRecord]:
            return self._select_records(
                f"seq BETWEEN ? AND ? AND {among('seq', seqs)}", seqs[0], seqs[-1]
            )

        return _fetch_readable(fetch, sorted(seqs)) if seqs else []

    def seqs_of(self, digests: list[bytes]) -> list[int]:
        with self._write_lock:
            return sorted(self._record_index.find(digests).values())

    def first_imported_name(self, file: ArchiveEntry) -> str:
        """The name under which a stored file's content was first imported."""
        name = self._database.value("SELECT name FROM records WHERE digest = ?", file.digest)
        return str(name or file.name)

    def earlier_versions(self, name: str, data: bytes) -> list[int]:
        """The sequence numbers of the stored files of this name that `data` begins with."""
        shorter = self._select_records("kind = 'file' AND name = ? AND size < ?", name, len(data))
        files = PieceReader(self.pieces).read(shorter)
        return [record.seq for record, pieces in files if data.startswith(b"".join(pieces))]

    def pieces(self, ids: list[int]) -> dict[int, bytes]:
        """The pieces that can be read, by id. `ids` are in ascending order."""

        def fetch(piece_ids: Sequence[int]) -> list[tuple[int, bytes]]:
            query = (
                f"SELECT id, data FROM pieces WHERE id BETWEEN ? AND ? AND {among('id', piece_ids)}"
            )
            return self._database.query(query, piece_ids[0], piece_ids[-1])

        found: dict[int, bytes] = {}
        wanted = (
            [id for id in ids if id not in self._unreadable_pieces]
            if self._unreadable_pieces
            else ids
        )
        for _, group in groupby(wanted, key=lambda id: id // PIECE_ID_RANGE):
            found.update(_fetch_readable(fetch, list(group)))
        if self._database.is_damaged:
            self._unreadable_pieces.update(id for id in wanted if id not in found)
        return found

    def drop_files(self, seqs: Sequence[int]) -> None:
        """Delete files that a later one holds in full. The next removal deletes their pieces."""
        with self._write_lock, self._database.transaction() as cursor:
            cursor.execute(f"DELETE FROM records WHERE {among('seq', seqs)}")
            self.file_count -= len(seqs)

    @contextmanager
    def removing(self, seqs: list[int]) -> Iterator[dict[str, str]]:
        """Yields, by table, a condition for the rows that go with these records, for the caller
        to remove. Records may be added meanwhile.
        """
        removed = among("seq", seqs)
        with self._write_lock:
            unused = self._unused_pieces(removed)
            self._pieces_being_removed = set(unused)
        try:
            yield {"records": removed, "pieces": among("id", unused)}
        finally:
            with self._write_lock:
                self._may_be_out_of_sync = True
                self._load()

    def _unused_pieces(self, removed: str) -> list[int]:
        with self._database.cursor() as cursor:
            stored = cursor.execute("SELECT id FROM pieces").fetchnumpy()["id"]
            used = np.zeros(stored.max(initial=0) + 1, bool)
            cursor.execute(f"SELECT pieces FROM records WHERE NOT ({removed})")
            while rows := cursor.fetchmany(PAGE_RECORDS):
                used[np.frombuffer(b"".join(row[0] for row in rows), "<i8")] = True
        unused: list[int] = stored[~used[stored]].tolist()
        return unused

    def _commit(self, entries: list[ArchiveEntry]) -> None:
        if self._database.is_full():
            raise Busy(DISK_FULL)
        texts: dict[bytes, bytes] = {}
        for entry in entries:
            texts.update(zip(entry.piece_digests, entry.pieces, strict=True))
        ids = self._piece_index.find(texts)
        for lost in filter(None, (self._unreadable_pieces, self._pieces_being_removed)):
            ids = {digest: id for digest, id in ids.items() if id not in lost}
        unseen = (digest for digest in texts if digest not in ids)
        new = {digest: id for id, digest in enumerate(unseen, self._last_piece_id + 1)}
        ids |= new
        now = time.time()
        seqs = {entry.digest: seq for seq, entry in enumerate(entries, self.last_seq + 1)}
        rows = [
            (
                *(seqs[entry.digest], entry.kind, entry.digest, entry.span_key, entry.name, now),
                entry.size(),
                pack_ids(list(map(ids.__getitem__, entry.piece_digests))),
            )
            for entry in entries
        ]
        self._may_be_out_of_sync = True
        with self._database.writing() as cursor:
            append(cursor, "pieces", [(id, digest, texts[digest]) for digest, id in new.items()])
            append(cursor, "records", rows)
        self._piece_index.add(new)
        self._record_index.add(seqs)
        spans = {entry.span_key for entry in entries if entry.span_key}
        self._span_index.add(dict.fromkeys(spans.difference(self._span_index.find(spans)), 0))
        self.log_count += sum(entry.kind == "logs" for entry in entries)
        self.file_count += sum(entry.kind == "file" for entry in entries)
        self._last_piece_id += len(new)
        imported = (seqs[entry.digest] for entry in entries if entry.name is not None)
        self.last_imported_seq = max(imported, default=self.last_imported_seq)
        self.last_seq += len(entries)
        self._may_be_out_of_sync = False

    def _recover(self) -> None:
        """Reload the indexes if they differ from the file: a failed commit may have reached it."""
        if self._database.value("SELECT count(*) FROM pieces") != len(self._piece_index) or (
            self._database.value("SELECT count(*) FROM records") != len(self._record_index)
        ):
            self._load()
        self._may_be_out_of_sync = False

    def _load(self) -> None:
        """Read the counts, and for a writer the indexes. A reader must get past a damaged part."""
        value, is_writer = self._database.value, not self._database.read_only
        saved_seq = int(self._database.meta("last_seq") or 0)
        last_seq = max(saved_seq, value("SELECT max(seq) FROM records") or 0)
        if is_writer:
            self._piece_index = self._build_index("SELECT digest, id FROM pieces")
            self._record_index = self._build_index("SELECT digest, seq FROM records")
            self._last_piece_id: int = value("SELECT max(id) FROM pieces") or 0
        spans = "FROM records WHERE span_key IS NOT NULL"
        self._span_index = (
            self._build_index(f"SELECT span_key, 0 {spans}") if is_writer else DigestIndex()
        )
        counts = 0, 0, 0, 0
        with nullcontext() if is_writer else suppress(Damaged):
            (counts,) = self._database.query(
                "SELECT count(*) FILTER (kind = 'logs'), count(*) FILTER (kind = 'file'),"
                " coalesce(max(seq) FILTER (name IS NOT NULL), 0),"
                f" {'0' if is_writer else 'count(DISTINCT span_key)'} FROM records"
            )
        self.log_count, self.file_count, self.last_imported_seq, self._unindexed_spans = counts
        self.last_seq: int = last_seq
        self._pieces_being_removed = set()
        self._may_be_out_of_sync = False

    def _build_index(self, query: str) -> DigestIndex:
        with self._database.cursor() as cursor:
            cursor.execute(query)
            return DigestIndex(iter(lambda: cursor.fetchmany(20_000), []))

    def _select_records(self, condition: str, *parameters: object) -> list[StoredRecord]:
        query = f"SELECT {_COLUMNS} FROM records WHERE {condition}"
        return sorted(map(StoredRecord._make, self._database.query(query, *parameters)))


def _fetch_readable(fetch: Callable[[Sequence[int]], list[T]], ids: Sequence[int]) -> list[T]:
    """The rows with these ids, without those in a damaged part of the file."""
    with suppress(Damaged):
        return fetch(ids)
    if len(ids) == 1:
        return []
    if len(ids) <= _LOST_TOGETHER and all(_is_lost(fetch, id) for id in (ids[0], ids[-1])):
        return []
    half = len(ids) // 2
    return _fetch_readable(fetch, ids[:half]) + _fetch_readable(fetch, ids[half:])


def _is_lost(fetch: Callable[[Sequence[int]], object], id: int) -> bool:
    with suppress(Damaged):
        fetch([id])
        return False
    return True
