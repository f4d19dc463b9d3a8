"""Messages of any provider, as parts. Nothing here raises, whatever it is given."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from rotscope_analyzers.model import Category, Part
from rotscope_collector.messages.parts import media_kind, media_part, result_parts, text_parts
from rotscope_collector.messages.providers import (
    ai_sdk,
    anthropic,
    bedrock,
    gemini,
    genai,
    openai_chat,
    openai_responses,
)
from rotscope_collector.messages.values import (
    Json,
    as_dict,
    as_dicts,
    as_name,
    as_text,
    first,
    from_json,
)

# A shape parses the content blocks that are its own, and gives None for all others.
Shape = Callable[[Json, Category], list[Part] | None]
SHAPES: tuple[Shape, ...] = (
    ai_sdk.parse_block,
    openai_chat.parse_block,
    genai.parse_block,
    bedrock.parse_block,
    anthropic.parse_block,
    openai_responses.parse_block,
    gemini.parse_block,
)

_ROLES: dict[str, Category] = {
    "system": "system",
    "developer": "system",
    "user": "user",
    "human": "user",
    "assistant": "assistant",
    "model": "assistant",
    "ai": "assistant",
    "gpt": "assistant",
    "agent": "assistant",
    "bot": "assistant",
    "chatbot": "assistant",
    "tool": "tool_results",
    "function": "tool_results",
    "ipython": "tool_results",
    "observation": "tool_results",
    "environment": "tool_results",
    "exit": "tool_results",  # mini-swe-agent's last message: what the final command submitted
}


def role_of(message: Json) -> Category | None:
    """Who speaks, under any of the names in use. LangChain gives the role as `type`."""
    role = first(message, "role", "from", "type")
    return _ROLES.get(role.strip().lower()) if isinstance(role, str) else None


def is_output(part: Part) -> bool:
    return part.category in ("assistant", "reasoning", "tool_calls")


def unwrap_message(message: Any) -> Any:
    """The message itself, out of an SDK's object, a whole response or LangChain's envelope."""
    if callable(dump := getattr(message, "model_dump", None)):
        message = dump()
    if not isinstance(message, dict) or "role" in message:
        return message
    if choices := as_dicts(first(message, "choices", "candidates")):
        return message | as_dict(first(choices[0], "message", "content"))
    if isinstance(data := message.get("data"), dict) and "type" in message and role_of(message):
        return data | {"type": message["type"]}
    return message


def parse_messages(value: Any, output: bool = False) -> list[Part]:
    """A list of messages or a single one, decoded or as JSON text."""
    decoded = from_json(value)
    messages = decoded if isinstance(decoded, list) else [decoded]
    return [part for message in messages for part in parse_message(message, output)]


def parse_message(message: Any, output: bool = False) -> list[Part]:
    """One message, or a bare block or string. With `output`, no role means the model."""
    default: Category = "assistant" if output else "user"
    if not isinstance(message, dict):
        return parse_content(message, default)
    role = role_of(message)
    if role is None and "role" not in message and ("type" in message or not _has_body(message)):
        return parse_content(message, default)
    role = role or default
    content = first(message, "content", "parts", "value", "text")
    if role == "tool_results":
        return _tool_message(message, content)
    parts = parse_content(content, role)
    return openai_chat.with_fields(message, parts) if role == "assistant" else parts


def parse_content(content: Any, role: Category) -> list[Part]:
    """A string, a block or a list of either, in the voice of `role`."""
    blocks = content if isinstance(content, list) else [content]
    return [part for block in blocks for part in _parse_block(block, role)]


def parse_tools(value: Any) -> list[Part]:
    """Tool definitions, one part each."""
    decoded = from_json(value)
    parts = []
    for entry in map(from_json, decoded if isinstance(decoded, list) else [decoded]):
        declared = as_dicts(first(as_dict(entry), "functionDeclarations", "function_declarations"))
        for tool in declared or as_dicts([entry]):
            spec = as_dict(first(tool, "function", "toolSpec", "custom")) or tool
            name = as_name(first(spec, "name", "type"))
            parts.append(Part("tool_definitions", as_text(tool), name))
    return parts


def _has_body(message: Json) -> bool:
    return any(key in message for key in ("content", "parts", "tool_calls", "toolCalls"))


def _parse_block(block: Any, role: Category) -> list[Part]:
    if not isinstance(block, dict):
        return text_parts(block, role)
    for shape in SHAPES:
        if (parts := shape(block, role)) is not None:
            return parts
    if kind := media_kind(block):
        return [media_part(kind)]
    # A block of an unknown kind still took room in the window.
    return text_parts(first(block, "text", "content") or block or None, role)


def _tool_message(message: Json, content: Any) -> list[Part]:
    """A tool message as one result, or as its blocks if those are results themselves."""
    parts = parse_content(as_dicts(content), "assistant")
    if any(part.call_id or part.category == "tool_results" for part in parts):
        return parts
    failed = message.get("status") == "error" or first(message, "is_error", "isError")
    call_id = first(message, "tool_call_id", "toolCallId", "call_id", "tool_use_id", "id")
    return result_parts(content, call_id, first(message, "name", "tool_name"), failed)
