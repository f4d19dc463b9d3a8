"""What the collector's API answers. These fields are public: add, but never rename or remove."""

from __future__ import annotations

from typing import Annotated, Literal

from msgspec import Meta, Struct, field

from rotscope_analyzers.judge.review import Review
from rotscope_analyzers.model import Category, Run
from rotscope_analyzers.problems.grouping import Share
from rotscope_analyzers.report import Candidate, Verdict
from rotscope_analyzers.views.summary import RunSummary
from rotscope_collector.errors import RotscopeError

Sort = Literal["worst", "newest", "cost", "waste", "turns"]


class NotFound(RotscopeError):
    """There is no such run, turn or block."""


class Conflict(RotscopeError):
    """Deleting this run would take others with it, or there is no model to review it."""


class Busy(RotscopeError):
    """The queue or the disk is full. Nothing was stored, and the sender should try again."""


class Damaged(Busy):
    """Part of the store's file cannot be read."""


class TooLarge(RotscopeError):
    """A request is over the size limit."""


class Stats(Struct):
    spans: int
    logs: int
    runs: int
    pending: int  # spans, logs and files that are stored and not yet analysed
    files: int
    problem: str | None = None  # what keeps the collector from storing or analysing everything
    damaged: bool = False  # part of the store's file was found unreadable


class Revision(Struct):
    revision: int  # differs whenever what it describes has changed


class RunPage(Struct):
    runs: list[RunSummary]
    total: int
    verdicts: dict[Verdict, int] = field(default_factory=dict)  # under all the other filters


class Facets(Struct):
    """The values that the list can be filtered by, with their numbers of runs."""

    verdicts: dict[Verdict, int]
    kinds: dict[str, int]  # of findings
    models: dict[str, int]
    agents: dict[str, int]


class Labels(Struct):
    """By key, the commonest values that `where` takes, with their numbers of runs."""

    labels: dict[str, dict[str, int]]


class SplitRow(Struct):
    value: str
    runs: int
    rotten: Share  # of those with a verdict
    failed: Share  # of those with an outcome
    usd_per_run: float | None


class Split(Struct):
    """The runs' rates and cost for each value of the key `by`."""

    by: str
    rows: list[SplitRow]


class OutcomeEntry(Struct, forbid_unknown_fields=True):
    run_id: Annotated[str, Meta(min_length=1, max_length=500)]  # or a conversation's id
    passed: bool | None = None
    score: float | None = None
    attributes: dict[str, str] = field(default_factory=dict)


class OutcomesSet(Struct):
    matched: int
    unmatched: list[str]  # ids that name no run yet


class BlockPage(Struct):
    id: int
    turn: int
    category: Category
    name: str | None
    text: str
    offset: int
    chars: int  # the length of the whole text


class Blame(Struct):
    candidates: list[Candidate]


class Brief(Struct):
    brief: str


class RunContent(Struct):
    """All of a run's text, and its review so far. Their inner fields may change."""

    run: Run
    review: Review | None


class ReviewState(Struct):
    destination: str | None  # None if the collector has no model
    in_progress: bool = False


class ReviewCost(Struct):
    """What a review would send."""

    destination: str
    requests: int
    input_tokens: int  # an estimate
    usd: float | None


class TraceWarning(Struct):
    """A warning about what traces lack, with the number of runs that have it."""

    message: str
    runs: int
    example: str  # a run's id


class TraceWarnings(Struct):
    warnings: list[TraceWarning]


class Imported(Struct):
    added: bool  # False if the store held all of it already
    runs: list[str] = field(default_factory=list)  # ids; readable once `pending` is 0
    warnings: list[str] = field(default_factory=list)
    upload: str = ""  # lists the file's runs, also when other files have joined them


class Deleted(Struct):
    runs: list[str]
