"""What a detector raises. `diagnosis/` turns alarms into a report's findings."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal

from rotscope_analyzers.report import Evidence, Severity

# What an alarm is about, as a kind and an identifier:
#   "block": a block, by its id
#   "rule": a rule, by its text
#   "first_answer": an answer that was later revised, by its turn
#   "full_window": a window that was full, by its turn
Link = tuple[Literal["block", "rule", "first_answer", "full_window"], int | str]


@dataclass(slots=True)
class Waste:
    """The tokens that an alarm blames."""

    turns: set[int] = field(default_factory=set)  # turns that were wasted whole
    blocks: dict[int, int] = field(default_factory=dict)  # by block id, its first wasted turn
    uncached: dict[int, int] = field(default_factory=dict)  # by turn, tokens that missed the cache


@dataclass(slots=True, kw_only=True)
class Alarm:
    kind: str  # of finding, such as "loop"; it decides the verdict
    severity: Severity
    origin_turn: int  # where it was caused
    turn: int  # where it first showed
    last_turn: int  # where it last showed
    summary: str
    advice: str
    evidence: list[Evidence]
    closed_turn: int | None = None  # where the run got past it; None while it lasts
    tool: str | None = None  # the name of the tool that it concerns
    waste: Waste = field(default_factory=Waste)
    links: set[Link] = field(default_factory=set)  # alarms that share one are one episode
    refuted_blocks: set[int] = field(default_factory=set)  # ids of those that hold the wrong belief
    other_origins: list[int] = field(default_factory=list)  # other turns that may be the origin
    by_judge: bool = False  # a model's review found it, and no detector
    detector: str = ""  # its id; `analysis.py` fills it in
    belief: str | None = None  # the words or the value that the agent believed
    topic: str = ""  # such as an error's text; part of the fingerprint that groups runs' problems
    fingerprint: str = ""  # in place of the one that follows from the topic
