"""OpenAI's Responses shape: calls, results and reasoning are items beside the messages."""

from __future__ import annotations

from rotscope_analyzers.model import Category, Part
from rotscope_collector.messages.parts import (
    call_part,
    flatten,
    media_part,
    reasoning_part,
    result_parts,
    text_parts,
)
from rotscope_collector.messages.values import Json, as_name, first, from_json

_ARGUMENT_KEYS = ("arguments", "action", "operation", "queries", "code")


def parse_block(block: Json, role: Category) -> list[Part] | None:
    kind = block.get("type")
    call_id = first(block, "call_id", "id")
    match kind:
        case "input_text" | "output_text":
            return text_parts(block.get("text"), role)
        case "input_image":
            return [media_part("image", block.get("image_url"))]
        case "input_file":
            return [media_part("file", first(block, "filename", "file_url"))]
        case "reasoning" if "summary" in block or "encrypted_content" in block:
            return [reasoning_part(flatten(block.get("content") or block.get("summary") or "")[0])]
        case "compaction" | "compaction_summary" if "encrypted_content" in block:
            return [Part("summary", "", hidden=True)]
        case "custom_tool_call":
            given = from_json(block.get("input"))
            arguments = given if isinstance(given, dict) else {"input": given}
            return [call_part(block.get("name"), arguments, call_id)]
        case "tool_search_output":
            return result_parts(block.get("tools"), call_id)
        case str() if kind.endswith("_call_output"):
            return result_parts(block.get("output"), call_id)
        case str() if kind.endswith("_call") and kind != "tool_call":
            name = as_name(block.get("name")) or kind.removesuffix("_call")
            return [call_part(name, first(block, *_ARGUMENT_KEYS), call_id), *_hosted_result(block)]
    return None


def _hosted_result(call: Json) -> list[Part]:
    """The result of a tool that the provider ran, which is in the item that calls it."""
    result = first(call, "output", "outputs", "results", "error")
    if result is None:
        return []
    return result_parts(result, first(call, "call_id", "id"), is_error=bool(call.get("error")))
