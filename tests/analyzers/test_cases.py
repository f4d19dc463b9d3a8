"""Every case that must be flagged, and its healthy look-alikes. The labels are model-made."""

import re
from pathlib import Path

import pytest

from rotscope_analyzers.analysis import analyze
from rotscope_analyzers.settings import AnalysisSettings
from support.scripts import cases, chat_run, serious_findings

CASES = [case for path in sorted(Path(__file__).parent.glob("cases/*")) for case in cases(path)]


def letters(text):
    return re.sub(r"[\W_]+", "", re.sub(r"\\[nrt]", " ", text))


def text_of_turn(messages, number):
    turn, text = 0, ""
    for message in messages:
        turn += message["role"] == "assistant"
        if turn + (message["role"] in ("system", "user")) == number:
            calls = [call["function"] for call in message.get("tool_calls", ())]
            text += message["content"] + "".join(c["name"] + c["arguments"] for c in calls)
    return letters(text)


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.about)
def test_case(case):
    run = analyze(chat_run(case.messages), AnalysisSettings())
    if not case.flagged:
        assert serious_findings(run) == []
        return
    found = list(filter(case.is_found_by, serious_findings(run, *case.kinds)))
    assert case.origin in [f.origin_turn for f in found], [f.summary for f in run.findings]
    assert run.verdict != "clean"
    for link in (link for finding in found for link in finding.evidence):
        for piece in link.quote.split("…"):
            assert letters(piece) in text_of_turn(case.messages, link.turn)
