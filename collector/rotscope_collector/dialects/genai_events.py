"""The GenAI conventions' older form: an event for each message, in a span or in the logs."""

from __future__ import annotations

from typing import Any

from msgspec.structs import replace

from rotscope_analyzers.model import Category, Part
from rotscope_collector.dialects.common import without_arguments
from rotscope_collector.dialects.facts import UNSEEN, Parts, RecordedWindow
from rotscope_collector.dialects.parsing import Parser, decode, is_cut
from rotscope_collector.messages.values import Json, as_dict, as_dicts, as_name, as_text, dig, first
from rotscope_collector.telemetry.records import Attributes, Span

CHOICE = "gen_ai.choice"
ROLES: dict[str, Category] = {
    "gen_ai.system.message": "system",
    "gen_ai.user.message": "user",
    "gen_ai.assistant.message": "assistant",
    "gen_ai.tool.message": "tool_results",
    CHOICE: "assistant",
}
_BLOCK_KEYS = {"text", "type", "toolUse", "toolResult", "reasoningContent", "image", "document"}


def read_span(span: Span, parser: Parser) -> tuple[RecordedWindow, Parts, bool]:
    """The window, the output, and whether any message was cut short."""
    events = [(e.name, e.attributes) for e in span.events if e.name in ROLES]
    events = events or _listed_events(span.attributes)
    input_parts = [
        part for name, body in events if name != CHOICE for part in message(name, body, parser)
    ]
    output = next((message(name, body, parser) for name, body in events if name == CHOICE), ())
    cut = any(is_cut(first(body, "content", "message")) for _, body in events)
    if not input_parts:
        return UNSEEN, output, cut
    if not span.dropped_events:
        return RecordedWindow.of(input_parts), output, cut
    # The choice and an exception come last, so they tell which end the SDK kept.
    kept_the_end = bool(output) or any(event.name == "exception" for event in span.events)
    return RecordedWindow.of(input_parts, "start" if kept_the_end else "end"), output, cut


def message(name: str, body: Any, parser: Parser) -> Parts:
    content = first(as_dict(body), "content", "message")
    if isinstance(content, str) and len(body) == 1:  # the common case, keyed without encoding it
        return parser.cached((name, content), _message, name, body, parser)
    return tuple(_message(name, body, parser))


def _listed_events(attributes: Attributes) -> list[tuple[str, Json]]:
    """Early pydantic-ai keeps the events as JSON in one attribute."""
    events = as_dicts(decode(attributes.get("events"))[0])
    return [(name, e) for e in events if (name := as_text(e.get("event.name"))) in ROLES]


def _message(name: str, body: Any, parser: Parser) -> list[Part]:
    role = ROLES[name]
    body = decode(body)[0]
    fields = body if isinstance(body, dict) else {"content": body}
    if fields.get("index"):
        return []  # only the first choice goes into the history
    fields = as_dict(fields.get("message")) or fields
    content = first(fields, "content", "message")
    if "parts" in as_dict(content):  # Google's ADK logs whole messages, all as the user's
        return list(parser.message(_without_nulls(content), name == CHOICE))
    blocks, cut = decode(content)
    if isinstance(blocks, list) and all(_BLOCK_KEYS & as_dict(b).keys() for b in blocks[:1]):
        content = blocks
    calls, call_id = as_dicts(fields.get("tool_calls")), as_name(fields.get("id"))
    if content is None and not calls:
        return [Part(role, "", call_id=call_id if role == "tool_results" else None, hidden=True)]
    speaker = "tool" if role == "tool_results" else role
    whole = {"role": speaker, "content": content, "tool_calls": calls, "tool_call_id": call_id}
    unrecorded = [c.get("id") for c in calls if dig(c, "function", "arguments") is None]
    parts = without_arguments(parser.message(whole), unrecorded)
    return [replace(p, hidden=True) if cut and p.category == "tool_results" else p for p in parts]


def _without_nulls(message: Json) -> Json:
    parts = [
        {k: v for k, v in part.items() if v is not None} for part in as_dicts(message["parts"])
    ]
    return message | {"parts": parts}
