import pytest

from rotscope_analyzers.model import Part, Usage
from rotscope_collector.messages import parse_message, parse_messages, parse_tools, parse_usage
from support.transcripts import category_and_text, say

CITY = {"city": "北京"}
ESCAPED = '{"city":"\\u5317\\u4eac"}'
EXCHANGES = {
    "openai chat": [
        say(
            "assistant",
            None,
            tool_calls=[{"id": "c", "function": {"name": "f", "arguments": ESCAPED}}],
        ),
        say("tool", "sunny", tool_call_id="c"),
    ],
    "responses": [
        {"type": "function_call", "call_id": "c", "id": "item", "name": "f", "arguments": ESCAPED},
        {
            "type": "function_call_output",
            "call_id": "c",
            "output": [{"type": "input_text", "text": "sunny"}],
        },
    ],
    "anthropic": [
        say("assistant", [{"type": "tool_use", "id": "c", "name": "f", "input": CITY}]),
        say("user", [{"type": "tool_result", "tool_use_id": "c", "content": "sunny"}]),
    ],
    "gemini": [
        {"role": "model", "parts": [{"functionCall": {"id": "c", "name": "f", "args": CITY}}]},
        {
            "role": "user",
            "parts": [{"function_response": {"id": "c", "response": {"output": "sunny"}}}],
        },
    ],
    "langchain": [
        {"type": "ai", "content": "", "tool_calls": [{"id": "c", "name": "f", "args": CITY}]},
        {"type": "tool", "content": "sunny", "tool_call_id": "c"},
    ],
}


@pytest.mark.parametrize("shape", EXCHANGES)
def test_every_shape_gives_the_same_parts(shape):
    assert parse_messages(EXCHANGES[shape]) == [
        Part("tool_calls", '{"city": "北京"}', "f", "c"),
        Part("tool_results", "sunny", None, "c"),
    ]


@pytest.mark.parametrize(
    ("message", "parts"),
    [
        (say("developer", "Be brief."), ["system: Be brief."]),
        (say("assistant", "Yes.", reasoning_content="Hm."), ["reasoning: Hm.", "assistant: Yes."]),
        (say("assistant", [{"type": "thinking", "thinking": "Hm."}]), ["reasoning: Hm."]),
        ({"role": "model", "parts": [{"text": "Hm.", "thought": True}]}, ["reasoning: Hm."]),
        (say("assistant", None, refusal="No."), ["assistant: No."]),
        (
            say("assistant", None, function_call={"name": "f", "arguments": '{"a'}),
            ['tool_calls: {"a'],
        ),
        (say("tool", [{"id": 1, "text": "a"}]), ['tool_results: [{"id": 1, "text": "a"}]']),
        (say("tool", ""), ["tool_results: "]),
        (say("user", "a\ud800"), ["user: a\ufffd"]),
        (
            say(
                "user", [{"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}]
            ),
            ["media: [image: image/png]"],
        ),
        (
            say("user", [{"type": "document", "source": {"type": "text", "data": "Terms."}}]),
            ["retrieved: Terms."],
        ),
    ],
)
def test_message(message, parts):
    assert category_and_text(parse_message(message)) == parts


def test_encrypted_reasoning_is_hidden():
    item = {"type": "reasoning", "summary": [], "encrypted_content": "gAAA"}
    assert parse_message(item) == [Part("reasoning", "", hidden=True)]


def test_a_tool_definition_is_named_in_every_shape():
    tools = [{"function": {"name": "a"}}, {"name": "b"}, {"functionDeclarations": [{"name": "c"}]}]
    assert [part.name for part in parse_tools(tools)] == ["a", "b", "c"]


@pytest.mark.parametrize(
    "usage",
    [
        {
            "prompt_tokens": "100",
            "completion_tokens": 9,
            "prompt_tokens_details": {"cached_tokens": 60},
        },
        {"input_tokens": 100, "output_tokens": 9, "input_tokens_details": {"cached_tokens": 60}},
        {"input_tokens": 40, "output_tokens": 9, "cache_read_input_tokens": 60},
        {"prompt_tokens": 100, "completion_tokens": 9, "cache_read_input_tokens": 60},
        {
            "promptTokenCount": 100,
            "candidatesTokenCount": 4,
            "thoughtsTokenCount": 5,
            "cachedContentTokenCount": 60,
        },
    ],
)
def test_the_cache_is_counted_once_in_the_window(usage):
    assert parse_usage(usage) == Usage(100, 9, 60)


@pytest.mark.parametrize("count", [0, -5, float("nan"), 10**400, "many", True, [1]])
def test_an_impossible_count_is_unknown(count):
    assert parse_usage({"prompt_tokens": count}) == Usage()
