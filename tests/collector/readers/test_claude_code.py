import pytest

from rotscope_analyzers.analysis import analyze
from rotscope_analyzers.model import Usage
from rotscope_analyzers.settings import AnalysisSettings
from support.transcripts import (
    ClaudeLog,
    category_and_text,
    run_of_json_lines,
    runs_of_json_lines,
    user_texts,
)


@pytest.fixture
def log():
    log = ClaudeLog()
    log.user("Fix it.")
    return log


def test_a_call_spread_over_lines_with_parallel_results_counts_once(log):
    first = log.use("a", id="m", written=2)
    log.result("a", "A")
    log.use("b", id="m", written=40, parentUuid=first)
    log.result("b", "B")
    log.line("progress")
    log.reply("No response requested.", model="<synthetic>")
    log.reply("Done.", window=200)
    run = run_of_json_lines(log.lines + log.lines[:3])
    assert [turn.info.usage for turn in run.turns] == [Usage(100, 40, 99), Usage(200, 50, 199)]
    assert category_and_text(run.window(2))[3:] == ["tool_results: A", "tool_results: B"]
    assert run.warnings == ()


def test_a_placeholder_for_output_tokens_is_unknown(log):
    log.reply("word " * 100, written=3)
    assert run_of_json_lines(log.lines).turns[0].info.usage.output_tokens is None


def test_a_rewind_leaves_its_branch_behind(log):
    fork = log.reply("Which?")
    log.user("Left.")
    log.reply("Going left.")
    log.user("Taken back.", parentUuid=fork)
    log.user("Right.", parentUuid=fork)
    log.reply("Going right.")
    run = run_of_json_lines(log.lines)
    assert [(t.abandoned, t.rewound_to) for t in run.turns] == [
        (False, None),
        (True, None),
        (False, 1),
    ]
    assert category_and_text(run.window(3)) == [
        "user: Fix it.",
        "assistant: Which?",
        "user: Right.",
    ]


def test_a_missing_parent_is_no_rewind_and_at_the_start_is_missing_history():
    log = ClaudeLog()
    log.user("Go on.", parentUuid="elsewhere")
    log.reply("Yes.")
    log.user("More.", parentUuid="lost")
    log.reply("Yes.")
    run = run_of_json_lines(log.lines)
    assert (run.missing_history, len(run.window(2))) == (True, 3)


def test_compaction_keeps_preserved_messages_and_unseen_results(log):
    log.reply("Old.")
    kept = log.user("Keep me.")
    log.use("a")
    log.result("a", "3 passed")
    log.compact("So far.", preservedMessages={"uuids": [kept]})
    log.reply("On we go.")
    run = run_of_json_lines(log.lines)
    assert run.turns[2].compacted
    assert category_and_text(run.window(3)) == [
        "user: Keep me.",
        "tool_results: 3 passed",
        "summary: So far.",
    ]
    assert run.window(3)[1].part.tokens == 0


def test_microcompaction_clears_only_the_named_results(log):
    for call_id in "ab":
        log.use(call_id)
        log.result(call_id, call_id.upper())
    log.line(
        "system", subtype="microcompact_boundary", microcompactMetadata={"compactedToolIds": ["a"]}
    )
    log.reply("Done.")
    assert category_and_text(run_of_json_lines(log.lines).turns[2].removed) == ["tool_results: A"]


def test_clearing_the_context_for_a_plan_is_a_compaction(log):
    log.reply("Here is a plan.", window=900)
    log.user("Implement the following plan:\nStep 1.", parentUuid=None)
    log.reply("Starting.")
    run = run_of_json_lines(log.lines)
    assert [block.part.category for block in run.window(2)] == ["summary"]
    assert not run.turns[0].abandoned


def test_an_unmarked_drop_is_a_warning_and_no_eviction(log):
    log.reply("One.", window=90_000)
    log.reply("Two.", window=40_000)
    run = run_of_json_lines(log.lines)
    assert run.turns[1].removed == ()
    assert "shrank at turn 2" in run.warnings[0]


def test_only_what_a_person_typed_is_theirs(log):
    log.user("<command-name>/review</command-name>\n  <command-args>只看测试</command-args>")
    log.user("Review with care.", isMeta=True)
    log.use("a")
    refusal = (
        "The user doesn't want to proceed with this tool use. To proceed, the user said:\nnot main"
    )
    log.queue("enqueue", "typed meanwhile")
    log.queue("remove")
    log.queue("enqueue", "taken back")
    log.queue("popAll")
    log.queue("enqueue", "written twice")
    log.queue("remove")
    log.result("a", refusal, is_error=True)
    log.line("attachment", attachment={"type": "queued_command", "prompt": "written twice"})
    log.user("[Request interrupted by user]")
    log.user("<task-notification>done</task-notification>")
    log.user("Stop hook feedback: no", isMeta=True)
    log.reply("Understood.")
    run = run_of_json_lines(log.lines)
    assert user_texts(run) == [
        "Fix it.",
        "只看测试",
        "typed meanwhile",
        "not main",
        "written twice",
    ]
    parts = {block.part.category: block.part for block in run.blocks()}
    assert (parts["tool_results"].injected, parts["tool_results"].is_error) == (True, False)
    assert (parts["skills"].name, parts["skills"].text) == ("review", "Review with care.")


