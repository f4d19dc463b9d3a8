"""What a detector raises. Diagnosis prices alarms and links them into a report's findings."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal

from rotscope_analyzers.report import Evidence, Severity

# Something that an alarm is about: a block by its id, a rule by its text, or by its turn a first
# answer that was then revised, or a window that was full.
Link = tuple[Literal["block", "rule", "first_answer", "full_window"], int | str]


@dataclass(slots=True)
class Waste:
    """The tokens that an alarm blames."""

    turns: set[int] = field(default_factory=set)  # whole calls
    blocks: dict[int, int] = field(default_factory=dict)  # block id: re-sent from this turn on
    uncached: dict[int, int] = field(default_factory=dict)  # turn: tokens that missed the cache


@dataclass(slots=True, kw_only=True)
class Alarm:
    kind: str
    severity: Severity
    origin_turn: int  # where it was caused
    turn: int  # where it first showed
    last_turn: int  # where it last showed
    summary: str
    advice: str
    evidence: list[Evidence]
    closed_turn: int | None = None  # where the run got past it; None while it lasts
    tool: str | None = None
    waste: Waste = field(default_factory=Waste)
    links: set[Link] = field(default_factory=set)  # alarms that share one are one episode
    refuted_blocks: set[int] = field(default_factory=set)  # ids of those that hold the wrong belief
    candidates: list[int] = field(default_factory=list)  # other turns that may be the origin
    by_judge: bool = False
    detector: str = ""
    belief: str | None = None  # the words or the value that the agent believed
    topic: str = ""  # such as an error's text; part of the fingerprint that groups runs' problems
    fingerprint: str = ""  # in place of the one that follows from the topic
