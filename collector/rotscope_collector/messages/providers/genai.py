"""The parts of OpenTelemetry's GenAI conventions. With content capture off, only their outline."""

from __future__ import annotations

from rotscope_analyzers.model import Category, Part
from rotscope_collector.messages.parts import (
    call_part,
    media_part,
    reasoning_part,
    result_parts,
    text_parts,
)
from rotscope_collector.messages.values import Json, as_dict, as_name, first

_ARGUMENTS = ("arguments", "args", "server_tool_call")
_RESULT = ("response", "result", "server_tool_call_response")


def parse_block(block: Json, role: Category) -> list[Part] | None:
    name, call_id = as_name(block.get("name")), as_name(block.get("id"))
    match block.get("type"):
        case "text" if "content" in block:
            return text_parts(block["content"], role)
        case "text" if "text" not in block:
            return [Part(role, "", hidden=True)]
        case "tool_call" | "server_tool_call":
            if not any(key in block for key in _ARGUMENTS):
                return [Part("tool_calls", "", name, call_id, hidden=True)]
            return [call_part(name, first(block, *_ARGUMENTS), call_id)]
        case "tool_call_response" | "server_tool_call_response":
            if not any(key in block for key in _RESULT):
                return [Part("tool_results", "", name, call_id, hidden=True)]
            return tool_result(first(block, *_RESULT), call_id, name, block.get("is_error"))
        case "reasoning" if "summary" not in block and "encrypted_content" not in block:
            return [reasoning_part(first(block, "content", "text", "reasoning"))]
        case None if "response" in block and block.keys() <= {"response", "id"}:
            return tool_result(block["response"], call_id, None)  # cut short before its type
        case "custom" if block.keys() <= {"type", "kind"}:
            return []  # the AI SDK's note of a stream event
        case "blob" | "uri" | "binary" | "file" if "file" not in block:
            label = first(block, "mime_type", "media_type", "mediaType", "uri")
            return [media_part(block.get("modality"), label)]
    return None


def tool_result(
    value: object, call_id: str | None, name: str | None, failed: object = None
) -> list[Part]:
    """A result out of the envelope that Google's ADK or MCP put around it."""
    fields = as_dict(value)
    if len(fields) == 1 and isinstance(first(fields, "result", "output"), str):
        value = first(fields, "result", "output")
    elif "isError" in fields and isinstance(fields.get("content"), list):
        value, failed = fields["content"], fields["isError"] is True or failed
    return result_parts(value, call_id, name, failed)
