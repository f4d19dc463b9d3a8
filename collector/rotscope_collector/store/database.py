"""Open the DuckDB file, share it between threads, and rewrite it."""

from __future__ import annotations

import os
import shutil
import threading
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import duckdb

from rotscope_collector.errors import RotscopeError
from rotscope_collector.responses import Busy, Damaged
from rotscope_collector.store.migrations import MIGRATIONS

Cursor = duckdb.DuckDBPyConnection

# DuckDB's cache grows to whatever it is allowed, yet under a low limit large rows fail. So the
# limit is high, and is lowered for an instant between queries, which empties the cache.
_WORKING_MEMORY, _IDLE_MEMORY = "1GiB", "64MiB"
_TRIM_SECONDS = 1
_CONFIG: dict[str, Any] = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "python_enable_replacements": False,
    # Else a later DuckDB would write a file that another environment's rotscope cannot open.
    "storage_compatibility_version": "v2.0.0",
    "threads": 1,  # each query runs on its caller's thread; a pool only adds CPU time
    "memory_limit": _WORKING_MEMORY,
}
# Tables that only grow between deletions, by this column, and tables that are always small.
_GROWING_TABLES = {"pieces": "id", "records": "seq"}
_SMALL_TABLES = ("rotscope_meta", "outbox", "exports")
# A checkpoint may rewrite a whole row group while commits wait, and DuckDB's hold 122,880 rows.
_ROW_GROUP_ROWS = 8192
# Spans are refused before the disk is quite full, since analysis and removal must write too.
RESERVE_BYTES = 32 << 20
_LARGEST_CHECKPOINT = 256 << 20  # a row group of the largest pieces
FAILURE_SECONDS = 30  # how long a failed write counts as a problem, if no other succeeds

DISK_FULL = (
    "the disk that holds the store is full: free some space, set server.retention_days, or move"
    " the store and pass --db"
)
DAMAGED = (
    "the store is damaged: save what can be read with `rotscope export -o saved.jsonl.gz`, move"
    " the store away, and import that file"
)


class StoreInUse(RotscopeError):
    """Another process has the file open."""


class NeedsWriting(Exception):
    """The store was opened only to read, and must be brought up to date first."""


