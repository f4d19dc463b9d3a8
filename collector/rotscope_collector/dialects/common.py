"""The attributes that dialects share, or spell only slightly differently."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import Any

from msgspec.structs import replace

from rotscope_analyzers.model import Part, Usage
from rotscope_collector.dialects import advice
from rotscope_collector.dialects.facts import ModelCall, Retrieval, ToolRun
from rotscope_collector.dialects.parsing import decode, has_round_length, without_placeholder
from rotscope_collector.messages.parts import call_part
from rotscope_collector.messages.providers.genai import tool_result
from rotscope_collector.messages.usage import counts_in, from_counts, priced_tier
from rotscope_collector.messages.values import (
    as_dict,
    as_dollars,
    as_flag,
    as_list,
    as_name,
    as_text,
    first,
)
from rotscope_collector.telemetry.records import Attributes, Record, Span, prefix_matcher

MAX_ERROR_LENGTH = 2000

# What follows one of these names a count. Where a span has several, the earlier is believed.
_USAGE_PREFIXES = ("gen_ai.usage.", "llm.token_count.", "llm.usage.", "ai.usage.")
_is_usage = prefix_matcher(*_USAGE_PREFIXES)
_COST_KEYS = ("gen_ai.usage.cost", "gen_ai.cost.total_cost", "llm.cost.total", "operation.cost")
_TIER_KEYS = ("openai.response.service_tier", "gen_ai.openai.response.service_tier")
_REASONS_APART = re.compile("gemini|grok", re.IGNORECASE)  # their thoughts are only in the total
_MODEL_KEYS = (
    "gen_ai.response.model",
    "llm.model_name",
    "langfuse.observation.model.name",
    "ai.response.model",
    "gen_ai.request.model",
    "llm.request.model_name",
    "ai.model.id",
)
_PROVIDER_KEYS = ("gen_ai.provider.name", "llm.provider", "gen_ai.system", "llm.system")
_FRAMEWORKS = ("strands-agents", "gcp.vertex.agent", "langchain")  # these pose as the provider


def model_call(record: Record, how_to_record_text: str, **content: Any) -> ModelCall:
    """A call with the record's usage, model and error; `content` sets further fields."""
    attributes = record.attributes
    provider = as_name(first(attributes, *_PROVIDER_KEYS))
    response_id = as_name(first(attributes, "gen_ai.response.id", "ai.response.id"))
    call = ModelCall(
        usage=usage(attributes),
        model=as_name(first(attributes, *_MODEL_KEYS)),
        provider=None if provider in _FRAMEWORKS else provider,
        error=error(record),
        response_id=response_id,
        previous_response_id=as_name(attributes.get("gen_ai.request.previous_response.id")),
        stateful=is_stateful(response_id),
        how_to_record_text=how_to_record_text,
        other_model_name=as_name(first(attributes, "gen_ai.request.model", "ai.model.id")),
        server=_server(attributes),
        compacted=bool(as_flag(attributes.get("gen_ai.conversation.compacted"))),
    )
    warnings = (*content.pop("warnings", ()), *_loss_warnings(record))
    return replace(call, warnings=warnings, **content)


def is_stateful(response_id: Any) -> bool:
    """Whether the response is from OpenAI's Responses API, which can keep the history."""
    return as_text(response_id).startswith("resp_")


def usage(attributes: Attributes) -> Usage:
    named = list(filter(_is_usage, attributes))
    counts: dict[str, int] = {}
    for prefix in reversed(_USAGE_PREFIXES):
        own = {key[len(prefix) :]: attributes[key] for key in named if key.startswith(prefix)}
        counts |= counts_in(own)
    # By the conventions, these are inside the output and the input.
    counts.setdefault("reasoning", counts.pop("thoughts", 0))
    counts.pop("tool_input", None)
    reasons_apart = bool(_REASONS_APART.search(as_text(first(attributes, *_MODEL_KEYS))))
    return replace(
        from_counts(counts, cache_apart=False, total_has_thoughts=reasons_apart),
        tier=priced_tier(first(attributes, *_TIER_KEYS)),
        cost_usd=as_dollars(first(attributes, *_COST_KEYS)),
    )


def _server(attributes: Attributes) -> str | None:
    host, port = (as_name(attributes.get(f"server.{key}")) for key in ("address", "port"))
    return host and f"{host}:{port or ''}"


def error(record: Record) -> str | None:
    kind = as_name(record.attributes.get("error.type"))
    if not isinstance(record, Span):
        return kind
    if not record.failed and not kind:
        return None
    raised = next((event.attributes for event in record.events if event.name == "exception"), {})
    details = (as_text(raised.get(key)) for key in ("exception.type", "exception.message"))
    message = as_text(record.status_message) or ": ".join(filter(None, details))
    return (message or kind or "error")[:MAX_ERROR_LENGTH]


def tool_run(
    span: Span, name: Any, call_id: Any, arguments: Any, result: Any, failed: bool = False
) -> ToolRun:
    """A tool's call and result. None stands for arguments or a result that were not recorded."""
    name, call_id = as_name(name), as_name(call_id)
    given = decode(arguments)[0]
    if isinstance(as_dict(given).get("kwargs"), dict) and not given.get("args"):
        given = given["kwargs"]  # how a decorator records a Python call
    call = call_part(name, given, call_id)
    if arguments is None:
        call = replace(call, text="", hidden=True)
    problem = error(span)
    if result is None:
        result_part = Part("tool_results", problem or "", name, call_id, hidden=not problem)
    else:
        decoded, cut = decode(result)
        result_part = tool_result(result if cut else decoded, call_id, name)[0]
        result_part = replace(result_part, hidden=cut or has_round_length(result_part.text))
    if failed or problem:
        result_part = replace(result_part, is_error=True)
    return ToolRun(without_placeholder(call), without_placeholder(result_part))


def retrieval(documents: Any) -> Retrieval:
    """A list of texts, or of documents as LangChain, Haystack and others serialise them."""
    listed = (as_dict(item).get("kwargs", item) for item in as_list(decode(documents)[0]))
    texts = (first(d, "page_content", "content", "text") if as_dict(d) else d for d in listed)
    return Retrieval(tuple(Part("retrieved", as_text(text)) for text in texts))


def without_arguments(parts: Iterable[Part], call_ids: list[Any]) -> list[Part]:
    """The parts, with these calls' arguments hidden: unrecorded is not the same as none."""
    return [
        replace(part, text="", hidden=True)
        if part.category == "tool_calls" and part.call_id in call_ids
        else part
        for part in parts
    ]


def _loss_warnings(record: Record) -> list[str]:
    found = [advice.DROPPED_ATTRIBUTES] if record.dropped_attributes else []
    if isinstance(record, Span) and record.dropped_events:
        found.append(advice.DROPPED_EVENTS)
    return found
