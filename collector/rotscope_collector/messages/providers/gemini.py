"""Gemini's shape: parts have no type, and keys come in camel or snake case."""

from __future__ import annotations

from rotscope_analyzers.model import Category, Part
from rotscope_collector.messages.parts import (
    call_part,
    media_part,
    reasoning_part,
    result_parts,
    text_parts,
)
from rotscope_collector.messages.values import Json, as_dict, as_flag, first


def parse_block(block: Json, role: Category) -> list[Part] | None:
    if "type" in block:
        return None
    if call := as_dict(first(block, "functionCall", "function_call")):
        return [call_part(call.get("name"), call.get("args"), call.get("id"))]
    if reply := as_dict(first(block, "functionResponse", "function_response")):
        return _result(reply)
    if code := as_dict(first(block, "executableCode", "executable_code")):
        return [call_part("code_execution", code, None)]
    if ran := as_dict(first(block, "codeExecutionResult", "code_execution_result")):
        failed = ran.get("outcome", "OUTCOME_OK") != "OUTCOME_OK"
        return result_parts(ran.get("output"), None, "code_execution", failed)
    if data := as_dict(first(block, "inlineData", "inline_data", "fileData", "file_data")):
        return [media_part("file", first(data, "mimeType", "mime_type"))]
    if (text := block.get("text")) is not None:
        return [reasoning_part(text)] if as_flag(block.get("thought")) else text_parts(text, role)
    return None


def _result(reply: Json) -> list[Part]:
    """The parts of a function response, whose text is by convention under `output` or `error`."""
    response = reply.get("response")
    fields = as_dict(response)
    only = first(fields, "output", "error", "result") if len(fields) == 1 else None
    content = only if isinstance(only, str) else response
    return result_parts(
        content, reply.get("id"), reply.get("name"), bool(fields.get("error")) or None
    )
