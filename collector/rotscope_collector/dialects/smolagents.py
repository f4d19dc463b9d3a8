"""smolagents, under OpenInference: it keeps calls and results in its history as plain text."""

from __future__ import annotations

import re
from typing import Any

from rotscope_analyzers.model import Part
from rotscope_collector.dialects.python_repr import literal
from rotscope_collector.messages import parse_message as parse_chat_message
from rotscope_collector.messages.parts import flatten, result_parts, text_parts
from rotscope_collector.messages.values import Json

_TASK = "New task:\n"
_PROCEED_NOTE = "Now proceed and carry out this plan."
_RESULT = re.compile(r"(?:Call id: (\S+)\n)?(?:Observation:\n|(?=(Error):\n))?")


def parse_message(message: Json) -> list[Part]:
    """The parts of a message in one of smolagents' own forms; none for any other."""
    role = message["role"]
    if role not in ("user", "tool-call", "tool-response"):
        return []
    text, media = flatten(message["content"])
    if role == "tool-call":
        calls = literal(text.removeprefix("Calling tools:\n"))
        parts = parse_chat_message({"role": "assistant", "tool_calls": calls})
        return parts or [Part("tool_calls", text)]
    if role == "tool-response" and (header := _RESULT.match(text)):
        return result_parts(text[header.end() :], header[1], is_error=bool(header[2]) or None)
    if text == _PROCEED_NOTE:
        return [Part("user", text, injected=True)]
    return [*text_parts(text[len(_TASK) :], "user"), *media] if text.startswith(_TASK) else []


def is_unreadable(request: Any) -> bool:
    """True if the raw request holds only the `repr` of message objects."""
    return isinstance(request, str) and '["ChatMessage(' in request[:40]
