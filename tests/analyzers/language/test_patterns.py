import re
from pathlib import Path

import pytest

from rotscope_analyzers.extractors import cues
from rotscope_analyzers.language.normalize import normalize
from rotscope_analyzers.language.patterns import Pattern

HELD_OUT = Path(__file__).parents[3] / "training" / "held_out"


@pytest.mark.parametrize(
    ("source", "matched", "passed_over"),
    [
        (r"\b(?:never|not) \w+|不要", "do not go", "it is all right"),
        (r"\b(?:never|not) \w+|不要", "请不要走", "请走"),
        (r"(?:very )?long(?:er)*", "long", "very short"),
        (r"(?P<sign>[$€])\d+", "€5", "5"),
        (r"(?<!un)done", "done", "un"),
        (r"(?:ab){2,}?", "abab", "ba"),
    ],
)
def test_text_without_a_needed_word_is_passed_over(source, matched, passed_over):
    pattern = Pattern(source)
    assert pattern.search(matched)[0] == re.search(source, matched)[0]
    assert not pattern.may_match(passed_over)


@pytest.mark.parametrize(
    "source", [r"(?i)done", r"(?i:done)", r"done|\w+", r"done|", r"(?:done)?", r"[^d]", r"[A-Z]"]
)
def test_a_pattern_that_needs_no_word_is_always_run(source):
    assert Pattern(source).findall("DONE") == re.findall(source, "DONE") != []


def test_every_cue_finds_what_its_plain_pattern_does():
    lines = (line for file in HELD_OUT.glob("*.tsv") for line in file.read_text().splitlines()[::3])
    texts = list(map(normalize, lines))
    patterns = [cue for cue in vars(cues).values() if isinstance(cue, Pattern)]
    found = [[cue.findall(text) for text in texts] for cue in patterns]
    assert found == [[cue.compiled.findall(text) for text in texts] for cue in patterns]
    assert sum(map(any, found)) > len(patterns) / 2
