"""OpenAI's Chat Completions shape, which most other providers also accept."""

from __future__ import annotations

from rotscope_analyzers.model import Category, Part
from rotscope_collector.messages.parts import call_part, media_part, reasoning_part, text_parts
from rotscope_collector.messages.values import Json, as_dict, as_dicts, dig, first


def parse_block(block: Json, role: Category) -> list[Part] | None:
    match block.get("type"):
        case "text" if "text" in block:
            return text_parts(block["text"], role)
        case "refusal":
            return text_parts(block.get("refusal"), role)
        case "image_url":
            return [media_part("image", dig(block, "image_url", "url") or block.get("image_url"))]
        case "input_audio":
            return [media_part("audio", dig(block, "input_audio", "format"))]
        case "file" if "file" in block:
            return [media_part("file", dig(block, "file", "filename"))]
    return None


def with_fields(message: Json, content: list[Part]) -> list[Part]:
    """Add what an assistant message keeps beside its content: reasoning, refusal and calls."""
    categories = {part.category for part in content}
    reasoning = first(message, "reasoning_content", "reasoning", "thinking")
    parts = []
    if reasoning and isinstance(reasoning, str) and "reasoning" not in categories:
        parts.append(reasoning_part(reasoning))
    parts += content
    parts += text_parts(message.get("refusal") or None, "assistant")
    if "tool_calls" not in categories:  # some clients list a call both as a block and as a field
        calls = as_dicts(first(message, "tool_calls", "toolCalls"))
        parts += map(_call, calls or as_dicts([message.get("function_call") or None]))
    return parts


def _call(call: Json) -> Part:
    function = as_dict(first(call, "function", "custom")) or call
    arguments = first(function, "arguments", "args", "input")
    return call_part(function.get("name"), arguments, first(call, "id", "call_id"))
