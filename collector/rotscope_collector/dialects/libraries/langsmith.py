"""LangSmith's export to OpenTelemetry: a run's inputs and outputs, as LangChain serialises them."""

from __future__ import annotations

from rotscope_collector.dialects.common import model_call, retrieval, tool_run
from rotscope_collector.dialects.facts import AgentScope, Fact, ModelCall, best_of
from rotscope_collector.dialects.parsing import Parser, decode
from rotscope_collector.dialects.payloads import read_exchange
from rotscope_collector.messages.values import as_dict, first
from rotscope_collector.telemetry.records import Span

CONTENT_SWITCH = "Unset LANGSMITH_HIDE_INPUTS and LANGSMITH_HIDE_OUTPUTS."


def read_span(span: Span, parser: Parser) -> Fact | None:
    attributes = span.attributes
    given, result = attributes.get("gen_ai.prompt"), attributes.get("gen_ai.completion")
    if given is None and result is None:
        return None  # other libraries set its span kind too, to be shown in LangSmith
    match attributes.get("langsmith.span.kind"):
        case None:
            return None
        case "llm":
            tools = ModelCall(tools=parser.tools(attributes.get("gen_ai.tool.definitions")))
            return best_of(
                [read_exchange(given, result, parser), tools, model_call(span, CONTENT_SWITCH)]
            )
        case "tool":
            output = as_dict(decode(result)[0]).get("output", result)
            message = as_dict(as_dict(output).get("kwargs", output))
            message = message if "tool_call_id" in message else {}
            return tool_run(
                span,
                attributes.get("gen_ai.tool.name") or span.name,
                attributes.get("gen_ai.tool.call.id") or message.get("tool_call_id"),
                given,
                message.get("content", output),
                failed=message.get("status") == "error",
            )
        case "retriever":
            return retrieval(first(as_dict(decode(result)[0]), "documents", "output"))
    return AgentScope()
