"""The log events of Google's Gemini CLI."""

from __future__ import annotations

import re
from functools import lru_cache
from typing import Any

from msgspec.structs import replace

from rotscope_analyzers.model import Part, Usage
from rotscope_collector.dialects.cli_events import event, message_parts, tokens_in, tool_parts
from rotscope_collector.dialects.facts import (
    ANY_THREAD,
    Fact,
    ModelCall,
    Parts,
    RecordedWindow,
    SessionEvent,
)
from rotscope_collector.dialects.libraries import genai
from rotscope_collector.dialects.parsing import Parser, decode
from rotscope_collector.dialects.payloads import read_request, read_response
from rotscope_collector.messages.parts import text_parts
from rotscope_collector.messages.shell_results import gemini_result
from rotscope_collector.messages.values import as_count, as_dict, as_dicts, as_name, as_text, first
from rotscope_collector.telemetry.records import Attributes, LogRecord

PREFIX = "gemini_cli."
LIMITS_WARNING = (
    "Gemini CLI's telemetry gives tokens, tool calls and failures, but not always the text. Set "
    "GEMINI_TELEMETRY_LOG_PROMPTS=true and GEMINI_TELEMETRY_TRACES_ENABLED=true for more, or "
    "analyze the session's chat file under ~/.gemini/tmp."
)
_SYSTEM_ROLE = re.compile(r'"role": ?"system"')  # in a string, the quotes would be escaped


def read_log(log: LogRecord, name: str, parser: Parser) -> Fact | None:
    attributes = log.attributes
    role = as_text(attributes.get("role"))
    thread = "" if role == "main" else role
    if name == genai.DETAILS_EVENT and _is_from_the_cli(log):  # the same call again, in full
        call = genai.read_call(_with_true_roles(log), parser)
        if "gen_ai.usage.input_tokens" in attributes:
            return event("reply", attributes, parts=tuple(map(_normalized_part, call.output)))
        request = ModelCall(_normalized_window(call.window), call.tools, model=call.model)
        return event("request", attributes, thread=ANY_THREAD, call=request)
    if not name.startswith(PREFIX):
        return None
    match name.removeprefix(PREFIX):
        case "user_prompt":
            parts = message_parts("user", attributes.get("prompt"), attributes.get("prompt_length"))
            return event("prompt", attributes, parts=parts)
        case "api_request":
            request = read_request(attributes.get("request_text"), parser)
            return event(
                "request",
                attributes,
                thread=thread,
                call=ModelCall(_normalized_window(request.window), request.tools),
            )
        case "api_response":
            return _call(attributes, thread, None, parser)
        case "api_error":
            error = as_text(first(attributes, "error.message", "error")) or "error"
            return _call(attributes, thread, error, parser)
        case "tool_call":
            parts = tool_parts(
                attributes.get("function_name"),
                None,
                attributes.get("function_args"),
                as_name(first(attributes, "error.message", "error")),
                False if _command_failed(attributes) else attributes.get("success"),
                tokens_in(attributes.get("content_length")),
            )
            return event("tool", attributes, parts=parts)
        case "chat_compression":
            before, after = (as_count(attributes.get(f"tokens_{k}")) for k in ("before", "after"))
            return event("compaction", attributes) if (after or 0) <= (before or 0) else None
    return None


def _is_from_the_cli(log: LogRecord) -> bool:
    return "gemini-cli" in (log.resource.get("service.name"), log.scope)


def _with_true_roles(log: LogRecord) -> LogRecord:
    """The log with the role `assistant` on the model's messages, which are sent as `system`."""
    repaired = {
        key: _SYSTEM_ROLE.sub('"role":"assistant"', as_text(log.attributes[key]))
        for key in ("gen_ai.input.messages", "gen_ai.output.messages")
        if log.attributes.get(key)
    }
    return replace(log, attributes=log.attributes | repaired)


def _normalized_window(window: RecordedWindow) -> RecordedWindow:
    return replace(window, messages=tuple(map(_normalized_part, window.messages)))


@lru_cache(maxsize=4096)  # every call repeats the history, and should share its parts
def _normalized_part(part: Part) -> Part:
    """The part without a tool's name before its call id, or JSON around its result."""
    if not part.call_id:
        return part
    part = replace(part, call_id=part.call_id.rpartition("__")[2])
    if part.category == "tool_results" and part.text.startswith('{"'):
        fields = as_dict(decode(part.text)[0])
        if len(fields) == 1 and isinstance(text := first(fields, "output", "error"), str):
            part = replace(part, text=text, is_error="error" in fields or part.is_error)
    return gemini_result(part)


def _command_failed(attributes: Attributes) -> bool:
    metadata = as_dict(decode(attributes.get("metadata"))[0])
    return bool(metadata.get("exitCode") or metadata.get("isError"))


def _call(attributes: Attributes, thread: str, error: str | None, parser: Parser) -> SessionEvent:
    window, output, thoughts, read = (
        as_count(attributes.get(f"{kind}_token_count"))
        for kind in ("input", "output", "thoughts", "cached_content")
    )
    call = ModelCall(
        output=_reply(attributes.get("response_text"), parser),
        usage=Usage(window, (output or 0) + (thoughts or 0), read) if window else Usage(),
        model=as_name(first(attributes, "model", "model_name")),
        provider="google",
        error=error,
        warnings=(LIMITS_WARNING,),
    )
    return event("call", attributes, thread=thread, call=call)


def _reply(response: Any, parser: Parser) -> Parts:
    """Plain text, a response, or the chunks of a streamed one."""
    decoded = decode(response)[0]
    chunks = [chunk for chunk in as_dicts(decoded) or [as_dict(decoded)] if "candidates" in chunk]
    if not chunks:
        return tuple(text_parts(response, "assistant"))
    parts = [part for chunk in chunks for part in read_response(chunk, parser).output]
    text = "".join(part.text for part in parts if part.category == "assistant")
    calls = (_normalized_part(part) for part in parts if part.category == "tool_calls")
    return (*text_parts(text, "assistant"), *calls)
