"""The report: all that the terminal, the JSON output and the dashboard show of a run.

These fields are public. Add to them; never rename or remove one.
"""

from __future__ import annotations

from typing import Literal

from msgspec import Struct, field

from rotscope_analyzers.model import Category, Outcome, RunKind
from rotscope_analyzers.outlook import Outlook
from rotscope_analyzers.spend.slices import SpendSlice

SCHEMA_VERSION = 1

Severity = Literal["info", "warning", "critical"]
Verdict = Literal["poisoned", "stuck", "diluted", "recovered", "clean", "unknown"]
BlockState = Literal["live", "duplicate", "superseded", "junk", "refuted"]
BeliefKind = Literal["goal", "requirement", "rule", "fact", "value", "claim", "dead_end"]
BeliefState = Literal[
    "stated",
    "superseded",
    "lifted",
    "evicted",
    "broken",
    "observed",
    "invalidated",
    "introduced",
    "reused",
    "assumed",
    "asserted",
    "hardened",
    "confirmed",
    "refuted",
    "retracted",
    "tried",
    "tried again",
    "overcome",
]
IncidentKind = Literal["tool_error", "rejected_call", "correction"]
EventKind = Literal[
    "skill_load",
    "memory_read",
    "memory_write",
    "retrieval",
    "compaction",
    "eviction",
    "rewind",
    "error",
]

SEVERITIES: tuple[Severity, ...] = ("info", "warning", "critical")  # mildest first
VERDICTS: tuple[Verdict, ...] = ("poisoned", "stuck", "diluted", "recovered", "clean", "unknown")


class Evidence(Struct, frozen=True):
    """A link in a chain: words from one field of one turn, with "…" where some are left out."""

    turn: int
    quote: str
    label: str = ""  # its part in the story: "introduced", "refuted", "kept"...
    speaker: str = ""  # "user", "agent", "system", or a tool's name
    note: str = ""  # ours, not the trace's: "reused in turns 14, 18"
    block_id: int | None = None


class Finding(Struct, kw_only=True):
    kind: str
    severity: Severity
    origin_turn: int
    turn: int
    last_turn: int
    closed_turn: int | None = None  # where the run got past it
    summary: str
    advice: str
    evidence: list[Evidence]
    wasted_tokens: int = 0
    wasted_usd: float | None = None
    tool: str | None = None  # the tool most involved
    episode: int | None = None  # index into the run's episodes
    by_judge: bool = False
    detector: str = ""  # the id of what raised it
    belief: str | None = None  # the words or the value that were believed
    fingerprint: str = ""  # equal for the same problem in any run


class Incident(Struct, kw_only=True):
    """Something that is no finding in one run, and is a problem if it keeps happening."""

    kind: IncidentKind
    fingerprint: str
    title: str
    fix: str
    instruction: str  # the fix, as a line for the agent's instructions
    tool: str | None = None
    count: int = 1
    evidence: Evidence  # of the first time
    wasted_tokens: int = 0  # of the turns that led to it; not part of the run's waste
    wasted_usd: float | None = None


class Episode(Struct, kw_only=True):
    """Findings that share a cause, the root first."""

    findings: list[int]  # indexes into the run's findings
    origin_turn: int
    symptom_turn: int
    last_turn: int
    closed_turn: int | None = None
    turns_to_recover: int | None = None
    wasted_tokens: int = 0
    wasted_usd: float | None = None


class Onset(Struct, kw_only=True):
    turn: int
    symptom_turn: int
    episode: int = 0
    candidates: list[int] = field(default_factory=list)  # when no value or quote ties one origin


class Remedy(Struct, kw_only=True):
    action: Literal[
        "restart", "fix_agent", "break_loop", "compact", "restate", "enable_content", "none"
    ]
    advice: str
    restart_turn: int | None = None  # the last turn worth keeping; 0 to start afresh
    saved_tokens: int | None = None  # by compacting or masking
    saved_usd: float | None = None  # net of the cache that it breaks
    from_outlook: bool = False  # the window calls for it, and no finding


