"""The spending of many runs: by cause, by group, and what would have saved most."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import Literal, get_args

from msgspec import Struct, field

from rotscope_analyzers.outlook import COSTLY_WINDOW, DEAD_SHARE, FULL_SHARE, LARGE_WINDOW
from rotscope_analyzers.selection import Selection
from rotscope_analyzers.spend.slices import (
    REREAD_CALLS,
    REREAD_TOKENS,
    SLICE_SECONDS,
    SUMMARY_TOKENS,
    Cause,
    Measure,
    SpendSlice,
)
from rotscope_analyzers.views.run_names import run_name
from rotscope_analyzers.views.summary import RunSummary

Grouping = Literal["day", "month", "project", "model", "tool", "run"]
GROUPINGS: tuple[Grouping, ...] = get_args(Grouping)

LIST_PRICES = "These are list prices, not what a subscription or a discount makes you pay."
UNKNOWN = "(unknown)"
CAUSE_NAMES: dict[Cause, str] = {
    "prompt": "The fixed prompt and tools",
    "history": "Live history, sent again on each turn",
    "dead": "Dead blocks: stale, repeated or junk",
    "pause": "Refilling the cache after a pause",
    "cache_break": "Other cache breaks",
    "output": "Output",
}
_NON_TOOL_GROUPS: dict[Cause, str] = {
    "prompt": "(prompt and tools)",
    "history": "(messages and reasoning)",
    "dead": "(messages and reasoning)",
    "pause": "(cache misses)",
    "cache_break": "(cache misses)",
    "output": "(output)",
}
_REREADING = (
    f"the agent works as well after reading {REREAD_TOKENS // 1000}k tokens again"
    f" in {REREAD_CALLS} more calls"
)
# The advice for each measure, and what its replay assumes.
_MEASURES: dict[Measure, tuple[str, str]] = {
    "clear_break": (
        "Clear before a break, and come back with `rotscope brief`",
        f"A window over {LARGE_WINDOW // 1000}k tokens is cleared whenever its cache expires"
        f" while it waits for you, and {_REREADING}.",
    ),
    "clear_task": (
        "Clear before you start a new task",
        f"A window over {LARGE_WINDOW // 1000}k tokens is cleared at a new task, and {_REREADING}.",
    ),
    "compact": (
        "Compact sooner, when `rotscope status` says so",
        f"A window is compacted once it is {FULL_SHARE:.0%} full, {DEAD_SHARE:.0%} dead or"
        f" {COSTLY_WINDOW // 1000}k tokens. The summary is {SUMMARY_TOKENS // 1000}k tokens,"
        f" and {_REREADING}.",
    ),
    "unused_servers": (
        "Switch off MCP servers where you do not use them",
        "A conversation is not sent the tools of a server that it never calls.",
    ),
    "steady_prefix": (
        "Keep the system prompt and the tools the same from call to call",
        "What varies goes in the last message, so those calls hit the cache.",
    ),
    "hour_cache": (
        "Use the one-hour cache (in Claude Code, `ENABLE_PROMPT_CACHING_1H=1`)",
        "Every cache write costs the one-hour rate, and no pause under an hour loses the cache.",
    ),
}
_SMALLEST_SAVING = 0.005  # dollars


class SpendGroup(Struct):
    key: str
    usd: float
    name: str | None = None  # of a run, whose key is its id


class CauseTotal(Struct):
    cause: Cause
    usd: float
    name: str
    # The part that is tools' calls and results.
    tools: list[SpendGroup] = field(default_factory=list)


class Saving(Struct):
    advice: str
    usd: float
    assumption: str
    measure: Measure


class Unpriced(Struct):
    model: str | None
    input_tokens: int


class SpendView(Struct, kw_only=True):
    total_usd: float
    causes: list[CauseTotal]
    by: Grouping
    groups: list[SpendGroup]
    savings: list[Saving]
    unpriced: list[Unpriced]
    runs: int
    estimated_usd: float  # the part of the total from runs with estimated token counts
    note: str = LIST_PRICES

    def remarks(self) -> list[str]:
        """What a reader must know to trust the figures."""
        remarks = [self.note]
        if self.savings:
            remarks.append("Each saving is a replay, net of the cache, and none overlaps another.")
        if self.estimated_usd >= _SMALLEST_SAVING:
            remarks.append(f"${self.estimated_usd:,.2f} is from runs with estimated token counts.")
        if self.unpriced:
            models = ", ".join(
                f"{each.model or 'no model named'} ({each.input_tokens:,} input tokens)"
                for each in self.unpriced
            )
            remarks.append(f"Left out, with no known price: {models}. The settings can give one.")
        return remarks


def spend(
    runs: Iterable[RunSummary], by: Grouping | None = None, period: Selection | None = None
) -> SpendView:
    """The runs' spending. Only the calls within the period count, to a quarter of an hour."""
    if by is None:
        runs = list(runs)
        by = "project" if any("project" in run.attributes for run in runs) else "model"
    causes: dict[Cause, float] = dict.fromkeys(CAUSE_NAMES, 0.0)
    tools: dict[Cause, dict[str, float]] = defaultdict(lambda: defaultdict(float))
    groups: dict[str, float] = defaultdict(float)
    savings: dict[Measure, float] = defaultdict(float)
    unpriced: Counter[str | None] = Counter()
    included_runs: dict[str, RunSummary] = {}
    estimated = 0.0
    for run in runs:
        for spend_slice in run.spend:
            if period and not period.covers(
                spend_slice.start, (spend_slice.start or 0) + SLICE_SECONDS - 1
            ):
                continue
            included_runs[run.id] = run
            unpriced[spend_slice.model] += spend_slice.unpriced_tokens
            for cause, usd in spend_slice.causes.items():
                causes[cause] += usd
                estimated += usd * run.totals.tokens_estimated
            for cause, tool, usd in _by_tool(spend_slice):
                tools[cause][tool] += usd
            for key, usd in _amounts_by_group(run, spend_slice, by):
                groups[key] += usd
            for measure, usd in spend_slice.savings.items():
                savings[measure] += usd
    rows = _ranked(groups)
    if by == "run":
        for row in rows:
            row.name = run_name(included_runs[row.key])
    return SpendView(
        total_usd=sum(causes.values()),
        causes=[
            CauseTotal(cause, usd, CAUSE_NAMES[cause], _ranked(tools[cause]))
            for cause, usd in sorted(causes.items(), key=lambda item: -item[1])
        ],
        by=by,
        groups=sorted(rows, key=lambda row: row.key) if by in ("day", "month") else rows,
        savings=[
            Saving(_MEASURES[measure][0], usd, _MEASURES[measure][1], measure)
            for measure, usd in sorted(savings.items(), key=lambda item: -item[1])
            if usd >= _SMALLEST_SAVING
        ],
        unpriced=[Unpriced(model, tokens) for model, tokens in unpriced.most_common() if tokens],
        runs=len(included_runs),
        estimated_usd=estimated,
    )


