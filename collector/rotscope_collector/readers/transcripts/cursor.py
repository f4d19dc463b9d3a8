"""Cursor's agent transcripts. They hold what was said and called, but no results and no counts."""

from __future__ import annotations

import re
from pathlib import PureWindowsPath

from rotscope_analyzers.builder import run_id
from rotscope_analyzers.model import Part, TurnInfo
from rotscope_collector.messages import parse_content
from rotscope_collector.messages.parts import as_injected, flatten, text_parts
from rotscope_collector.messages.values import Json, as_dict, as_dicts, as_text, dig
from rotscope_collector.readers.base import (
    Document,
    Reading,
    deduplicated_reading,
    unknown_type_warnings,
)
from rotscope_collector.readers.recorder import Recorder

LIMITS_WARNING = (
    "Cursor's transcripts hold no tool results and no token counts, so claims cannot be checked "
    "against results, and the sizes are those of the visible text."
)
_AGENT = "cursor"
_SESSION_ID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_WITHHELD = "[REDACTED]"  # stands for the model's reasoning


def recognises(value: Json) -> bool:
    is_bare = value.get("role") in ("user", "assistant") and "content" not in value
    return is_bare and "content" in as_dict(value.get("message"))


def read(document: Document) -> Reading:
    recorder = Recorder()
    for line, record in document.numbered_objects():
        content = dig(record, "message", "content")
        if record.get("role") == "user":
            recorder.add(_prompt(flatten(content)[0]))
        elif record.get("role") == "assistant":
            turn = recorder.record_turn(_reply(content), TurnInfo(locator=f"line {line}"))
            calls = [block.part for block in turn.output if block.part.category == "tool_calls"]
            recorder.add(Part("tool_results", "", c.name, c.call_id, hidden=True) for c in calls)
    # Only its path names a session: <id>/<id>.jsonl, and <id>/subagents/<child's id>.jsonl.
    path = PureWindowsPath(document.name)
    session = next(iter(_SESSION_ID.findall(path.name)), None)
    parent = path.parent.parent.name if path.parent.name == "subagents" else None
    run = recorder.build(
        run_id(_AGENT, session or recorder.id_from_first_turn(document.name)),
        kind="subagent" if parent else "main",
        conversation_id=session,
        parent_id=run_id(_AGENT, parent) if parent else None,
        agent=_AGENT,
        warnings=(LIMITS_WARNING,),
    )
    types = (record.get("role") or record.get("type") for record in document.objects)
    return deduplicated_reading(
        [run], unknown_type_warnings(types, ("user", "assistant", "turn_ended"))
    )


def _prompt(text: str) -> list[Part]:
    """The parts of a prompt: what the editor attached, then what the user typed in its tag."""
    before, tag, rest = text.partition("<user_query>")
    if not tag:
        return text_parts(text, "user")
    typed, _, after = rest.partition("</user_query>")
    attached = as_injected(text_parts(before + after, "user"))
    return [*attached, *text_parts(typed.strip(), "user")]


def _reply(content: object) -> list[Part]:
    blocks = [
        block | {"text": as_text(block["text"]).removesuffix(_WITHHELD).rstrip()}
        if "text" in block
        else block
        for block in as_dicts(content)
    ]
    return parse_content(blocks or content, "assistant")
