"""Which runs a command or a page is about: a span of time, and values by key."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Protocol

from msgspec import Struct, field

from rotscope_analyzers.model import Outcome

TAGS = "tags"  # the one attribute that holds several values, joined by commas
# Every run has these, whatever its attributes.
OWN_KEYS = ("model", "agent", "version", "verdict", "outcome", "conversation")


class FilterableRun(Protocol):
    """A report, or its summary."""

    id: str
    parent_id: str | None
    source: str
    model: str | None
    agent: str | None
    agent_version: str | None
    conversation_id: str | None
    attributes: dict[str, str]
    outcome: Outcome | None

    @property
    def verdict(self) -> str: ...


class Selection(Struct, frozen=True):
    since: float | None = None  # Unix seconds
    until: float | None = None  # the first moment that is left out
    where: dict[str, list[str]] = field(default_factory=dict)  # every key, with any of its values

    @property
    def is_timed(self) -> bool:
        return self.since is not None or self.until is not None

    def covers(self, first: float | None, last: float | None = None) -> bool:
        """True if the moment, or any of the span, is in range. An unknown time is in no range."""
        if first is None:
            return not self.is_timed
        is_late = self.until is not None and first >= self.until
        return not is_late and (self.since is None or (last or first) >= self.since)

    def accepts(self, pairs: Iterable[tuple[str, str]]) -> bool:
        """True if the (key, value) pairs have one of the wanted values for every key of `where`."""
        met = {key for key, value in pairs if value in self.where.get(key, ())}
        return len(met) == len(self.where)


def labels(run: FilterableRun) -> list[tuple[str, str]]:
    """Each key and value that the run can be filtered or split by."""
    outcome = outcome_name(run.outcome)
    own = (run.model, run.agent, run.agent_version, run.verdict, outcome, run.conversation_id)
    pairs = [(key, value) for key, value in zip(OWN_KEYS, own, strict=True) if value]
    for key, text in run.attributes.items():
        if key not in OWN_KEYS:
            pairs += [(key, value) for value in (text.split(",") if key == TAGS else [text])]
    return pairs


def outcome_name(outcome: Outcome | None) -> str:
    if outcome is None or outcome.passed is None:
        return "unknown"
    return "passed" if outcome.passed else "failed"
