"""Google ADK's legacy schema, which records Gemini-shaped requests in attributes of its own."""

from __future__ import annotations

from typing import Any

from rotscope_collector.dialects.common import model_call, tool_run
from rotscope_collector.dialects.facts import AgentScope, Fact, best_of
from rotscope_collector.dialects.libraries.genai import MERGED_TOOLS
from rotscope_collector.dialects.parsing import Parser
from rotscope_collector.dialects.payloads import read_exchange
from rotscope_collector.telemetry.records import Span

CONTENT_SWITCH = "Set ADK_CAPTURE_MESSAGE_CONTENT_IN_SPANS=true."
PREFIX = "gcp.vertex.agent."


def read_span(span: Span, parser: Parser) -> Fact | None:
    attributes = span.attributes
    if f"{PREFIX}llm_request" not in attributes:
        return None
    name = attributes.get("gen_ai.tool.name")
    if name == MERGED_TOOLS:
        return AgentScope()
    if name or f"{PREFIX}tool_call_args" in attributes:
        result = _none_if_empty(attributes.get(f"{PREFIX}tool_response"))
        arguments = None if result is None else attributes.get(f"{PREFIX}tool_call_args")
        return tool_run(span, name, attributes.get("gen_ai.tool.call.id"), arguments, result)
    request, response = attributes[f"{PREFIX}llm_request"], attributes.get(f"{PREFIX}llm_response")
    exchange = read_exchange(_none_if_empty(request), _none_if_empty(response), parser)
    return best_of([exchange, model_call(span, CONTENT_SWITCH)])


def _none_if_empty(value: Any) -> Any:
    return None if value == "{}" else value
