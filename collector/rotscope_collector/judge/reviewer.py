"""Plan the requests for a run, get their answers within the budgets, and make a review of them."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from rotscope_analyzers.analysis import Analysis
from rotscope_analyzers.judge.answers import UnusableAnswer, read_answer
from rotscope_analyzers.judge.requests import JudgeRequest, is_review, requests
from rotscope_analyzers.judge.review import Review, ReviewedPart, content_hashes
from rotscope_analyzers.ledger.trackers.history import Passage
from rotscope_analyzers.model import Block, Outcome, Run, Usage
from rotscope_analyzers.settings import AnalysisSettings, JudgeSettings
from rotscope_analyzers.tokens.estimate import estimate
from rotscope_analyzers.tokens.prices import ModelPricing
from rotscope_analyzers.views.summary import RunSummary
from rotscope_collector.judge.api import ApiModel
from rotscope_collector.judge.cache import JudgeCache
from rotscope_collector.judge.command import CommandModel
from rotscope_collector.judge.model import LARGEST_ANSWER, JudgeError, Model, Refused, TimedOut
from rotscope_collector.readers.decoding import to_utf8
from rotscope_collector.responses import ReviewCost
from rotscope_collector.server.redaction import Redactor
from rotscope_collector.settings import RedactSettings

FILE_REVIEWER_NAME = "a model, through answer files"  # rotscope does not know which model
BACKOFF_SECONDS = 60.0  # for which a model that failed is left alone
_USUAL_ANSWER = 600  # tokens
_SMALLEST_WINDOW = 2_000  # tokens


@dataclass(frozen=True, slots=True)
class Plan:
    """What is still to be asked about a run."""

    done: Review  # the parts that are already answered
    requests: list[JudgeRequest]
    passages: list[Passage]  # redacted, as the model sees them
    hashes: dict[int, str]  # as `content_hashes` gives them


class Reviewer:
    def __init__(self, settings: AnalysisSettings, redact: RedactSettings) -> None:
        self._settings, self._limits = settings, settings.judge
        self._redact = redact.model_copy(update={"secrets": True})
        self._failure: tuple[str, float] | None = None  # why, and until when
        self.cache = JudgeCache(settings.judge.cache_dir)
        self.model = _model(settings.judge)
        self.name = self.model.name if self.model else FILE_REVIEWER_NAME

    @property
    def is_backing_off(self) -> bool:
        return bool(self._failure and time.monotonic() < self._failure[1])

    def clear_failure(self) -> None:
        self._failure = None

    def plan(self, run: Run, outcome: Outcome | None, earlier: Review | None = None) -> Plan:
        """The requests for a run, except those that this model answered in `earlier`.

        An earlier answer counts only if it still fits the run.
        """
        hashes, done = content_hashes(run), Review(self.name)
        if earlier and earlier.reviewer == done.reviewer:
            valid = (part for part in earlier.parts if hashes.get(part.end - 1) == part.content)
            done = replace(done, parts=tuple(valid))
        if run.kind == "side" or is_review(run):
            return Plan(done, [], [], hashes)
        # The rules read it redacted too: a finding could quote a secret without what marks it.
        analysis = Analysis(self._settings)
        analysis.update(replace(_redacted(run, Redactor(self._redact)), outcome=outcome))
        report, passages = analysis.report(), analysis.history.passages
        found = requests(report, passages, self._limits.excerpt_chars, done)
        return Plan(done, [] if report.verdict == "unknown" else list(found), passages, hashes)

    def cost(self, plans: Iterable[Plan]) -> ReviewCost:
        """What `ask` would send."""
        assert self.model
        asked = (r for plan in plans for r in plan.requests[: self._limits.calls_per_run])
        sizes = [round(estimate(request.prompt)) for request in asked]
        pricing = ModelPricing(self._limits.model, None, self._settings.models)
        costs = [
            rates.cost(Usage(size, _USUAL_ANSWER))
            for size in sizes
            if self._limits.model and (rates := pricing.rates(size, None))
        ]
        return ReviewCost(self.model.destination, len(sizes), sum(sizes), sum(costs) or None)

    def ask(self, plan: Plan, on_part: Callable[[str, ReviewedPart], None] | None = None) -> Review:
        """Send the plan's requests, and return the review. A failure is a warning in it.

        `on_part` is given each good answer as it comes.
        """
        max_calls = self._limits.calls_per_run
        review = _build_review(plan, plan.requests[:max_calls], self._answer, on_part)
        if len(plan.requests) <= max_calls:
            return review
        warning = (
            f"The judge was not asked about turn {plan.requests[max_calls].first_turn} and later:"
            " review again, or raise judge.calls_per_run."
        )
        return replace(review, warnings=(*review.warnings, warning))

    def _answer(self, request: JudgeRequest) -> str:
        assert self.model
        if self._failure and self.is_backing_off:
            raise JudgeError(self._failure[0])
        size = round(estimate(request.prompt))
        reserved = size + self._limits.answer_tokens
        if (day := self.cache.reserve(reserved, self._limits.daily_tokens)) is None:
            raise JudgeError("too little is left of today's budget, judge.daily_tokens")
        try:
            reply = self.model.ask(request.prompt)
        except JudgeError as error:
            if not isinstance(error, TimedOut):
                self.cache.refund(day, reserved)
            if not isinstance(error, Refused):
                self._failure = str(error), time.monotonic() + BACKOFF_SECONDS
            raise
        self.cache.refund(
            day, reserved - (reply.total_tokens or size + round(estimate(reply.text)))
        )
        if reply.is_cut_off:
            raise UnusableAnswer("is cut off: raise judge.answer_tokens")
        # Ollama drops what does not fit its window, and says so only in this count.
        if reply.input_tokens and _SMALLEST_WINDOW <= reply.input_tokens < size / 2:
            raise UnusableAnswer(
                "rests on under half of the request: give the model a larger window, or lower"
                " judge.excerpt_chars"
            )
        return reply.text


def is_due(settings: JudgeSettings, run: RunSummary) -> bool:
    """True if judge.when has this run reviewed without anyone asking."""
    failed = run.outcome is not None and run.outcome.passed is False
    is_suspect = failed or run.severity in ("warning", "critical")
    return settings.unasked == "always" or (settings.unasked == "suspect" and is_suspect)


def read_answers(plan: Plan, folder: Path) -> Review:
    """The review that the files NAME.json in a folder make."""

    def answer(request: JudgeRequest) -> str:
        path = folder / f"{request.name}.json"
        try:
            with path.open("rb") as file:
                data = file.read(LARGEST_ANSWER + 1)
        except FileNotFoundError:
            raise UnusableAnswer("is missing") from None
        except OSError as error:
            raise UnusableAnswer(f"cannot be read ({error.strerror})") from None
        if len(data) > LARGEST_ANSWER:
            raise UnusableAnswer("is over 1 MiB")
        return to_utf8(data, []).decode()

    return replace(
        _build_review(plan, plan.requests, answer, in_files=True), reviewer=FILE_REVIEWER_NAME
    )


def recorded_review(plan: Plan, answer: str, reviewer: str) -> Review:
    """The review of a run with one request, made from an answer that was recorded earlier."""
    return replace(
        _build_review(plan, plan.requests, lambda _: answer), reviewer=reviewer, recorded=True
    )


def _build_review(
    plan: Plan,
    asked: list[JudgeRequest],
    answer: Callable[[JudgeRequest], str],
    on_part: Callable[[str, ReviewedPart], None] | None = None,
    in_files: bool = False,
) -> Review:
    parts, warnings, interrupted = list(plan.done.parts), [], False
    for request in asked:
        try:
            findings, dropped = read_answer(answer(request), plan.passages)
            content = plan.hashes[request.end - 1]
            place = request.start, request.end, content, request.last_turn
            parts.append(ReviewedPart(*place, tuple(findings), dropped))
            if on_part:
                on_part(plan.done.reviewer, parts[-1])
        except UnusableAnswer as error:
            name = f" {request.name}.json" * in_files
            turns = f"turns {request.first_turn} to {request.last_turn}"
            warnings.append(f"The judge's answer{name} for {turns} {error}.")
        except JudgeError as error:
            warnings.append(f"The judge did not finish: {error}.")
            interrupted = not isinstance(error, Refused)
            break
    parts.sort(key=lambda part: part.end)
    return Review(plan.done.reviewer, tuple(parts), tuple(warnings), interrupted)


def _model(settings: JudgeSettings) -> Model | None:
    if settings.command:
        return CommandModel(settings)
    return ApiModel(settings) if settings.is_set else None


def _redacted(run: Run, redactor: Redactor) -> Run:
    blocks: dict[int, Block] = {}

    def clean(block: Block) -> Block:
        if block.id not in blocks:
            part = block.part
            name = part.name and redactor.text(part.name)
            blocks[block.id] = replace(
                block, part=replace(part, text=redactor.text(part.text), name=name)
            )
        return blocks[block.id]

    turns = [
        replace(
            turn,
            added=tuple((position, clean(block)) for position, block in turn.added),
            removed=tuple(map(clean, turn.removed)),
            output=tuple(map(clean, turn.output)),
        )
        for turn in run.turns
    ]
    return replace(run, turns=tuple(turns), tail=tuple(map(clean, run.tail)))
