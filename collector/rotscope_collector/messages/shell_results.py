"""The results of coding agents' shell tools, which tell a failure only in their text."""

from __future__ import annotations

import re

from msgspec.structs import replace

from rotscope_analyzers.model import Part
from rotscope_collector.messages.values import as_count, as_dict, as_text, dig, from_json

_CODEX_CODE = re.compile(r"^(?:Process exited with code|Exit code:) (-?\d{1,9})$", re.MULTILINE)
_CODEX_FAILURE = re.compile(r"[\w ]{1,40} failed[:\s]|failed to |unsupported call|execution error")
_GEMINI_CODE = re.compile(r"^Exit Code: (-?\d{1,9})$", re.MULTILINE)
_PROCESS_GROUP = re.compile(r"\nProcess Group PGID: \d+")
_STATUS_CHARS = 300  # at the start or the end of a result, where the tool gives the status


def codex_result(part: Part) -> Part:
    """The result with its error flag, from the exit code in the lines above the output."""
    if part.category != "tool_results" or part.injected:
        return part
    head = part.text[:_STATUS_CHARS].partition("\nOutput:")[0]
    if code := _CODEX_CODE.search(head):
        return replace(part, is_error=int(code[1]) != 0)
    if head.startswith('{"output":'):  # older versions
        old = as_dict(from_json(part.text))
        if (status := dig(old, "metadata", "exit_code")) is not None:
            return replace(part, text=as_text(old.get("output")), is_error=as_count(status) != 0)
    return replace(part, is_error=True) if _CODEX_FAILURE.match(head) else part


def gemini_result(part: Part) -> Part:
    """The result with its error flag, and without the process id that differs on every run."""
    if part.category != "tool_results" or part.injected:
        return part
    body, end = part.text[:-_STATUS_CHARS], part.text[-_STATUS_CHARS:]
    codes = _GEMINI_CODE.findall(end)
    failed = True if codes and int(codes[-1]) != 0 else part.is_error
    return replace(part, text=body + _PROCESS_GROUP.sub("", end), is_error=failed)
