"""Every store that was ever written must open. Add a fixture with each format; never change one."""

import gzip
import json
import sqlite3
from contextlib import closing
from pathlib import Path

import duckdb
import pytest

from rotscope_collector.errors import RotscopeError
from rotscope_collector.responses import Stats
from rotscope_collector.settings import AlertSettings
from rotscope_collector.store.database import Database
from rotscope_collector.store.migrations import MIGRATIONS
from support.traffic import chat, conversation, local

FIXTURES = Path(__file__).parent / "fixtures"


@pytest.mark.parametrize("version", range(1, len(MIGRATIONS) + 1))
def test_a_store_of_every_format_opens_and_knows_what_it_holds(tmp_path, version):
    def fixture(suffix):  # each later store is the first, migrated, with rows in the new tables
        number = version if suffix == "duckdb" else 1
        return gzip.decompress((FIXTURES / f"format-{number}.{suffix}.gz").read_bytes())

    (tmp_path / "store.duckdb").write_bytes(fixture("duckdb"))
    with local(tmp_path, alerts=AlertSettings()) as service:
        assert service.wait_for_analysis() == Stats(spans=9, logs=1, runs=3, pending=0, files=1)
        assert {run.id: (run.task, run.turn_count, run.source) for run in service.listed()} == {
            "e37c9a17005ea442": ("Build the project", 5, ""),
            "2bb02c552e669ed2": ("整理会议记录", 3, "notes.pb"),
            "e6676cd6e06991ae": ("Plan the trip", 120, "trip.jsonl"),
        }
        assert service.run("2ef5e51a93a97574").id == "e37c9a17005ea442"
        if version > 1:
            [judged] = (f for f in service.run("e6676cd6e06991ae").findings if f.by_judge)
            assert (judged.belief, judged.origin_turn) == ("Step 3 is planned.", 4)
        exported = b"".join(service.export()).splitlines()
        assert list(map(json.loads, exported)) == list(
            map(json.loads, fixture("jsonl").splitlines())
        )

        assert not service.import_bytes(fixture("jsonl"), "export.jsonl").added
        assert not service.import_bytes(chat("Plan the trip", 120), "trip.jsonl").added
        service.send(conversation("Build the project", 6, loops=True, one_trace=False))
        assert service.stats().spans == 10
        assert service.store.archive.last_seq == 18  # the last four before it were deleted
        assert service.store.database.query("SELECT run_id FROM outbox") == [("e37c9a17005ea442",)]


def test_a_later_duckdb_is_held_to_the_same_file_format(tmp_path):
    with closing(Database(tmp_path / "s.duckdb")) as database:
        database.rewrite()
        assert database.value("SELECT current_setting('storage_compatibility_version')") == "v2.0.0"
        tags = database.value("SELECT tags FROM duckdb_databases() WHERE database_name = 'store'")
        assert tags["storage_version"] == "v2.0.0+"


def test_migrations_run_in_order_and_once(tmp_path, monkeypatch):
    def add_table(connection):
        connection.execute("CREATE TABLE later (x INTEGER)")

    Database(tmp_path / "s.duckdb").close()
    monkeypatch.setattr("rotscope_collector.store.database.MIGRATIONS", [*MIGRATIONS, add_table])
    for _ in range(2):
        with closing(Database(tmp_path / "s.duckdb")) as database:
            assert database.meta("format") == str(len(MIGRATIONS) + 1)
            assert database.value("SELECT count(*) FROM later") == 0


def newer_store(path):
    Database(path).close()
    with duckdb.connect(path) as connection:
        connection.execute("PRAGMA disable_checkpoint_on_shutdown")  # leaves a log, as a crash does
        connection.execute("UPDATE rotscope_meta SET value = '999' WHERE key = 'format'")


def other_duckdb(path):
    with duckdb.connect(path) as connection:
        connection.execute("CREATE TABLE invoices (x INTEGER)")


def other_sqlite(path):
    with closing(sqlite3.connect(path)) as connection:
        connection.execute("CREATE TABLE invoices (x INTEGER)")


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (newer_store, "newer rotscope .format 999"),
        (other_duckdb, "not a rotscope store"),
        (other_sqlite, "not a rotscope store"),
        (lambda path: path.write_bytes(b"12345678DUCK" * 9), "cannot open the store"),
    ],
)
def test_other_files_are_refused_untouched(tmp_path, make, message):
    make(tmp_path / "s.duckdb")
    before = {file: file.read_bytes() for file in tmp_path.iterdir()}
    with pytest.raises(RotscopeError, match=message):
        Database(tmp_path / "s.duckdb")
    assert {file: file.read_bytes() for file in tmp_path.iterdir()} == before


@pytest.mark.parametrize("name", ['it\'s "mine".db', "fresh.duckdb", "main.db", "记录", "a.json"])
def test_any_file_name_will_do(tmp_path, name):
    (tmp_path / name).touch()
    with closing(Database(tmp_path / name)) as database:
        database.rewrite()
        assert database.meta("format") == str(len(MIGRATIONS))
    assert [file.name for file in tmp_path.iterdir()] == [name]
