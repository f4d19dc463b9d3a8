from rotscope_analyzers.model import Usage
from support.transcripts import atif, category_and_text, run_of_json_lines, runs_of_json_lines
from support.transcripts import atif_step as step

ASK = {"source": "user", "message": "Fix it."}


def test_a_call_split_by_a_converter_is_one_turn_without_the_converters_words():
    noted = step(
        "Executed sh b", result="b", reasoning_content="Hm.", extra={"tool_use_name": "sh"}
    )
    noted["observation"]["results"][0]["content"] += "\n\n[metadata] {}"
    steps = step(""), step("Look.", 100, reasoning_content="Hm."), step("Executed sh a", result="a")
    run = run_of_json_lines([atif(ASK, *steps, noted, step("Done.", 200))])
    assert [turn.info.usage for turn in run.turns] == [Usage(100, 4, 2), Usage(200, 4, 2)]
    assert category_and_text(run.window(2))[1:] == [
        "reasoning: Hm.",
        "assistant: Look.",
        *["tool_calls: {}"] * 2,
        "tool_results: a",
        "tool_results: b",
    ]


def test_without_metrics_every_step_is_a_turn_unless_it_is_copied():
    run = run_of_json_lines(
        [
            atif(
                ASK,
                step("Old.", is_copied_context=True),
                step("", result="a"),
                step("", result="b"),
            )
        ]
    )
    assert (len(run.turns), category_and_text(run.window(1))) == (
        2,
        ["user: Fix it.", "assistant: Old."],
    )


def test_keystrokes_become_a_call():
    reply = '{"plan": "Look.", "commands": [{"keystrokes": "ls\\n"}]}'
    run = run_of_json_lines([atif(step(reply, 9, observation={"results": [{"content": "a.py"}]}))])
    assert category_and_text(run.blocks()) == [
        "assistant: Look.",
        'tool_calls: {"command": "ls"}',
        "tool_results: a.py",
    ]


def test_the_hand_over_after_a_compaction_is_its_summary():
    cut = {"source": "system", "extra": {"context_management": {"boundary": "replace"}}}
    run = run_of_json_lines(
        [
            atif(
                ASK,
                step("One.", 900),
                cut,
                {"source": "user", "message": "So far."},
                step("Two.", 9),
            )
        ]
    )
    assert (run.turns[1].compacted, category_and_text(run.window(2))) == (
        True,
        ["summary: So far."],
    )


def test_sub_agents_are_runs_of_their_own():
    spawn = {"results": [{"subagent_trajectory_ref": [{"trajectory_id": "kid"}]}]}
    steps = (
        step("One.", 9),
        step("Aside.", 5, extra={"is_sidechain": True}),
        step("Two.", 9, observation=spawn),
    )
    parent, *children = runs_of_json_lines(
        [atif(*steps, subagent_trajectories=[atif(step("Hi.", 3), trajectory_id="kid")])]
    )
    assert len(parent.turns) == 2
    assert [(run.parent_id, run.parent_turn) for run in children] == [
        (parent.id, 2),
        (parent.id, 1),
    ]


def test_a_step_by_an_unknown_speaker_is_named():
    run = run_of_json_lines(
        [atif(ASK, {"source": "narrator", "message": "Later."}, step("Done.", 9))]
    )
    assert any("step 2" in warning for warning in run.warnings)
