"""A run in a few hundred bytes: all that the list, the Fleet page and `compare` need."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence

from msgspec import Struct, field

from rotscope_analyzers.model import Outcome, RunKind
from rotscope_analyzers.report import (
    SEVERITIES,
    VERDICTS,
    Finding,
    RunReport,
    Severity,
    Totals,
    Verdict,
)
from rotscope_analyzers.spend.slices import SpendSlice

ROTTEN: tuple[Verdict, ...] = ("poisoned", "stuck", "diluted")
SPARKLINE_POINTS = 40
MAX_ITEMS = 20


class WasteSource(Struct, frozen=True):
    """What the findings that involve one tool cost a run."""

    tool: str
    tokens: int
    usd: float | None


class LoopSummary(Struct, frozen=True):
    summary: str
    turn: int
    tokens: int
    usd: float | None


class RunSummary(Struct, kw_only=True):
    id: str
    conversation_id: str | None = None
    parent_id: str | None = None
    parent_turn: int | None = None
    kind: RunKind = "main"
    source: str = ""
    task: str = ""
    agent: str | None = None
    agent_version: str | None = None
    model: str | None = None
    started_at: float | None = None
    updated_at: float | None = None  # when the last call began
    attributes: dict[str, str] = field(default_factory=dict)
    outcome: Outcome | None = None
    verdict: Verdict
    headline: str = ""
    severity: Severity | None = None  # of the worst finding
    turn_count: int
    onset_turn: int | None = None
    symptom_turn: int | None = None
    recovered_turn: int | None = None  # where a recovered run got past its onset
    onset_tokens: int | None = None  # the size of the window at the onset
    totals: Totals
    sparkline: list[int] = field(default_factory=list)  # window sizes, in tokens
    findings: dict[str, Severity] = field(default_factory=dict)  # the worst of each kind
    recoveries: list[int] = field(default_factory=list)  # turns that each closed episode took
    open_episodes: int = 0
    wasters: list[WasteSource] = field(default_factory=list)
    worst_loop: LoopSummary | None = None
    spend: list[SpendSlice] = field(default_factory=list)

    def has(self, kind: str) -> bool:
        """Whether it has a finding of this kind at `warning` or above."""
        return self.findings.get(kind, "info") != "info"

    @property
    def rank(self) -> int:
        """A sort key, lower for worse: by verdict, then severity. Break ties by wasted tokens."""
        mildness = SEVERITIES[::-1].index(self.severity) if self.severity else len(SEVERITIES)
        return VERDICTS.index(self.verdict) * (len(SEVERITIES) + 1) + mildness


def summarize(report: RunReport) -> RunSummary:
    worst: dict[str, Severity] = {
        finding.kind: finding.severity
        for finding in sorted(report.findings, key=lambda f: SEVERITIES.index(f.severity))
    }
    episodes = [
        episode
        for episode in report.episodes
        if any(report.findings[index].severity != "info" for index in episode.findings)
    ]
    recoveries = [e.turns_to_recover for e in episodes if e.turns_to_recover is not None]
    windows = [turn.input_tokens for turn in report.turns]
    onset = report.onset
    return RunSummary(
        id=report.id,
        conversation_id=report.conversation_id,
        parent_id=report.parent_id,
        parent_turn=report.parent_turn,
        kind=report.kind,
        source=report.source,
        task=report.task,
        agent=report.agent,
        agent_version=report.agent_version,
        model=report.model,
        started_at=report.started_at,
        updated_at=report.turns[-1].started_at if report.turns else None,
        attributes=report.attributes,
        outcome=report.outcome,
        verdict=report.verdict,
        headline=report.headline,
        severity=max(worst.values(), key=SEVERITIES.index, default=None),
        turn_count=len(windows),
        onset_turn=onset.turn if onset else None,
        symptom_turn=onset.symptom_turn if onset else None,
        recovered_turn=recovered_turn(report),
        onset_tokens=windows[onset.turn - 1] if onset and 0 < onset.turn <= len(windows) else None,
        totals=report.totals,
        sparkline=thinned(windows, SPARKLINE_POINTS),
        findings=worst,
        recoveries=recoveries[:MAX_ITEMS],
        open_episodes=sum(episode.closed_turn is None for episode in episodes),
        wasters=_waste_sources(report),
        worst_loop=_worst_loop(report.findings),
        spend=report.spend,
    )


def recovered_turn(report: RunReport) -> int | None:
    if report.verdict == "recovered" and report.onset and report.episodes:
        return report.episodes[report.onset.episode].closed_turn
    return None


def thinned(values: Sequence[int], most: int) -> list[int]:
    """At most so many values, keeping each stretch's peak."""
    count = min(len(values), most)
    return [
        max(values[i * len(values) // count : (i + 1) * len(values) // count]) for i in range(count)
    ]


def _waste_sources(report: RunReport) -> list[WasteSource]:
    by_tool: dict[str, list[Finding]] = defaultdict(list)
    for finding in report.findings:
        if finding.tool and finding.wasted_tokens:
            by_tool[finding.tool].append(finding)
    wasters = [_waste_source(tool, findings, report) for tool, findings in by_tool.items()]
    return sorted(wasters, key=lambda waster: -waster.tokens)[:MAX_ITEMS]


def _waste_source(tool: str, findings: list[Finding], report: RunReport) -> WasteSource:
    # Findings of one episode blame much the same tokens, so only the dearest of each counts.
    dearest = {
        id(f) if f.episode is None else f.episode: f
        for f in sorted(findings, key=lambda f: f.wasted_tokens)
    }.values()
    tokens = min(sum(f.wasted_tokens for f in dearest), report.totals.wasted_tokens)
    ceiling = report.totals.wasted_usd
    usd = None if ceiling is None else min(sum(f.wasted_usd or 0 for f in dearest), ceiling)
    return WasteSource(tool, tokens, usd)


def _worst_loop(findings: list[Finding]) -> LoopSummary | None:
    loops = [f for f in findings if f.kind == "loop" and f.severity != "info"]
    loop = max(loops, key=lambda f: f.wasted_tokens, default=None)
    return (
        LoopSummary(loop.summary, loop.turn, loop.wasted_tokens, loop.wasted_usd) if loop else None
    )