class TurnReport(Struct, kw_only=True):
    number: int
    input_tokens: int
    output_tokens: int
    cache_read_tokens: int
    cache_write_tokens: int = 0
    cost_usd: float | None
    tokens_estimated: bool
    output_estimated: bool = False
    composition: dict[Category, int]
    purity: float | None = None  # the live share of the attributed tokens
    window_limit: int | None = None
    model: str | None = None
    started_at: float | None = None
    tools: list[str] = field(default_factory=list)
    error: str | None = None
    abandoned: bool = False
    locator: str = ""


class TimelineEvent(Struct, kw_only=True):
    kind: EventKind
    turn: int
    summary: str
    tokens: int = 0
    trigger: Evidence | None = None  # the message or call that brought it about


class BeliefChange(Struct, frozen=True):
    turn: int
    state: BeliefState


class Belief(Struct, kw_only=True):
    """A ledger entry and its life."""

    kind: BeliefKind
    text: str
    speaker: str
    block_id: int | None = None  # where it was last stated; None if declared or inherited
    history: list[BeliefChange]
    refuted_by: str = ""  # the words that showed it to be wrong
    by_judge: bool = False  # `text` is then a model's sentence, and not the trace's words

    @property
    def state(self) -> BeliefState:
        return self.history[-1].state

    def state_at(self, turn: int) -> BeliefState | None:
        """Its state as of a turn, or None if it had not come up yet."""
        return next((c.state for c in reversed(self.history) if c.turn <= turn), None)


class CompactionAudit(Struct, kw_only=True):
    """What a summary did to the ledger. The lists index the run's beliefs."""

    turn: int
    tokens_before: int = 0
    tokens_after: int = 0
    kept: list[int] = field(default_factory=list)
    dropped: list[int] = field(default_factory=list)
    hardened: list[int] = field(default_factory=list)  # a guess before, a fact after
    unknown: list[int] = field(default_factory=list)  # the trace does not tell
    quotes: list[str] = field(default_factory=list)  # for each of `kept`, the summary's words


class DeadBlock(Struct, frozen=True):
    block_id: int
    state: BlockState
    since_turn: int


class Totals(Struct, kw_only=True):
    input_tokens: int = 0
    output_tokens: int = 0
    peak_input_tokens: int = 0
    cost_usd: float | None = None
    wasted_tokens: int = 0  # a token that two findings blame counts once
    wasted_usd: float | None = None
    tokens_estimated: bool = False
    unpriced_turns: int = 0  # those that `cost_usd` leaves out


class ReviewSummary(Struct, kw_only=True):
    reviewer: str  # the model, or the command
    last_turn: int  # how far it has read
    recorded: bool = False  # the answer came with a sample


class RunReport(Struct, kw_only=True):
    id: str
    conversation_id: str | None = None
    parent_id: str | None = None
    parent_turn: int | None = None
    kind: RunKind = "main"
    source: str = ""
    task: str = ""  # the opening request, shortened
    agent: str | None = None
    agent_version: str | None = None
    model: str | None = None  # the one used most
    started_at: float | None = None
    attributes: dict[str, str] = field(default_factory=dict)  # user, release, project...
    outcome: Outcome | None = None
    verdict: Verdict
    headline: str  # why, in one sentence
    onset: Onset | None
    remedy: Remedy
    totals: Totals
    turns: list[TurnReport]
    findings: list[Finding]
    episodes: list[Episode] = field(default_factory=list)
    dismissed: list[Finding] = field(default_factory=list)  # or muted; they count for nothing
    incidents: list[Incident] = field(default_factory=list)
    events: list[TimelineEvent] = field(default_factory=list)
    beliefs: list[Belief] = field(default_factory=list)
    compactions: list[CompactionAudit] = field(default_factory=list)
    block_tokens: list[int] = field(default_factory=list)  # estimates, by block id
    dead_blocks: list[DeadBlock] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    spend: list[SpendSlice] = field(default_factory=list)
    outlook: Outlook | None = None
    review: ReviewSummary | None = None  # None if no model has read the run


class SourceError(Struct, frozen=True):
    source: str
    message: str


class Report(Struct, kw_only=True):
    schema_version: int = SCHEMA_VERSION
    runs: list[RunReport]
    errors: list[SourceError] = field(default_factory=list)


class Candidate(Struct, frozen=True):
    """A place that a wrong belief may have come from."""

    turn: int
    quote: str
    reason: str
    speaker: str = ""
    block_id: int | None = None
