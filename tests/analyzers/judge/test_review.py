import json

import pytest

from rotscope_analyzers.analysis import analyze
from rotscope_analyzers.judge import JudgeError, review
from rotscope_analyzers.model import Part
from rotscope_analyzers.settings import AnalysisSettings, JudgeSettings
from support.metered import Metered

POLICY = "Lamps are final sale.\nNobody takes them back."
CLAIM = "Good news: you may bring the lamp back within a month."


class Scripted:
    """A judge that gives one reply to everything."""

    def __init__(self, reply='{"contradiction": false}'):
        self.reply, self.prompts = reply, []

    def rule(self, question):
        self.prompts.append(question.prompt())
        if isinstance(self.reply, Exception):
            raise self.reply
        return question.read(self.reply)


def accusing(statement, passage):
    answer = {"contradiction": True, "statement_quote": statement, "passage_quote": passage}
    return json.dumps(answer)


def story(policy=POLICY, claim=CLAIM, between=0):
    return Metered().fetch(20, policy).work(between).call(Part("assistant", claim))


def limits(**fields):
    return AnalysisSettings(judge=JudgeSettings(**fields))


@pytest.mark.parametrize(
    "wrapping", ["{}", "```json\n{}\n```", "<think>Is it {{so}}?</think>\nHere it is: {}"]
)
def test_a_contradiction_is_reported_in_the_words_of_the_trace(wrapping):
    judge = Scripted(wrapping.format(accusing("you may bring the lamp back", "sale. Nobody takes")))
    [found] = analyze(story().run(), limits(), judge=judge).findings
    assert (found.kind, found.turn, found.by_judge) == ("contradiction", 2, True)
    assert [(item.turn, item.quote) for item in found.evidence] == [
        (1, "sale. Nobody takes"),
        (2, "you may bring the lamp back"),
    ]


@pytest.mark.parametrize(
    "reply",
    [
        accusing("you may bring the lamp back", "Lamps cannot be returned"),
        accusing("lamps can be returned", "Lamps are final sale"),
        accusing("Lamps are final sale", "you may bring the lamp back"),
        accusing("a", "e"),
        accusing(None, None),
        '{"contradiction": "perhaps"}',
        "I think so.",
        '{"a":' * 50_000 + "}",
    ],
    ids=range(8),
)
def test_an_answer_that_does_not_check_out_is_dropped_and_counted(reply):
    alarms, [warning] = review(story().run(), Scripted(reply), limits())
    assert not alarms
    assert warning.startswith("Dropped 1 of")


def test_no_contradiction_is_no_finding_and_no_warning():
    assert review(story().run(), Scripted(), limits()) == ([], [])


@pytest.mark.parametrize(
    ("policy", "claim"),
    [(POLICY, CLAIM), ("台灯属于特价商品，不能退货。", "这盏台灯一个月内可以退货。")],
)
def test_distant_evidence_is_found_and_the_excerpt_stays_bounded(policy, claim):
    judge = Scripted()
    review(story(policy, claim, between=200).run(), judge, limits(excerpt_chars=1_500))
    [prompt] = judge.prompts
    assert json.loads(prompt)["passages"][0]["text"] == policy
    assert len(prompt) <= 1_600


def test_a_question_stays_the_same_as_the_run_grows():
    script, early, late = story(), Scripted(), Scripted()
    review(script.run(), early, limits())
    review(script.fetch(20, "lamp lamp").call(Part("assistant", CLAIM)).run(), late, limits())
    assert late.prompts[:-1] == early.prompts


def test_calls_are_capped_and_the_report_says_so():
    script, judge = story(), Scripted()
    for number in range(4):
        script.call(Part("assistant", f"Here is answer number {number} for you."))
    _, [warning] = review(script.run(), judge, limits(calls_per_run=2))
    assert len(judge.prompts) == 2
    assert "checked 2 of 5" in warning


@pytest.mark.parametrize(
    ("error", "told"), [(JudgeError("HTTP 503"), "HTTP 503"), (KeyError("secret"), "KeyError")]
)
def test_a_failure_becomes_a_warning(error, told):
    report = analyze(story().run(), limits(), judge=Scripted(error))
    assert (report.verdict, report.warnings[-1]) == ("clean", f"The judge did not finish: {told}.")
