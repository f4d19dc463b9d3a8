"""Langfuse's SDK, and the observations in its exports."""

from __future__ import annotations

from msgspec.structs import replace

from rotscope_analyzers.model import Usage
from rotscope_collector.dialects.common import model_call, retrieval, tool_run
from rotscope_collector.dialects.facts import Fact, ModelCall, RecordedWindow, best_of
from rotscope_collector.dialects.parsing import Parser, decode
from rotscope_collector.dialects.payloads import read_exchange
from rotscope_collector.messages import parse_usage
from rotscope_collector.messages.values import (
    Json,
    as_count,
    as_dict,
    as_dollars,
)
from rotscope_collector.telemetry.records import Span

CONTENT_SWITCH = (
    "Set LANGFUSE_OBSERVE_DECORATOR_IO_CAPTURE_ENABLED=true, and mask no inputs or outputs."
)
PREFIX = "langfuse.observation."


def read_span(span: Span, parser: Parser) -> Fact | None:
    attributes = span.attributes
    given, result = attributes.get(f"{PREFIX}input"), attributes.get(f"{PREFIX}output")
    match attributes.get(f"{PREFIX}type"):
        case "generation":
            return _call(span, read_exchange(given, result, parser))
        case "tool":
            message = as_dict(decode(result)[0])
            message = message if "tool_call_id" in message else {}  # LangChain's
            name = attributes.get("gen_ai.tool.name") or span.name
            call_id = attributes.get("gen_ai.tool.call.id") or message.get("tool_call_id")
            return tool_run(span, name, call_id, given, message.get("content", result))
        case "retriever":
            return retrieval(result)
    return None


def _call(span: Span, exchange: ModelCall) -> ModelCall:
    details = as_dict(decode(span.attributes.get(f"{PREFIX}usage_details"))[0])
    cost = as_dollars(as_dict(decode(span.attributes.get(f"{PREFIX}cost_details"))[0]).get("total"))
    usage = replace(_usage(details), cost_usd=cost)
    call = best_of([exchange, ModelCall(usage=usage), model_call(span, CONTENT_SWITCH)])
    window = call.window
    listed = tuple(part for part in window.messages if part.category == "tool_definitions")
    if not listed:
        return call
    messages = tuple(part for part in window.messages if part.category != "tool_definitions")
    return replace(call, tools=listed, window=RecordedWindow(window.system, messages, window.lost))


def _usage(details: Json) -> Usage:
    """A provider's own usage, or Langfuse's, in which no token is under two keys."""
    if "input" not in details:
        return parse_usage(details)
    counts = {key: count for key, value in details.items() if (count := as_count(value))}
    read = sum(n for key, n in counts.items() if "cache_read" in key or "cached" in key)
    written = max(
        (n for k, n in counts.items() if "cache_creation" in k or "write" in k), default=0
    )
    window, output = counts.get("input", 0), counts.get("output", 0)
    if counts.get("total") != window + output or window < read + written:
        window += read + written
        output += sum(count for key, count in counts.items() if key.startswith("output_"))
    return Usage(
        window or None, output if window or output else None, read or None, written or None
    )
