import json

from rotscope_collector.dialects import no_calls
from rotscope_collector.telemetry.records import LogRecord
from support.telemetry import EPOCH, SECOND, Recording, answer, ask, removed, runs_of, say, shape

AGENT = {"gen_ai.operation.name": "invoke_agent", "gen_ai.usage.input_tokens": 500}


def windows(runs):
    return [turn.info.usage.input_tokens for run in runs for turn in run.turns]


def test_an_agents_span_is_a_call_only_if_no_call_lies_inside_it():
    recording = Recording()
    outer = recording.span("invoke_agent", AGENT)
    assert windows(recording.runs()) == [500]
    step = recording.span("step", {}, parent=outer)
    recording.call([say("user", "Hi.")], say("assistant", "Hello."), tokens=90, parent=step)
    assert windows(recording.runs()) == [90]


def test_a_compaction_flag_that_stays_on_marks_only_where_the_window_shrank():
    recording = Recording()
    for tokens, flag in ((900, None), (200, True), (300, True), (100, True)):
        recording.call(None, None, "c", tokens, {"gen_ai.conversation.compacted": flag})
    (run,) = recording.runs()
    assert [turn.compacted for turn in run.turns] == [False, True, False, True]


def test_spring_counts_that_cannot_be_running_totals_stay():
    recording = Recording()
    for tokens in (900, 980, 1_060):
        recording.call(None, None, "c", tokens, trace="t", scope="org.springframework.boot")
    assert windows(recording.runs()) == [900, 980, 1_060]


def test_the_plans_of_smolagents_are_turns_of_its_run():
    recording = Recording()
    history = [say("system", "You solve tasks with tools."), say("user", "Count the crates.")]
    place = {"trace": "t", "scope": "openinference.instrumentation.smolagents"}
    for number in range(3):
        plan = f"Look at shelf {number}."
        recording.call([say("user", "Write a plan.")], say("assistant", plan), **place)
        history = [*history, say("assistant", f"My plan:\n{plan}"), say("user", "Proceed.")]
        recording.call(history, ask(f"c{number}"), **place)
        history = [*history, ask(f"c{number}"), answer(f"c{number}", "3 crates")]
    runs = recording.runs()
    assert (shape(runs), removed(runs[0])) == ([("main", 6)], [])


def codex_log(at, name, **attributes):
    attributes |= {"event.name": f"codex.{name}", "conversation.id": "c", "model": "gpt-6.3-astra"}
    return LogRecord(time_ns=EPOCH + at * SECOND, attributes=attributes)


def test_a_step_of_a_codex_script_is_one_call_with_its_failure():
    inner = {"arguments": json.dumps({"cmd": "pytest"}), "output": "Process exited with code 1"}
    outer = {"arguments": "tools.exec_command({cmd: 'pytest'})", "output": "Script completed"}
    (run,) = runs_of(
        [
            codex_log(1, "sse_event", input_token_count="900", cache_write_token_count="500"),
            codex_log(
                2, "tool_result", tool_name="exec_command", call_id="a", success=True, **inner
            ),
            codex_log(3, "tool_result", tool_name="exec", call_id="b", success=True, **outer),
        ]
    )
    assert [(b.part.name, b.part.is_error) for b in run.tail] == [("exec_command", True)]
    info = run.turns[0].info
    assert (info.usage.cache_write_tokens, info.window_limit) == (500, 258_400)


def test_spans_with_no_model_call_are_described():
    recording = Recording()
    for name in ("GET /cart", "GET /cart", "SELECT"):
        recording.span(name, {})
    note = no_calls.describe(recording.spans)
    assert note.startswith("Found 3 spans (GET /cart, SELECT), but no model call. rotscope needs")


def test_mlflow_counts_the_cache_inside_the_input():
    recording = Recording()
    usage = {
        "input_tokens": 92,
        "output_tokens": 40,
        "total_tokens": 132,
        "cache_read_input_tokens": 46,
    }
    recording.span(
        "llm", {"mlflow.spanType": '"CHAT_MODEL"', "mlflow.chat.tokenUsage": json.dumps(usage)}
    )
    assert windows(recording.runs()) == [92]
