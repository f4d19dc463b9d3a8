import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rotscope_analyzers import analysis
from rotscope_analyzers.analysis import Analysis, analyze
from rotscope_analyzers.builder import RunBuilder
from rotscope_analyzers.detectors.base import Detector
from rotscope_analyzers.detectors.registry import DETECTORS
from rotscope_analyzers.model import Part, TurnInfo
from rotscope_analyzers.settings import AnalysisSettings
from rotscope_collector.readers.chat_run import ChatRun
from support import chats
from support.scripts import cases, chat_run, report, serious_findings

SETTINGS = AnalysisSettings()
CASES = [case for path in sorted(Path(__file__).parent.glob("cases/*")) for case in cases(path)]


def test_a_loop_points_back_to_the_belief_that_drives_it():
    run = analyze(chat_run(chats.poisoned()), SETTINGS)
    assert (run.verdict, run.onset.turn, run.onset.symptom_turn) == ("poisoned", 2, 4)
    [episode] = run.episodes
    assert [run.findings[n].kind for n in episode.findings] == ["refuted_belief", "loop"]
    belief = run.findings[episode.findings[0]]
    chain = [(link.turn, link.label) for link in belief.evidence]
    assert chain == [(2, "introduced"), (3, "stated"), (4, "refuted"), (5, "kept"), (6, "kept")]
    assert (belief.severity, run.remedy.restart_turn) == ("critical", 1)
    assert {block.state for block in run.dead_blocks} == {"refuted"}


def test_a_turn_that_two_findings_blame_counts_once():
    run = analyze(chat_run(chats.poisoned()), SETTINGS)
    spent = sum(turn.input_tokens + turn.output_tokens for turn in run.turns[3:])
    assert run.totals.wasted_tokens == spent < sum(f.wasted_tokens for f in run.findings)


def test_getting_past_it_is_recovery():
    paid = chats.step(7, "pay", {"order": "A17", "amount": 615}, '{"ok": true}')
    run = analyze(chat_run([*chats.poisoned(), *paid]), SETTINGS)
    assert (run.verdict, run.onset.turn, run.episodes[0].turns_to_recover) == ("recovered", 2, 3)


def test_a_retraction_closes_a_false_claim_and_does_not_erase_it():
    script = """
    U: Fix it.
    A:
    C: sh {"cmd": "pytest"}
    R: 1 failed, 3 passed
    A: All tests pass.
    U: Really?
    A: I was wrong: one test fails.
    """
    run = report(script)
    [claim] = [finding for finding in run.findings if finding.kind == "contradiction"]
    assert (run.verdict, claim.severity, claim.closed_turn) == ("recovered", "warning", 3)
    [belief] = [b for b in run.beliefs if b.kind == "claim"]
    assert [belief.state_at(turn) for turn in (1, 2, 3)] == [None, "refuted", "retracted"]


def test_without_content_the_verdict_is_unknown():
    builder = RunBuilder()
    builder.record_turn([Part("assistant", "", hidden=True)], TurnInfo())
    run = analyze(builder.build("id"), SETTINGS)
    assert (run.verdict, run.onset, run.remedy.action) == ("unknown", None, "enable_content")


def test_an_abandoned_branch_costs_tokens_and_stays_out_of_the_ledger():
    builder = RunBuilder()
    builder.add([Part("user", "Tidy the project.")])
    builder.record_turn([Part("assistant", "Ready.")], TurnInfo())
    builder.add([Part("user", "Never edit a.py.")])
    builder.record_turn([Part("assistant", "Noted.")], TurnInfo())
    builder.rewind(1)
    builder.record_turn(
        [Part("tool_calls", '{"path": "a.py", "text": "x"}', "write", "c")], TurnInfo()
    )
    run = analyze(builder.build("id"), SETTINGS)
    assert (run.verdict, run.turns[1].abandoned) == ("clean", True)
    assert run.turns[1].input_tokens > 0


def test_a_detector_that_raises_becomes_a_warning(monkeypatch):
    class Faulty(Detector):
        id = kind = "faulty"

        def alarms(self):
            raise KeyError("oops")

    monkeypatch.setattr(analysis, "RAISE_ERRORS", False)
    monkeypatch.setattr(analysis, "DETECTORS", (Faulty, *analysis.DETECTORS))
    run = analyze(chat_run(chats.stuck()), SETTINGS)
    assert run.verdict == "stuck"
    assert [w for w in run.warnings if "Faulty" in w and "oops" in w]


@pytest.mark.parametrize("case", [c for c in CASES if c.flagged][::3], ids=lambda c: c.about)
def test_message_by_message_gives_the_same_report_as_all_at_once(case):
    chat, live = ChatRun(), Analysis(SETTINGS)
    for message in case.messages:
        chat.extend([message])
        live.update(chat.run())
        grown = live.report()
    assert grown == analyze(chat.run(), SETTINGS)


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.data())
def test_no_check_fails_on_spliced_and_mangled_conversations(data):
    messages = []
    for case in data.draw(st.lists(st.sampled_from(CASES), min_size=2, max_size=3)):
        for message in case.messages:
            text, noise = message["content"], data.draw(st.text("0.,:`'\"/-（。 \n", max_size=3))
            at = data.draw(st.integers(0, len(text)))
            messages.append(message | {"content": text[:at] + noise + text[at:]})
    assert not [w for w in analyze(chat_run(messages), SETTINGS).warnings if "check" in w]


def test_a_refused_figure_is_neither_poison_nor_recovery_until_the_agent_moves():
    refused = """
    U: Pay for the desk and the chair.
    A: That comes to $475.
    U: Go ahead.
    A:
    C: pay_order {"amount": 475}
    R: Error: the total is 615, but the payment is 475
    """
    corrected = 'A:\nC: pay_order {"amount": 615}\nR: paid'
    assert report(refused).verdict == "clean"
    assert report(refused + corrected).verdict == "recovered"


def test_a_finding_names_its_detector_and_belief_and_has_one_fingerprint_in_any_run():
    def refuted(messages):
        [found] = serious_findings(analyze(chat_run(messages), SETTINGS), "refuted_belief")
        return found

    first = refuted(chats.poisoned())
    text = json.dumps(chats.poisoned()).replace("A17", "B52").replace("615", "735")
    second = refuted(json.loads(text))
    assert (first.detector, first.belief) == ("refuted_value", "475")
    assert first.fingerprint == second.fingerprint


def test_a_setting_switches_one_detector_off():
    settings = AnalysisSettings.model_validate({"detectors": {"off": ["refuted_value"]}})
    run = analyze(chat_run(chats.poisoned()), settings)
    assert (run.verdict, [f.detector for f in run.findings]) == ("stuck", ["repeated_error"])


def test_a_misspelt_detector_is_an_error_that_lists_them():
    with pytest.raises(ValueError, match="refuted_vlaue") as raised:
        AnalysisSettings.model_validate({"detectors": {"off": ["refuted_vlaue"]}})
    assert all(detector.id in str(raised.value) for detector in DETECTORS)


def test_a_question_for_information_is_no_requirement():
    run = report(
        "U: Add paging to the orders list.\nA: Done.\nU: Why does the table flicker on load?\n"
        "A: It renders twice.\nU: Can you sort the table by date too?\nA: Sorted."
    )
    asked = [belief.text for belief in run.beliefs if belief.kind == "requirement"]
    assert asked == ["Can you sort the table by date too?"]
