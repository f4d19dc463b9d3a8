"""Files of chat messages: one conversation, several, or one message a line."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from rotscope_collector.messages import role_of
from rotscope_collector.messages.parser import unwrap_message
from rotscope_collector.messages.values import (
    Json,
    as_dict,
    as_dicts,
    as_list,
    dig,
    first,
    from_json,
)
from rotscope_collector.readers.base import Document, Reading, numbered, with_unique_ids
from rotscope_collector.readers.chat_run import ChatRun

_HISTORY_KEYS = (
    "messages",
    "contents",
    "input",
    "conversation",
    "conversations",
    "history",
    "chat_history",
    "traj",
    "trajectory",
)
_BODY_KEYS = frozenset({"content", "parts", "value", "tool_calls", "function_call"})
_RESPONSE_KEYS = ("usage", "model", "service_tier", "created", "created_at")


def recognises(value: Json) -> bool:
    return _is_message(value) or bool(_history(_request(value)))


def read(document: Document) -> Reading:
    skipped_lines: list[int] = []
    found = list(_conversations(document, skipped_lines))
    runs = []
    for line, request, messages in found:
        chat = ChatRun(request, document.name, line if len(found) > 1 else 0)
        chat.extend(messages)
        runs.append(chat.run())
    note = f"Skipped what is no message or conversation, at {numbered('line', skipped_lines)}."
    return Reading(
        with_unique_ids(run for run in runs if run.turns), warnings=[note] if skipped_lines else []
    )


def _conversations(
    document: Document, skipped_lines: list[int]
) -> Iterator[tuple[int, Json, list[Json]]]:
    """Each conversation's line, request and messages."""
    loose: list[Json] = []
    for line, value in _entries(document):
        if isinstance(value, list):
            yield line, {}, as_dicts(value)
        elif history := _history(request := _request(value)):
            yield line, request, [*history, *_response(value)]
        elif _is_message(value) or "call_id" in value or value.get("type") == "reasoning":
            loose.append(value)
        else:
            skipped_lines.append(line)
    if loose:
        yield 0, {}, loose


def _entries(document: Document) -> Iterator[tuple[int, Any]]:
    """Objects and lists of messages, out of any list that holds them."""
    for line, root in document.roots:
        is_entry = isinstance(root, dict) or any(map(_is_message, as_dicts(root)))
        for value in [root] if is_entry else as_list(root):
            if isinstance(value, dict | list):
                yield line, value


def _request(value: Json) -> Json:
    """The request: the value itself, or what a log or a batch file keeps under a key."""
    return as_dict(first(value, "request", "body")) or value


def _history(request: Json) -> list[Json]:
    histories = (as_dicts(from_json(request[key])) for key in _HISTORY_KEYS if key in request)
    return next((history for history in histories if any(map(_is_message, history))), [])


def _response(entry: Json) -> list[Json]:
    """The answer that a log keeps beside its request."""
    response = as_dict(entry.get("response")) or entry
    # The Responses API lists items, and Bedrock holds one message.
    if items := as_dicts(response.get("output")) or as_dicts([dig(response, "output", "message")]):
        facts = {key: response[key] for key in _RESPONSE_KEYS if key in response}
        return [facts | items[0], *items[1:]]
    return [response] if _is_message(response) else []


def _is_message(value: Json) -> bool:
    message = as_dict(unwrap_message(value))
    return role_of(message) is not None and not _BODY_KEYS.isdisjoint(message)
