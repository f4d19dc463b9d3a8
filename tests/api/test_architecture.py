"""The examples of docs/architecture.md work."""

import re

from rotscope_analyzers import analysis
from rotscope_collector.readers.base import Document
from support.docs import DOCS, ROOT, blocks
from support.scripts import report


def example(word):
    (code,) = (block for block in blocks("architecture.md", "python") if word in block)
    exec(code, names := {})
    return names


def test_the_sentence_leads_to_its_finding():
    run = report(*blocks("architecture.md", "chat"))
    assert [(f.detector, f.kind) for f in run.findings] == [("failed_write", "contradiction")]
    assert (run.verdict, run.onset.turn) == ("poisoned", 2)


def test_the_detector(monkeypatch):
    names = example("Detector")

    class WithTracker(analysis.Ledger):
        def __init__(self, *arguments):
            super().__init__(*arguments)
            self.unread_changes = names["UnreadChanges"]()
            self.trackers += (self.unread_changes,)

    monkeypatch.setattr(analysis, "Ledger", WithTracker)
    monkeypatch.setattr(analysis, "DETECTORS", (names["UnreadChange"],))
    read = 'A:\nC: read_file {"path": "a.py"}\nR: x = 1\n'
    write = 'A:\nC: write_file {"path": "a.py", "content": "x = 2"}\nR: ok\n'
    assert [f.turn for f in report(f"U: Set x to 2.\n{write}").findings] == [1]
    assert report(f"U: Set x to 2.\n{read}{write}").findings == []


def test_the_reader():
    reader = example("Recorder")
    calls = [{"name": "look", "args": {"at": "a"}, "id": "1"}]
    lines = [
        {"kind": "start", "chat": "c1", "model": "gpt-4o"},
        {"kind": "person", "said": "Hello."},
        {"kind": "model", "said": "Hi.", "calls": calls, "usage": {"input_tokens": 7}},
        {"kind": "tool", "said": "Seen.", "id": "1"},
        {"kind": "summary", "said": "We looked."},
        {"kind": "model", "said": "Done."},
    ]
    assert reader["recognises"](lines[0])
    (run,) = reader["read"](Document("chat.jsonl", list(enumerate(lines, 1)))).runs
    assert [block.part.text for block in run.window(1)] == ["Hello."]
    # The result was summarised before any turn saw it, so it takes no room.
    assert [(b.part.text, b.part.tokens) for b in run.window(2)] == [
        ("We looked.", None),
        ("Seen.", 0),
    ]
    assert (run.turns[0].info.usage.input_tokens, run.turns[1].compacted) == (7, True)


def test_every_path_exists():
    named = re.findall(r"`([\w/]+(?:\.py|\.css|/))`", (DOCS / "architecture.md").read_text("utf-8"))
    tops = ("rotscope", "analyzers", "collector", "dashboard", "tests", "training")
    paths = [path.as_posix() for top in tops for path in (ROOT / top, *(ROOT / top).rglob("*"))]
    assert [n for n in named if not any(p.endswith(f"/{n.rstrip('/')}") for p in paths)] == []
