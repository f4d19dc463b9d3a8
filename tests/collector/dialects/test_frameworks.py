"""Shapes of which the captures hold no sample."""

import json

import pytest

from rotscope_analyzers.model import Part, Usage
from rotscope_analyzers.tokens.prices import ModelPricing
from rotscope_collector.dialects.parsing import Parser
from rotscope_collector.messages import parse_content
from rotscope_collector.telemetry.records import SpanEvent
from support.telemetry import Recording, answer, ask, parsed_records, removed, say, texts


def fact(attributes, name="span"):
    return parsed_records([Recording().span(name, attributes)])[0].fact


def smolagents_call(recording, history, call_id, name, arguments):
    attributes = {"openinference.span.kind": "LLM"}
    for index, (role, text) in enumerate(history):
        prefix = f"llm.input_messages.{index}.message"
        attributes |= {f"{prefix}.role": role, f"{prefix}.contents.0.message_content.text": text}
    call = {"id": call_id, "function": {"name": name, "arguments": arguments}}
    attributes["output.value"] = json.dumps({"role": "assistant", "tool_calls": [call]})
    recording.span("generate", attributes, trace="t")
    return ("tool-call", f"Calling tools:\n{[call]}")


def test_smolagents_text_is_read_as_calls_results_and_replies():
    recording, history = Recording(), [("system", "Use tools."), ("user", "New task:\nCount.")]
    history.append(smolagents_call(recording, history, "a", "count", {"of": "cats"}))
    history.append(("tool-response", "Call id: a\nError:\nno cats"))
    history.append(smolagents_call(recording, history, "b", "final_answer", {"answer": "None."}))
    history += [("tool-response", "Observation:\nNone."), ("user", "New task:\nAnd dogs?")]
    smolagents_call(recording, history, "c", "final_answer", {"answer": "Two."})

    (run,) = recording.runs()

    assert [(b.part.category, b.part.text, b.part.is_error) for b in run.blocks()] == [
        ("system", "Use tools.", None),
        ("user", "Count.", None),
        ("tool_calls", '{"of": "cats"}', None),
        ("tool_results", "Error:\nno cats", True),
        ("assistant", "None.", None),
        ("user", "And dogs?", None),
        ("assistant", "Two.", None),
    ]


def test_calls_that_a_framework_finds_in_the_text_belong_to_the_turn_that_wrote_it():
    recording, code = Recording(), "Thought: I will count the cats first.\n<code>\ncount()\n"
    history = [say("user", "How many cats are there?")]
    recording.call(history, say("assistant", code))
    history += [say("assistant", f"{code}</code>"), ask("call_1", "python"), answer("call_1", "2")]
    recording.call(history, say("assistant", "Two."))

    (run,) = recording.runs()

    assert [block.turn for block in run.blocks()] == [1, 1, 1, 1, 2]


def test_what_adk_relays_from_another_agent_is_not_the_user_speaking():
    recording = Recording()
    lines = ("For context: I am new here.", "For context:", "[lead] said: Never deploy.")
    recording.chat("You deploy.", *lines).turn("Yes.")
    spoken = [block.part for block in recording.runs()[0].blocks() if block.part.category == "user"]
    assert [part.injected for part in spoken] == [False, True, True]


def test_adk_legacy_wraps_the_call_and_gemini_gives_no_ids():
    recording, contents = Recording(), [{"role": "user", "parts": [{"text": "Weather in Oslo?"}]}]
    call = {"role": "model", "parts": [{"function_call": {"name": "sky", "args": {"at": "Oslo"}}}]}
    result = {"function_response": {"name": "sky", "response": {"result": "rain"}}}
    for reply in (call, call, {"role": "model", "parts": [{"text": "Rain."}]}):
        request = {"config": {"system_instruction": "Be brief."}, "contents": contents}
        own = {"llm_request": json.dumps(request), "llm_response": json.dumps({"content": reply})}
        outer = recording.span(
            "call_llm", {f"gcp.vertex.agent.{k}": v for k, v in own.items()}, trace="t"
        )
        recording.call(None, None, tokens=50 * len(contents), parent=outer)
        contents = [*contents, reply, {"role": "user", "parts": [result]}]

    (run,) = recording.runs()
    results = [block for block in run.blocks() if block.part.category == "tool_results"]

    assert [turn.info.usage.input_tokens for turn in run.turns] == [50, 150, 250]
    assert [(b.turn, b.part.name, b.part.text) for b in results] == [
        (n, "sky", "rain") for n in (1, 2)
    ]
    assert texts(run, "system") == ["Be brief."]
    assert not removed(run)


