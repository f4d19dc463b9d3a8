"""Replayed history is billed once, in any order of the files, by `analyze` and by the store."""

import copy
from pathlib import Path

import pytest

import rotscope
from support import agent_samples as agents
from support.traffic import local
from support.transcripts import ClaudeLog, CodexLog, jsonl


def claude():
    log = ClaudeLog()
    log.user("Count the pears.")
    log.use("t1", window=100)
    log.result("t1", "11")
    log.reply("There are 11.", window=150)
    return log


def claude_copy(**envelope):
    log = copy.deepcopy(claude())
    log.envelope |= envelope
    log.lines = [line | envelope for line in log.lines]
    log.user("And apples?")
    log.reply("None.", window=200)
    return [claude().lines, log.lines]


def claude_sub_agent():
    child, parent = ClaudeLog(isSidechain=True, agentId="a1"), ClaudeLog()
    child.user("Count.")
    child.use("t2", id="c1", window=150)
    child.result("t2", "11")
    parent.user("Count the pears.")
    parent.use("t1", "Task", window=100)
    for line in child.lines:
        inner = {key: line[key] for key in ("type", "uuid", "message")}
        parent.line("progress", data={"type": "agent_progress", "agentId": "a1", "message": inner})
    child.reply("Eleven.", id="c2", window=200)
    return [parent.lines, child.lines]


def codex(**meta):
    parent, child = CodexLog(), CodexLog("t2", **meta)
    for log in (parent, child):
        log.prompt("Count the pears.")
        log.answer("Counting.", 100)
        log.answer("There are 11.", 150)
    child.answer("None.", 200)
    return [parent.lines, child.lines]


FAMILIES = {
    "a fork with no mark": claude_copy(sessionId="s2"),
    "a side question": claude_copy(isSidechain=True, agentId="aside_question-1"),
    "an earlier copy": claude_copy(),
    "a sub-agent in both files": claude_sub_agent(),
    "a Codex fork": codex(forked_from_id="t1"),
    "a Codex sub-agent": codex(parent_thread_id="t1"),
    "a pi fork": [agents.pi(), [*agents.pi("p2"), agents.pi_entry("e", "d", "assistant", [], 200)]],
    "an opencode fork": [agents.opencode(), agents.opencode("o2", agents.opencode_reply(3, 200))],
}


def save(files):
    paths = [Path(f"{number}.jsonl") for number in range(len(files))]
    for path, lines in zip(paths, files, strict=True):
        path.write_bytes(jsonl(lines))
    return paths


def windows(runs):
    return sorted(turn.input_tokens for run in runs for turn in run.turns)


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("family", FAMILIES)
def test_each_call_is_billed_once(family, order, tmp_path):
    paths = save(FAMILIES[family])[::order]
    runs = rotscope.analyze(paths).runs
    assert windows(runs) == [100, 150, 200]
    with local(tmp_path) as service:
        for path in paths:
            service.import_bytes(path.read_bytes(), path.name)
            service.wait_for_analysis()
        stored = {run.id: run.totals for run in service.listed()}
    assert stored == {run.id: run.totals for run in runs}


def test_a_fork_keeps_the_replayed_history_in_its_window():
    _, fork = rotscope.analyze(save(FAMILIES["a fork with no mark"])).runs
    assert (fork.task, len(fork.turns)) == ("Count the pears.", 1)
    assert "tool_results" in fork.turns[0].composition


def test_a_file_alone_is_billed_for_all_that_it_holds():
    for family, expected in (
        ("a Codex fork", [100, 150, 200]),
        ("a sub-agent in both files", [100, 150]),
    ):
        lines = FAMILIES[family][family == "a Codex fork"]
        assert windows(rotscope.analyze(save([lines])).runs) == expected


def test_sessions_that_merely_go_alike_are_both_billed():
    assert windows(rotscope.analyze(save(codex())).runs) == [100, 100, 150, 150, 200]
