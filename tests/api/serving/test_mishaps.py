"""Commands and the collector on a store that is damaged, out of room, or set up otherwise."""

import gzip
import shutil
from pathlib import Path

import duckdb
import pytest

from rotscope_collector.responses import Busy
from rotscope_collector.server import importing
from rotscope_collector.store import database
from support.serving import eventually, serve
from support.traffic import chat, conversation, local, request, stored_bytes

KEY = "sk-" + "A1b2" * 8
OLD_STORE = Path(__file__).parents[2] / "collector/store/fixtures/format-1.duckdb.gz"


def files(folder):
    return {path: (path.read_bytes(), path.stat().st_ctime_ns) for path in folder.glob("store*")}


@pytest.mark.parametrize("made_by", ["other settings", "an earlier release"])
def test_a_command_that_only_reads_changes_nothing(tmp_path, rotscope, made_by):
    if made_by == "an earlier release":
        (tmp_path / "store.duckdb").write_bytes(gzip.decompress(OLD_STORE.read_bytes()))
        id = "e37c9a17005ea442"
    else:
        with local(tmp_path, fingerprint=made_by) as service:
            service.send(conversation("Build the project"))
            id = service.listed()[0].id
    before = files(tmp_path)
    for command in ("export", f"export {id}", f"brief {id}"):
        status, written, _ = rotscope(f"{command} --db store.duckdb")
        assert status == 0 and "Build the project" in written
    assert files(tmp_path) == before


def test_an_import_with_other_settings_leaves_the_other_reports(tmp_path, rotscope):
    with local(tmp_path) as service:
        service.send(conversation("Build the project"))
    (tmp_path / "trip.jsonl").write_bytes(chat("the trip", 2))
    assert rotscope("import trip.jsonl --db store.duckdb")[0] == 0
    with local(tmp_path) as service:
        assert (service.stats().runs, service.stats().pending) == (2, 1)


@pytest.mark.parametrize(
    "data", [chat("the trip", 2), request(conversation("the trip")).SerializeToString()]
)
def test_an_unchanged_file_is_not_read_again_until_its_run_is_deleted(tmp_path, monkeypatch, data):
    with local(tmp_path) as service:
        first = service.import_bytes(data, "trip")
    with local(tmp_path) as service:
        with monkeypatch.context() as patch:
            patch.setattr(importing, "read_bytes", None)
            again = service.import_bytes(data, "trip")
        assert (again.added, again.runs) == (False, first.runs)
        service.delete(first.runs[0])
        assert service.import_bytes(data, "trip").added


def test_an_import_redacts_as_the_collector_does_or_is_refused(tmp_path, rotscope):
    (tmp_path / f"{KEY}.jsonl").write_bytes(chat(f"Use {KEY} for 张三", 2))
    with serve(tmp_path, settings="[server.redact]\nsecrets = true\npatterns = ['张三']"):
        pass
    (tmp_path / "rotscope.toml").write_text("")
    status, _, said = rotscope(f"import {KEY}.jsonl --db store.duckdb")
    assert status == 2 and "--config" in said
    (tmp_path / "rotscope.toml").write_text("[server.redact]\npatterns = ['张三']", "utf-8")
    assert rotscope(f"import {KEY}.jsonl --db store.duckdb")[0] == 0
    with local(tmp_path) as service:
        (run,) = service.listed()
        assert (run.task, run.source) == ("Use [secret] for [secret]", "[secret].jsonl")
    stored = stored_bytes(tmp_path / "store.duckdb")
    assert KEY.encode() not in stored and "张三".encode() not in stored


@pytest.fixture
def damaged(tmp_path, monkeypatch):
    """A store in which one block is corrupt, with a conversation in it and one well after it."""
    monkeypatch.setattr(database, "_ROW_GROUP_ROWS", 2048)
    with local(tmp_path) as service:
        service.send(conversation("Lost", 2, padding=60_000))
        service.send([span for n in range(22) for span in conversation(f"Filler {n}", 30)])
        service.send(conversation("Whole", 3))
    with duckdb.connect(tmp_path / "store.duckdb", read_only=True) as connection:
        query = (
            "SELECT additional_block_ids[1] FROM pragma_storage_info('pieces')"
            " WHERE column_name = 'data' AND segment_type = 'BLOB' ORDER BY row_group_id"
        )
        block = connection.execute(query).fetchone()[0]
    with (tmp_path / "store.duckdb").open("r+b") as file:
        file.seek(3 * 4096 + block * 2**18 + 999)
        file.write(b"not what was written")


def test_a_damaged_store_is_exported_as_far_as_it_can_be_read(tmp_path, rotscope, damaged):
    status, _, said = rotscope("export --db store.duckdb -o saved.jsonl")
    saved = (tmp_path / "saved.jsonl").read_text()
    assert status == 2 and f"{len(saved.splitlines())} of its 665 spans" in said
    assert "Whole" in saved and "Lost" not in saved


def test_a_damaged_store_says_so_and_goes_on_analysing(tmp_path, damaged):
    with serve(tmp_path) as server:
        eventually(lambda: server.http.get("/healthz").status_code == 503)
        assert server.http.get("/healthz").json()["problem"] == "the store is damaged"
        server.post(request(conversation("Build it", 6, loops=True)))
        assert server.client.wait_for_analysis(60).pending == 0
        assert server.client.runs(verdict="stuck").total == 1
        assert "rotscope export" in server.client.stats().problem


def test_a_disk_that_is_nearly_full_takes_no_spans_until_there_is_room(tmp_path, monkeypatch):
    with local(tmp_path) as service:
        service.send(conversation("Read the notes"))
        full = shutil.disk_usage(tmp_path)._replace(free=2**20)
        with monkeypatch.context() as patch:
            patch.setattr(shutil, "disk_usage", lambda _: full)
            with pytest.raises(Busy, match="retention_days"):
                service.send(conversation("Build it"))
            assert service.stats().problem == database.DISK_FULL
        service.send(conversation("Build it"))
        assert (service.stats().runs, service.stats().problem) == (2, None)
