"""MLflow's tracing: every attribute is JSON, and a span holds its raw inputs and outputs."""

from __future__ import annotations

from typing import Any

from msgspec.structs import replace

from rotscope_collector.dialects.common import model_call, retrieval, tool_run
from rotscope_collector.dialects.facts import AgentScope, Fact, ModelCall, best_of
from rotscope_collector.dialects.parsing import Parser, decode
from rotscope_collector.dialects.payloads import read_exchange
from rotscope_collector.messages.usage import counts_in, from_counts
from rotscope_collector.messages.values import as_dict, as_name
from rotscope_collector.telemetry.records import Span

CONTENT_SWITCH = (
    "Remove the span processors that mask inputs and outputs from mlflow.tracing.configure()."
)


def read_span(span: Span, parser: Parser) -> Fact | None:
    given, result = (span.attributes.get(f"mlflow.span{key}") for key in ("Inputs", "Outputs"))
    match _value(span, "spanType"):
        case None:
            return None
        case "CHAT_MODEL" | "LLM":
            return _call(span, read_exchange(given, result, parser), parser)
        case "TOOL":
            message = as_dict(decode(result)[0])
            message = message if "tool_call_id" in message else {}  # LangChain's
            return tool_run(
                span, span.name, message.get("tool_call_id"), given, message.get("content", result)
            )
        case "RETRIEVER":
            return retrieval(result)
    return AgentScope()


def _call(span: Span, exchange: ModelCall, parser: Parser) -> ModelCall:
    # It borrows Anthropic's names for the cache, but counts the cache inside the input.
    counts = counts_in(as_dict(_value(span, "chat.tokenUsage")))
    from_attributes = ModelCall(
        tools=parser.tools(span.attributes.get("mlflow.chat.tools")),
        usage=from_counts(counts, cache_apart=False, total_has_thoughts=False),
        model=as_name(_value(span, "llm.model")),
        provider=as_name(_value(span, "llm.provider")),
    )
    call = best_of([exchange, from_attributes, model_call(span, CONTENT_SWITCH)])
    # The provider's own counts say more than MLflow's summary of them.
    return replace(call, usage=exchange.usage) if exchange.usage.input_tokens else call


def _value(span: Span, key: str) -> Any:
    return decode(span.attributes.get(f"mlflow.{key}"))[0]
