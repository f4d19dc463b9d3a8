"""The marks on the timeline: what came into the window or left it, and on whose account."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from rotscope_analyzers.actions.verbs import effect_on_storage
from rotscope_analyzers.language.quotes import shorten
from rotscope_analyzers.model import Block, Category
from rotscope_analyzers.report import EventKind, TimelineEvent
from rotscope_analyzers.tokens.block_names import cite
from rotscope_analyzers.tokens.metered_call import MeteredCall
from rotscope_analyzers.tokens.window import WindowBlock

_LOADS: dict[Category, tuple[EventKind, str, str]] = {
    "skills": ("skill_load", "Loaded", "skill"),
    "memory": ("memory_read", "Read", "memory item"),
    "retrieved": ("retrieval", "Retrieved", "document"),
}
_UNEXPLAINED_DROP = 5_000  # tokens; smaller dips are earlier reasoning being stripped

_MEMORY_TOOL = re.compile(r"memor(?:y|ies)[\W_]*(?P<next_word>[a-z]*)|remember|memori[sz]e")
_MEMORY_FILE = re.compile(
    r'"\w*(?:path|file|filename)": ?"((?:[^"]{0,300}[/\\])?'
    r"(?:(?:CLAUDE|AGENTS|GEMINI|MEMORY)(?:\.local)?\.md|memories[/\\][^\"]{1,200}"
    r'|memory[/\\][^"]{1,200}\.md))"'
)
_OPERATION = re.compile(r'"(?:command|action|operation)": ?"(\w{1,30})"')


class Timeline:
    """Builds the timeline's events. It reads each call once, however often it is asked."""

    def __init__(self, calls: Sequence[MeteredCall], window_blocks: dict[int, WindowBlock]) -> None:
        self._calls, self._window_blocks = calls, window_blocks
        self._calls_read = 0
        self._last_request: Block | None = None
        self._events: list[TimelineEvent] = []
        # By index in `_events`. The next call corrects their sizes.
        self._memory_writes: dict[int, WindowBlock] = {}

    def events(self) -> list[TimelineEvent]:
        for index in range(self._calls_read, len(self._calls)):
            self._add(self._calls[index], self._calls[index - 1] if index else None)
        self._calls_read = len(self._calls)
        events = list(self._events)
        for position, window_block in self._memory_writes.items():
            events[position] = replace(events[position], tokens=window_block.tokens)
        return events

    def _add(self, call: MeteredCall, before: MeteredCall | None) -> None:
        events = self._events
        for block in (each.block for each in call.new_blocks):
            if block.part.category == "user" and block.part.text and not block.part.injected:
                self._last_request = block
        if before:
            events += _removal_events(call, before, self._last_request)
        events += _load_events(call, self._last_request)
        for block in call.turn.output:
            if target := _memory_write_target(block):
                self._memory_writes[len(events)] = self._window_blocks[block.id]
                events.append(_event("memory_write", call, f"Wrote to {target}", 0, block))
        if error := call.turn.info.error:
            events.append(_event("error", call, f"The call failed: {shorten(error)}", 0, None))


def _load_events(call: MeteredCall, request: Block | None) -> Iterator[TimelineEvent]:
    for category, (kind, verb, noun) in _LOADS.items():
        loaded = [each for each in call.new_blocks if each.block.part.category == category]
        if category == "skills":  # one with no name is the list of those on offer
            loaded = [each for each in loaded if each.block.part.name or each.call]
        if loaded:
            parts = [each.block.part for each in loaded]
            names = ", ".join(dict.fromkeys(part.name for part in parts if part.name))
            summary = f"{verb} {_counted(len(loaded), noun)}" + (names and f": {shorten(names)}")
            cause = loaded[0].call or _tool_call_naming(call, parts[0].name) or request
            yield _event(kind, call, summary, sum(each.tokens for each in loaded), cause)


def _tool_call_naming(call: MeteredCall, name: str | None) -> Block | None:
    """The tool call, new in this window, whose arguments hold the name.

    Frameworks often answer a call to load something with a message of their own.
    """
    tool_calls = (
        each.block for each in call.new_blocks if each.block.part.category == "tool_calls"
    )
    return next((block for block in tool_calls if name and name in block.part.text), None)


def _removal_events(
    call: MeteredCall, before: MeteredCall, request: Block | None
) -> Iterator[TimelineEvent]:
    drop = max(before.input_tokens - call.input_tokens, 0)
    if (target := call.turn.rewound_to) is not None:
        summary = f"Went back to turn {target}" if target else "Went back to the start"
        yield _event("rewind", call, summary, drop, request)
    if call.turn.compacted:
        summary = f"Compacted from {before.input_tokens:,} to {call.input_tokens:,} tokens"
        cause = next(
            (each.block for each in call.new_blocks if each.block.part.category == "summary"),
            request,
        )
        yield _event("compaction", call, summary, drop, cause)
    if target is not None or call.turn.compacted:
        return
    if evicted := _evicted(call):
        kinds = Counter(each.block.part.category.replace("_", " ") for each in evicted)
        listed = ", ".join(f"{kind} ({count})" for kind, count in kinds.most_common())
        tokens = sum(each.tokens for each in evicted)
        yield _event("eviction", call, f"Dropped from the window: {listed}", tokens, request)
    elif drop >= _UNEXPLAINED_DROP and call.is_comparable_with(before) and not call.removed_blocks:
        summary = f"The window shrank by {drop:,} tokens; the trace does not say what left"
        yield _event("eviction", call, summary, drop, request)


def _evicted(call: MeteredCall) -> list[WindowBlock]:
    """What left, apart from old reasoning and from a preamble that was only rewritten."""
    arrived = {each.block.part.category for each in call.new_blocks}
    routine = {"reasoning"} | arrived & {"system", "tool_definitions", "memory", "skills"}
    return [each for each in call.removed_blocks if each.block.part.category not in routine]


def _memory_write_target(block: Block) -> str | None:
    part = block.part
    if part.category != "tool_calls" or not part.name:
        return None
    file = _MEMORY_FILE.search(part.text[:2_000])
    if not file and not _is_memory_tool(part.name):
        return None
    operation = _OPERATION.search(part.text[:2_000])
    if effect_on_storage(operation[1] if operation else part.name) != "write":
        return None
    return shorten(file[1]) if file else "memory"


def _is_memory_tool(name: str) -> bool:
    """True for `save_memory` and `memory_update`, and not for `set_memory_limit`."""
    if not (found := _MEMORY_TOOL.search(name.lower())):
        return False
    return found["next_word"] in (None, "", "tool") or bool(effect_on_storage(found["next_word"]))


def _event(
    kind: EventKind, call: MeteredCall, summary: str, tokens: int, cause: Block | None
) -> TimelineEvent:
    trigger = cite(cause, "trigger") if cause and cause.part.text else None
    return TimelineEvent(
        kind=kind, turn=call.number, summary=summary, tokens=tokens, trigger=trigger
    )


def _counted(count: int, noun: str) -> str:
    return f"{count} {noun}" + "s" * (count != 1)
