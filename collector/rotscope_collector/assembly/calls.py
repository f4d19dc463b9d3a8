"""Model calls and tool steps while they are being put in their places."""

from __future__ import annotations

from dataclasses import dataclass, field

from rapidfuzz import fuzz

from rotscope_collector.assembly.parsed_records import ParsedRecord
from rotscope_collector.dialects.advice import LOSSES
from rotscope_collector.dialects.facts import ModelCall, Parts, ToolRun, has_text

Key = tuple[object, ...]

REPLY = frozenset({"assistant", "tool_calls", "reasoning"})
SAME_PROMPT = 85  # percent; a date or a counter in a system prompt leaves it well above this
_COMPARED = 1500  # characters


@dataclass(slots=True, eq=False)
class ToolStep:
    parsed: ParsedRecord
    run: ToolRun
    inside: tuple[ToolStep, ...]
    caller: LinkedCall | None = None


@dataclass(slots=True, eq=False)
class LinkedCall:
    parsed: ParsedRecord  # the record that gives it its identity and its time
    facts: ModelCall
    groups: tuple[str, ...]
    emitters: frozenset[str]
    conversation_id: str | None = None
    agent: str | None = None
    inside: tuple[ToolStep, ...] = ()  # the tools that were running it, outermost first
    steps: list[ToolStep] = field(default_factory=list)  # the tools that it ran
    documents: Parts = ()  # what was retrieved for it
    previous: LinkedCall | None = None
    following: list[LinkedCall] = field(default_factory=list)  # without the calls that failed
    summariser: LinkedCall | None = None  # whose reply replaced its history
    is_summariser: bool = False

    @property
    def start(self) -> int:
        return self.parsed.start_ns

    @property
    def end(self) -> int:
        return self.parsed.end_ns

    @property
    def messages(self) -> Parts:
        return self.facts.window.messages

    @property
    def failed(self) -> bool:
        return self.facts.error is not None and not self.facts.output

    @property
    def is_blind(self) -> bool:
        return not has_text(self.messages)

    @property
    def is_damaged(self) -> bool:
        return not LOSSES.isdisjoint(self.facts.warnings)

    @property
    def calls_tools(self) -> bool:
        return bool(self.steps) or any(p.category == "tool_calls" for p in self.facts.output)

    def order(self) -> tuple[int, int, str, str]:
        return self.start, self.end, self.parsed.group, self.parsed.span_id

    def scopes(self) -> list[Key]:
        """Where the calls that it is related to may be found, whatever their content."""
        traces: list[Key] = [("trace", group) for group in self.groups]
        return [("conversation", self.conversation_id), *traces] if self.conversation_id else traces

    def extends(self, earlier: LinkedCall) -> bool:
        held = earlier.messages
        return self.messages[: len(held)] == held

    def conflicts_with(self, other: LinkedCall) -> bool:
        mine, theirs = self.conversation_id, other.conversation_id
        return bool(mine and theirs and mine != theirs)

    def likeness(self, other: LinkedCall) -> float:
        """How alike the two system prompts are, in percent. An unrecorded one may be anything."""
        mine, theirs = self.facts.window, other.facts.window
        if mine.system == theirs.system:
            return 100
        if any(w.lost != "nothing" and not w.system for w in (mine, theirs)):
            return 100
        return fuzz.ratio(_opening(mine.system), _opening(theirs.system))

    def resembles(self, other: LinkedCall) -> bool:
        """Whether the same agent seems to have made both."""
        named_apart = self.agent and other.agent and self.agent != other.agent
        return not named_apart and self.likeness(other) >= SAME_PROMPT


def _opening(system: Parts) -> str:
    return "".join(part.text[:_COMPARED] for part in system[:8])[:_COMPARED]
