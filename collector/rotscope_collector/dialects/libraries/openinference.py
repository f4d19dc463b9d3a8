"""OpenInference: messages flattened into indexed keys, beside the raw request and response."""

from __future__ import annotations

from typing import Any

from msgspec.structs import replace

from rotscope_analyzers.model import Part
from rotscope_collector.dialects import advice, flattened, smolagents
from rotscope_collector.dialects.common import model_call, tool_run, without_arguments
from rotscope_collector.dialects.facts import (
    AgentScope,
    Fact,
    ModelCall,
    RecordedWindow,
    Retrieval,
    ToolRun,
    best_of,
    has_text,
)
from rotscope_collector.dialects.libraries import genai
from rotscope_collector.dialects.parsing import Parser, decode, is_cut
from rotscope_collector.dialects.payloads import read_request, read_response
from rotscope_collector.messages import parse_message, parse_tools
from rotscope_collector.messages.values import Json, as_dict, as_name, as_text, dig, first
from rotscope_collector.telemetry.records import Span

CONTENT_SWITCH = (
    "Unset OPENINFERENCE_HIDE_INPUTS, OPENINFERENCE_HIDE_OUTPUTS and the other HIDE variables."
)
INPUT = "llm.input_messages"


def read_span(span: Span, parser: Parser) -> Fact | None:
    kind = span.attributes.get("openinference.span.kind")
    if kind is None and span.dropped_attributes:
        kind = "LLM" if any(key.startswith(INPUT) for key in span.attributes) else None
    match as_text(kind).upper():
        case "LLM":
            return _call(span, parser)
        case "TOOL":
            return _tool(span)
        case "RETRIEVER":
            documents = flattened.nested(span.attributes, "retrieval.documents")
            return Retrieval(tuple(map(_document, documents)))
        case "AGENT" | "CHAIN" | "EMBEDDING" | "RERANKER":
            return AgentScope()
    return None


def _call(span: Span, parser: Parser) -> ModelCall:
    attributes = span.attributes
    window, lists = flattened.read(span, INPUT, _message, parser)
    tools = flattened.parts(lists.get("llm.tools", {}), _definition, parser)
    output = flattened.parts(lists.get("llm.output_messages", {}), _reply, parser)
    request = attributes.get("input.value")
    if cut := is_cut(request):
        window = _hide_cut_results(window, len(as_text(request)))
    call = model_call(
        span,
        CONTENT_SWITCH,
        window=window,
        tools=flattened.joined(tools),
        output=flattened.joined(output),
        warnings=(advice.CUT_VALUES,) if cut else (),
    )
    response = read_response(attributes.get("output.value"), parser)
    # Over the limit, the indexed output may have lost any of its keys.
    versions = [response, call] if span.dropped_attributes else [call, response]
    if call.window.lost != "nothing":
        if not smolagents.is_unreadable(request):
            versions.append(read_request(request, parser))
        versions.append(genai.read_call(span, parser))
    settings = _settings(attributes.get("llm.invocation_parameters"))
    best = best_of(versions)
    return replace(
        best,
        window=best.window if has_text(best.window.messages) else call.window,
        output=best.output if has_text(best.output) else call.output,
        model=call.model or best.model or as_name(settings.get("model")),
        previous_response_id=as_name(settings.get("previous_response_id"))
        or best.previous_response_id,
        stateful=best.stateful or "conversation" in settings,
    )


def _hide_cut_results(window: RecordedWindow, limit: int) -> RecordedWindow:
    """The window, with results of exactly `limit` characters hidden: the limit cut them too."""
    messages = (
        replace(p, hidden=True) if len(p.text) == limit and p.category == "tool_results" else p
        for p in window.messages
    )
    return replace(window, messages=tuple(messages))


def _settings(parameters: Any) -> Json:
    return as_dict(decode(parameters)[0])


def _message(fields: Json, default_role: str = "user") -> list[Part]:
    contents = flattened.nested(fields, "message.contents")
    # Some libraries give the text, or the calls, both ways.
    blocks = [block for content in contents if (block := _block(content))]
    calls = flattened.nested(fields, "message.tool_calls")
    calls = calls or [content for content in contents if "tool_call.function.name" in content]
    message = {
        "role": fields.get("message.role", default_role),
        "content": blocks or fields.get("message.content"),
        "name": fields.get("message.name"),
        "tool_call_id": fields.get("message.tool_call_id"),
        "tool_calls": [_tool_call(call) for call in calls],
    }
    if name := fields.get("message.function_call_name"):
        arguments = fields.get("message.function_call_arguments_json")
        message["function_call"] = {"name": name, "arguments": arguments}
    if message["tool_call_id"] and not calls:
        message["role"] = "tool"
    parts = smolagents.parse_message(message) or parse_message(message)
    cut = [call.get("tool_call.id") for call in calls if "tool_call.function.arguments" not in call]
    return without_arguments(parts, cut)


def _reply(fields: Json) -> list[Part]:
    return _message(fields, "assistant")


def _block(content: Json) -> Json | None:
    kind, text = content.get("message_content.type"), content.get("message_content.text")
    if kind == "reasoning":
        return {"type": "thinking", "thinking": text}
    if text is not None:
        return {"type": "text", "text": text}
    if kind == "image":
        return {"type": "image_url", "image_url": content.get("message_content.image.image.url")}
    return None


def _tool_call(call: Json) -> Json:
    return {
        "id": call.get("tool_call.id"),
        "name": call.get("tool_call.function.name"),
        "arguments": call.get("tool_call.function.arguments"),
    }


def _definition(fields: Json) -> list[Part]:
    return parse_tools(fields.get("tool.json_schema"))


def _document(fields: Json) -> Part:
    text, name = fields.get("document.content"), fields.get("document.id")
    return Part("retrieved", as_text(text), as_name(name))


def _tool(span: Span) -> ToolRun:
    attributes = span.attributes
    result, call_id = attributes.get("output.value"), first(attributes, "tool.id", "tool_call.id")
    message: Json = {}
    if isinstance(result, str) and '"tool_call_id"' in result:  # LangChain records its message
        decoded = as_dict(decode(result)[0])
        message = as_dict(first(decoded, "data", "kwargs")) or decoded
    return tool_run(
        span,
        attributes.get("tool.name") or span.name,
        call_id
        or message.get("tool_call_id")
        or dig(decode(attributes.get("metadata"))[0], "lc_tool_call_id"),
        attributes.get("input.value"),
        message.get("content", result),
        failed=message.get("status") == "error",
    )
