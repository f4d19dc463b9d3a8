"""Vercel's AI SDK up to version 6. Version 7 follows the GenAI conventions."""

from __future__ import annotations

from msgspec.structs import replace

from rotscope_analyzers.model import Usage
from rotscope_collector.dialects import advice
from rotscope_collector.dialects.common import model_call, tool_run
from rotscope_collector.dialects.facts import AgentScope, Fact, ModelCall, merge_usage
from rotscope_collector.dialects.parsing import Parser, decode, is_cut
from rotscope_collector.messages import parse_usage
from rotscope_collector.messages.values import as_count, as_list, as_text, dig, first
from rotscope_collector.telemetry.records import Attributes, Span

CONTENT_SWITCH = "Leave recordInputs and recordOutputs on in experimental_telemetry."


def read_span(span: Span, parser: Parser) -> Fact | None:
    attributes = span.attributes
    operation = as_text(attributes.get("ai.operationId"))
    if operation == "ai.toolCall":
        return tool_run(
            span,
            attributes.get("ai.toolCall.name"),
            attributes.get("ai.toolCall.id"),
            first(attributes, "ai.toolCall.args", "ai.toolCall.input"),
            first(attributes, "ai.toolCall.result", "ai.toolCall.output"),
        )
    if operation.endswith((".doGenerate", ".doStream")):
        return _call(span, parser)
    return AgentScope() if operation else None  # its usage is the sum of its steps'


def _call(span: Span, parser: Parser) -> ModelCall:
    attributes = span.attributes
    messages = attributes.get("ai.prompt.messages")
    reply = [
        {"type": "text", "text": first(attributes, "ai.response.text", "ai.response.object")},
        *as_list(decode(attributes.get("ai.response.toolCalls"))[0]),
    ]
    if reasoning := attributes.get("ai.response.reasoning"):
        reply.insert(0, {"type": "reasoning", "text": reasoning})
    window = parser.window(messages)
    call = model_call(
        span,
        CONTENT_SWITCH,
        window=window,
        tools=parser.tools(attributes.get("ai.prompt.tools")),
        output=parser.message({"role": "assistant", "content": reply}),
        warnings=(advice.CUT_VALUES,) if window.lost == "end" and is_cut(messages) else (),
    )
    provider = (call.provider or "").partition(".")[0]  # as in "openai.chat"
    return replace(call, usage=_usage(attributes, call.usage), provider=provider or None)


def _usage(attributes: Attributes, counted: Usage) -> Usage:
    """The usage, with the provider's own counts: version 5's input omits Anthropic's cache."""
    metadata = decode(attributes.get("ai.response.providerMetadata"))[0]
    raw = parse_usage(dig(metadata, "anthropic", "usage"))
    cached = as_count(dig(metadata, "openai", "cachedPromptTokens"))
    usage = merge_usage([counted, raw, Usage(cache_read_tokens=cached)])
    return replace(usage, input_tokens=max(raw.input_tokens or 0, usage.input_tokens or 0) or None)