def test_a_skill_belongs_to_the_turn_that_loaded_it(log):
    log.use("a", "Skill", {"skill": "pdf"})
    log.result("a", "Launching skill: pdf")
    log.user("# Reading PDFs", isMeta=True, sourceToolUseID="a")
    skill = run_of_json_lines(log.lines).tail[-1]
    assert (skill.turn, skill.part.category, skill.part.name) == (1, "skills", "pdf")


@pytest.mark.parametrize(("agent", "kind"), [("a1b2", "subagent"), ("acompact-1", "side")])
def test_a_sub_agent_names_its_parent_in_its_own_file_or_a_shared_one(log, agent, kind):
    log.use("a", "Task")
    child = ClaudeLog(isSidechain=True, agentId=agent)
    child.user("Look around.")
    child.reply("Seen.")
    alone = run_of_json_lines(child.lines)
    assert (alone.kind, alone.parent_id) == (kind, run_of_json_lines(log.lines).id)
    _, shared = runs_of_json_lines(log.lines + child.lines)
    assert (shared.id, shared.parent_id, shared.parent_turn) == (alone.id, alone.parent_id, 1)


def test_joined_files_stay_apart_and_keep_their_ids(log):
    log.reply("One.")
    other = ClaudeLog("s2")
    other.user("Fix it.")
    other.reply("One.")
    ids = [run.id for run in runs_of_json_lines(log.lines + other.lines)]
    assert ids == [run_of_json_lines(log.lines, "a").id, run_of_json_lines(other.lines, "b").id]
    assert ids[0] != ids[1]


def test_a_queued_notification_is_not_the_users_word(log):
    for mode, text in (("prompt", "Use tabs."), ("task-notification", "The job ended.")):
        queued = {"type": "queued_command", "commandMode": mode, "prompt": text}
        log.line("attachment", attachment=queued)
    log.reply("Done.")
    assert user_texts(run_of_json_lines(log.lines)) == ["Fix it.", "Use tabs."]


def test_a_session_that_opens_with_a_command_is_named_after_it_and_has_its_text_as_the_goal():
    log = ClaudeLog()
    log.user("<command-name>/release</command-name>")
    log.user("Tag the release.", isMeta=True)
    tools = {"type": "deferred_tools_delta", "addedLines": ["FetchPage", "OpenBrowser", "Search"]}
    log.line("attachment", attachment=tools)
    log.use("a", "Bash", {"command": "git tag v2"})
    log.result("a", "")
    report = analyze(run_of_json_lines(log.lines), AnalysisSettings())
    assert report.task == "/release"
    assert [b.text for b in report.beliefs if b.kind == "goal"] == ["Tag the release."]


def test_the_tools_and_the_system_prompt_lead_the_window_and_outlast_a_compaction():
    log = ClaudeLog()
    log.user("Go.")
    log.line("attachment", attachment={"type": "date"}, rendered=[{"content": "It is May."}])
    log.line("attachment", attachment={"type": "prompt_snapshot", "systemPrompt": ["Be"]})
    shape = {"system": [{"text": "Be brief."}], "tools": [{"name": "Bash"}]}
    log.lines.append({"type": "api-request-shape", "shapeHash": "h", "shape": shape})
    log.lines.append({"type": "api-request-blob", "hash": "b", "message": {"content": "Go."}})
    log.reply("Gone.")
    log.compact("So far.")
    log.reply("Done.")
    run, prefix = (
        run_of_json_lines(log.lines),
        ['tool_definitions: {"name": "Bash"}', "system: Be brief."],
    )
    assert category_and_text(run.window(1)) == [*prefix, "user: Go.", "user*: It is May."]
    assert category_and_text(run.window(2)) == [*prefix, "summary: So far."]
    assert not run.warnings


def test_the_sessions_own_cost_is_shared_among_the_calls_that_it_covers():
    log = ClaudeLog()
    log.user("Go.")
    log.reply("One.", model="unlisted")
    log.reply("Two.", model="unlisted")
    # A third call like them was a sub-agent's.
    used = {"inputTokens": 3, "cacheReadInputTokens": 297, "outputTokens": 150, "costUSD": 6}
    log.lines.append({"type": "cost-state", "modelUsage": {"unlisted[1m]": used}})
    log.reply("Three.", model="unlisted")
    costs = [turn.info.usage.cost_usd for turn in run_of_json_lines(log.lines).turns]
    assert costs == [pytest.approx(2), pytest.approx(2), None]


@pytest.mark.parametrize(
    ("trigger", "window", "limit"),
    [("auto", 167_000, 200_000), ("manual", 167_000, None), ("auto", 900_000, None)],
)
def test_where_the_program_compacts_by_itself_shows_its_window(trigger, window, limit):
    log = ClaudeLog()
    log.reply("One.", window=window)
    log.compact("So far.", trigger=trigger)
    assert run_of_json_lines(log.lines).turns[0].info.window_limit == limit
