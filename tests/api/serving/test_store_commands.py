import gzip
import json
from contextlib import nullcontext

import pytest

from support.serving import serve
from support.traffic import chat, conversation, request


@pytest.mark.parametrize("collector", [serve, nullcontext], ids=["collector", "file"])
def test_import_export_and_delete(tmp_path, rotscope, collector):
    (folder := tmp_path / "traces").mkdir()
    (folder / "trip.jsonl").write_bytes(chat("the trip", 2))
    (folder / "spans.pb").write_bytes(request(conversation("整理笔记")).SerializeToString())
    (folder / "notes.txt").write_text("no trace")
    with collector(tmp_path):
        status, _, said = rotscope("import traces --db store.duckdb")
        assert status == 0 and "Skipped traces/notes.txt" in said
        assert said.endswith("Imported 2 files. The store holds 2 runs.\n")

        status, _, said = rotscope("import traces/notes.txt traces/trip.jsonl --db store.duckdb")
        assert status == 2 and "traces/notes.txt: is not a trace" in said
        assert "Imported 0 files (1 more had nothing new). The store holds 2 runs." in said

        assert rotscope("export --db store.duckdb -o all.jsonl.gz")[0] == 0
        assert gzip.decompress((tmp_path / "all.jsonl.gz").read_bytes()).count(b"\n") == 4
        (run,) = json.loads(rotscope("analyze all.jsonl.gz --format json")[1])["runs"]
        assert (run["task"], len(run["turns"])) == ("整理笔记", 4)

        assert rotscope(f"delete {run['id']} --db store.duckdb") == (
            0,
            "",
            f"Deleted {run['id']}.\n",
        )
        assert rotscope("export --db store.duckdb")[:2] == (0, "")
        assert rotscope(f"export {run['id']} --db store.duckdb -o all.jsonl.gz")[0] == 2
        assert (tmp_path / "all.jsonl.gz").stat().st_size > 100


def test_a_stored_run_can_be_read_after_the_settings_change(tmp_path, rotscope):
    (tmp_path / "trip.jsonl").write_bytes(chat("the trip", 2))
    (run,) = json.loads(rotscope("analyze trip.jsonl --format json")[1])["runs"]
    rotscope("import trip.jsonl")
    (tmp_path / "rotscope.toml").write_text("[thresholds]\nloop_repeats = 9")
    status, brief, _ = rotscope(f"brief {run['id']}")
    assert status == 0 and "the trip" in brief


def test_only_import_makes_a_store(tmp_path, rotscope):
    status, _, said = rotscope("export")
    assert status == 2 and "there is no store at" in said
    assert not list(tmp_path.rglob("*.duckdb"))
    (tmp_path / "trip.jsonl").write_bytes(chat("the trip", 2))
    assert rotscope("import trip.jsonl")[0] == 0
    (store,) = tmp_path.rglob("*.duckdb")
    assert (store.stat().st_mode & 0o777, store.parent.stat().st_mode & 0o777) == (0o600, 0o700)


def test_a_killed_collectors_address_is_forgotten(tmp_path, rotscope):
    (tmp_path / "trip.jsonl").write_bytes(chat("the trip", 2))
    (address := tmp_path / "store.duckdb.url").write_text("left behind")
    assert rotscope("import trip.jsonl --db store.duckdb")[0] == 0
    assert not address.exists()
