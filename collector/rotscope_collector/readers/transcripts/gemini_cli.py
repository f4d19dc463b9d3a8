"""Gemini CLI's chats: one JSON object, or in newer versions a log of changes to replay."""

from __future__ import annotations

import re
from pathlib import PureWindowsPath

from msgspec.structs import replace

from rotscope_analyzers.builder import run_id
from rotscope_analyzers.model import Part, Run, TurnInfo, Usage
from rotscope_collector.messages import parse_content
from rotscope_collector.messages.attributes import workspace_attributes
from rotscope_collector.messages.parts import call_part
from rotscope_collector.messages.shell_results import gemini_result
from rotscope_collector.messages.values import (
    Json,
    as_count,
    as_dict,
    as_dicts,
    as_list,
    as_name,
    as_text,
    as_time,
    dig,
)
from rotscope_collector.readers.base import (
    Document,
    Lines,
    Reading,
    deduplicated_reading,
    unknown_type_warnings,
)
from rotscope_collector.readers.recorder import Recorder

_AGENT = "gemini-cli"
_FOLDER = re.compile(r"(?:Workspace Directories:\W*\n\s*- |working in the directory: )([^\n]+)")
_KNOWN = frozenset({"user", "gemini", "info", "error", "warning", "$set", "$patch", "$rewindTo"})
_FILES_FOLLOW = "--- Content from referenced files ---"


def recognises(value: Json) -> bool:
    is_header = "sessionId" in value and ("projectHash" in value or "lastUpdated" in value)
    return is_header or (value.get("type") == "gemini" and "content" in value)


def read(document: Document) -> Reading:
    """A run for each chat: files that were joined end to end hold several."""
    chats: dict[str | None, Lines] = {}
    session = None
    for line, record in document.numbered_objects():
        session = as_name(record.get("sessionId")) or session
        chats.setdefault(session, []).append((line, record))
    runs = []
    for session, records in chats.items():
        recorder = _ChatReader(records).recorder
        if not recorder.turns:
            continue
        is_child = records[0][1].get("kind") == "subagent"
        # Only its folder names a sub-agent's parent: chats/<parent id>/<id>.jsonl.
        folder = PureWindowsPath(document.name).parent.name
        run = recorder.build(
            run_id(_AGENT, session or recorder.id_from_first_turn(document.name)),
            kind="subagent" if is_child else "main",
            conversation_id=session,
            parent_id=run_id(_AGENT, folder) if is_child and folder not in ("", "chats") else None,
            agent=_AGENT,
            warnings=tuple(recorder.shrinkage_warnings()),
        )
        runs.append(replace(run, attributes=workspace_attributes(_folder(run))))
    inner = (message for record in document.objects for message in _whole_history(record) or ())
    types = (record.get("type") or _operation(record) for record in (*document.objects, *inner))
    return deduplicated_reading(runs, unknown_type_warnings(types, _KNOWN))


def _whole_history(record: Json) -> list[Json] | None:
    """The whole history, if the record holds it."""
    messages = dig(record.get("$set", record), "messages")
    return as_dicts(messages) if isinstance(messages, list) else None


def _operation(record: Json) -> str | None:
    return next((key for key in record if key.startswith("$")), None)


