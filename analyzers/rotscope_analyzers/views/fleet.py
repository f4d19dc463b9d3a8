"""Drift across runs: how often each finding occurs, what changed, and what wastes most."""

from __future__ import annotations

from bisect import bisect
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from datetime import UTC, datetime
from itertools import pairwise
from statistics import median_low

from msgspec import Struct, field
from packaging.version import Version

from rotscope_analyzers.report import Verdict
from rotscope_analyzers.statistics import MIN_RUNS
from rotscope_analyzers.views import drift
from rotscope_analyzers.views.drift import Dimension, GroupComparison, RateChange, RunGroup
from rotscope_analyzers.views.summary import ROTTEN, LoopSummary, RunSummary

ANY_ROT = "rot"  # counted beside the finding kinds: the run ended poisoned, stuck or diluted
STILL_OPEN = "open"  # counted beside the buckets of recovery
MAX_DAYS = 60
MAX_GROUPS = 12
MAX_POINTS = 500
MAX_ROWS = 10
RECOVERY_BUCKET_STARTS = (0, 3, 6, 11, 21, 51)  # the fewest turns of each bucket
_BUCKETS = (
    *(f"{a}–{b - 1}" for a, b in pairwise(RECOVERY_BUCKET_STARTS)),
    f"{RECOVERY_BUCKET_STARTS[-1]}+",
)
_MAX_TIMESTAMP = 253_402_300_800  # the year 10000, which datetime cannot hold


class OnsetPoint(Struct, frozen=True):
    run_id: str
    task: str
    verdict: Verdict
    turn: int
    tokens: int


class ToolWaste(Struct):
    tool: str
    runs: int = 0
    tokens: int = 0
    usd: float | None = None


class RunLoop(Struct, frozen=True):
    run_id: str
    task: str
    loop: LoopSummary


class FleetView(Struct, kw_only=True):
    """Many runs, summed. Side calls count only in cost, and runs with no verdict in no rate."""

    overall: RunGroup
    verdicts: dict[Verdict, int]
    cost_usd: float | None
    wasted_usd: float | None
    wasted_tokens: int
    tokens_estimated: bool
    unpriced_runs: int
    groups: dict[Dimension, list[RunGroup]]
    compared: list[Dimension]  # those with enough runs on both sides of some comparison
    changes: list[RateChange]
    onsets: list[OnsetPoint]  # an even sample
    median_onset_tokens: int | None
    recoveries: dict[str, int]  # closed episodes, by the turns that they took
    median_recovery: int | None
    open_episodes: int
    tools: list[ToolWaste] = field(default_factory=list)
    loops: list[RunLoop] = field(default_factory=list)
    comparisons: list[GroupComparison] = field(default_factory=list)  # of versions and of models
    side_calls: int = 0
    left_out: int = 0  # older runs, when there are too many


# What a figure counts, written NAME or NAME:VALUE. A run must meet all the terms of a figure.
FIGURE_TERMS: dict[str, Callable[[RunSummary, str], bool]] = {
    "runs": lambda run, _: run.kind != "side",
    "side": lambda run, _: run.kind == "side",
    "judged": lambda run, _: run.kind != "side" and run.verdict != "unknown",
    "finding": lambda run, kind: run.verdict in ROTTEN if kind == ANY_ROT else run.has(kind),
    "day": lambda run, days: days[:10] <= (_day(run) or "") <= days[-10:],
    "model": lambda run, name: run.model == name,
    "version": lambda run, name: _version(run) == name,
    "recovery": lambda run, bucket: (
        run.open_episodes > 0 if bucket == STILL_OPEN else bucket in map(_bucket, run.recoveries)
    ),
    "tool": lambda run, name: any(waster.tool == name for waster in run.wasters),
    "wasted": lambda run, _: run.totals.wasted_tokens > 0,
    "unpriced": lambda run, _: run.totals.cost_usd is None,
}


def runs_matching(summaries: Iterable[RunSummary], terms: Iterable[str]) -> list[RunSummary]:
    """The runs that meet all these `FIGURE_TERMS`. Raises KeyError for an unknown term."""
    tests = [(FIGURE_TERMS[name], value) for name, _, value in (t.partition(":") for t in terms)]
    return [run for run in summaries if all(test(run, value) for test, value in tests)]


