"""Model calls and tool spans, while assembly links them and groups them into threads."""

from __future__ import annotations

from dataclasses import dataclass, field

from rapidfuzz import fuzz

from rotscope_collector.assembly.parsed_records import ParsedRecord
from rotscope_collector.dialects.advice import LOSSES
from rotscope_collector.dialects.facts import ModelCall, Parts, ToolRun, has_text

Key = tuple[object, ...]  # a hashable key by which calls find each other, such as ("trace", id)

REPLY_CATEGORIES = frozenset({"assistant", "tool_calls", "reasoning"})
SAME_PROMPT_PERCENT = 85  # a date or a counter in a system prompt leaves it well above this
_COMPARED_CHARS = 1500


@dataclass(slots=True, eq=False)
class ToolSpan:
    parsed: ParsedRecord
    run: ToolRun
    parent_tools: tuple[ToolSpan, ...]
    caller: LinkedCall | None = None


@dataclass(slots=True, eq=False)
class LinkedCall:
    """A model call, with its place among the other calls and tool spans."""

    parsed: ParsedRecord  # the record that gives it its identity and its time
    facts: ModelCall  # merged from all the records of it
    groups: tuple[str, ...]  # the group keys of those records
    emitters: frozenset[str]  # and the libraries that wrote them
    conversation_id: str | None = None
    agent: str | None = None
    parent_tools: tuple[ToolSpan, ...] = ()  # the tools running it, outermost first
    tool_spans: list[ToolSpan] = field(default_factory=list)  # of the tools that it ran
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
    def lacks_input_text(self) -> bool:
        """True if the text of its input was not recorded."""
        return not has_text(self.messages)

    @property
    def is_damaged(self) -> bool:
        """True if an SDK's limit dropped or cut some of its data."""
        return not LOSSES.isdisjoint(self.facts.warnings)

    @property
    def calls_tools(self) -> bool:
        return bool(self.tool_spans) or any(p.category == "tool_calls" for p in self.facts.output)

    def sort_key(self) -> tuple[int, int, str, str]:
        return self.start, self.end, self.parsed.group, self.parsed.span_id

    def scopes(self) -> list[Key]:
        """The keys of its conversation and traces, under which related calls may be found."""
        traces: list[Key] = [("trace", group) for group in self.groups]
        return [("conversation", self.conversation_id), *traces] if self.conversation_id else traces

    def extends(self, earlier: LinkedCall) -> bool:
        """True if its messages start with all those of the earlier call."""
        prefix = earlier.messages
        return self.messages[: len(prefix)] == prefix

    def conversation_differs(self, other: LinkedCall) -> bool:
        mine, theirs = self.conversation_id, other.conversation_id
        return bool(mine and theirs and mine != theirs)

    def prompt_similarity(self, other: LinkedCall) -> float:
        """How alike the two system prompts are, in percent. An unrecorded one may be anything."""
        mine, theirs = self.facts.window, other.facts.window
        if mine.system == theirs.system:
            return 100
        if any(w.lost != "nothing" and not w.system for w in (mine, theirs)):
            return 100
        return fuzz.ratio(_system_prompt_start(mine.system), _system_prompt_start(theirs.system))

    def is_same_agent(self, other: LinkedCall) -> bool:
        """Whether the same agent seems to have made both."""
        named_apart = self.agent and other.agent and self.agent != other.agent
        return not named_apart and self.prompt_similarity(other) >= SAME_PROMPT_PERCENT


def _system_prompt_start(system: Parts) -> str:
    return "".join(part.text[:_COMPARED_CHARS] for part in system[:8])[:_COMPARED_CHARS]
