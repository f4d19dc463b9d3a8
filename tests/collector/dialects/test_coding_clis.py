import json

import pytest

from rotscope_analyzers.model import Usage
from rotscope_collector.assembly import links
from rotscope_collector.telemetry.records import LogRecord
from support.telemetry import (
    EPOCH,
    SECOND,
    Recording,
    parsed_records,
    removed,
    runs_of,
    shape,
    texts,
)


def claude(at, name, **attributes):
    own = {"session.id": "s", "event.name": name} | attributes
    return LogRecord(time_ns=EPOCH + int(at * SECOND), body=f"claude_code.{name}", attributes=own)


def request(at, cached, source="repl_main_thread", model="claude-sonnet-4-5", **more):
    counts = {"input_tokens": "2", "cache_read_tokens": cached, "cache_creation_tokens": 98}
    named = {"query_source": source, "model": model, "request_id": f"req_{at}"}
    return claude(at, "api_request", output_tokens=7, duration_ms=900, **counts | named | more)


def event(at, name, attributes=(), **more):
    own = {"event.name": name, "session.id" if "gemini" in name else "conversation.id": "s"}
    return LogRecord(time_ns=EPOCH + at * SECOND, attributes=own | dict(attributes) | more)


def curve(run):
    return [turn.info.usage.input_tokens for turn in run.turns]


def results(run):
    found = (block for block in run.blocks() if block.part.category == "tool_results")
    return [(block.turn, block.part.name, block.part.is_error) for block in found]


CLAUDE_SESSION = [
    claude(0, "user_prompt", prompt="Fix the build.", prompt_length=14),
    request(1, 19_900),
    request(1.2, 300, source="generate_session_title", model="claude-haiku-4-5"),
    claude(2, "tool_result", tool_name="Bash", tool_use_id="t1", success="false",
           tool_input='{"command":"make"}', tool_result_size_bytes="400", duration_ms="500"),
    request(3, 20_900),
    request(5, 4_900, source="agent:Explore"),
    claude(6, "tool_result", tool_name="Grep", tool_use_id="t3", success=True, duration_ms=10),
    request(7, 5_900, source="agent:Explore"),
    claude(8, "tool_result", tool_name="Task", tool_use_id="t2", success=True, duration_ms=4900),
    request(10, 21_900, source="compact"),
    claude(10.01, "compaction", trigger="auto", pre_tokens=22_000),
    request(12, 8_900),
    claude(12, "assistant_response", response="It builds.", request_id="req_12"),
    claude(13, "future_signal"),
    claude(14, "user_prompt", prompt="<REDACTED>", prompt_length=40),
    claude(15, "api_error", error="Overloaded", model="claude-sonnet-4-5"),
]  # fmt: skip


def test_claude_code_gives_the_curve_tools_and_failures_of_each_window():
    main, title, explorer, summariser = runs = runs_of(CLAUDE_SESSION)

    assert shape(runs) == [("main", 4), ("side", 1), ("subagent", 2), ("side", 1)]
    assert curve(main) == [20_000, 21_000, 9_000, None]
    assert main.turns[0].info.usage == Usage(20_000, 7, 19_900, 98)
    assert results(main) == [(1, "Bash", True), (2, "Task", None)]
    assert results(explorer) == [(1, "Grep", None)]
    assert [run.parent_turn for run in (title, explorer, summariser)] == [1, 2, 2]
    assert [turn.compacted for turn in main.turns] == [False, False, True, False]
    assert texts(main, "user") == ["Fix the build.", ""]
    assert [block.part.text for block in main.turns[2].output] == ["It builds."]
    assert main.turns[3].info.error == "Overloaded"
    assert "OTEL_LOG_TOOL_DETAILS=1" in main.warnings[0]


def test_claude_code_events_may_come_twice_and_in_any_order():
    assert runs_of([*CLAUDE_SESSION[::-1], *CLAUDE_SESSION]) == runs_of(CLAUDE_SESSION)


def test_chores_are_told_by_their_model_when_no_source_is_named():
    logs = [request(1, 300, "", "haiku"), request(2, 19_900, ""), request(3, 20_900, "")]
    assert shape(runs_of(logs)) == [("main", 2), ("side", 1)]


