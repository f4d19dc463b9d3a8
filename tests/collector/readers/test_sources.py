import io
import os
import pickle

import pytest

from rotscope_collector.errors import InputError
from rotscope_collector.readers import NotATrace, discover, read
from rotscope_collector.readers.decoding import MAX_BYTES
from support.transcripts import chat, jsonl


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("runs/b.json", "runs/a/c.json", "runs/.claude/d.json", "runs/.git/e.json"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(jsonl([chat()]))
    return tmp_path / "runs"


def test_each_file_is_found_once_despite_links_and_pipes(folder):
    (folder / "a/loop").symlink_to(folder)
    (folder / "self").symlink_to("self")
    (folder / "twin.json").symlink_to("b.json")
    os.mkfifo(folder / "pipe")
    assert [(source.name, source.is_explicit) for source in discover(["runs/b.json", "runs"])] == [
        ("runs/b.json", True),
        ("runs/.claude/d.json", False),
        ("runs/a/c.json", False),
    ]


def test_a_source_can_be_read_from_another_folder(folder, monkeypatch):
    (source,) = discover(["runs/b.json"])
    monkeypatch.chdir(folder)
    assert read(pickle.loads(pickle.dumps(source))).runs[0].source == "runs/b.json"


def test_standard_input_is_read_at_discovery(monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(jsonl([chat()]))))
    (source,) = discover(["-", "-"])
    assert len(read(source).runs) == len(read(source).runs) == 1


def test_a_missing_file_fails_only_when_read():
    (source,) = discover(["nowhere.json"])
    with pytest.raises(InputError, match="no such file"):
        read(source)


def test_an_example_in_a_document_is_a_run_only_if_named(folder):
    (folder / "README.md").write_bytes(b"For example:\n" + jsonl([chat()]))
    with pytest.raises(NotATrace):
        read(next(discover(["runs"])))
    assert len(read(next(discover(["runs/README.md"]))).runs) == 1


@pytest.mark.parametrize(("head", "kind"), [(b'{"a"', InputError), (b"RIFF", NotATrace)])
def test_a_huge_file_is_refused_unread(folder, head, kind):
    with (folder / "huge").open("wb") as file:
        file.write(head)
        file.truncate(MAX_BYTES + 1)  # sparse
    with pytest.raises(InputError, match="1 GiB") as refusal:
        read(next(discover([folder / "huge"])))
    assert type(refusal.value) is kind
