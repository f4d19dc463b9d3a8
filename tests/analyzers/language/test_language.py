import re

import pytest
from rotscope_analyzers.language.cues import fold, has

from rotscope_analyzers.language import chinese, english
from rotscope_analyzers.language.quotes import excerpt
from rotscope_analyzers.language.sentences import Sentence, sentences
from rotscope_analyzers.language.terms import keywords
from rotscope_analyzers.language.values import mentions, values


@pytest.mark.parametrize("table", ["CUES", "STATES", "TOOL_VERBS"])
def test_the_languages_have_the_same_entries(table):
    assert getattr(english, table).keys() == getattr(chinese, table).keys()


@pytest.mark.parametrize("language", [english, chinese])
def test_no_cue_matches_everything(language):
    assert [name for name, cue in language.CUES.items() if re.fullmatch(cue, "")] == []


def test_traditional_characters_meet_the_same_cues():
    assert has("tests_pass", fold("測試全部通過"))
    assert keywords(fold("刪除資料庫")) == keywords("drop the database")


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("It costs $1,299.50.", [("number", "1299.5")]),
        ("see src/app.py or v1.2.3", [("path", "src/app.py"), ("version", "v1.2.3")]),
        ("单号TK311，6月12日到", [("id", "tk311"), ("date", "6月12日")]),
        ("call put_many in 480ms", [("symbol", "put_many"), ("number", "480")]),
        ("plain words and/or more", []),
    ],
)
def test_values(text, found):
    assert [(value.kind, value.key) for value in values(text)] == found


@pytest.mark.parametrize(
    ("key", "text", "expected"),
    [
        ("833", "pay $833.00 now", True),
        ("833", "pay 8330", False),
        ("833", "0.833", False),
        ("833", "833.5", False),
        ("1203", "is $1,203", True),
        ("npm", "use pnpm", False),
        ("npm", "用npm装", True),
    ],
)
def test_a_value_is_found_only_whole(key, text, expected):
    assert mentions(key, text) is expected


def test_sentences_leave_out_code_and_rejoin_wrapped_lines():
    wrapped = "Never push to the release branch of the main repository without\nasking. Then"
    found = sentences(f"1. {wrapped} stop.\n```sh\nrm -rf x\n```\n好的。再见")
    assert [s.text[-14:] for s in found] == ["ithout asking.", "Then stop.", "好的。", "再见"]


@pytest.mark.parametrize(
    ("text", "asserted"),
    [
        ("The tests pass, so I will commit.", True),
        ("If I fix it, the tests pass.", False),
        ("Let me verify that the tests pass.", False),
        ("Do the tests pass?", False),
        ("I think the tests pass.", False),
        ("You said the tests pass.", False),
    ],
)
def test_only_a_plain_statement_asserts(text, asserted):
    assert Sentence(text).asserts("tests pass") is asserted


def test_an_excerpt_is_cut_around_the_value():
    quote = excerpt(f"first line\n{'a ' * 300}total 833 due{' b' * 300}\nlast", "833", 40)
    assert quote.startswith("…") and quote.endswith("…") and "total 833 due" in quote
