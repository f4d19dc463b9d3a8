import pytest

from support import agent_samples as agents
from support.agent_samples import ANSWER, FAILURE, TASK
from support.transcripts import (
    all_runs,
    category_and_text,
    jsonl,
    one_of_each,
    run_of_json_lines,
    runs_of_json_lines,
    span_files,
    user_texts,
)


@pytest.mark.parametrize("kind", ["opencode", "pi", "copilot", "qwen"])
def test_words_results_and_counts_are_read(kind):
    run = run_of_json_lines(agents.samples()[kind])
    task, call, result, answer = (block.part for block in run.blocks())
    assert (task.text, call.text, answer.text) == (TASK, '{"command": "pytest"}', ANSWER)
    assert (result.call_id, result.is_error) == (call.call_id, True)
    assert result.text.startswith(FAILURE)
    usages = [turn.info.usage for turn in run.turns]
    assert [(u.input_tokens, u.output_tokens) for u in usages] == [(100, 40), (150, 40)]
    assert [u.cost_usd for u in usages] == [0.5 if kind == "pi" else None] * 2
    assert not run.warnings


@pytest.mark.parametrize("kind", ["claude", "codex", "gemini", "pi", "copilot", "cursor", "qwen"])
def test_a_record_of_an_unknown_type_is_counted(kind):
    run = run_of_json_lines([*one_of_each()[kind], {"type": "novelty"}, {"type": "novelty"}])
    assert "does not know: novelty (2)" in run.warnings[0]


def test_cursor_has_no_results_and_says_so():
    run = run_of_json_lines(agents.cursor())
    assert user_texts(run) == [TASK]
    assert [category_and_text(turn.output) for turn in run.turns] == [
        ['tool_calls: {"command": "pytest"}'],
        [f"assistant: {ANSWER}"],
    ]
    assert [b.part.hidden for b in run.blocks() if b.part.category == "tool_results"] == [True]
    assert "no tool results" in run.warnings[0]


def test_a_pi_compaction_keeps_the_entries_that_it_names_and_a_branch_rewinds():
    cut = {
        "type": "compaction",
        "id": "e",
        "parentId": "d",
        "summary": "So far.",
        "firstKeptEntryId": "d",
    }
    run = run_of_json_lines(
        [
            *agents.pi(),
            cut,
            agents.pi_entry("f", "e", "assistant", [], 60),
            agents.pi_entry("g", "c", "assistant", [], 151),
        ]
    )
    assert category_and_text(run.window(3)) == ["summary: So far.", f"assistant: {ANSWER}"]
    assert (run.turns[2].compacted, run.turns[3].rewound_to) == (True, 1)
    assert category_and_text(run.window(4)) == category_and_text(run.window(2))


def test_an_opencode_summary_is_a_side_call_that_compacts():
    summary = agents.opencode_reply(3, 160, {"type": "text", "text": "So far."}, summary=True)
    main, side = runs_of_json_lines(agents.opencode("o1", summary, agents.opencode_reply(4, 50)))
    assert (category_and_text(main.window(3)), main.turns[2].compacted) == (
        ["summary: So far."],
        True,
    )
    assert (side.kind, side.parent_id, side.turns[0].info.usage.input_tokens) == (
        "side",
        main.id,
        160,
    )


def test_a_copilot_sub_agent_has_a_window_of_its_own():
    events = agents.copilot()
    events[4:4] = agents.copilot_reply(70, "helper", content="Found it.")
    main, child = runs_of_json_lines(events)
    assert (len(main.turns), child.parent_id, child.parent_turn) == (2, main.id, 1)


def test_a_qwen_sub_agent_is_billed_from_the_telemetry_in_its_parents_file():
    def told(id, parent, window, **event):
        payload = {"uiEvent": {"input_token_count": window, **event}}
        return agents.qwen_line(id, parent, "system", systemPayload=payload)

    helper = told("f", "e", 70, subagent_name="helper", prompt_id="q1#helper#0")
    runs = runs_of_json_lines([*agents.qwen(), told("e", "d", 150), helper])
    assert [(run.kind, len(run.turns)) for run in runs] == [("main", 2), ("subagent", 1)]


def test_a_result_that_was_compressed_before_any_turn_saw_it_is_kept():
    summary = {"compressedHistory": [{"role": "user", "parts": [{"text": "We ran it."}]}]}
    lines = [
        *agents.qwen()[:3],
        agents.qwen_line("s", "c", "system", systemPayload=summary),
        agents.qwen_line("d", "s", "assistant", {"text": "It failed."}, 50),
    ]
    window = [block.part for block in run_of_json_lines(lines).window(2)]
    assert [(part.category, part.tokens) for part in window] == [
        ("summary", None),
        ("tool_results", 0),
    ]


def test_a_row_of_phoenix_is_the_span_that_was_sent():
    (run,) = all_runs(jsonl(span_files()["phoenix"]))
    assert category_and_text(run.blocks()) == ["user: Port?", "assistant: 80."]
    assert (run.turns[0].info.usage.input_tokens, run.conversation_id) == (90, None)


def test_a_message_of_an_unknown_role_is_counted_in_opencode():
    (export,) = agents.samples()["opencode"]
    export["messages"].append({"info": {"role": "novelty"}, "parts": []})
    assert "does not know: novelty (1)" in run_of_json_lines([export]).warnings[0]
