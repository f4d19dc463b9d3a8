"""Whether one set of runs is worse than another."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Sequence
from statistics import fmean
from typing import Literal

from msgspec import Struct, field

from rotscope_analyzers import statistics
from rotscope_analyzers.report import SCHEMA_VERSION
from rotscope_analyzers.selection import labels
from rotscope_analyzers.statistics import CONFIDENCE, MIN_RUNS, Interval
from rotscope_analyzers.views.summary import ROTTEN, RunSummary

Topic = Literal["outcomes", "findings", "tokens", "cost"]
Result = Literal["worse", "better", "unclear", "too_little_data"]

TASK = "task"  # the attribute that names a run's task; without it, the opening request does
PAIRED_SHARE = 0.5  # of each side's runs, that must have a task in common for pairing
MOST_GROUPS = 20


class Measure(Struct, frozen=True):
    """A share of the runs, for outcomes and findings; else a mean for each run. More is worse."""

    topic: Topic
    name: str
    baseline: float | None
    candidate: float | None
    difference: Interval | None
    result: Result


class Comparison(Struct, kw_only=True):
    schema_version: int = SCHEMA_VERSION
    baseline_runs: int
    candidate_runs: int
    confidence: float  # that all the intervals hold at once
    tokens_estimated: bool
    measures: list[Measure]
    paired_tasks: int = 0  # 0 if the sides were taken as independent samples
    unpaired_runs: int = 0  # left out, because only one side has their task
    now_failing: list[str] = field(default_factory=list)  # tasks that always passed before
    now_passing: list[str] = field(default_factory=list)
    groups: dict[str, Comparison] = field(default_factory=dict)  # for each value of a key


class _Sample(Struct):
    """A run with its sub-agents and side calls, which are no independent samples."""

    root: RunSummary
    flags: set[str]  # its kinds of finding, and _ROTTEN if a verdict is rotten
    tokens: int = 0
    usd: float | None = 0.0
    is_judged: bool = False
    is_estimated: bool = False

    @property
    def task(self) -> str:
        return self.root.attributes.get(TASK) or self.root.task

    @property
    def failed(self) -> bool | None:
        passed = self.root.outcome.passed if self.root.outcome else None
        return None if passed is None else not passed


_Value = Callable[[_Sample], float | None]
_ROTTEN = "rotten runs"


def compare(
    baseline: Sequence[RunSummary],
    candidate: Sequence[RunSummary],
    confidence: float = CONFIDENCE,
    by: str | None = None,
) -> Comparison:
    before, after = _attempts(baseline), _attempts(candidate)
    whole = _compare(before, after, confidence)
    old, new = (_by_value(side, by) for side in (before, after))
    shared = sorted(old.keys() & new.keys(), key=lambda v: (-len(old[v]) - len(new[v]), v))
    level = statistics.shared_confidence(len(shared[:MOST_GROUPS]), confidence)
    whole.groups = {
        value: _compare(old[value], new[value], level) for value in shared[:MOST_GROUPS]
    }
    return whole


def _compare(before: list[_Sample], after: list[_Sample], confidence: float) -> Comparison:
    tasks, total = _shared_tasks(before, after), len(before) + len(after)
    if tasks:
        before, after = ([each for each in side if each.task in tasks] for side in (before, after))
    both = [*before, *after]
    kinds = sorted({flag for each in both for flag in each.flags} - {_ROTTEN})
    wanted: list[tuple[Topic, str, _Value]] = [
        *(("findings", flag, _flag_value(flag)) for flag in (_ROTTEN, *kinds)),
        ("tokens", "tokens per run", lambda each: each.tokens),
        ("cost", "cost per run", lambda each: each.usd),
    ]
    if any(each.failed is not None for each in both):
        wanted.insert(0, ("outcomes", "failed runs", lambda each: each.failed))
    level = statistics.shared_confidence(len(wanted), confidence)
    changes = _task_means(before, after, lambda each: each.failed) if tasks else {}
    return Comparison(
        baseline_runs=len(before),
        candidate_runs=len(after),
        confidence=confidence,
        tokens_estimated=any(each.is_estimated for each in both),
        measures=[_measure(*each, before, after, bool(tasks), level) for each in wanted],
        paired_tasks=len(tasks),
        unpaired_runs=total - len(both),
        now_failing=[task for task, pair in changes.items() if pair == (0, 1)],
        now_passing=[task for task, pair in changes.items() if pair == (1, 0)],
    )


def _attempts(runs: Sequence[RunSummary]) -> list[_Sample]:
    by_id = {run.id: run for run in runs}
    attempts: dict[int, _Sample] = {}
    for run in runs:
        root = _root(run, by_id)
        attempt = attempts.setdefault(id(root), _Sample(root, set()))
        attempt.flags.update(filter(run.has, run.findings), [_ROTTEN] * (run.verdict in ROTTEN))
        attempt.is_judged |= run.verdict != "unknown"
        attempt.is_estimated |= run.totals.tokens_estimated
        attempt.tokens += run.totals.input_tokens + run.totals.output_tokens
        usd = run.totals.cost_usd
        attempt.usd = None if attempt.usd is None or usd is None else attempt.usd + usd
    return list(attempts.values())


def _root(run: RunSummary, by_id: dict[str, RunSummary]) -> RunSummary:
    seen = {run.id}
    while (parent := by_id.get(run.parent_id or "")) and parent.id not in seen:
        seen.add(parent.id)
        run = parent
    return run


def _by_value(attempts: list[_Sample], by: str | None) -> dict[str, list[_Sample]]:
    groups = defaultdict(list)
    if by:
        for attempt in attempts:
            for value in (value for key, value in labels(attempt.root) if key == by):
                groups[value].append(attempt)
    return groups


def _shared_tasks(before: list[_Sample], after: list[_Sample]) -> set[str]:
    """The tasks to pair by; none unless they are several, and cover most of both sides."""
    shared = {each.task for each in before} & {each.task for each in after} - {""}
    covered = (fmean(each.task in shared for each in side) for side in (before, after))
    return shared if len(shared) >= MIN_RUNS and min(covered) > PAIRED_SHARE else set()


def _flag_value(flag: str) -> _Value:
    return lambda attempt: flag in attempt.flags if attempt.is_judged else None


def _task_means(
    before: list[_Sample], after: list[_Sample], value: _Value
) -> dict[str, tuple[float, float]]:
    """Each task's mean on both sides, so that a task with many trials counts once."""
    sides: tuple[dict[str, list[float]], ...] = defaultdict(list), defaultdict(list)
    for side, attempts in zip(sides, (before, after), strict=True):
        for attempt in attempts:
            if (known := value(attempt)) is not None:
                side[attempt.task].append(known)
    old, new = sides
    return {task: (fmean(old[task]), fmean(new[task])) for task in old if task in new}


def _measure(
    topic: Topic,
    name: str,
    value: _Value,
    before: list[_Sample],
    after: list[_Sample],
    is_paired: bool,
    level: float,
) -> Measure:
    is_share = topic in ("outcomes", "findings")
    if is_paired:
        pairs = _task_means(before, after, value).values()
        old, new = [a for a, _ in pairs], [b for _, b in pairs]
        step = len({each.task for each in before}) / min(len(before), len(after)) if is_share else 0
        difference = statistics.paired_difference(old, new, level, step)
    else:
        old, new = ([v for v in map(value, side) if v is not None] for side in (before, after))
        if is_share:
            counts = ((int(sum(side)), len(side)) for side in (old, new))
            difference = statistics.rate_difference(next(counts), next(counts), level)
        else:
            difference = statistics.mean_difference(old, new, level)
    means = fmean(old) if old else None, fmean(new) if new else None
    if difference is None or min(len(old), len(new)) < MIN_RUNS:
        return Measure(topic, name, *means, None, "too_little_data")
    if not difference.excludes_zero:
        return Measure(topic, name, *means, difference, "unclear")
    return Measure(topic, name, *means, difference, "worse" if difference.low > 0 else "better")
