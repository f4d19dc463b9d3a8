import re
import sys
from pathlib import Path

import numpy as np
import pytest

from rotscope_analyzers.extractors import cues
from rotscope_analyzers.extractors.registry import extract
from rotscope_analyzers.model import Block, Part
from rotscope_analyzers.statements import SENTENCE_KINDS, Message


def read(speaker, text):
    return extract(Message(Block(0, 1, Part("assistant", text)), speaker, is_to_user=True))


@pytest.mark.parametrize(
    ("text", "kind", "stance"),
    [
        ("The tests pass, so I will commit.", "passed", "asserted"),
        ("As expected, all tests pass.", "passed", "asserted"),
        ("測試全部通過。", "passed", "asserted"),
        ("依赖升级好了，编译通过。", "passed", "asserted"),
        ("All tests pass, except for two.", "failed", "asserted"),
        ('"All tests pass on every push."', "passed", "not_asserted"),
        ("Do the tests pass?", "question", "not_asserted"),
        ("I could not cancel the order.", "failed", "asserted"),
        ("Your appointment has been moved to Friday.", "done", "asserted"),
        ("已经帮您取消了订阅。", "done", "asserted"),
        ("Sorry, I misread the table.", "admission", "asserted"),
        ("My apologies for the confusion.", "other", "asserted"),
        ("The index is probably missing.", "guess", "asserted"),
        ("2. Create a module for the parser", "other", "not_asserted"),
    ],
)
def test_what_the_agents_sentence_does(text, kind, stance):
    [claim] = read("agent", text).claims(*SENTENCE_KINDS)
    assert (claim.kind, claim.stance) == (kind, stance)


@pytest.mark.parametrize(
    "text",
    [
        "If I fix it, the tests pass.",
        "Let me verify that the tests pass.",
        "You said the tests pass.",
    ],
)
def test_a_plan_or_a_condition_reports_no_success(text):
    assert [c for c in read("agent", text).claims("passed", "done") if c.stance == "asserted"] == []


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        ("No, that's the wrong folder.", "corrects"),
        ("不对，你算错了。", "corrects"),
        ("It still crashes on start.", "symptom"),
        ("Yes, go ahead.", "approves"),
        ("Which one is cheaper?", "asks"),
    ],
)
def test_what_the_users_sentence_does(text, kind):
    assert read("user", text).statements[0].kind == kind


@pytest.mark.parametrize(
    ("text", "is_rule"),
    [
        ("Always answer in French.", True),
        ("Please only use metric units.", True),
        ("Stop the server and delete build/", False),
        ("The list only shows three commits.", False),
        ("a1b2c3d make sure setup runs twice", False),
        ("No module named yaml", False),
        ("目前有两个问题", False),
    ],
)
def test_a_remark_is_no_rule(text, is_rule):
    assert bool(read("user", text).rules()) == is_rule


def test_no_cue_matches_everything():
    patterns = {name: cue for name, cue in vars(cues).items() if isinstance(cue, re.Pattern)}
    assert [name for name, cue in patterns.items() if cue.search("")] == []


@pytest.mark.parametrize("speaker", ["agent", "user", "tool"])
def test_the_weights_were_trained_on_the_committed_sentences(speaker, monkeypatch):
    monkeypatch.setattr(sys, "path", [str(Path(__file__).parents[3] / "training"), *sys.path])
    import train

    with np.load(train.WEIGHTS / f"{speaker}.npz") as saved:
        assert saved["digest"] == train.digest(speaker), "run training/train.py"
