import pytest

from support.transcripts import (
    CodexLog,
    category_and_text,
    run_of_json_lines,
    runs_of_json_lines,
    say,
    user_texts,
)


@pytest.fixture
def log():
    log = CodexLog()
    log.prompt("Fix it.")
    return log


def windows(run):
    return [turn.info.usage.input_tokens for turn in run.turns]


def test_usage_belongs_to_the_call_above_its_results(log):
    log.line("response_item", type="reasoning", summary=[])
    log.use("a", "Process exited with code 1\nOutput:\nno")
    log.use("b", "Process exited with code 0\nOutput:\nExit code: 3")
    log.count(100)
    log.count(100, spent=0)
    log.line("event_msg", type="token_count", info=None)
    log.answer("Done.", 180)
    run = run_of_json_lines(log.lines)
    assert windows(run) == [100, 180]
    assert category_and_text(run.window(1)) == ["system: Be brief.", "user: Fix it."]
    assert [block.part.is_error for block in run.window(2)[-2:]] == [True, False]
    assert run.turns[0].output[0].part.tokens == 30
    assert (run.turns[0].info.model, run.turns[0].info.window_limit) == ("gpt-5", 9000)


def test_a_call_without_its_event_is_recovered_from_the_total(log):
    log.use("a", "A")
    log.message("assistant", "Done.")
    log.count(150, spent=250)
    assert windows(run_of_json_lines(log.lines)) == [100, 150]


def test_a_reply_that_was_cut_off_or_is_unfinished_is_no_call(log):
    log.message("assistant", "I was about to")
    log.prompt("Stop.")
    log.answer("Stopped.", 100)
    log.message("assistant", "And")
    run = run_of_json_lines(log.lines)
    assert (windows(run), category_and_text(run.tail)) == ([100], ["assistant: And"])


def test_only_messages_with_an_event_are_a_persons(log):
    log.message("user", "Warning: too many processes are open.")
    log.answer("Noted.", 100)
    assert user_texts(run_of_json_lines(log.lines)) == ["Fix it."]


def test_compaction_replaces_the_history(log):
    log.answer("Working.", 900)
    log.line("compacted", message="", replacement_history=[say("user", "Fix it.")])
    log.count(0)
    log.answer("On we go.", 100)
    run = run_of_json_lines(log.lines)
    assert (run.turns[1].compacted, run.turns[1].removed) == (True, ())
    assert category_and_text(run.window(2)) == ["system: Be brief.", "user: Fix it.", "summary: "]


def test_reasoning_leaves_when_the_window_shrinks_at_a_prompt(log):
    log.line("response_item", type="reasoning", summary=[])
    log.answer("One.", 100)
    log.prompt("More.")
    log.answer("Two.", 90)
    assert "reasoning" not in [
        block.part.category for block in run_of_json_lines(log.lines).window(2)
    ]


def test_rollback(log):
    log.answer("Which?", 100)
    log.prompt("Left.")
    log.answer("Going left.", 120)
    log.line("event_msg", type="thread_rolled_back", num_turns=1)
    log.prompt("Right.")
    log.answer("Going right.", 121)
    run = run_of_json_lines(log.lines)
    assert run.turns[1].abandoned
    assert category_and_text(run.window(3))[2:] == ["assistant: Which?", "user: Right."]


def test_a_sub_agent_names_its_parent_and_joined_files_stay_apart(log):
    log.answer("Asking.", 100)
    child = CodexLog("t2", source={"subagent": {"thread_spawn": {"parent_thread_id": "t1"}}})
    child.answer("Seen.", 50)
    parent, spawned = runs_of_json_lines(log.lines + child.lines)
    assert (spawned.kind, spawned.parent_id, windows(spawned)) == ("subagent", parent.id, [50])


def test_counts_written_above_their_items(log):
    log.count(100)
    log.use("a", "A")
    log.count(150)
    log.message("assistant", "Done.")
    run = run_of_json_lines(log.lines)
    assert windows(run) == [100, 150]
    assert [category_and_text(turn.output) for turn in run.turns] == [
        ["tool_calls: {}"],
        ["assistant: Done."],
    ]
