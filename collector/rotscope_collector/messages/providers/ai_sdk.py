"""The tool calls and results of Vercel's AI SDK."""

from __future__ import annotations

from rotscope_analyzers.model import Category, Part
from rotscope_collector.messages.parts import call_part, result_parts
from rotscope_collector.messages.values import Json, as_dict, as_text, first


def parse_block(block: Json, role: Category) -> list[Part] | None:
    if "toolCallId" not in block:
        return None
    name, call_id = block.get("toolName"), block["toolCallId"]
    if block.get("type", "tool-call") == "tool-call":
        return [call_part(name, first(block, "input", "args"), call_id)]
    output, failed = first(block, "output", "result", "error"), block.get("isError")
    if "type" in as_dict(output) and "value" in output:
        output, failed = output["value"], as_text(output["type"]).startswith("error") or None
    return result_parts(output, call_id, name, failed or block["type"] == "tool-error" or None)
