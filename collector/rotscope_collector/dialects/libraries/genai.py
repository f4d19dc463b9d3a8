"""OpenTelemetry's GenAI conventions, with messages in attributes, span events or logs."""

from __future__ import annotations

from typing import Any

from msgspec.structs import replace

from rotscope_analyzers.model import Category, Part
from rotscope_collector.dialects import advice, genai_events
from rotscope_collector.dialects.common import is_stateful, model_call, tool_run, usage
from rotscope_collector.dialects.facts import (
    AgentScope,
    Fact,
    LoggedMessage,
    ModelCall,
    Retrieval,
    ToolRun,
)
from rotscope_collector.dialects.parsing import Parser, decode, is_cut
from rotscope_collector.messages.values import as_dicts, as_name, as_text, first
from rotscope_collector.telemetry.records import Attributes, LogRecord, Record, Span

DETAILS_EVENT = "gen_ai.client.inference.operation.details"
INFERENCE = ("chat", "text_completion", "generate_content", "completion", "responses")
MERGED_TOOLS = "(merged tools)"  # Google's ADK adds such a span after parallel calls


def read_span(span: Span, parser: Parser) -> Fact | None:
    attributes = span.attributes
    operation = attributes.get("gen_ai.operation.name")
    if operation == "execute_tool" or (operation is None and "gen_ai.tool.name" in attributes):
        return _tool(span)
    if operation == "retrieval":
        return _retrieval(attributes.get("gen_ai.retrieval.documents"), "retrieved")
    if operation == "search_memory":
        return _retrieval(attributes.get("gen_ai.memory.records"), "memory")
    if operation in INFERENCE or (operation is None and _looks_like_inference(attributes)):
        return read_call(span, parser)
    if operation in ("invoke_agent", "invoke_workflow"):
        tools = parser.tools(attributes.get("gen_ai.tool.definitions"))
        is_counted = operation == "invoke_agent" and usage(attributes).input_tokens
        return AgentScope(tools, read_call(span, parser) if is_counted else None)
    return None


def read_log(log: LogRecord, name: str, parser: Parser) -> Fact | None:
    if name == DETAILS_EVENT:
        return read_call(log, parser)
    if name in genai_events.ROLES:
        parts = genai_events.message(name, log.attributes if log.body is None else log.body, parser)
        return LoggedMessage(parts, name == genai_events.CHOICE)
    return None


def read_call(record: Record, parser: Parser) -> ModelCall:
    content = record.attributes
    events = record.events if isinstance(record, Span) else []
    for event in events:
        if event.name == DETAILS_EVENT:
            content = event.attributes | content
    given, reply = content.get("gen_ai.input.messages"), content.get("gen_ai.output.messages")
    instructions = content.get("gen_ai.system_instructions")
    if given is None and isinstance(record, Span):
        window, output, cut = genai_events.read_span(record, parser)
    else:
        window, output = parser.window(given), ()
        cut = window.lost == "end" and is_cut(given)
    if system := parser.system(instructions):
        others = tuple(part for part in window.system if part not in system)
        window = replace(window, system=system + others)
    cut = cut or is_cut(reply) or is_cut(instructions)
    output = output if reply is None else parser.output(reply)
    return model_call(
        record,
        _content_switch(record.scope),
        window=window,
        output=output,
        tools=parser.tools(content.get("gen_ai.tool.definitions")),
        # OpenLLMetry gives a call of the Responses API the id of its item.
        unreliable_ids=record.scope.endswith("openai.v1")
        and is_stateful(content.get("gen_ai.response.id")),
        warnings=(advice.CUT_VALUES,) if cut else (),
    )


def _looks_like_inference(attributes: Attributes) -> bool:
    evidence = ("gen_ai.usage.output_tokens", "gen_ai.input.messages", "gen_ai.response.id")
    named = "gen_ai.request.model" in attributes or "gen_ai.response.model" in attributes
    return named and any(key in attributes for key in evidence)


def _content_switch(scope: str) -> str:
    known = (switch for word, switch in advice.SCOPE_SWITCHES.items() if word in scope)
    return next(known, advice.GENAI_SWITCH)


def _tool(span: Span) -> ToolRun | None:
    attributes = span.attributes
    name = attributes.get("gen_ai.tool.name") or span.name.removeprefix("execute_tool ")
    if name == MERGED_TOOLS:
        return None
    events = {event.name: event.attributes for event in span.events}
    arguments = first(attributes, "gen_ai.tool.call.arguments", "tool_arguments")
    result = first(attributes, "gen_ai.tool.call.result", "tool_response")
    return tool_run(
        span,
        name,
        first(attributes, "gen_ai.tool.call.id", "gen_ai.tool.call_id"),
        _or_else(arguments, events.get("gen_ai.tool.message", {}).get("content")),
        _or_else(result, events.get(genai_events.CHOICE, {}).get("message")),
        failed=attributes.get("gen_ai.tool.status") == "error",
    )


def _or_else(value: Any, other: Any) -> Any:
    return other if value is None else value


def _retrieval(listed: Any, category: Category) -> Retrieval:
    documents = as_dicts(decode(listed)[0])
    return Retrieval(
        tuple(
            Part(category, as_text(first(found, "content", "text")), as_name(found.get("id")))
            for found in documents
        )
    )
