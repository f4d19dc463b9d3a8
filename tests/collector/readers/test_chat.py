import json

import pytest

from rotscope_analyzers.model import Usage
from rotscope_collector.readers.chat_run import ChatRun
from support.docs import blocks
from support.transcripts import (
    call,
    category_and_text,
    chat,
    one_of_each,
    run_of_json_lines,
    runs_of_json_lines,
    say,
    user_texts,
)

HELLO = [say("user", "Hi."), say("assistant", "Hello.")]
ITEMS = [
    say("user", "Go."),
    {"type": "reasoning", "summary": [{"type": "summary_text", "text": "Hm."}]},
    say("assistant", "Looking."),
    {"type": "function_call", "call_id": "c", "name": "f", "arguments": "{}"},
    {"type": "function_call_output", "call_id": "c", "output": "ok"},
    say("assistant", "Done."),
    say("assistant", "Anything else?"),
]


def test_turns_windows_and_usage():
    run = run_of_json_lines([chat()])
    assert [(block.turn, block.part.category) for block in run.blocks()] == [
        (1, "tool_definitions"),
        (1, "system"),
        (1, "user"),
        (1, "tool_calls"),
        (1, "tool_results"),
        (2, "assistant"),
    ]
    info = run.turns[1].info
    assert (info.model, info.usage, info.locator) == ("gpt-4o", Usage(90, 7), "message 5")


@pytest.mark.parametrize(
    "records",
    [
        HELLO,
        [HELLO],
        [[HELLO]],
        [[{"traj": HELLO}]],
        [{"messages": json.dumps(HELLO)}],
        [{"request": {"messages": HELLO[:1]}, "response": {"choices": [{"message": HELLO[1]}]}}],
        [
            {
                "conversations": [
                    {"from": "human", "value": "Hi."},
                    {"from": "gpt", "value": "Hello."},
                ]
            }
        ],
    ],
)
def test_every_container_gives_the_same_run(records):
    assert category_and_text(run_of_json_lines(records).blocks()) == [
        "user: Hi.",
        "assistant: Hello.",
    ]


def test_a_line_that_is_no_conversation_is_reported():
    (warning,) = run_of_json_lines([{"messages": HELLO}, {"note": 1}]).warnings
    assert "line 2" in warning


def test_items_of_one_response_are_one_turn_and_messages_are_not():
    assert [len(turn.output) for turn in run_of_json_lines(ITEMS).turns] == [3, 1, 1]


def test_results_without_ids_find_their_calls():
    calls = [{"functionCall": {"name": name}} for name in "ab"]
    results = [{"functionResponse": {"name": name, "response": {}}} for name in "ba"]
    run = run_of_json_lines(
        [{"contents": [{"role": "model", "parts": calls}, {"role": "user", "parts": results}]}]
    )
    ids = [block.part.call_id for block in run.blocks()]
    assert ids == ["call-1-0", "call-1-1", "call-1-1", "call-1-0"]


@pytest.mark.parametrize(("window", "compacted"), [(50, True), (500, False), (None, False)])
def test_a_summary_replaces_history_only_if_the_count_says_so(window, compacted):
    first = say("assistant", "Hello.", usage={"prompt_tokens": 400})
    summary = say("user", "Summary of the conversation so far: greetings.")
    last = say("assistant", "Yes.", usage={"prompt_tokens": window})
    run = run_of_json_lines([say("system", "Be brief."), HELLO[0], first, summary, last])
    assert (run.turns[1].compacted, len(run.window(2))) == (compacted, 2 if compacted else 4)


def test_ids_survive_growth_and_moves_and_tell_twins_apart():
    ids = [run.id for run in runs_of_json_lines([HELLO, HELLO], "a/x.jsonl")]
    grown = runs_of_json_lines([HELLO + HELLO, HELLO, HELLO], "b/x.jsonl.gz")
    assert [run.id for run in grown[:2]] == ids
    assert len({*(run.id for run in grown), run_of_json_lines([HELLO], "a/y.jsonl").id}) == 4


