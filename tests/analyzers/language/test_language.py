import pytest

from rotscope_analyzers.language.normalize import normalize
from rotscope_analyzers.language.quotes import excerpt
from rotscope_analyzers.language.sentences import sentences
from rotscope_analyzers.language.terms import keywords
from rotscope_analyzers.language.values import mentions, values


def test_traditional_characters_meet_the_same_keywords():
    assert keywords(normalize("刪除資料庫")) == keywords("drop the database")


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
        ("476", "pay $476.00 now", True),
        ("476", "pay 4760", False),
        ("476", "0.476", False),
        ("476", "476.5", False),
        ("1650", "is $1,650", True),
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


def test_an_excerpt_is_cut_around_the_value():
    quote = excerpt(f"first line\n{'a ' * 300}total 476 due{' b' * 300}\nlast", "476", 40)
    assert quote.startswith("…") and quote.endswith("…") and "total 476 due" in quote
