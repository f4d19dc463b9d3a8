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
    """Reads each step once, however often a growing run is reported."""

    def __init__(self, steps: Sequence[MeteredCall], window_blocks: dict[int, WindowBlock]) -> None:
        self._steps, self._window_blocks = steps, window_blocks
        self._read = 0
        self._request: Block | None = None
        self._events: list[TimelineEvent] = []
        self._writes: dict[int, WindowBlock] = {}  # by position; the next call corrects their sizes

    def events(self) -> list[TimelineEvent]:
        for index in range(self._read, len(self._steps)):
            self._add(self._steps[index], self._steps[index - 1] if index else None)
        self._read = len(self._steps)
        events = list(self._events)
        for position, held in self._writes.items():
            events[position] = replace(events[position], tokens=held.tokens)
        return events

    def _add(self, step: MeteredCall, before: MeteredCall | None) -> None:
        events = self._events
        for block in (held.block for held in step.new):
            if block.part.category == "user" and block.part.text and not block.part.injected:
                self._request = block
        if before:
            events += _losses(step, before, self._request)
        events += _loads(step, self._request)
        for block in step.turn.output:
            if target := _memory_written(block):
                self._writes[len(events)] = self._window_blocks[block.id]
                events.append(_event("memory_write", step, f"Wrote to {target}", 0, block))
        if error := step.turn.info.error:
            events.append(_event("error", step, f"The call failed: {shorten(error)}", 0, None))


def _loads(step: MeteredCall, request: Block | None) -> Iterator[TimelineEvent]:
    for category, (kind, verb, noun) in _LOADS.items():
        loaded = [held for held in step.new if held.block.part.category == category]
        if category == "skills":  # one with no name is the list of those on offer
            loaded = [held for held in loaded if held.block.part.name or held.call]
        if loaded:
            parts = [held.block.part for held in loaded]
            names = ", ".join(dict.fromkeys(part.name for part in parts if part.name))
            summary = f"{verb} {_count(len(loaded), noun)}" + (names and f": {shorten(names)}")
            cause = loaded[0].call or _call_naming(step, parts[0].name) or request
            yield _event(kind, step, summary, sum(held.tokens for held in loaded), cause)


def _call_naming(step: MeteredCall, name: str | None) -> Block | None:
    """Frameworks often answer a call to load something with a message of their own."""
    calls = (t.block for t in step.new if t.block.part.category == "tool_calls")
    return next((call for call in calls if name and name in call.part.text), None)


def _losses(
    step: MeteredCall, before: MeteredCall, request: Block | None
) -> Iterator[TimelineEvent]:
    drop = max(before.input_tokens - step.input_tokens, 0)
    if (target := step.turn.rewound_to) is not None:
        summary = f"Went back to turn {target}" if target else "Went back to the start"
        yield _event("rewind", step, summary, drop, request)
    if step.turn.compacted:
        summary = f"Compacted from {before.input_tokens:,} to {step.input_tokens:,} tokens"
        cause = next((t.block for t in step.new if t.block.part.category == "summary"), request)
        yield _event("compaction", step, summary, drop, cause)
    if target is not None or step.turn.compacted:
        return
    if evicted := _evicted(step):
        kinds = Counter(held.block.part.category.replace("_", " ") for held in evicted)
        listed = ", ".join(f"{kind} ({count})" for kind, count in kinds.most_common())
        tokens = sum(held.tokens for held in evicted)
        yield _event("eviction", step, f"Dropped from the window: {listed}", tokens, request)
    elif drop >= _UNEXPLAINED_DROP and step.is_comparable_with(before) and not step.left:
        summary = f"The window shrank by {drop:,} tokens; the trace does not say what left"
        yield _event("eviction", step, summary, drop, request)


def _evicted(step: MeteredCall) -> list[WindowBlock]:
    """What left, apart from old reasoning and from a preamble that was only rewritten."""
    arrived = {held.block.part.category for held in step.new}
    routine = {"reasoning"} | arrived & {"system", "tool_definitions", "memory", "skills"}
    return [held for held in step.left if held.block.part.category not in routine]


def _memory_written(block: Block) -> str | None:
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
    kind: EventKind, step: MeteredCall, summary: str, tokens: int, cause: Block | None
) -> TimelineEvent:
    trigger = cite(cause, "trigger") if cause and cause.part.text else None
    return TimelineEvent(
        kind=kind, turn=step.number, summary=summary, tokens=tokens, trigger=trigger
    )


def _count(count: int, noun: str) -> str:
    return f"{count} {noun}" + "s" * (count != 1)
