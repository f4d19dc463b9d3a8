import json

import pytest

from rotscope_analyzers.analysis import analyze
from rotscope_analyzers.model import Block, Part
from rotscope_analyzers.settings import AnalysisSettings
from rotscope_analyzers.views.block_text import find_quote, subject
from rotscope_analyzers.views.conversation import PAGE_TURNS, SearchTarget, conversation
from rotscope_collector.readers import read_bytes
from support import chats


def reader(messages):
    [run] = read_bytes(json.dumps(messages).encode(), "chat.json").runs
    report = analyze(run, AnalysisSettings())
    return report, lambda **sought: conversation(run, report, SearchTarget(**sought))


def marked(view):
    [entry] = (entry for entry in view.entries if entry.id == view.focus.block_id)
    return [entry.text[start:end] for start, end in entry.marks]


def test_the_pages_hold_every_block_once_and_in_order():
    report, read = reader(chats.healthy(2 * PAGE_TURNS + 5))
    pages = [read(turn=1 + page * PAGE_TURNS) for page in range(3)]
    ids = [entry.id for page in pages for entry in page.entries]
    assert ids == list(range(len(report.block_tokens)))
    assert read(turn=10**6).turns == pages[-1].turns


def test_a_search_stops_at_every_turn_with_the_phrase_and_marks_the_first():
    _, read = reader(chats.healthy(120))
    view = read(phrase="shelf  11")
    assert [stop.turn for stop in view.stops] == [11, *range(110, 120)]
    assert (view.stop, marked(view)) == (1, ["Shelf 11"])
    assert read(phrase="shelf 11", stop=999).focus.turn == 119
    assert read(phrase="(no such .* words").stops == []


def test_a_quote_deep_in_a_long_result_is_in_the_text_that_is_sent():
    log = "all is well\n" * 9000 + "the disk is full\n" + "all is well\n" * 9000
    _, read = reader([*chats.opening("Look."), *chats.step(1, "logs", {}, log)])
    view = read(turn=1, quote="…the disk is full")
    assert marked(view) == ["the disk is full"]
    assert sum(len(entry.text) for entry in view.entries) < 10_000


def test_a_belief_leads_from_its_origin_to_its_refutation():
    report, read = reader(chats.poisoned())
    index = next(n for n, b in enumerate(report.beliefs) if "475" in b.text and b.refuted_by)
    stops = read(belief=index).stops
    refuted = [stop.label for stop in stops].index("refuted")
    assert (stops[0].turn, stops[refuted].turn) == (2, 4)
    for number in range(1, len(stops) + 1):
        assert "475" in " ".join(marked(read(belief=index, stop=number)))


@pytest.mark.parametrize(
    ("text", "quote", "words"),
    [
        ("a\n  b c", "a b", ["a\n  b"]),
        ("path: a.py\nold: x", '{"path": "a.py"', ["path: a.py"]),
        (r'{"out": "one\ntwo"}', "one two", [r"one\ntwo"]),
        ("1475 and 475", "475", ["475"]),
        ("one, two, three", "one…three", ["one", "three"]),
        ("总价是四百元。", "四百元", ["四百元"]),
        ("anything", "…", []),
    ],
)
def test_a_quote_is_found_however_it_was_spaced_or_escaped(text, quote, words):
    assert [text[start:end] for start, end in find_quote(text, quote)] == words


@pytest.mark.parametrize(
    ("tool", "arguments", "expected"),
    [
        ("Read", {"file_path": "/home/a/shop/src/app.py", "limit": 5}, "shop/src/app.py"),
        ("Edit", {"path": "a.py", "old": "x = 1", "new": "x = 2"}, "a.py"),
        ("Bash", {"command": "make\n  test", "description": "Test it"}, "make test"),
        ("get_order", {"order": "H-1"}, "H-1"),
    ],
)
def test_a_call_is_named_by_what_it_concerns(tool, arguments, expected):
    assert subject(Block(0, 1, Part("tool_calls", json.dumps(arguments), tool))) == expected