def _by_tool(spend_slice: SpendSlice) -> Iterator[tuple[Cause, str, float]]:
    yield from (("history", tool, usd) for tool, usd in spend_slice.live_by_tool.items())
    yield from (("dead", tool, usd) for tool, usd in spend_slice.dead_by_tool.items())


def _amounts_by_group(
    run: RunSummary, spend_slice: SpendSlice, by: Grouping
) -> Iterator[tuple[str, float]]:
    if by == "tool":
        yield from ((_NON_TOOL_GROUPS[cause], usd) for cause, usd in spend_slice.causes.items())
        for cause, tool, usd in _by_tool(spend_slice):
            yield from ((tool, usd), (_NON_TOOL_GROUPS[cause], -usd))
    elif spend_slice.causes:
        yield _group_key(run, spend_slice, by) or UNKNOWN, sum(spend_slice.causes.values())


def _group_key(run: RunSummary, spend_slice: SpendSlice, by: Grouping) -> str | None:
    if by == "project":
        return run.attributes.get("project")
    if by in ("model", "run"):
        return spend_slice.model if by == "model" else run.id
    if spend_slice.start is None:
        return None
    return f"{datetime.fromtimestamp(spend_slice.start):{'%Y-%m-%d' if by == 'day' else '%Y-%m'}}"


def _ranked(amounts: dict[str, float]) -> list[SpendGroup]:
    ranked = sorted(amounts.items(), key=lambda item: (-item[1], item[0]))
    return [SpendGroup(key, usd) for key, usd in ranked if usd > 1e-12]