def fleet(summaries: Iterable[RunSummary], left_out: int = 0) -> FleetView:
    all_runs = sorted(summaries, key=lambda run: (run.started_at or 0, run.id))
    runs = runs_matching(all_runs, ["runs"])
    judged = runs_matching(runs, ["judged"])
    days = _groups(judged, _day)[-MAX_DAYS:]
    models = sorted(_groups(judged, _named_model), key=lambda g: -g.runs)[:MAX_GROUPS]
    version_lists = _versions_by_agent(judged)
    pairs = [GroupComparison("model", models[0], other) for other in models[1:]]
    for versions in version_lists:
        tried = [version for version in versions if version.runs >= MIN_RUNS][-MAX_GROUPS:]
        pairs += (GroupComparison("version", old, new) for old, new in pairwise(tried))
    pairs = [pair for pair in (*pairs, *drift.day_comparisons(days)) if pair.has_enough_runs]
    onsets = [
        OnsetPoint(run.id, run.task, run.verdict, run.onset_turn, run.onset_tokens)
        for run in judged
        if run.onset_turn and run.onset_tokens
    ]
    recoveries = [turns for run in judged for turns in run.recoveries]
    loops = [RunLoop(run.id, run.task, run.worst_loop) for run in runs if run.worst_loop]
    return FleetView(
        overall=_group("all runs", judged),
        verdicts=dict(Counter(run.verdict for run in runs)),
        cost_usd=_known_sum(run.totals.cost_usd for run in all_runs),
        wasted_usd=_known_sum(run.totals.wasted_usd for run in all_runs),
        wasted_tokens=sum(run.totals.wasted_tokens for run in all_runs),
        tokens_estimated=any(run.totals.tokens_estimated for run in all_runs),
        unpriced_runs=sum(run.totals.cost_usd is None for run in all_runs),
        groups={"day": days, "model": models, "version": _newest_versions(version_lists)},
        compared=list(dict.fromkeys(pair.dimension for pair in pairs)),
        changes=drift.changes(pairs),
        onsets=onsets[:: max(1, -(-len(onsets) // MAX_POINTS))],
        median_onset_tokens=median_low(point.tokens for point in onsets) if onsets else None,
        recoveries=dict.fromkeys(_BUCKETS, 0) | Counter(map(_bucket, recoveries)),
        median_recovery=median_low(recoveries) if recoveries else None,
        open_episodes=sum(run.open_episodes for run in judged),
        tools=_tool_waste(all_runs),
        loops=sorted(loops, key=lambda row: -row.loop.tokens)[:MAX_ROWS],
        comparisons=[pair for pair in pairs if pair.dimension != "day"],
        side_calls=len(all_runs) - len(runs),
        left_out=left_out,
    )


def _day(run: RunSummary) -> str | None:
    if run.started_at is None or not 0 < run.started_at < _MAX_TIMESTAMP:
        return None
    return datetime.fromtimestamp(run.started_at, UTC).date().isoformat()


def _version(run: RunSummary) -> str | None:
    return f"{run.agent or ''} {run.agent_version}".strip() if run.agent_version else None


def _group(name: str, runs: list[RunSummary]) -> RunGroup:
    hits = Counter(kind for run in runs for kind in run.findings if run.has(kind))
    return RunGroup(name, len(runs), {ANY_ROT: sum(run.verdict in ROTTEN for run in runs), **hits})


def _groups(runs: list[RunSummary], key: Callable[[RunSummary], str | None]) -> list[RunGroup]:
    """The runs grouped by a key, in the order of each group's first run."""
    members: dict[str, list[RunSummary]] = defaultdict(list)
    for run in runs:
        if name := key(run):
            members[name].append(run)
    return [_group(name, group) for name, group in members.items()]


def _versions_by_agent(runs: list[RunSummary]) -> list[list[RunGroup]]:
    """Each agent's versions, oldest first. The agent with most runs comes first."""
    agents: dict[str | None, dict[str, list[RunSummary]]] = defaultdict(lambda: defaultdict(list))
    for run in runs:
        if run.agent_version:
            agents[run.agent][run.agent_version].append(run)
    version_lists = [
        [_group(_version(own[name][0]) or name, own[name]) for name in _sorted_versions(own)]
        for own in agents.values()
    ]
    return sorted(version_lists, key=lambda versions: -sum(version.runs for version in versions))


def _sorted_versions(versions: dict[str, list[RunSummary]]) -> list[str]:
    """The names sorted as version numbers; others, such as commits, by their median run's time."""
    try:
        return sorted(versions, key=Version)
    except ValueError:
        return sorted(versions, key=lambda v: median_low(r.started_at or 0 for r in versions[v]))


def _newest_versions(version_lists: list[list[RunGroup]]) -> list[RunGroup]:
    """Each agent's latest versions, with MAX_GROUPS rows shared out among the agents."""
    ages = sorted(
        (age, n) for n, versions in enumerate(version_lists) for age in range(len(versions))
    )
    rows = Counter(n for _, n in ages[:MAX_GROUPS])
    return [version for n, count in rows.items() for version in version_lists[n][-count:]]


def _bucket(turns: int) -> str:
    return _BUCKETS[max(bisect(RECOVERY_BUCKET_STARTS, turns) - 1, 0)]


def _tool_waste(runs: list[RunSummary]) -> list[ToolWaste]:
    tools: dict[str, ToolWaste] = {}
    for waster in (waster for run in runs for waster in run.wasters):
        row = tools.setdefault(waster.tool, ToolWaste(waster.tool))
        row.runs += 1
        row.tokens += waster.tokens
        row.usd = _known_sum((row.usd, waster.usd))
    return sorted(tools.values(), key=lambda row: -row.tokens)[:MAX_ROWS]


def _known_sum(amounts: Iterable[float | None]) -> float | None:
    known = [amount for amount in amounts if amount is not None]
    return sum(known) if known else None


def _named_model(run: RunSummary) -> str | None:
    """The run's model; None for "unknown", which some exporters write for any model."""
    return None if run.model == "unknown" else run.model
