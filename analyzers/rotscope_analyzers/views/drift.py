"""Which rates differ between versions, models and days by more than chance allows."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import Literal

from msgspec import Struct

from rotscope_analyzers import statistics
from rotscope_analyzers.statistics import MIN_RUNS, Interval

Dimension = Literal["day", "model", "version"]

SIDE_DAYS = 7  # days with runs that are compared on each side of a day
MAX_CHANGES = 10


class RunGroup(Struct, frozen=True):
    """The runs of one day, model or agent version, or of several days."""

    name: str
    runs: int
    hits: dict[str, int]  # runs with each kind of finding, and with ANY_ROT

    def count(self, kind: str) -> tuple[int, int]:
        """The runs with this kind of finding, and all the runs."""
        return self.hits.get(kind, 0), self.runs


class GroupComparison(Struct, frozen=True):
    dimension: Dimension
    before: RunGroup
    after: RunGroup

    @property
    def has_enough_runs(self) -> bool:
        return min(self.before.runs, self.after.runs) >= MIN_RUNS


class RateChange(Struct, frozen=True):
    """A difference in a rate that chance does not explain."""

    dimension: Dimension
    kind: str
    before: RunGroup
    after: RunGroup
    difference: Interval
    day: str | None = None  # on which it stepped, for a change between days


def day_comparisons(days: Sequence[RunGroup]) -> list[GroupComparison]:
    """For each day but the first: it and the days after it, against the days before it."""
    return [
        GroupComparison("day", _pooled(days[:n][-SIDE_DAYS:]), _pooled(days[n : n + SIDE_DAYS]))
        for n in range(1, len(days))
    ]


def changes(comparisons: Sequence[GroupComparison]) -> list[RateChange]:
    """Changes beyond chance, largest first. One that shows on several days keeps its clearest."""
    tests = [(c, kind) for c in comparisons for kind in sorted(c.before.hits | c.after.hits)]
    # Dozens of rates are compared at once; at 95% each, one would nearly always seem to move.
    confidence = statistics.shared_confidence(len(tests))
    found: dict[object, RateChange] = {}
    for each, kind in sorted(tests, key=lambda test: _chi_squared(*test)):
        before, after = each.before, each.after
        difference = statistics.rate_difference(before.count(kind), after.count(kind), confidence)
        if difference.excludes_zero:
            day = after.name.partition(" ")[0] if each.dimension == "day" else None
            key = (kind, difference.estimate > 0) if day else len(found)
            found[key] = RateChange(each.dimension, kind, before, after, difference, day)
    return sorted(found.values(), key=lambda change: -abs(change.difference.estimate))[:MAX_CHANGES]


def _chi_squared(comparison: GroupComparison, kind: str) -> float:
    """Pearson's chi-squared of the two sides."""
    (old, before), (new, after) = comparison.before.count(kind), comparison.after.count(kind)
    hits, runs = old + new, before + after
    return runs * (old * after - new * before) ** 2 / (before * after * hits * (runs - hits) or 1)


def _pooled(days: Sequence[RunGroup]) -> RunGroup:
    name = " to ".join(dict.fromkeys((days[0].name, days[-1].name)))
    hits = sum((Counter(day.hits) for day in days), Counter[str]())
    return RunGroup(name, sum(day.runs for day in days), dict(hits))
