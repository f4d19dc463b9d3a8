"""A run from chat messages in any provider's shape: turn n is the n-th assistant message."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from rotscope_analyzers.builder import run_id
from rotscope_analyzers.matching import match_from_end
from rotscope_analyzers.model import Part, Run, TurnInfo
from rotscope_collector.messages import (
    parse_content,
    parse_message,
    parse_tools,
    role_of,
)
from rotscope_collector.messages.attributes import as_outcome, chat_attributes
from rotscope_collector.messages.parser import is_output, unwrap_message
from rotscope_collector.messages.text_actions import (
    extract_text_calls,
    is_observation,
    parse_observation,
    split_task,
)
from rotscope_collector.messages.usage import parse_usage_with_tier
from rotscope_collector.messages.values import Json, as_dict, as_name, as_text, as_time, dig, first
from rotscope_collector.readers.base import unknown_role_warnings
from rotscope_collector.readers.recorder import Recorder, is_preamble, kept_as_evidence, opening_id

_SYSTEM_KEYS = (
    "system",
    "system_prompt",
    "instructions",
    "systemInstruction",
    "system_instruction",
)


@dataclass
class _ChatMessage:
    """A message, or the items that the Responses API splits one reply into."""

    message: Json
    parts: list[Part]
    number: int
    is_reply: bool
    ends_with_item: bool  # its last piece has no known role, as a Responses item has none
    recorded: list[Part] = field(default_factory=list)  # with call ids, and commands lifted out

    @classmethod
    def parse(cls, given: Any, number: int) -> _ChatMessage:
        message = unwrap_message(given)
        parts, role = parse_message(message), role_of(as_dict(message))
        is_reply = role == "assistant" if role else any(map(is_output, parts))
        return cls(as_dict(message), parts, number, is_reply, role is None)

    def user_text(self) -> str:
        if role_of(self.message) != "user" or any(part.call_id for part in self.parts):
            return ""
        return "\n".join(part.text for part in self.parts if part.category != "media")

    def merge_if_same_reply(self, entry: _ChatMessage) -> bool:
        """Merge the next entry into this one and return True, if it continues the reply."""
        if not (self.is_reply and entry.is_reply and (self.ends_with_item or entry.ends_with_item)):
            return False
        self.parts = self.parts + entry.parts
        self.message = entry.message | self.message
        self.ends_with_item = entry.ends_with_item
        return True

    def is_output_of(self, reply: _ChatMessage) -> bool:
        """Whether this is the output of a command in the text of that reply."""
        is_answer = reply.is_reply and is_observation(self.user_text())
        return (
            is_answer
            and not _calls(reply.parts)
            and bool(_calls(extract_text_calls(reply.parts, 0)))
        )


class ChatRun:
    """A run that grows with its chat, at a cost that follows the new messages.

    `request` is what came with the messages: the model, the tools and the system prompt.
    """

    def __init__(self, request: Json | None = None, source: str = "", line: int = 0) -> None:
        self._request = request = request or {}
        self._source = source
        self._locator_prefix = f"line {line}, " if line else ""
        configured = dig(request, "info", "config", "model", "model_name")
        self._model = as_name(first(request, "model", "model_name") or configured)
        system = first(request, *_SYSTEM_KEYS)
        self._preamble = [
            *parse_content(as_dict(system).get("parts", system), "system"),
            *parse_tools(first(request, "tools", "functions")),
        ]
        self._events: list[_ChatMessage | list[Part]] = []  # a list is a whole new window
        self._message_count = 0
        self._unknown_roles: list[int] = []  # messages with a role that is not known
        self._has_text_actions = False
        self._id: str | None = None
        self._rebuild()

    def _rebuild(self) -> None:
        self._recorder = Recorder()
        self._pending_input = list(self._preamble)  # for the next call
        self._added_input: list[Part] = []  # the same, once `run` has had to add them
        self._text_calls: list[Part] | None = None  # the calls lifted from the last reply's text
        for event in self._events:
            self._record(event)

    def extend(self, messages: Iterable[Any]) -> None:
        """Add the messages that are new."""
        known, must_rebuild = len(self._events), False
        for message in messages:
            self._message_count += 1
            entry = _ChatMessage.parse(message, self._message_count)
            if entry.ends_with_item and entry.message.get("role") is not None:
                self._unknown_roles.append(entry.number)
            if entry.is_reply and self._id is None:
                self._id = self._make_run_id(entry)
            last = self._events[-1] if self._events else None
            if isinstance(last, _ChatMessage) and last.merge_if_same_reply(entry):
                must_rebuild |= len(self._events) == known
                continue
            if (
                not self._has_text_actions
                and isinstance(last, _ChatMessage)
                and entry.is_output_of(last)
            ):
                self._has_text_actions = must_rebuild = True
            self._events.append(entry)
        if must_rebuild:
            self._rebuild()
        else:
            for event in self._events[known:]:
                self._record(event)

    def rewrite(self, messages: Iterable[Any]) -> None:
        """Set the history to these messages, after a trim, mask or compaction. Adds no turn."""
        entries = (event for event in self._events if isinstance(event, _ChatMessage))
        given = [tuple(parse_message(unwrap_message(message))) for message in messages]
        recorded = match_from_end(
            ((tuple(entry.parts), entry.recorded) for entry in entries), given
        )
        window = list(self._preamble)
        for parts, known in zip(given, recorded, strict=True):
            window += parts if known is None else known
        self._events.append(window)
        if set(self._added_input) <= set(window):
            self._record(window)
        else:
            self._rebuild()  # a block that no call saw cannot be taken out again

    def run(self) -> Run:
        self._recorder.add(self._pending_input)
        self._added_input += self._pending_input
        self._pending_input = []
        request, mini = self._request, as_name(dig(self._request, "info", "mini_version"))
        return self._recorder.build(
            self._id or run_id("chat", self._source),
            source=self._source,
            warnings=unknown_role_warnings("message", self._unknown_roles),
            conversation_id=as_name(first(request, "conversation_id", "session_id")),
            agent=as_name(request.get("agent")) or (mini and "mini-swe-agent"),
            agent_version=as_name(request.get("agent_version")) or mini,
            attributes=chat_attributes(request),
            outcome=as_outcome(request),
        )

    def _record(self, event: _ChatMessage | list[Part]) -> None:
        if isinstance(event, list):
            self._record_window(event)
        elif event.is_reply:
            self._record_reply(event)
        else:
            event.recorded = [
                self._recorder.pair_with_call(part) for part in self._input_parts(event)
            ]
            self._pending_input += event.recorded
            self._text_calls = None

    def _input_parts(self, entry: _ChatMessage) -> list[Part]:
        """A message's parts, with what the harness wrote as the user told apart."""
        parts = []
        if self._text_calls is not None and (text := entry.user_text()):
            parts = parse_observation(text, self._text_calls)
        elif not self._recorder.turns and (text := entry.user_text()):
            template = dig(self._request, "info", "config", "agent", "instance_template")
            parts = split_task(text, as_text(template))
        return parts + [p for p in entry.parts if p.category == "media"] if parts else entry.parts

    def _record_window(self, window: list[Part]) -> None:
        old_texts = {block.part.text for block in self._recorder.window}
        if any(part.category == "summary" and part.text not in old_texts for part in window):
            self._recorder.mark_compaction()
        kept = set(window)
        self._recorder.sync(window)
        self._pending_input = kept_as_evidence(
            part for part in self._pending_input if part not in kept
        )

    def _record_reply(self, entry: _ChatMessage) -> None:
        recorder, info = self._recorder, self._turn_info(entry)
        reply = [part for part in entry.parts if part.category != "summary"]
        summaries = [part for part in entry.parts if part.category == "summary"]
        # A list still holds what a summary replaced: only the count shows that it was not sent,
        # unless the provider itself compacted before it answered.
        summarised = any(
            part.category == "summary" for part in (*self._added_input, *self._pending_input)
        )
        if summaries or (summarised and recorder.window_shrank(info)):
            recorder.compact(is_preamble)
        recorder.add([*self._pending_input, *summaries])
        self._pending_input, self._added_input, self._text_calls = [], [], None
        if self._has_text_actions and not _calls(reply):
            reply = extract_text_calls(reply, len(recorder.turns) + 1)
            self._text_calls = _calls(reply)
        entry.recorded = [block.part for block in recorder.record_turn(reply, info).output]

    def _turn_info(self, entry: _ChatMessage) -> TurnInfo:
        message = entry.message
        extra, metadata = as_dict(message.get("extra")), as_dict(message.get("response_metadata"))
        details = metadata | extra | as_dict(extra.get("response")) | message
        if "prompt_eval_count" in details:  # Ollama has no usage object
            details.setdefault(
                "usage", {k: details.get(k) for k in ("prompt_eval_count", "eval_count")}
            )
        return TurnInfo(
            parse_usage_with_tier(
                first(details, "usage", "usage_metadata", "usageMetadata", "token_usage"), details
            ),
            as_name(first(details, "model", "model_name", "modelVersion")) or self._model,
            started_at=as_time(first(details, "created", "created_at", "timestamp", "createdAt")),
            locator=f"{self._locator_prefix}message {entry.number}",
            other_model_name=self._model,
        )

    def _make_run_id(self, reply: _ChatMessage) -> str:
        response = as_name(reply.message.get("id") or dig(reply.message, "extra", "response", "id"))
        given = as_name(first(self._request, "conversation_id", "session_id", "id"))
        entries = [event for event in (*self._events, reply) if isinstance(event, _ChatMessage)]
        parts = [*self._preamble, *(part for entry in entries for part in entry.parts)]
        return run_id(opening_id(parts, self._turn_info(reply), self._source), response, given)


def _calls(parts: list[Part]) -> list[Part]:
    return [part for part in parts if part.category == "tool_calls"]
