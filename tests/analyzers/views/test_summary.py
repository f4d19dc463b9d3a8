import msgspec

from rotscope_analyzers.report import Totals
from rotscope_analyzers.views.summary import WasteSource, summarize
from support.reports import finding, report, turn_report


def test_it_holds_the_onset_and_the_worst_of_each_kind():
    summary = summarize(
        report(finding(severity="critical"), finding(), finding("cache_break", "info"))
    )
    assert (summary.onset_turn, summary.symptom_turn, summary.onset_tokens) == (2, 4, 200)
    assert summary.findings == {"loop": "critical", "cache_break": "info"}
    assert (summary.has("loop"), summary.has("cache_break")) == (True, False)
    assert summary.open_episodes == 2


def test_rank_puts_the_verdict_before_the_severity():
    reports = [
        report(finding(), verdict="poisoned"),
        report(finding(severity="critical")),
        report(finding()),
        report(),
        report(verdict="unknown"),
    ]
    ranks = [summarize(each).rank for each in reports]
    assert ranks == sorted(set(ranks))


def test_a_long_run_stays_small_and_keeps_its_spike():
    turns = [turn_report(n, 9000 if n == 1234 else 100) for n in range(1, 2001)]
    findings = [finding(tool=f"tool{n}", wasted_tokens=5, closed_turn=9) for n in range(300)]
    summary = summarize(report(*findings, turns=turns))
    assert summary.sparkline.count(9000) == 1
    assert len(msgspec.json.encode(summary)) < 2500


def test_a_tool_is_not_charged_twice_for_one_episode():
    findings = [
        finding(tool="pay", wasted_tokens=tokens, wasted_usd=tokens / 100, episode=episode)
        for tokens, episode in ((300, 0), (200, 0), (100, 1))
    ]
    totals = Totals(wasted_tokens=450, wasted_usd=4.5)
    assert summarize(report(*findings, totals=totals)).wasters == [WasteSource("pay", 400, 4.0)]
