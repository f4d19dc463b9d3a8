"""Anthropic's Messages shape: calls and results are blocks of a message."""

from __future__ import annotations

from rotscope_analyzers.model import Category, Part
from rotscope_collector.messages.parts import (
    call_part,
    flatten,
    media_part,
    reasoning_part,
    result_parts,
)
from rotscope_collector.messages.values import Json, as_dict, as_dicts, as_name, as_text, first


def parse_block(block: Json, role: Category) -> list[Part] | None:
    kind = block.get("type")
    match kind:
        case "tool_use" | "server_tool_use" | "mcp_tool_use":
            return [call_part(block.get("name"), block.get("input"), block.get("id"))]
        case "web_search_tool_result" if hits := as_dicts(block.get("content")):
            # The pages themselves are encrypted.
            titles = (f"{as_text(hit.get('title'))} {as_text(hit.get('url'))}" for hit in hits)
            return [Part("retrieved", "\n".join(titles), call_id=as_name(block.get("tool_use_id")))]
        case str() if kind.endswith("tool_result"):
            content, call_id = block.get("content"), block.get("tool_use_id")
            return result_parts(content, call_id, is_error=block.get("is_error"))
        case "thinking" | "redacted_thinking":
            return [reasoning_part(first(block, "thinking", "content", "text"))]
        case "compaction":
            return [Part("summary", as_text(block.get("content")))]
        case "search_result":
            title = as_name(first(block, "title", "source"))
            return [Part("retrieved", flatten(block.get("content"))[0], title)]
        case "image" | "document" if "source" in block:
            return [_attachment(block, as_dict(block["source"]))]
    return None


def _attachment(block: Json, source: Json) -> Part:
    if source.get("type") in ("text", "content"):
        text, _ = flatten(first(source, "data", "content"))
        return Part("retrieved", text, as_name(block.get("title")))
    return media_part(block["type"], first(source, "media_type", "url"))