class Database:
    def __init__(self, path: Path, read_only: bool = False) -> None:
        self.path = path
        self.read_only = read_only
        self.is_damaged = False
        self._access = threading.Condition()
        self._open_cursors = 0
        self._is_exclusive = False
        self._needs_reopen = False
        self._trimmed_at = 0.0
        self._failure = "", 0.0  # a failed write's message, and until when it is a problem
        try:
            self._connection = _open_to_read(path) if read_only else _open(path)
        except (duckdb.Error, OSError) as error:
            raise _open_error(path, error) from None
        if not read_only:
            self._discard_copy()

    def close(self) -> None:
        with self._exclusive_access(), suppress(duckdb.Error):
            self._connection.close()

    @contextmanager
    def cursor(self) -> Iterator[Cursor]:
        """A cursor on the store. Raises Busy if the disk fails. A thread must hold only one."""
        with self._translating_errors():
            if self._needs_reopen:
                self._reopen()
            with self._shared_access(), self._connection.cursor() as cursor:
                yield cursor.execute("USE store")

    @contextmanager
    def writing(self) -> Iterator[Cursor]:
        """A transaction whose failure shows in `problem`."""
        try:
            with self.transaction() as cursor:
                yield cursor
        except Busy as error:
            self._failure = str(error), time.monotonic() + FAILURE_SECONDS
            raise
        self._failure = "", 0.0

    def problem(self) -> str | None:
        """What keeps the store from taking or giving back everything, with the way out."""
        if self.is_damaged:
            return DAMAGED
        failure, until = self._failure
        return DISK_FULL if self.is_full() else failure if time.monotonic() < until else None

    def is_full(self) -> bool:
        """True if the disk has little more room than the next checkpoint may need."""
        disk = shutil.disk_usage(self.path.parent)
        reserve = min(RESERVE_BYTES, disk.total // 8)
        if self.read_only or disk.free >= 2 * reserve + _LARGEST_CHECKPOINT:
            return False
        with suppress(Busy):
            used, spare = self._sizes()
            needed = reserve + min(used, _LARGEST_CHECKPOINT)
            return disk.free < reserve or disk.free + spare < needed
        return True

    def has_room_to_rewrite(self) -> bool:
        return shutil.disk_usage(self.path.parent).free > self._sizes()[0]

    def _sizes(self) -> tuple[int, int]:
        """The bytes in use, the log's included, and the bytes that the file has to spare."""
        ((used, spare),) = self.query(
            "SELECT sum(used_blocks * block_size), sum(free_blocks * block_size)"
            " FROM pragma_database_size()"
        )
        with suppress(FileNotFoundError):
            used += self._sibling_path(".wal").stat().st_size
        return used, spare

    @contextmanager
    def transaction(self) -> Iterator[Cursor]:
        """A cursor in a transaction, which is durable once the block ends, or else rolled back."""
        with self.cursor() as cursor:
            cursor.begin()
            yield cursor
            cursor.commit()

    def query(self, sql: str, *parameters: object) -> list[Any]:
        with self.cursor() as cursor:
            return cursor.execute(sql, parameters).fetchall()

    def value(self, sql: str, *parameters: object) -> Any:
        rows = self.query(sql, *parameters)
        return rows[0][0] if rows else None

    def meta(self, key: str) -> str | None:
        found: str | None = self.value("SELECT value FROM rotscope_meta WHERE key = ?", key)
        return found

    def rewrite(
        self, omitted: Mapping[str, str] | None = None, meta: Mapping[str, object] | None = None
    ) -> None:
        """Copy the live rows to a new file that takes the old one's place, or change nothing.

        DuckDB keeps deleted rows in its file, so nothing less removes their text. `omitted` has
        a condition for each table that loses rows. New records may arrive meanwhile and wait only
        for the last step; the caller must hold off other writers.
        """
        copy, omitted = self._sibling_path(".rewrite"), omitted or {}
        try:
            with self.cursor() as cursor:
                _attach(cursor, copy, "fresh")
                cursor.execute("COPY FROM DATABASE store TO fresh (SCHEMA)")
                for (table,) in cursor.execute("SHOW TABLES").fetchall():
                    if table not in _SMALL_TABLES:
                        _copy(cursor, table, omitted.get(table))
            with self._translating_errors(), self._exclusive_access():
                for table in (*_GROWING_TABLES, *_SMALL_TABLES):
                    _copy(self._connection, table, omitted.get(table))
                with self._connection.cursor() as cursor:
                    for key, value in (meta or {}).items():
                        set_meta(cursor.execute("USE fresh"), key, value)
                self._replace_file(copy)
        finally:
            with suppress(Busy, duckdb.Error), self.cursor() as cursor:
                cursor.execute("DETACH DATABASE IF EXISTS fresh")
            self._discard_copy()

    def _replace_file(self, copy: Path) -> None:
        self._connection.execute("CHECKPOINT fresh; DETACH fresh; CHECKPOINT store")
        copy.chmod(0o600)
        self._needs_reopen = True  # until the new file is open
        self._connection.close()
        copy.replace(self.path)
        _sync_folder(self.path.parent)
        self._connection = _connect(self.path)
        self._needs_reopen = False

    def _discard_copy(self) -> None:
        for suffix in (".rewrite", ".rewrite.wal"):
            self._sibling_path(suffix).unlink(missing_ok=True)

    def _sibling_path(self, suffix: str) -> Path:
        return self.path.with_name(self.path.name + suffix)

    def _reopen(self) -> None:
        with self._exclusive_access():
            if self._needs_reopen:
                with suppress(duckdb.Error):
                    self._connection.close()
                self._connection = _connect(self.path, self.read_only)
                self._needs_reopen = False

    @contextmanager
    def _translating_errors(self) -> Iterator[None]:
        """Raise Damaged or Busy in place of the errors of the disk and of DuckDB's file."""
        try:
            yield
        except (duckdb.Error, OSError) as error:
            # After a fatal error, such as a checkpoint on a full disk, DuckDB refuses everything.
            self._needs_reopen = self._needs_reopen or isinstance(error, duckdb.FatalException)
            if _is_damage(error):
                self.is_damaged = True
                raise Damaged(DAMAGED) from error
            if _is_full_disk(error):
                raise Busy(DISK_FULL) from error
            if isinstance(error, duckdb.FatalException | duckdb.OperationalError | OSError):
                raise Busy(f"the store cannot be used just now: {_first_line(error)}") from error
            raise

    @contextmanager
    def _shared_access(self) -> Iterator[None]:
        with self._access:
            self._access.wait_for(lambda: not self._is_exclusive)
            self._open_cursors += 1
        try:
            yield
        finally:
            with self._access:
                self._open_cursors -= 1
                if not self._open_cursors and time.monotonic() - self._trimmed_at > _TRIM_SECONDS:
                    self._trim_cache()
                self._access.notify_all()

    def _trim_cache(self) -> None:
        self._trimmed_at = time.monotonic()
        for limit in (_IDLE_MEMORY, _WORKING_MEMORY):
            with suppress(duckdb.Error):
                self._connection.execute(f"SET memory_limit = '{limit}'")

    @contextmanager
    def _exclusive_access(self) -> Iterator[None]:
        with self._access:
            self._access.wait_for(lambda: not self._is_exclusive)
            self._is_exclusive = True
            try:
                self._access.wait_for(lambda: not self._open_cursors)
                yield
            finally:
                self._is_exclusive = False
                self._access.notify_all()


def append(cursor: Cursor, table: str, rows: Sequence[Sequence[Any]]) -> None:
    if rows:
        with cursor.appender(table) as appender:
            appender.append_rows(rows)


def set_meta(cursor: Cursor, key: str, value: object) -> None:
    update = "UPDATE rotscope_meta SET value = ? WHERE key = ?"
    if not cursor.execute(update, [str(value), key]).fetchall()[0][0]:
        append(cursor, "rotscope_meta", [(key, str(value))])


def among(column: str, numbers: Iterable[int]) -> str:
    """SQL for "the column is one of these integers". A literal binds far faster than a list."""
    listed = ",".join(map(str, map(int, numbers)))
    kind = "BIGINT" if "-" in listed else "UBIGINT"
    return f"{column} IN (SELECT unnest('[{listed}]'::{kind}[]))"


def _connect(path: Path, read_only: bool = False) -> Cursor:
    connection = duckdb.connect(config=_CONFIG | {"temp_directory": f"{path}.tmp"})
    try:
        _attach(connection, path, "store", read_only)
    except duckdb.Error:
        connection.close()
        raise
    return connection.execute("USE store")


def _attach(cursor: Cursor, path: Path, name: str, read_only: bool = False) -> None:
    options = "READ_ONLY" if read_only else f"ROW_GROUP_SIZE {_ROW_GROUP_ROWS}"
    quoted = str(path).replace("'", "''")
    cursor.execute(f"ATTACH '{quoted}' AS {name} (TYPE duckdb, {options})")


def _open(path: Path) -> Cursor:
    version = 0
    if path.is_file() and path.stat().st_size == 0:  # as mktemp leaves it; DuckDB refuses those
        path.unlink()
    if path.exists():
        version = _format_version(path)
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    connection = _connect(path)
    with suppress(PermissionError):  # it may be someone else's, shared on purpose
        path.chmod(0o600)
    for number, migrate in enumerate(MIGRATIONS[version:], version + 1):
        connection.begin()
        migrate(connection)
        set_meta(connection, "format", number)
        connection.commit()
    return connection


def _open_to_read(path: Path) -> Cursor:
    """A read-only connection. Raises NeedsWriting if the store is empty.

    An older format will do: the archive is the same, and its reports count as missing.
    """
    if not path.stat().st_size or not _format_version(path):
        raise NeedsWriting
    return _connect(path, read_only=True)


def _format_version(path: Path) -> int:
    """The store's format; 0 if it has no tables. Read-only, so a refused file stays as it was."""
    with path.open("rb") as file:
        if file.read(12)[8:] != b"DUCK":
            raise RotscopeError(f"{path} is not a rotscope store")
    with _connect(path, read_only=True) as connection:
        tables = connection.execute("SHOW TABLES").fetchall()
        if not tables:
            return 0
        if ("rotscope_meta",) not in tables:
            raise RotscopeError(f"{path} is a DuckDB file, but not a rotscope store")
        query = "SELECT value FROM rotscope_meta WHERE key = 'format'"
        version = int(connection.execute(query).fetchall()[0][0])
    if version > len(MIGRATIONS):
        raise RotscopeError(
            f"{path} was written by a newer rotscope (format {version}, and this one reads up to "
            f"{len(MIGRATIONS)}): upgrade rotscope. The file was not changed"
        )
    return version


def _open_error(path: Path, error: Exception) -> RotscopeError:
    if any(sign in str(error) for sign in ("set lock", "another process")):
        return StoreInUse(f"{path} is in use by another process: stop that one, or pass --db")
    cause = DISK_FULL if _is_full_disk(error) else _first_line(error)
    if _is_damage(error):
        cause = "the index of its file is damaged. Restore a back-up, or move it away to start anew"
    return RotscopeError(f"cannot open the store {path}: {cause}")


def _is_damage(error: Exception) -> bool:
    signs = ("Corrupt database file", "Could not read enough bytes", "Input/output error")
    return any(sign in _first_line(error) for sign in signs)


def _is_full_disk(error: Exception) -> bool:
    return any(sign in str(error) for sign in ("No space left", "quota exceeded"))


def _copy(cursor: Cursor, table: str, omitted: str | None) -> None:
    """Copy to `fresh` a table's rows that it lacks, except those that meet `omitted`."""
    key = _GROWING_TABLES.get(table)
    newer = f"{key} > (SELECT coalesce(max({key}), 0) FROM fresh.{table})" if key else "true"
    kept = f"{newer} AND NOT ({omitted or 'false'})"
    cursor.execute(f"INSERT INTO fresh.{table} SELECT * FROM {table} WHERE {kept}")


def _sync_folder(folder: Path) -> None:
    with suppress(OSError):  # not every system can open a folder
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def _first_line(error: Exception) -> str:
    return str(error).partition("\n")[0]
