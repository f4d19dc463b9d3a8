"""Haystack's own tracer: the steps of an agent, and the components of a pipeline."""

from __future__ import annotations

from typing import Any

from rotscope_analyzers.model import Part
from rotscope_collector.dialects.common import model_call, retrieval, tool_run
from rotscope_collector.dialects.facts import (
    UNSEEN,
    AgentScope,
    Fact,
    ModelCall,
    RecordedWindow,
    best_of,
)
from rotscope_collector.dialects.parsing import Parser, decode
from rotscope_collector.messages import parse_message, parse_tools, parse_usage
from rotscope_collector.messages.values import (
    Json,
    as_dict,
    as_dicts,
    as_list,
    as_name,
    as_text,
    first,
)
from rotscope_collector.telemetry.records import Span

CONTENT_SWITCH = "Set HAYSTACK_CONTENT_TRACING_ENABLED=true before Haystack is imported."
_STEP = "haystack.agent.step."


def read_span(span: Span, parser: Parser) -> Fact | None:
    if not span.name.startswith("haystack."):
        return None
    attributes = span.attributes
    prefix = span.name if span.name.startswith(_STEP) else "haystack.component"
    given, result = (attributes.get(f"{prefix}.{key}") for key in ("input", "output"))
    component = as_text(attributes.get("haystack.component.type"))
    if span.name == f"{_STEP}tool":
        return tool_run(span, attributes.get("haystack.tool.name"), None, given, result)
    if span.name == f"{_STEP}llm" or component.endswith("Generator"):
        call = _exchange(as_dict(decode(given)[0]), as_dict(decode(result)[0]), parser)
        return best_of([call, model_call(span, CONTENT_SWITCH)])
    if component.endswith("Retriever"):
        return retrieval(as_dict(decode(result)[0]).get("documents"))
    return AgentScope()


def _exchange(given: Json, result: Json, parser: Parser) -> ModelCall:
    """The call of a chat generator (messages) or a plain one (a prompt, with `meta` apart)."""
    replies = as_list(result.get("replies"))[:1]
    meta = first(as_dict(replies[0]), "meta", "_meta") if replies else None
    details = as_dict(meta) or next(iter(as_dicts(result.get("meta"))), {})
    messages = as_list(given.get("messages")) or [given.get("prompt")]
    parts = [
        p
        for message in messages
        for p in parser.cached((_STEP, as_text(message)), _message, message)
    ]
    return ModelCall(
        RecordedWindow.of(parts) if parts else UNSEEN,
        tools=tuple(part for tool in as_dicts(given.get("tools")) for part in _definition(tool)),
        output=tuple(part for reply in replies for part in _message(reply, output=True)),
        usage=parse_usage(details.get("usage")),
        model=as_name(details.get("model")),
    )


def _message(message: Any, output: bool = False) -> list[Part]:
    if not isinstance(message, dict):
        return parse_message(message, output)
    blocks = map(_block, as_dicts(first(message, "content", "_content")))
    return parse_message({"role": first(message, "role", "_role"), "content": list(blocks)}, output)


def _block(block: Json) -> Json:
    """The block in Anthropic's shape."""
    if call := as_dict(block.get("tool_call")):
        named = {"id": call.get("id"), "name": call.get("tool_name")}
        return {"type": "tool_use", "input": call.get("arguments"), **named}
    if result := as_dict(block.get("tool_call_result")):
        return {
            "type": "tool_result",
            "tool_use_id": as_dict(result.get("origin")).get("id"),
            "content": result.get("result"),
            "is_error": result.get("error") or None,
        }
    if thought := as_dict(block.get("reasoning")):
        return {"type": "thinking", "thinking": thought.get("reasoning_text")}
    return {"type": "image"} if "image" in block else block


def _definition(tool: Json) -> list[Part]:
    """A tool's definition, with only the fields that the model is sent."""
    data = as_dict(tool.get("data")) or tool
    return parse_tools({key: data.get(key) for key in ("name", "description", "parameters")})
