"""The log events of OpenAI's Codex CLI."""

from __future__ import annotations

import re

from msgspec.structs import replace

from rotscope_analyzers.model import Usage
from rotscope_collector.dialects.cli_events import event, message_parts, tool_parts
from rotscope_collector.dialects.facts import AgentScope, Fact, ModelCall, SessionEvent
from rotscope_collector.dialects.parsing import Parser
from rotscope_collector.messages.shell_results import codex_result
from rotscope_collector.messages.usage import priced_tier
from rotscope_collector.messages.values import as_count, as_flag, as_name, as_text, first
from rotscope_collector.telemetry.records import Attributes, LogRecord, Span

PREFIX = "codex."
LIMITS_WARNING = (
    "Codex's telemetry gives tokens and tool calls, but not what the agent says between them. Set "
    "log_user_prompt and log_agent_responses under [otel] in config.toml for prompts and final "
    "answers, or analyze the session's rollout file under ~/.codex/sessions."
)
# What Codex works with unless it is told otherwise. Its logs do not say, and the models take more.
_DEFAULT_WINDOW, _DEFAULT_WINDOW_MODELS = 258_400, re.compile(r"gpt-[56]")
_SERVICES = ("codex_cli_rs", "codex_exec", "codex-app-server", "codex_app_server")


def read_log(log: LogRecord, name: str, parser: Parser) -> Fact | None:
    if not name.startswith(PREFIX):
        return None
    attributes = log.attributes
    error = as_name(attributes.get("error.message"))
    match name.removeprefix(PREFIX):
        case "user_prompt":
            parts = message_parts("user", attributes.get("prompt"), attributes.get("prompt_length"))
            return event("prompt", attributes, parts=parts)
        case "api_request" | "websocket_request":
            status = as_count(attributes.get("http.response.status_code")) or 0
            if error or status >= 400:
                return _call(attributes, error or f"HTTP {status}")
            return event("request", attributes)
        case "sse_event" | "websocket_event" if "input_token_count" in attributes:
            return _call(attributes, None)
        case "sse_event" if error and attributes.get("event.kind") == "response.failed":
            return _call(attributes, error)
        case "agent_response":
            text = first(attributes, "response", "text", "message")
            return event("reply", attributes, parts=message_parts("assistant", text, None))
        case "tool_result" if not _is_wrapper_script(attributes):
            return _tool(attributes)
    return None


def read_span(span: Span, parser: Parser) -> Fact | None:
    """An empty scope for any span of Codex's, since they only repeat the calls in its logs."""
    return AgentScope() if span.resource.get("service.name") in _SERVICES else None


def _call(attributes: Attributes, error: str | None) -> SessionEvent:
    window, output, read, written = (
        as_count(attributes.get(f"{kind}_token_count"))
        for kind in ("input", "output", "cached", "cache_write")
    )
    model = as_name(attributes.get("model"))
    tier = priced_tier(attributes.get("service_tier"))
    call = ModelCall(
        usage=Usage(window, output, read, written, tier=tier) if window else Usage(),
        model=model,
        provider="openai",
        window_limit=_DEFAULT_WINDOW
        if (window or 0) <= _DEFAULT_WINDOW and _DEFAULT_WINDOW_MODELS.match(model or "")
        else None,
        error=error,
        warnings=(LIMITS_WARNING,),
    )
    return event("call", attributes, call=call)


def _is_wrapper_script(attributes: Attributes) -> bool:
    """Whether it is a script that only called tools, each of which has an event of its own."""
    is_script = attributes.get("tool_name") == "exec"
    completed = as_text(attributes.get("output")).startswith("Script completed")
    return is_script and completed and "tools." in as_text(attributes.get("arguments"))


def _tool(attributes: Attributes) -> SessionEvent:
    call_id = attributes.get("call_id")
    call, result = tool_parts(
        as_text(attributes.get("tool_name")),
        call_id,
        attributes.get("arguments"),
        attributes.get("output"),
        attributes.get("success"),
    )
    result = codex_result(result)
    if as_flag(attributes.get("output_truncated")):
        result = replace(result, hidden=True)
    return event("tool", attributes, call_id, parts=(call, result))
