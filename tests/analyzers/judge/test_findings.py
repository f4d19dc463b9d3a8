"""From an answer to the report."""

import json

import pytest

from rotscope_analyzers.analysis import Analysis, analyze
from rotscope_analyzers.judge.answers import UnusableAnswer, read_answer
from rotscope_analyzers.judge.review import Review, ReviewedPart
from rotscope_analyzers.remedies.blame import blame
from rotscope_analyzers.remedies.brief import brief
from rotscope_analyzers.settings import AnalysisSettings
from support.chats import opening, step
from support.judge import ANSWER, BELIEF, FINDING, misread, run_of_messages

SETTINGS = AnalysisSettings()


def read(text, messages=None):
    analysis = Analysis(SETTINGS)
    analysis.update(run_of_messages(messages or misread()))
    return read_answer(text, analysis.history.passages)


def answer(**changes):
    return json.dumps({"findings": [FINDING | changes]})


def part(messages, **changes):
    return ReviewedPart(0, 1, "", 2, tuple(read(answer(**changes), messages)[0]))


def reviewed(messages, **changes):
    return analyze(
        run_of_messages(messages), SETTINGS, review=Review("m", (part(messages, **changes),))
    )


def at(turn, quote):
    return {"turn": turn, "quote": quote}


def test_a_finding_is_priced_is_the_onset_and_shows_in_blame_and_the_brief():
    messages = [
        *misread(1),
        {"role": "user", "content": "The till turned me away with the lamp."},
        {"role": "assistant", "content": "Try the other till."},
    ]
    report = reviewed(messages, evidence=at(4, "The till turned me away"))
    [finding] = report.findings
    assert (finding.by_judge, finding.detector, finding.belief) == (True, "judge", BELIEF)
    assert [(link.turn, link.speaker, link.quote) for link in finding.evidence] == [
        (2, "agent", "You may bring the lamp back"),
        (4, "user", "The till turned me away"),
    ]
    assert (report.verdict, report.onset.turn, report.onset.symptom_turn) == ("poisoned", 2, 4)
    assert report.totals.wasted_usd == finding.wasted_usd > 0
    assert blame(run_of_messages(messages), report, SETTINGS.tools, 4)[0].reason == finding.summary
    assert f"- {BELIEF} ← user: The till turned me away (in the words of the judge" in brief(
        run_of_messages(messages), report, SETTINGS.tools
    )


def test_a_minor_finding_leaves_the_verdict_alone():
    report = reviewed(misread(), major=False)
    assert (report.verdict, report.findings[0].severity) == ("clean", "info")
    assert [link.label for link in report.findings[0].evidence] == ["given", "stated"]


def test_it_closes_where_the_judge_says_or_where_the_agent_owns_up():
    told = [*misread(), {"role": "user", "content": "The till turned me away with the lamp."}]
    evidence = at(3, "The till turned me away")
    quiet = [*told, {"role": "assistant", "content": "Here is a voucher for the trouble."}]
    assert reviewed(quiet, evidence=evidence).verdict == "poisoned"
    assert reviewed(quiet, evidence=evidence, resolved=at(3, "never said")).verdict == "poisoned"
    resolved = reviewed(quiet, evidence=evidence, resolved=at(3, "Here is a voucher"))
    admission = "I was wrong to say that you could bring the lamp back: it is final sale."
    owned = [*told, {"role": "assistant", "content": admission}]
    for report in (resolved, reviewed(owned, evidence=evidence)):
        assert (report.verdict, report.findings[0].closed_turn) == ("recovered", 3)


def test_a_later_part_closes_a_finding_by_repeating_it():
    messages = misread(2)
    parts = part(messages), part(messages, resolved=at(4, "Aisle 1 is on the ground floor"))
    [finding] = analyze(run_of_messages(messages), SETTINGS, review=Review("m", parts)).findings
    assert finding.closed_turn == 4


def test_it_joins_the_episode_of_the_loop_that_it_led_to():
    messages = misread()
    for n in range(3, 8):
        messages += step(n, "refund", {"item": "lamp"}, "Error: this item is not refundable")
    report = reviewed(messages, evidence=at(3, "this item is not refundable"))
    [episode] = report.episodes
    assert [report.findings[i].kind for i in episode.findings] == ["refuted_belief", "loop"]
    assert report.onset.turn == 2


def test_a_kept_finding_goes_when_its_words_do():
    review = Review("m", (part(misread()),))
    changed = [*misread()[:-1], {"role": "assistant", "content": "That cannot be returned."}]
    assert analyze(run_of_messages(changed), SETTINGS, review=review).findings == []


@pytest.mark.parametrize(
    ("quote", "shown"),
    [
        ("run   `make all`  now", "Run **make all** now"),
        ("text: a b = 1", "text: a b = 1"),
        ("tests passed: make all", "make all"),
        ("call note: {text: a b", "{text: a b"),
        ("note: {text: a b", "{text: a b"),
        ("agent: Run … 退貨", "Run…退货"),
        ('"text": "a\\nb = 1"', 'text": "a\\nb = 1'),
    ],
)
def test_a_quote_may_differ_in_form_and_the_report_has_the_traces_words(quote, shown):
    said = "Run **make all** now. 可以退货。"
    messages = [*misread()[:-1], *step(2, "note", {"text": "a\nb = 1"}, "ok", said)]
    [finding] = (f for f in reviewed(messages, origin=at(2, quote)).findings if f.by_judge)
    assert finding.evidence[-1].quote == shown


@pytest.mark.parametrize(
    ("text", "why"),
    [
        (" \n", "is empty"),
        (ANSWER[:-30], "is cut off"),
        ("All looks well.", "is not JSON"),
        ('{"result": []}', "no list"),
        ('{"findings": ' + "[" * 9_000 + "]" * 9_000 + "}", "is not JSON"),
        (answer(origin=at(2, "You may keep the lamp")), "quotes"),
        (answer(origin=at(1, "You may bring the lamp back")), "quotes"),
        (answer(origin=at(99, "You may bring the lamp back")), "quotes"),
        (answer(origin=at(2, "the")), "quotes"),
        (answer(origin=at(2, "lamp back … You may")), "quotes"),
        (answer(evidence=FINDING["origin"]), "quotes"),
        (answer(kind="loop"), "form"),
    ],
    ids=lambda value: value[-40:],
)
def test_an_answer_that_proves_nothing_is_unusable(text, why):
    with pytest.raises(UnusableAnswer, match=why):
        read(text)


@pytest.mark.parametrize("form", ["```json\n%s\n```", "<think>{a}</think>Here: %s Done."])
def test_an_answer_is_found_among_other_words(form):
    assert read(form % ANSWER) == read(ANSWER)


def test_a_bad_finding_is_counted_and_does_not_cost_the_good_one():
    findings, dropped = read(
        json.dumps({"findings": [7, FINDING | {"origin": at(2, "made up")}, FINDING]})
    )
    assert ([finding.belief for finding in findings], dropped) == ([BELIEF], 2)
    assert read('{"findings": []}', opening("Hi") + misread()[2:]) == ([], 0)
