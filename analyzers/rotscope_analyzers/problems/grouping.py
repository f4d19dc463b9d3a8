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

MAX_QUOTES = 3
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
    failed: int  # of its runs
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


_Group = list[tuple[RunProblems, Occurrence]]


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
    shown.sort(key=lambda group: population.harm_order(group, level, by_failures))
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
        self._runs_by_period = Counter(map(self._period, self._times))
        self._median_time = self._times[len(self._times) // 2] if self._times else 0
        self._early_runs = sum(time < self._median_time for time in self._times)
        self._runs_by_split = Counter(name for run in self.runs for name in run.groups)

    def harm_order(self, group: _Group, level: float, by_failures: bool) -> tuple[object, ...]:
        """A sort key, worst first: by failures beyond the expected, then by runs and tokens."""
        is_clear, excess = False, 0.0
        if by_failures:
            with_problem, others = self.failure_counts(group)
            is_clear = _rate_direction(others, with_problem, level) > 0
            excess = with_problem[0] - with_problem[1] * others[0] / others[1] if others[1] else 0
        tokens = sum(each.tokens for _, each in group)
        return not is_clear, -max(round(excess), 0), -len(group), -tokens, group[0][1].fingerprint

    def failure_counts(self, group: _Group) -> tuple[tuple[int, int], tuple[int, int]]:
        """Failed runs and runs with an outcome: of those with the problem, and of the rest."""
        judged = {run.id: run.passed for run in (self._run_with_outcome(run) for run, _ in group)}
        counts = Counter(judged.values())
        failed, passed = self.outcomes[False] - counts[False], self.outcomes[True] - counts[True]
        return (counts[False], counts[False] + counts[True]), (failed, failed + passed)

    def trend(self, times: list[float], level: float) -> Trend | None:
        late, hits = (
            len(self._times) - self._early_runs,
            sum(time < self._median_time for time in times),
        )
        if min(self._early_runs, late, len(times)) < MIN_RUNS:
            return None
        change = _rate_direction((hits, self._early_runs), (len(times) - hits, late), level)
        return "rising" if change > 0 else "falling" if change < 0 else "unclear"

    def history(self, times: list[float]) -> list[float | None]:
        hits, sizes = Counter(map(self._period, times)), self._runs_by_period
        periods = range(TREND_PERIODS if times and len(sizes) > 1 else 0)
        return [hits[each] / sizes[each] if sizes[each] else None for each in periods]

    def split(self, group: _Group) -> dict[str, Share]:
        hits = Counter(name for run, _ in group for name in run.groups)
        names = dict(self._runs_by_split.most_common(MOST_SPLITS))
        return {
            name: share(hits[name], self._runs_by_split[name])
            for name in self._runs_by_split
            if name in names
        }

    def _run_with_outcome(self, run: RunProblems) -> RunProblems:
        """The run, or its nearest ancestor with an outcome: a sub-agent has none of its own."""
        seen = set()
        while run.passed is None and run.parent_id in self._by_id and run.id not in seen:
            seen.add(run.id)
            run = self._by_id[run.parent_id]
        return run

    def _period(self, time: float) -> int:
        first, last = self._times[0], self._times[-1]
        return min(int((time - first) / (last - first or 1) * TREND_PERIODS), TREND_PERIODS - 1)


def _groups(runs: list[RunProblems]) -> Iterable[_Group]:
    """The occurrences by problem. Corrections in like words go with the earliest of them."""
    groups: dict[str, _Group] = defaultdict(list)
    matcher = _CorrectionMatcher()
    for run in runs:
        for each in run.occurrences:
            is_prose = each.kind == "correction"
            groups[matcher.group_fingerprint(each) if is_prose else each.fingerprint].append(
                (run, each)
            )
    return groups.values()


class _CorrectionMatcher:
    def __init__(self) -> None:
        self._group_fingerprints: dict[str, str] = {}
        self._by_term: dict[str, list[tuple[str, set[str]]]] = defaultdict(list)

    def group_fingerprint(self, correction: Occurrence) -> str:
        """The fingerprint of the first correction in like words, which may be this one."""
        if (own := correction.fingerprint) not in self._group_fingerprints:
            words = terms(normalize(correction.quote))
            near = (each for w in sorted(words) for each in self._by_term[w][:_COMPARED_PER_TERM])
            alike = (f for f, old in near if len(old & words) >= SAME_CORRECTION * len(old | words))
            self._group_fingerprints[own] = next(alike, own)
            if self._group_fingerprints[own] == own:
                for word in words:
                    self._by_term[word].append((own, words))
        return self._group_fingerprints[own]


def _recurs(group: _Group) -> bool:
    """True if the group is a problem: it recurs, in one run or in several, or has a finding."""
    first = group[0][1]
    return len(group) > 1 or first.severity is not None or first.count >= FEWEST_IN_ONE_RUN


def _problem(group: _Group, population: _Population, level: float) -> Problem:
    runs = list({run.id: run for run, _ in group}.values())
    found = [each for _, each in group]
    times = [run.started_at for run in runs if run.started_at]
    with_problem, others = population.failure_counts(group)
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
        failed=with_problem[0],
        failure_with=share(*with_problem) if with_problem[1] else None,
        failure_without=share(*others) if with_problem[1] and others[1] else None,
        goes_with_failure=_rate_direction(others, with_problem, level) > 0,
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
    """The commonest title. A summary has its own run's values, so may be only an example."""
    title, count = Counter(each.title for each in found).most_common(1)[0]
    is_example = count < len(found) and title.endswith((".", "。"))
    return (
        f"{found[0].kind.replace('_', ' ').capitalize()}, such as: {title}" if is_example else title
    )


def _quotes(group: _Group) -> list[Quote]:
    """Quotes from the newest runs, in different words where there are any."""
    newest = group[: -100 * MAX_QUOTES : -1]
    distinct = {each.quote: run.id for run, each in reversed(newest)}
    chosen = sorted(newest, key=lambda pair: distinct[pair[1].quote] != pair[0].id)[:MAX_QUOTES]
    return [Quote(run.id, run.source, o.turn, o.speaker, o.quote) for run, o in chosen]


def _rate_direction(before: tuple[int, int], after: tuple[int, int], level: float) -> int:
    """1 if the second rate is clearly higher, -1 if clearly lower, and else 0."""
    if min(before[1], after[1]) < MIN_RUNS:
        return 0
    change = statistics.rate_difference(before, after, level)
    return (change.low > 0) - (change.high < 0)


def share(count: int, of: int) -> Share:
    interval = statistics.rate(count, of)
    return Share(count, of, interval.estimate, interval.low, interval.high)
