"""How numbers and the report's terms are written. Numbers are as in the terminal."""

from __future__ import annotations

from datetime import UTC, date, datetime

from rotscope_analyzers.model import Category, RunKind
from rotscope_analyzers.report import Onset, Verdict
from rotscope_analyzers.views.fleet import ANY_ROT
from rotscope_analyzers.views.number_formats import counted as counted
from rotscope_analyzers.views.number_formats import dollars as dollars
from rotscope_analyzers.views.number_formats import spend as spend
from rotscope_analyzers.views.number_formats import tokens as tokens

# In the order of the stack, bottom first. What a trace does not hold is mostly the system prompt.
CATEGORIES: dict[Category, str] = {
    "unattributed": "Unattributed",
    "system": "System",
    "tool_definitions": "Tool definitions",
    "skills": "Skills",
    "memory": "Memory",
    "summary": "Summary",
    "retrieved": "Retrieved",
    "media": "Media",
    "user": "User",
    "assistant": "Assistant",
    "reasoning": "Reasoning",
    "tool_calls": "Tool calls",
    "tool_results": "Tool results",
}
RUN_KINDS: dict[RunKind, str] = {"subagent": "Sub-agent", "side": "Side call"}
VERDICT_MEANINGS: dict[Verdict, str] = {
    "poisoned": "A wrong belief entered and survived the evidence against it",
    "stuck": "The agent repeats itself and learns nothing new",
    "diluted": "The window filled with useless tokens, or what mattered was dropped or drowned",
    "recovered": "Something went wrong, and the run got past it",
    "clean": "No evidence of rot",
    "unknown": "The trace holds too little to say",
}
_ONSET_OPENINGS: dict[Verdict, str] = {
    "poisoned": "Poisoned at",
    "stuck": "Stuck since",
    "diluted": "Diluted from",
}


def term(name: str) -> str:
    """A finding's or an event's kind, for people: "Refuted belief"."""
    return "Any rot" if name == ANY_ROT else name.replace("_", " ").capitalize()


def verdict_line(verdict: Verdict, onset: Onset | None) -> tuple[str, str]:
    """The verdict, and a clause: where it first shows if that is later, or where it went wrong."""
    if onset and verdict == "recovered":
        return "Recovered", f", after going wrong at turn {onset.turn:,}"
    if onset is None or verdict not in _ONSET_OPENINGS:
        return verdict.capitalize(), ""
    later = f", first visible at turn {onset.symptom_turn:,}"
    opening = f"{_ONSET_OPENINGS[verdict]} turn {onset.turn:,}"
    return opening, later if onset.symptom_turn != onset.turn else ""


def percent(share: float) -> str:
    return "<1%" if 0 < share < 0.005 else f"{share:.0%}"


def turn_span(first: int, last: int) -> str:
    return f"turn {first:,}" if first >= last else f"turns {first:,}–{last:,}"


def format_time(seconds: float | None) -> str | None:
    """Unix seconds for people: "9 Mar 2026, 14:05 UTC". None if missing or out of range."""
    try:
        when = datetime.fromtimestamp(seconds, UTC) if seconds else None
    except (OverflowError, OSError, ValueError):
        return None
    return f"{when.day} {when:%b %Y, %H:%M} UTC" if when else None


def days(name: str) -> str:
    """A day of the Fleet page, or "DAY to DAY", for people: "9–11 Mar 2026"."""
    first, last = date.fromisoformat(name[:10]), date.fromisoformat(name[-10:])
    end = f"{last.day} {last:%b %Y}"
    if (first.year, first.month) == (last.year, last.month):
        return end if first == last else f"{first.day}–{end}"
    return f"{first.day} {first:%b}{f' {first.year}' * (first.year != last.year)} to {end}"


def clip(text: str, limit: int) -> str:
    line = " ".join(text[: limit * 4].split())
    return line if len(line) <= limit else f"{line[: limit - 1].rstrip()}…"


def file_name(source: str) -> str:
    return source.replace("\\", "/").rpartition("/")[2]


def title(task: str, source: str = "") -> str:
    return task.strip() or file_name(source) or "A run whose request was not captured"
