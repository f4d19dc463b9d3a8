"""Claude Code's log events and beta spans. A `body_ref` names a file, and is never opened."""

from __future__ import annotations

from msgspec.structs import replace

from rotscope_analyzers.model import Usage
from rotscope_collector.dialects.cli_events import event, message_parts, tokens_in, tool_parts
from rotscope_collector.dialects.facts import AgentScope, Fact, ModelCall, SessionEvent
from rotscope_collector.dialects.parsing import Parser
from rotscope_collector.dialects.payloads import read_request, read_response
from rotscope_collector.messages.usage import priced_tier
from rotscope_collector.messages.values import (
    as_count,
    as_dollars,
    as_flag,
    as_name,
    as_text,
    first,
)
from rotscope_collector.telemetry.records import Attributes, LogRecord, Span

PREFIX = "claude_code."
LIMITS_WARNING = (
    "Claude Code's telemetry gives tokens, tool names and failures, but little of the text. Set "
    "OTEL_LOG_USER_PROMPTS=1 and OTEL_LOG_TOOL_DETAILS=1 for more, or analyze the session's "
    "transcript under ~/.claude/projects."
)
_MAIN_SOURCES = ("repl_main_thread", "sdk", "main")


def read_log(log: LogRecord, name: str, parser: Parser) -> Fact | None:
    if not name.startswith(PREFIX):
        return None
    attributes = log.attributes
    request_id, thread = attributes.get("request_id"), _thread(attributes)
    match name.removeprefix(PREFIX):
        case "user_prompt":
            parts = message_parts("user", attributes.get("prompt"), attributes.get("prompt_length"))
            return event("prompt", attributes, parts=parts)
        case "api_request":
            return _call(attributes, None)
        case "api_error":
            return _call(attributes, as_text(attributes.get("error")) or "error")
        case "assistant_response":
            text, length = attributes.get("response"), attributes.get("response_length")
            return event(
                "reply", attributes, request_id, thread, message_parts("assistant", text, length)
            )
        case "api_request_body":
            request = read_request(attributes.get("body"), parser)
            return event("request", attributes, thread=thread, call=replace(request, warnings=()))
        case "api_response_body":
            output = read_response(attributes.get("body"), parser).output
            return event("reply", attributes, request_id, thread, output)
        case "tool_result":
            return _tool(attributes, None, attributes.get("success"))
        case "compaction" if as_flag(attributes.get("success")) is not False:
            return event("compaction", attributes)
    return None


def read_span(span: Span, parser: Parser) -> Fact | None:
    if not span.name.startswith(PREFIX):
        return None
    attributes = span.attributes
    succeeded = not span.failed and as_flag(attributes.get("success")) is not False
    match span.name.removeprefix(PREFIX):
        case "interaction":
            text, length = attributes.get("user_prompt"), attributes.get("user_prompt_length")
            found = event("prompt", attributes, parts=message_parts("user", text, length))
        case "llm_request":
            problem = as_text(attributes.get("error") or span.status_message) or "error"
            found = _call(attributes, None if succeeded else problem)
        case "tool":
            details = next((e.attributes for e in span.events if e.name == "tool.output"), {})
            found = _tool(attributes, as_name(first(details, "output", "content")), succeeded)
        case "tool.execution" if "tool_use_id" in attributes:
            found = _tool(attributes, None, succeeded)
        case _:
            return AgentScope()
    return replace(found, duration_ns=0)  # a span has its own start


def _thread(attributes: Attributes) -> str:
    """The sub-agent or side task that the event belongs to; empty for the main conversation."""
    source = as_text(attributes.get("query_source"))
    return as_text(attributes.get("agent_id")) or (
        "" if source.startswith(_MAIN_SOURCES) else source
    )


def _call(attributes: Attributes, error: str | None) -> SessionEvent:
    rest, output, read, written = (
        as_count(attributes.get(f"{kind}_tokens"))
        for kind in ("input", "output", "cache_read", "cache_creation")
    )
    window = (rest or 0) + (read or 0) + (written or 0)
    for_an_hour = as_count(attributes.get("cache_creation_1h_tokens"))
    if for_an_hour is None and attributes.get("cache_ttl") == "1h":
        for_an_hour = written
    usage = Usage(
        window,
        output,
        read,
        written,
        hour_write_tokens=for_an_hour or None,
        tier=priced_tier(attributes.get("speed")),
        cost_usd=as_dollars(attributes.get("cost_usd")),
    )
    call = ModelCall(
        usage=usage if window else Usage(),
        other_model_name=as_name(attributes.get("canonical_model")),
        window_limit=as_count(attributes.get("context_window_size")),
        model=as_name(attributes.get("model")),
        provider="anthropic",
        error=error,
        warnings=(LIMITS_WARNING,),
    )
    return event("call", attributes, attributes.get("request_id"), _thread(attributes), call=call)


def _tool(attributes: Attributes, output: str | None, success: object) -> SessionEvent:
    call_id = attributes.get("tool_use_id")
    size = as_count(attributes.get("result_tokens")) or tokens_in(
        attributes.get("tool_result_size_bytes")
    )
    parts = tool_parts(
        attributes.get("tool_name"),
        call_id,
        first(attributes, "tool_input", "tool_parameters"),
        output or as_name(attributes.get("error")),
        success,
        size,
    )
    return event("tool", attributes, call_id, _thread(attributes), parts)
