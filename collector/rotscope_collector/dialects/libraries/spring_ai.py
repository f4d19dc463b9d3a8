"""Spring AI: GenAI spans, whose usage in version 1 is the running total of a tool loop."""

from __future__ import annotations

from msgspec.structs import replace

from rotscope_collector.dialects.common import tool_run
from rotscope_collector.dialects.facts import Fact, ModelCall
from rotscope_collector.dialects.libraries import genai
from rotscope_collector.dialects.parsing import Parser
from rotscope_collector.telemetry.records import Span


def read_span(span: Span, parser: Parser) -> Fact | None:
    attributes = span.attributes
    if attributes.get("spring.ai.kind") == "tool_call":
        name, call_id, arguments, result = (
            attributes.get(f"spring.ai.tool.{key}")
            for key in ("definition.name", "call.id", "call.arguments", "call.result")
        )
        return tool_run(span, name, call_id, arguments, result)
    fact = genai.read_span(span, parser) if span.scope.startswith("org.springframework") else None
    return replace(fact, usage_may_be_cumulative=True) if isinstance(fact, ModelCall) else fact
