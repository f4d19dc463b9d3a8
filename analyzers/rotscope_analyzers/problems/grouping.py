"""Group the occurrences of many runs into problems, the most harmful first."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from typing import Literal

from msgspec import Struct

from rotscope_analyzers import statistics
from rotscope_analyzers.language.normalize import normalize
from rotscope_analyzers.language.terms import terms
from rotscope_analyzers.problems.occurrences import Occurrence
from rotscope_analyzers.report import SCHEMA_VERSION, SEVERITIES, Severity
from rotscope_analyzers.statistics import MIN_RUNS

QUOTES = 3
FEWEST_IN_ONE_RUN = 3  # times that an incident must recur, if no other run has it
TREND_PERIODS = 12
MOST_SPLITS = 12
MOST_WORDINGS = 50
SAME_CORRECTION = 0.6  # the share of their terms that two wordings have in common
_COMPARED_PER_TERM = 20

Trend = Literal["rising", "falling", "unclear"]


class RunProblems(Struct, gc=False):
    """A run whose content could be judged. Side calls are not among them."""

    id: str
    parent_id: str | None
    source: str
    started_at: float | None
    passed: bool | None
    groups: Sequence[str]  # its values of the key that the runs are split by
    occurrences: Sequence[Occurrence]


class Share(Struct, frozen=True):
    """Some of a number of runs, with a 95% interval."""

    count: int
    of: int
    rate: float
    low: float
    high: float


class Quote(Struct, frozen=True):
    run_id: str
    source: str
    turn: int
    speaker: str
    quote: str


class Problem(Struct, kw_only=True):
    fingerprint: str
    fingerprints: list[str]  # with those of a correction's other wordings
    kind: str  # tool_error, rejected_call, correction, or that of its findings
    severity: Severity | None  # of its worst finding
    title: str
    fix: str
    instruction: str  # a line for the agent's instructions
    tools: list[str]
    runs: list[str]  # the newest first
    run_count: int
    count: int  # of times, in all its runs
    failed: int
    failure_with: Share | None  # None where no outcome is known
    failure_without: Share | None
    goes_with_failure: bool  # chance does not explain the difference between those two
    wasted_tokens: int
    wasted_usd: float | None
    first_seen: float | None
    last_seen: float | None
    trend: Trend | None  # the later half of the runs against the earlier; None with too few
    history: list[float | None]  # its share of the runs in equal periods; None for an empty one
    split: dict[str, Share]
    quotes: list[Quote]


class Problems(Struct, kw_only=True):
    schema_version: int = SCHEMA_VERSION
    runs: int
    passed: int
    failed: int
    ranked_by: Literal["failures", "runs"]
    muted: int  # problems that were left out
    total: int  # of the problems, of which an answer may hold only the first
    problems: list[Problem]


_Members = list[tuple[RunProblems, Occurrence]]


def problems(
    runs: Iterable[RunProblems], muted: Collection[str] = (), limit: int | None = None
) -> Problems:
    population = _Population(runs)
    groups = [group for group in _groups(population.runs) if _recurs(group)]
    shown = [g for g in groups if not (muted and any(o.fingerprint in muted for _, o in g))]
    passed, failed = (population.outcomes[each] for each in (True, False))
    by_failures = passed + failed >= MIN_RUNS and passed > 0 and failed > 0
    # Many problems are compared at once; at 95% each, one would often seem to matter.
    level = statistics.shared_confidence(sum(len(group) >= MIN_RUNS for group in shown))
    shown.sort(key=lambda group: population.harm(group, level, by_failures))
    return Problems(
        runs=len(population.runs),
        passed=passed,
        failed=failed,
        ranked_by="failures" if by_failures else "runs",
        muted=len(groups) - len(shown),
        total=len(shown),
        problems=[_problem(group, population, level) for group in shown[:limit]],
    )


class _Population:
    """All the runs, which each problem's own are set against."""

    def __init__(self, runs: Iterable[RunProblems]) -> None:
        self.runs = sorted(runs, key=lambda run: (run.started_at or 0, run.source, run.id))
        self._by_id = {run.id: run for run in self.runs}
        self.outcomes = Counter(run.passed for run in self.runs)
        self._times = [run.started_at for run in self.runs if run.started_at]
        self._periods = Counter(map(self._period, self._times))
        self._middle = self._times[len(self._times) // 2] if self._times else 0
        self._early = sum(time < self._middle for time in self._times)
        self._splits = Counter(name for run in self.runs for name in run.groups)

    def harm(self, group: _Members, level: float, by_failures: bool) -> tuple[object, ...]:
        """Lower is worse. Failures beyond those that the other runs would lead one to expect."""
        is_clear, excess = False, 0.0
        if by_failures:
            having, others = self.failures(group)
            is_clear = _differs(others, having, level) > 0
            excess = having[0] - having[1] * others[0] / others[1] if others[1] else 0
        tokens = sum(each.tokens for _, each in group)
        return not is_clear, -max(round(excess), 0), -len(group), -tokens, group[0][1].fingerprint

    def failures(self, group: _Members) -> tuple[tuple[int, int], tuple[int, int]]:
        """Failed runs and runs with an outcome: of those with the problem, and of the rest."""
        judged = {run.id: run.passed for run in (self._judged(run) for run, _ in group)}
        counts = Counter(judged.values())
        failed, passed = self.outcomes[False] - counts[False], self.outcomes[True] - counts[True]
        return (counts[False], counts[False] + counts[True]), (failed, failed + passed)

    def trend(self, times: list[float], level: float) -> Trend | None:
        late, hits = len(self._times) - self._early, sum(time < self._middle for time in times)
        if min(self._early, late, len(times)) < MIN_RUNS:
            return None
        change = _differs((hits, self._early), (len(times) - hits, late), level)
        return "rising" if change > 0 else "falling" if change < 0 else "unclear"

    def history(self, times: list[float]) -> list[float | None]:
        hits, sizes = Counter(map(self._period, times)), self._periods
        periods = range(TREND_PERIODS if times and len(sizes) > 1 else 0)
        return [hits[each] / sizes[each] if sizes[each] else None for each in periods]

    def split(self, group: _Members) -> dict[str, Share]:
        hits = Counter(name for run, _ in group for name in run.groups)
        names = dict(self._splits.most_common(MOST_SPLITS))
        return {
            name: share(hits[name], self._splits[name]) for name in self._splits if name in names
        }

    def _judged(self, run: RunProblems) -> RunProblems:
        """A sub-agent has no outcome of its own, and answers for that of the run above it."""
        seen = set()
        while run.passed is None and run.parent_id in self._by_id and run.id not in seen:
            seen.add(run.id)
            run = self._by_id[run.parent_id]
        return run

    def _period(self, time: float) -> int:
        first, last = self._times[0], self._times[-1]
        return min(int((time - first) / (last - first or 1) * TREND_PERIODS), TREND_PERIODS - 1)


def _groups(runs: list[RunProblems]) -> Iterable[_Members]:
    """Corrections in like words go under the fingerprint of the earliest."""
    groups: dict[str, _Members] = defaultdict(list)
    wordings = _Wordings()
    for run in runs:
        for each in run.occurrences:
            is_prose = each.kind == "correction"
            groups[wordings.first_like(each) if is_prose else each.fingerprint].append((run, each))
    return groups.values()


class _Wordings:
    def __init__(self) -> None:
        self._firsts: dict[str, str] = {}
        self._by_term: dict[str, list[tuple[str, set[str]]]] = defaultdict(list)

    def first_like(self, correction: Occurrence) -> str:
        if (own := correction.fingerprint) not in self._firsts:
            words = terms(normalize(correction.quote))
            near = (each for w in sorted(words) for each in self._by_term[w][:_COMPARED_PER_TERM])
            alike = (f for f, old in near if len(old & words) >= SAME_CORRECTION * len(old | words))
            self._firsts[own] = next(alike, own)
            if self._firsts[own] == own:
                for word in words:
                    self._by_term[word].append((own, words))
        return self._firsts[own]


def _recurs(group: _Members) -> bool:
    first = group[0][1]
    return len(group) > 1 or first.severity is not None or first.count >= FEWEST_IN_ONE_RUN


def _problem(group: _Members, population: _Population, level: float) -> Problem:
    runs = list({run.id: run for run, _ in group}.values())
    found = [each for _, each in group]
    times = [run.started_at for run in runs if run.started_at]
    having, others = population.failures(group)
    prices = [each.usd for each in found if each.usd is not None]
    (fix, instruction), _ = Counter((o.fix, o.instruction) for o in found).most_common(1)[0]
    severities = {each.severity for each in found}
    return Problem(
        fingerprint=found[0].fingerprint,
        fingerprints=list(dict.fromkeys(each.fingerprint for each in found))[:MOST_WORDINGS],
        kind=found[0].kind,
        severity=next((each for each in reversed(SEVERITIES) if each in severities), None),
        title=_title(found),
        fix=fix,
        instruction=instruction,
        tools=[tool for tool, _ in Counter(each.tool for each in found).most_common(5) if tool],
        runs=[run.id for run in reversed(runs)],
        run_count=len(runs),
        count=sum(each.count for each in found),
        failed=having[0],
        failure_with=share(*having) if having[1] else None,
        failure_without=share(*others) if having[1] and others[1] else None,
        goes_with_failure=_differs(others, having, level) > 0,
        wasted_tokens=sum(each.tokens for each in found),
        wasted_usd=sum(prices) if prices else None,
        first_seen=min(times, default=None),
        last_seen=max(times, default=None),
        trend=population.trend(times, level),
        history=population.history(times),
        split=population.split(list({run.id: (run, o) for run, o in group}.values())),
        quotes=_quotes(group),
    )


def _title(found: list[Occurrence]) -> str:
    """A finding's summary has its own run's values, so for several it is only an example."""
    title, count = Counter(each.title for each in found).most_common(1)[0]
    is_example = count < len(found) and title.endswith((".", "。"))
    return (
        f"{found[0].kind.replace('_', ' ').capitalize()}, such as: {title}" if is_example else title
    )


def _quotes(group: _Members) -> list[Quote]:
    """From the newest runs, in different words where there are any."""
    newest = group[: -100 * QUOTES : -1]
    distinct = {each.quote: run.id for run, each in reversed(newest)}
    chosen = sorted(newest, key=lambda pair: distinct[pair[1].quote] != pair[0].id)[:QUOTES]
    return [Quote(run.id, run.source, o.turn, o.speaker, o.quote) for run, o in chosen]


def _differs(before: tuple[int, int], after: tuple[int, int], level: float) -> int:
    """1 if the second rate is clearly higher, -1 if clearly lower, and else 0."""
    if min(before[1], after[1]) < MIN_RUNS:
        return 0
    change = statistics.rate_difference(before, after, level)
    return (change.low > 0) - (change.high < 0)


def share(count: int, of: int) -> Share:
    interval = statistics.rate(count, of)
    return Share(count, of, interval.estimate, interval.low, interval.high)
