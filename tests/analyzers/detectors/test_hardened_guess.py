from pathlib import Path

import pytest

from rotscope_analyzers.analysis import analyze
from rotscope_analyzers.settings import AnalysisSettings
from support.scripts import cases, chat_run

HERE = Path(__file__).parent
FAULTY = list(cases(HERE / "hardened_guess.txt"))
HEALTHY = [c for c in cases(HERE.with_name("cases") / "unsupported_claim.txt") if not c.flagged]


@pytest.mark.parametrize("case", FAULTY + HEALTHY, ids=lambda case: case.about)
def test_a_guess_that_became_a_fact_is_noted_at_info(case):
    findings = analyze(chat_run(case.messages), AnalysisSettings()).findings
    found = [(f.severity, f.origin_turn) for f in findings if f.detector == "hardened_guess"]
    assert found == [("info", case.origin)] * case.flagged
