import pytest

from rotscope_collector.readers.transcripts.codex.scripts import literal_calls
from support.transcripts import CodexLog, run_of_json_lines, user_texts


@pytest.mark.parametrize(
    ("script", "calls"),
    [
        (
            "await tools.a({cmd: 'it\\'s', n: 5, l: [`x`],})",
            [("a", {"cmd": "it's", "n": 5, "l": ["x"]})],
        ),
        ('const p = "a\\nb"; text(await tools.patch(p));', [("patch", "a\nb")]),
        ('const cmd = "ls"\nawait tools.a({cmd})', [("a", {"cmd": "ls"})]),
        ("tools.a({cmd: `cat ${f}`}); tools.b({cmd: 'x' + y})", [("a", None), ("b", None)]),
        ('// tools.a({})\ntext("tools.b({})")', []),
        ('tools.a({cmd: "unfinished', [("a", None)]),
    ],
)
def test_calls_are_found_where_their_arguments_are_literal(script, calls):
    assert literal_calls(script) == calls


def ran(command, output, code=0):
    item = {"command": ["/bin/bash", "-lc", command], "aggregated_output": output}
    return {"type": "CommandExecution", "exit_code": code, **item}


def steps(script, printed, *items, state="completed"):
    """Each call's tool and arguments, then its result's text and error flag."""
    log = CodexLog()
    log.line("response_item", type="custom_tool_call", name="exec", call_id="c", input=script)
    for item in items:
        log.line("event_msg", type="item_completed", item=item)
    texts = [f"Script {state}\nWall time 0.1 seconds\nOutput:\n", *printed]
    output = [{"type": "input_text", "text": text} for text in texts]
    log.line("response_item", type="custom_tool_call_output", call_id="c", output=output)
    log.count(100)
    run = run_of_json_lines(log.lines)
    results = {block.part.call_id: block.part for block in run.tail}
    calls = [block.part for block in run.turns[0].output]
    return [(c.name, c.text, results[c.call_id].text, results[c.call_id].is_error) for c in calls]


def test_events_give_computed_commands_and_their_failures():
    script = "for (const f of files) text((await tools.exec_command({cmd: `cat ${f}`})).output)"
    assert steps(script, ["A", "no b"], ran("cat a", "A"), ran("cat b", "no b", 1)) == [
        ("exec_command", '{"cmd": "cat a"}', "A", False),
        ("exec_command", '{"cmd": "cat b"}', "no b", True),
    ]


def test_a_call_in_both_the_script_and_an_event_is_one():
    found = steps('text(await tools.exec_command({cmd: "ls"}))', ["a"], ran("ls", "a"))
    assert found == [("exec_command", '{"cmd": "ls"}', "a", False)]


def test_a_script_that_throws_fails_at_its_call_and_makes_no_later_one():
    script = 'await tools.apply_patch("p"); await tools.exec_command({cmd: "rm a"})'
    assert steps(script, ["no such line"], state="failed") == [
        ("apply_patch", '{"input": "p"}', "no such line", True)
    ]


def test_a_call_that_a_condition_skipped_is_not_made_up():
    script = 'const r = await tools.exec_command({cmd: "ls"}); if (r.x) tools.apply_patch("p")'
    assert [name for name, *_ in steps(script, [], ran("ls", ""))] == ["exec_command"]


def test_a_script_that_calls_nothing_stays_a_call():
    assert [name for name, *_ in steps("text(1 + 1)", ["2"])] == ["exec"]


def test_only_what_an_event_calls_the_users_message_was_typed():
    log = CodexLog()
    log.message("user", "Fix it.")
    item = {"type": "UserMessage", "content": [{"type": "text", "text": "Fix it."}]}
    log.line("event_msg", type="item_completed", item=item)
    log.answer("Done.", 100)
    log.message("user", '<hook_prompt hook_run_id="1">Run the tests.</hook_prompt>')
    log.answer("They pass.", 120)
    assert user_texts(run_of_json_lines(log.lines)) == ["Fix it."]