@pytest.mark.parametrize(
    ("reply", "observation", "arguments", "failed"),
    [
        ("Look.\n```bash\nls\n```", "<returncode>2</returncode>\nno", {"command": "ls"}, True),
        (
            "Look.\n```mswea_bash_command\nls\n```",
            "<returncode>0</returncode>",
            {"command": "ls"},
            False,
        ),
        ("Look.\n```python\nf()\n```", "Observation: 3", {"code": "f()"}, None),
        (
            '{"plan": "Look.", "commands": [{"keystrokes": "ls\\n"}]}',
            "New Terminal Output:\na",
            {"command": "ls"},
            None,
        ),
        ('Look.\nAction: find\nAction Input: {"q": 1}', "Observation: 3", {"q": 1}, None),
        (
            'Look.<tool_call>{"name": "f", "arguments": {"q": 1}}</tool_call>',
            "<tool_response>3",
            {"q": 1},
            None,
        ),
        (
            "Look.<function=f><parameter=q>a</parameter></function>",
            "EXECUTION RESULT of [f]:",
            {"q": "a"},
            None,
        ),
    ],
)
def test_a_command_in_the_text_becomes_a_call(reply, observation, arguments, failed):
    run = run_of_json_lines([say("user", "Go."), say("assistant", reply), say("user", observation)])
    _, prose, action, result = (block.part for block in run.blocks())
    assert (prose.text, json.loads(action.text)) == ("Look.", arguments)
    assert (result.category, result.call_id, result.is_error) == (
        "tool_results",
        action.call_id,
        failed,
    )


def test_advice_with_a_code_block_is_not_a_call():
    advice = say("assistant", "Try:\n```bash\nls\n```")
    run = run_of_json_lines([say("user", "How?"), advice, say("user", "Exit code: 1, why?")])
    assert [block.part.category for block in run.blocks()] == ["user", "assistant", "user"]


def test_mini_swe_agent():
    response = {"model": "m", "created": 1700000000, "usage": {"prompt_tokens": 70}}
    act = say("assistant", "```bash\nls\n```", extra={"response": response})
    messages = [
        say("user", "Solve: the bug\nUse one command."),
        say("assistant", "Thinking."),
        say("user", "Please always provide EXACTLY ONE action."),
        *(act, say("user", "<returncode>0</returncode>")),
        *(act, say("user", "The last command <command>ls</command> timed out.")),
        *(act, say("user", "Interrupted by user: stop listing")),
        *(act, say("user", "diff --git a b")),
    ]
    config = {"agent": {"instance_template": "Solve: {{task}}\nUse one command."}}
    run = run_of_json_lines(
        [{"info": {"mini_version": "1.9", "config": config}, "messages": messages}]
    )
    assert user_texts(run) == ["the bug", "stop listing"]
    results = [block.part for block in run.blocks() if block.part.category == "tool_results"]
    assert [part.is_error for part in results] == [False, True, None, None]
    info = run.turns[1].info
    assert (run.agent, info.model, info.started_at) == ("mini-swe-agent", "m", 1700000000)


@pytest.mark.parametrize("messages", [chat()["messages"], ITEMS, one_of_each()["shell"]])
def test_message_by_message_equals_all_at_once(messages):
    whole, stepwise = ChatRun(), ChatRun()
    whole.extend(messages)
    for message in messages:
        stepwise.extend([message])
        stepwise.run()
    assert stepwise.run() == whole.run()


def test_a_rewritten_history_evicts_what_is_gone():
    history = [say("user", "Rule."), call("c"), say("tool", "ok", tool_call_id="c"), HELLO[1]]
    chat_run = ChatRun()
    chat_run.extend(history)
    chat_run.rewrite(history[1:])
    chat_run.extend(HELLO)
    turn = chat_run.run().turns[2]
    assert (category_and_text(turn.removed), turn.compacted) == (["user: Rule."], False)


def test_a_result_summarised_before_any_call_saw_it_takes_no_room():
    chat_run = ChatRun()
    chat_run.extend([say("user", "Go."), call("c"), say("tool", "ok", tool_call_id="c")])
    chat_run.run()
    chat_run.rewrite([say("user", "Conversation summary: it works.")])
    chat_run.extend(HELLO[1:])
    run = chat_run.run()
    assert run.turns[1].compacted
    assert [(b.part.category, b.part.tokens) for b in run.window(2)] == [
        ("summary", None),
        ("tool_results", 0),
    ]
    assert [block.id for block in run.blocks()] == list(range(5))


def test_an_unknown_role_is_reported():
    (warning,) = run_of_json_lines([[*HELLO, say("asistant", "Typo.")]]).warnings
    assert "role is not known at message 3" in warning


def test_the_example_in_the_manual():
    (example,) = blocks("files.md", "json")
    run = run_of_json_lines([json.loads(example)])
    assert (run.conversation_id, run.turns[0].info.usage) == ("ticket-4711", Usage(14, 4))


def test_a_file_can_name_its_agent_and_conversation():
    run = run_of_json_lines(
        [{"messages": HELLO, "agent": "a", "agent_version": "2", "session_id": "s"}]
    )
    assert (run.agent, run.agent_version, run.conversation_id) == ("a", "2", "s")
