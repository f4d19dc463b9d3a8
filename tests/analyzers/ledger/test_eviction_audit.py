import pytest

from rotscope_analyzers.analysis import analyze, analyze_all
from rotscope_analyzers.builder import RunBuilder
from rotscope_analyzers.model import Part, TurnInfo
from rotscope_analyzers.settings import AnalysisSettings
from support.scripts import run_of, serious_findings

SETTINGS = AnalysisSettings()
RULE = "Do not modify schema.sql."
GUESS = "The cache is probably stale after deploys."
EDIT = Part("tool_calls", '{"path": "schema.sql", "content": "x"}', "write_file", "c1")


def compacted(summary, *then):
    builder = RunBuilder()
    builder.add([Part("user", f"Speed up the orders page. {RULE}")])
    builder.record_turn([Part("assistant", GUESS)], TurnInfo())
    builder.compact(keep=lambda block: False)
    builder.add([summary])
    builder.record_turn(then or [Part("assistant", "Going on.")], TurnInfo())
    return analyze(builder.build("id"), SETTINGS)


def audited(report, outcome):
    return [report.beliefs[position].kind for position in getattr(report.compactions[0], outcome)]


def test_a_summary_that_only_names_the_file_has_lost_the_rule():
    report = compacted(Part("summary", "Speeding up the orders page. Read schema.sql."), EDIT)
    assert (audited(report, "kept"), audited(report, "dropped")) == (["goal"], ["rule"])
    [violation] = serious_findings(report, "broken_constraint")
    assert "evicted from the window at turn 2" in violation.summary
    assert (report.verdict, len(report.episodes), len(report.findings)) == ("diluted", 1, 2)


def test_a_rule_in_other_words_is_kept_and_then_ignored():
    report = compacted(Part("summary", "Orders page speed. schema.sql must not change."), EDIT)
    assert "rule" in audited(report, "kept")
    [violation] = serious_findings(report)
    assert "present but ignored" in violation.summary


def test_a_summary_that_cannot_be_read_proves_no_loss():
    assert compacted(Part("summary", "", hidden=True)).findings == []


@pytest.mark.parametrize(
    ("summary", "hardened"), [("The cache is stale after deploys.", ["claim"]), (GUESS, [])]
)
def test_a_summary_can_turn_a_guess_into_a_fact(summary, hardened):
    assert audited(compacted(Part("summary", summary)), "hardened") == hardened


@pytest.mark.parametrize(("briefing", "lost"), [("Add an index.", 1), (f"Add one. {RULE}", 0)])
def test_a_sub_agent_inherits_the_users_rules(briefing, lost):
    parent = run_of(f"U: Speed it up. {RULE}\nA: Delegating.", id="parent")
    script = f"U: {briefing}\nA:\nC: write_file {EDIT.text}\nR: ok"
    child = run_of(script, id="child", kind="subagent", parent_id="parent", parent_turn=1)
    report, _ = analyze_all([child, parent], SETTINGS)
    [violation] = serious_findings(report)
    assert ("never passed on" in violation.summary) == bool(lost)
    assert sum(finding.kind == "lost_context" for finding in report.findings) == lost


def test_a_rule_from_after_the_sub_agent_ran_does_not_bind_it():
    parent = run_of(f"U: Speed it up.\nA: Delegating.\nU: {RULE}\nA: Noted.", id="parent")
    script = f"U: Add an index.\nA:\nC: write_file {EDIT.text}\nR: ok"
    child = run_of(script, id="child", kind="subagent", parent_id="parent", parent_turn=1)
    assert analyze_all([parent, child], SETTINGS)[1].findings == []