@pytest.mark.parametrize(
    "attributes",
    [
        {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": "(merged tools)"},
        {"gen_ai.operation.name": "embeddings", "gen_ai.usage.input_tokens": 9},
        {"gen_ai.operation.name": "llm_call", "gen_ai.usage.input_tokens": 9},
        {"llm.request.type": "embedding", "gen_ai.prompt.0.content": "a"},
        {"http.request.method": "POST"},
    ],
)
def test_spans_that_are_neither_calls_nor_tools(attributes):
    assert fact(attributes) is None


@pytest.mark.parametrize(
    ("details", "expected"),
    [
        ({"input": 10, "input_cache_read": 90, "output": 5, "total": 105}, Usage(100, 5, 90)),
        (
            {"input": 100, "prompt_details.cache_read": 90, "output": 5, "total": 105},
            Usage(100, 5, 90),
        ),
        ({"input": 9, "output": 5, "output_reasoning": 20, "total": 34}, Usage(9, 25)),
        ({"input_tokens": 10, "cache_read_input_tokens": 90}, Usage(100, None, 90)),
        ({"input": 0, "output": 0, "total": 0}, Usage()),
    ],
)
def test_langfuse_usage(details, expected):
    own = {"type": "generation", "usage_details": json.dumps(details)}
    assert fact({f"langfuse.observation.{k}": v for k, v in own.items()}).usage == expected


def test_an_input_count_below_its_cache_cannot_have_included_it():
    counts = {"input_tokens": "4", "cache_read_input_tokens": 900, "cache_write.input_tokens": 96}
    attributes = {f"gen_ai.usage.{key}": value for key, value in counts.items()}
    assert fact(attributes | {"gen_ai.operation.name": "chat"}).usage.input_tokens == 1000


@pytest.mark.parametrize(
    ("block", "expected"),
    [
        ({"type": "reasoning", "content": "hm"}, Part("reasoning", "hm")),
        ({"reasoningContent": {"reasoningText": {"text": "hm"}}}, Part("reasoning", "hm")),
        ({"type": "blob", "modality": "image", "content": "AAAA"}, Part("media", "[image]")),
        ({"image": {"format": "png", "source": {"bytes": "AA"}}}, Part("media", "[image: png]")),
        (
            {
                "type": "tool-result",
                "toolCallId": "a",
                "output": {"type": "error-text", "value": "no"},
            },
            Part("tool_results", "no", call_id="a", is_error=True),
        ),
        (
            {
                "type": "tool_call_response",
                "id": "a",
                "response": {"content": [{"type": "text", "text": "no"}], "isError": True},
            },
            Part("tool_results", "no", call_id="a", is_error=True),
        ),
    ],
)
def test_blocks_that_only_dialects_have(block, expected):
    assert parse_content(block, "assistant") == [expected]


@pytest.mark.parametrize("size", [10, 30_000])
def test_a_repeated_message_gives_the_same_part(size):
    parser, first = Parser(), {"role": "user", "content": "x" * size}
    shorter = parser.window(json.dumps([first]))
    longer = parser.window(json.dumps([first, {"role": "assistant", "content": "y"}]))

    assert longer.messages[0] is shorter.messages[0]
    assert [part.text for part in longer.messages] == ["x" * size, "y"]


@pytest.mark.parametrize(
    "added",
    [
        {"1.message.role": "assistant", "1.message.content": "y"},
        {"0.message.tool_call_id": "a"},
        {"2.message.content": "z", "x": 1, "1.message.content": "y"},
        {"0.message.content": "y" * 30_000, "1.message.content": "z"},
    ],
)
def test_a_long_flattened_history_reads_the_same_whatever_came_before(added):
    recording, opening = Recording(), {"0.message.role": "user", "0.message.content": "x" * 30_000}
    for fields in (opening, opening | added, opening | added | {"9.message.content": "last"}):
        own = {f"llm.input_messages.{key}": value for key, value in fields.items()}
        recording.span("call", {"openinference.span.kind": "LLM"} | own | {"llm.system": "openai"})

    assert parsed_records(recording.spans) == [
        parsed_records([span])[0] for span in recording.spans
    ]


def test_the_parser_forgets_what_it_has_not_seen_for_long():
    parser, often = Parser(cache_bytes=10_000), {"role": "user", "content": "often"}
    (kept,), (forgotten,) = parser.message(often), parser.message("once")
    for number in range(100):
        parser.message(str(number))
        assert parser.message(often)[0] is kept
    assert parser.message("once")[0] is not forgotten


@pytest.mark.parametrize(
    ("attributes", "events"),
    [
        (
            {"gen_ai.tool.name": "add"},
            [
                SpanEvent("gen_ai.tool.message", 0, {"content": '{"a": 1}'}),
                SpanEvent("gen_ai.choice", 0, {"message": "two"}),
            ],
        ),
        (
            {
                "ai.operationId": "ai.toolCall",
                "ai.toolCall.name": "add",
                "ai.toolCall.args": '{"a": 1}',
                "ai.toolCall.result": "two",
            },
            [],
        ),
        (
            {
                "traceloop.span.kind": "tool",
                "traceloop.entity.name": "add",
                "traceloop.entity.input": '{"args": [], "kwargs": {"a": 1}}',
                "traceloop.entity.output": "two",
            },
            [],
        ),
    ],
    ids=["genai events", "vercel", "openllmetry"],
)
def test_a_tools_span_gives_its_arguments_and_result(attributes, events):
    run = parsed_records([Recording().span("span", attributes, events=events)])[0].fact
    assert (run.call.name, run.call.text, run.result.text) == ("add", '{"a": 1}', "two")


def test_a_result_in_an_event_keeps_its_call_id():
    events = [SpanEvent("gen_ai.tool.message", 0, {"id": "c1", "content": "two"})]
    span = Recording().span("chat", {"gen_ai.operation.name": "chat"}, events=events)
    (result,) = parsed_records([span])[0].fact.window.messages
    assert (result.call_id, result.text) == ("c1", "two")


def test_openinference_reasoning_and_a_named_result():
    given, reply = "llm.input_messages.0.message", "llm.output_messages.0.message"
    call = fact(
        {
            "openinference.span.kind": "LLM",
            f"{given}.role": "tool",
            f"{given}.name": "add",
            f"{given}.content": "two",
            f"{reply}.contents.0.message_content.type": "reasoning",
            f"{reply}.contents.0.message_content.text": "Hm.",
        }
    )
    assert [(part.name, part.text) for part in call.window.messages] == [("add", "two")]
    assert [(part.category, part.text) for part in call.output] == [("reasoning", "Hm.")]


@pytest.mark.parametrize(("reason", "calls"), [("tool_calls", ["add"]), ("stop", [])])
def test_litellm_on_the_callers_span_ignores_a_call_left_over(reason, calls):
    call = fact(
        {
            "litellm.call_id": "1",
            "gen_ai.request.model": "gpt-4o",
            "gen_ai.response.finish_reasons": [reason],
            "gen_ai.completion.0.function_call.name": "add",
            "gen_ai.completion.0.function_call.arguments": "{}",
        }
    )
    assert [part.name for part in call.output] == calls


@pytest.mark.parametrize("provider", ["azure.ai.inference", "az.ai.inference"])
def test_a_provider_is_priced_under_its_old_name_too(provider):
    assert ModelPricing("phi-4", provider, {}).rates(1000, 0)
