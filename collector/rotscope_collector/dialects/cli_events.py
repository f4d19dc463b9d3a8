"""What the events of the coding CLIs have in common."""

from __future__ import annotations

from typing import Any, Literal

from rotscope_analyzers.model import Category, Part
from rotscope_collector.dialects.facts import ModelCall, Parts, SessionEvent
from rotscope_collector.dialects.parsing import PLACEHOLDERS
from rotscope_collector.messages.parts import call_part, text_parts
from rotscope_collector.messages.values import as_count, as_flag, as_name, as_text
from rotscope_collector.telemetry.records import Attributes

BYTES_PER_TOKEN = 4

Kind = Literal["prompt", "request", "call", "reply", "tool", "compaction"]


def event(
    kind: Kind,
    attributes: Attributes,
    key: Any = None,
    thread: str = "",
    parts: Parts = (),
    call: ModelCall | None = None,
) -> SessionEvent:
    return SessionEvent(
        kind,
        as_name(key) or "",
        thread,
        parts,
        call or ModelCall(),
        duration_ns=(as_count(attributes.get("duration_ms")) or 0) * 1_000_000,
        sequence=as_count(attributes.get("event.sequence")) or 0,
    )


def message_parts(role: Category, text: Any, length: Any) -> Parts:
    """A prompt or a reply, or just its size if the text is withheld."""
    if text is not None and as_text(text) not in PLACEHOLDERS:
        return tuple(text_parts(text, role))
    return (Part(role, "", hidden=True, tokens=tokens_in(length)),)


def tool_parts(
    name: Any, call_id: Any, arguments: Any, output: Any, success: Any, tokens: int | None = None
) -> Parts:
    """A call and its result. None stands for what was not recorded."""
    name, call_id = as_name(name), as_name(call_id)
    call = call_part(name, arguments, call_id)
    if arguments is None:
        call = Part("tool_calls", "", name, call_id, hidden=True)
    failed = as_flag(success) is False or None
    text, hidden = as_text(output), output is None
    return call, Part("tool_results", text, name, call_id, failed, hidden=hidden, tokens=tokens)


def tokens_in(size: Any) -> int | None:
    """An estimate of the tokens in `size` bytes, rounded up."""
    count = as_count(size)
    return None if count is None else -(-count // BYTES_PER_TOKEN)
