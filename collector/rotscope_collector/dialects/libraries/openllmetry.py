"""OpenLLMetry before it took up the GenAI message attributes: `gen_ai.prompt.N.*`."""

from __future__ import annotations

from rotscope_analyzers.model import Part
from rotscope_collector.dialects import advice, flattened
from rotscope_collector.dialects.common import model_call, tool_run
from rotscope_collector.dialects.facts import Fact, ModelCall, Parts
from rotscope_collector.dialects.parsing import Parser, decode, has_round_length
from rotscope_collector.messages import parse_message, parse_tools
from rotscope_collector.messages.values import Json, as_dict, as_dicts, as_list, first
from rotscope_collector.telemetry.records import Span

CONTENT_SWITCH = "Set TRACELOOP_TRACE_CONTENT=true."
PROMPT, COMPLETION = "gen_ai.prompt", "gen_ai.completion"


def read_span(span: Span, parser: Parser) -> Fact | None:
    attributes = span.attributes
    if attributes.get("traceloop.span.kind") == "tool":
        name, given, result = (
            attributes.get(f"traceloop.entity.{key}") for key in ("name", "input", "output")
        )
        return tool_run(span, name or span.name, None, given, result)
    kind = attributes.get("llm.request.type")
    if "gen_ai.input.messages" in attributes or kind in ("embedding", "rerank"):
        return None
    indexed = (f"{PROMPT}.0.role", f"{PROMPT}.0.content", f"{COMPLETION}.0.role")
    if kind or any(key in attributes for key in indexed):
        return _call(span, parser)
    if span.dropped_attributes and any(key.startswith(PROMPT) for key in attributes):
        return _call(span, parser)
    return None


def definitions(lists: dict[str, flattened.Items], parser: Parser) -> Parts:
    items = lists.get("llm.request.functions", {})
    return flattened.joined(flattened.parts(items, _definition, parser))


def completions(lists: dict[str, flattened.Items], parser: Parser) -> Parts:
    return flattened.joined(flattened.parts(lists.get(COMPLETION, {}), _reply, parser))


def _call(span: Span, parser: Parser) -> ModelCall:
    window, lists = flattened.read(span, PROMPT, _message, parser)
    cut = any(has_round_length(part.text) for part in window.messages[-4:])
    return model_call(
        span,
        CONTENT_SWITCH,
        window=window,
        tools=definitions(lists, parser),
        output=completions(lists, parser),
        warnings=(advice.CUT_VALUES,) if cut else (),
    )


def _message(fields: Json, default_role: str = "user") -> list[Part]:
    content = fields.get("content")
    role = fields.get("role") or default_role
    blocks = decode(content)[0] if role != "tool" else None
    if as_dicts(blocks) and all("type" in as_dict(block) for block in as_list(blocks)):
        content = blocks
    if role == "thinking":
        role, content = "assistant", [{"type": "thinking", "thinking": content}]
    calls = flattened.nested(fields, "tool_calls")
    if name := fields.get("function_call.name"):
        calls.append({"name": name, "arguments": fields.get("function_call.arguments")})
    message = {"role": role, "content": content, "tool_call_id": fields.get("tool_call_id")}
    return parse_message(message | {"tool_calls": calls})


def _reply(fields: Json) -> list[Part]:
    return _message(fields, "assistant")


def _definition(fields: Json) -> list[Part]:
    schema = decode(first(fields, "parameters", "input_schema"))[0]
    named = {key: fields.get(key) for key in ("name", "description")}
    return parse_tools(named | {"parameters": schema})