class _ChatReader:
    def __init__(self, records: Lines) -> None:
        self.recorder = Recorder()
        self._history: list[tuple[str | None, list[Part], int]] = []  # id, parts, turn or 0
        self._turn_of: dict[str | None, int] = {}
        self._messages: dict[str | None, Json] = {}
        self._answered_call_ids: set[str | None] = set()
        self._pending_input: list[Part] = []  # the end of the history, which no call has seen yet
        # A message is written again as it gains its tokens and results: the last copy is whole.
        latest = {as_name(record.get("id")): record for _, record in records}
        self._has_usage = any(record.get("tokens") for record in latest.values())
        for line, record in records:
            key = as_name(record.get("id"))
            if "$rewindTo" in record:
                self._rewind(as_name(record["$rewindTo"]))
            elif "$patch" in record:
                self._replace_history(self._patched_history(as_dict(record["$patch"])), line)
            elif (messages := _whole_history(record)) is not None:
                self._replace_history(messages, line if len(records) > 1 else None)
            elif "type" in record and key not in self._turn_of:
                self._append(latest[key] if key else record, f"line {line}")
        self.recorder.add(self._pending_input)

    def _append(self, message: Json, locator: str) -> None:
        output, inputs = self._parse(message)
        turn = 0
        if self._is_synthetic_reply(message):
            inputs = output + inputs
            output = []
        elif message.get("type") == "gemini":
            self.recorder.add(self._pending_input)
            self._pending_input = []
            turn = self.recorder.record_turn(output, _turn_info(message, locator)).number
        self._pending_input += inputs
        self._add_to_history(message, output + inputs, turn)

    def _is_synthetic_reply(self, message: Json) -> bool:
        """Whether it is the reply that the program puts after a summary, which no model wrote."""
        is_bare = not any(message.get(key) for key in ("tokens", "model", "toolCalls"))
        return message.get("type") == "gemini" and is_bare and self._has_usage

    def _patched_history(self, patch: Json) -> list[Json]:
        """The history with some messages changed, some removed, and some moved to the end."""
        messages = {key: self._messages[key] for key, _, _ in self._history if key}
        for update in (patch, *as_dicts(patch.get("updates"))):
            if (key := as_name(update.get("id"))) in messages:
                messages[key] = _updated(messages[key], update)
        for key in map(as_name, as_list(patch.get("removeIds"))):
            messages.pop(key or "", None)
        for key in map(as_name, as_list(patch.get("orderIds"))):
            if key in messages:
                messages[key] = messages.pop(key)
        return list(messages.values())

    def _replace_history(self, messages: list[Json], line: int | None) -> None:
        """Set the whole history: the first, or the old one with results masked or summarised."""
        old = [part for _, parts, _ in self._history for part in parts]
        self._history, self._answered_call_ids = [], set()
        first_new = len(messages)
        while old and first_new and self._is_new_call(messages[first_new - 1]):
            first_new -= 1
        if old:
            for message in messages[:first_new]:
                output, inputs = self._parse(message)
                self._add_to_history(
                    message, output + inputs, self._turn_of.get(as_name(message.get("id")), 0)
                )
        if (window := self._window()) != old:
            if not {part.text for part in old if part.category != "reasoning"} <= {
                part.text for part in window
            }:
                self.recorder.mark_compaction()
            self._pending_input = self.recorder.sync_except_new_tail(window)
        for number, message in enumerate(messages, 1):
            if not old or number > first_new:
                self._append(message, f"line {line}" if line else f"message {number}")

    def _is_new_call(self, message: Json) -> bool:
        """True for a call that the log has not shown. A synthetic reply has no tokens."""
        return as_name(message.get("id")) not in self._turn_of and bool(message.get("tokens"))

    def _rewind(self, key: str | None) -> None:
        keys = [each for each, _, _ in self._history]
        if key in keys:
            del self._history[keys.index(key) :]
            self.recorder.rewind(max((turn for _, _, turn in self._history), default=0))
            self._pending_input = self.recorder.sync_except_new_tail(self._window())

    def _add_to_history(self, message: Json, parts: list[Part], turn: int) -> None:
        key = as_name(message.get("id"))
        self._history.append((key, parts, turn))
        if key:
            self._turn_of[key], self._messages[key] = turn, message

    def _window(self) -> list[Part]:
        return [part for _, parts, _ in self._history for part in parts]

    def _parse(self, message: Json) -> tuple[list[Part], list[Part]]:
        """What the model wrote, and what it was given next. Other types are for the screen."""
        if message.get("type") == "user":
            parts = list(map(gemini_result, _user_parts(message.get("content"))))
            return [], [part for part in parts if part.call_id not in self._answered_call_ids]
        if message.get("type") != "gemini":
            return [], []
        calls = as_dicts(message.get("toolCalls"))
        output = [*_thoughts(message), *parse_content(message.get("content"), "assistant")]
        if not any(part.category == "tool_calls" for part in output):
            output += (call_part(c.get("name"), c.get("args"), c.get("id")) for c in calls)
        results = [part for call in calls for part in _results(call)]
        self._answered_call_ids.update(part.call_id for part in results if part.call_id)
        return output, results


def _updated(message: Json, update: Json) -> Json:
    results = {as_name(c.get("id")): c for c in as_dicts(update.get("toolCalls"))}
    calls = [c | results.get(as_name(c.get("id")), {}) for c in as_dicts(message.get("toolCalls"))]
    return message | update | {"toolCalls": calls}


def _user_parts(content: object) -> list[Part]:
    """The parts of a user message. Files named with @ follow the prompt, as retrieved text."""
    parts = parse_content(content, "user")
    for index, part in enumerate(parts):
        typed, marker, rest = part.text.partition(_FILES_FOLLOW)
        if marker and part.category == "user":
            files = "\n".join([marker + rest, *(later.text for later in parts[index + 1 :])])
            return [*parts[:index], *parse_content(typed, "user"), Part("retrieved", files)]
    return parts


def _thoughts(message: Json) -> list[Part]:
    """The thoughts as a part of no size: the user sees them, but they are not sent back."""
    thoughts = as_dicts(message.get("thoughts"))
    lines = (f"{as_text(t.get('subject'))}: {as_text(t.get('description'))}" for t in thoughts)
    return [Part("reasoning", "\n".join(lines), tokens=0)] if thoughts else []


def _results(call: Json) -> list[Part]:
    parts = parse_content(call.get("result"), "user")
    texts = [part.text for part in parts if part.category != "media"]
    if not parts:
        return []
    text, status = "\n".join(texts), call.get("status")
    name, call_id = as_name(call.get("name")), as_name(call.get("id"))
    result = gemini_result(Part("tool_results", text, name, call_id, status == "error"))
    if status == "cancelled":
        result = replace(result, is_error=False, injected=True)
    return [result, *(part for part in parts if part.category == "media")]


def _turn_info(message: Json, locator: str) -> TurnInfo:
    tokens = {key: as_count(value) for key, value in as_dict(message.get("tokens")).items()}
    written = (tokens.get("output") or 0) + (tokens.get("thoughts") or 0)
    usage = (
        Usage(tokens["input"], written, tokens.get("cached")) if tokens.get("input") else Usage()
    )
    model, time = as_name(message.get("model")), as_time(message.get("timestamp"))
    return TurnInfo(
        usage, model, started_at=time, locator=locator, message_id=as_name(message.get("id"))
    )


def _folder(run: Run) -> str | None:
    """The working folder, which only the program's opening note to the model names."""
    notes = (b.part.text for turn in run.turns[:1] for _, b in turn.added if b.part.injected)
    return next((found[1] for found in map(_FOLDER.search, notes) if found), None)