@pytest.mark.parametrize("with_logs", [False, True])
def test_beta_spans_describe_the_same_calls_as_the_logs(with_logs):
    recording, logs = Recording(), [request(1, 19_900), request(3, 20_900)]
    root = recording.span(
        "claude_code.interaction", {"session.id": "s", "user_prompt": "Go."}, at=0
    )
    for at, log in zip((0.1, 2.1), logs, strict=True):
        recording.span("claude_code.llm_request", log.attributes, parent=root, at=at)
    tool = {"session.id": "s", "tool_name": "Read", "tool_use_id": "t", "result_tokens": 20}
    recording.span("claude_code.tool", tool, parent=root, at=1.5)

    (run,) = runs_of(recording.spans + logs * with_logs)

    assert curve(run) == [20_000, 21_000]
    assert texts(run, "user") == ["Go."]
    assert [b.part.tokens for b in run.blocks() if b.part.category == "tool_results"] == [20]
    assert links(parsed_records(recording.spans)) == links(parsed_records(logs))


def test_a_request_body_is_the_window_but_a_path_is_never_opened(tmp_path):
    body = {"system": "Be safe.", "messages": [{"role": "user", "content": "Hello."}]}
    path = tmp_path / "request.json"
    path.write_text(json.dumps(body | {"system": "Secret."}))
    logs = [
        claude(0.2, "api_request_body", body=json.dumps(body)),
        request(1, 900),
        claude(2.2, "api_request_body", body_ref=str(path)),
        request(3, 1_900),
        claude(4.2, "api_request_body", body=json.dumps(body)[:50], body_truncated="true"),
        request(5, 2_900),
    ]

    (run,) = runs_of(logs)

    assert [block.part.text for block in run.window(3)] == ["Be safe.", "Hello."]
    assert not removed(run)


def test_codex_counts_only_the_completions_that_carry_usage():
    def completed(at, tokens):
        counts = {"input_token_count": str(tokens), "output_token_count": "9"}
        kind = {"event.kind": "response.completed", "model": "gpt-5"}
        return event(at, "codex.sse_event", kind, cached_token_count=100, **counts)

    logs = [
        event(0, "codex.user_prompt", prompt="[REDACTED]", prompt_length="12"),
        event(1, "codex.api_request", {"http.response.status_code": 200}),
        # A tool may finish while its call is still streaming.
        event(2, "codex.tool_result", tool_name="shell", call_id="c", arguments='{"cmd":"ls"}',
              output="no such folder", success="false"),
        event(3, "codex.sse_event", {"event.kind": "response.completed"}),
        completed(3, 9_000),
        event(4, "codex.api_request", {"http.response.status_code": 200}),
        completed(5, 9_500),
    ]  # fmt: skip

    (run,) = runs_of(logs)

    assert [turn.info.usage for turn in run.turns] == [Usage(9_000, 9, 100), Usage(9_500, 9, 100)]
    assert results(run) == [(1, "shell", True)]
    assert texts(run, "tool_results") == ["no such folder"]
    assert "log_user_prompt" in run.warnings[0]


def test_gemini_cli_is_not_counted_again_from_its_genai_events():
    def response(at, tokens, text):
        chunks = [
            {"candidates": [{"content": {"role": "model", "parts": [{"text": t}]}}]} for t in text
        ]
        counts = {"input_token_count": tokens, "output_token_count": 5, "thoughts_token_count": 20}
        details = {"session.id": "s", "gen_ai.usage.input_tokens": tokens}
        return [
            event(at, "gemini_cli.api_response", counts, response_text=json.dumps(chunks)),
            LogRecord(
                time_ns=EPOCH + at * SECOND,
                event_name="gen_ai.client.inference.operation.details",
                attributes=details,
                resource={"service.name": "gemini-cli"},
            ),
        ]

    logs = [
        event(0, "gemini_cli.user_prompt", prompt="列出文件"),
        *response(1, 8_000, ["好", "的"]),
        event(2, "gemini_cli.tool_call", function_name="ls", function_args="{}", success=False),
        event(3, "gemini_cli.chat_compression", tokens_before=8_100, tokens_after=2_000),
        *response(4, 2_000, ["完成"]),
    ]

    (run,) = runs_of(logs)

    assert [turn.info.usage for turn in run.turns] == [Usage(8_000, 25), Usage(2_000, 25)]
    assert texts(run, "assistant") == ["好的", "完成"]
    assert results(run) == [(1, "ls", True)]
    assert run.turns[1].compacted
    assert "GEMINI_TELEMETRY_LOG_PROMPTS" in run.warnings[0]


def test_another_programs_event_of_the_same_name_is_no_session():
    assert parsed_records([event(0, "user_prompt", prompt="Hello.")]) == []
