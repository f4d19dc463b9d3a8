"""Bring the judge's findings into the reports of runs that were read from files."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import msgspec

from rotscope.batch.results import Analyzed
from rotscope.settings import Settings
from rotscope_analyzers.analysis import analyze
from rotscope_analyzers.judge.review import Review, content_hashes
from rotscope_analyzers.views import number_formats
from rotscope_analyzers.views.summary import summarize
from rotscope_collector.errors import RotscopeError
from rotscope_collector.judge.model import JudgeError
from rotscope_collector.judge.reviewer import Plan, Reviewer, is_due, read_answers
from rotscope_collector.responses import ReviewCost

_SET_AFTER_ANALYSIS = ("id", "parent_id", "outcome", "attributes")


class FileReviews:
    """Adds reviews to results, which must have their runs. `announce` is told what will be sent."""

    def __init__(
        self,
        settings: Settings,
        announce: Callable[[str], None] = lambda _: None,
        answers: Path | None = None,
    ) -> None:
        if answers and not answers.is_dir():
            raise RotscopeError(f"--answers: {answers} is not a folder")
        self._settings, self._announce, self._answers = settings.analysis, announce, answers
        self.reviewer = Reviewer(settings.analysis, settings.server.redact)

    def apply(self, result: Analyzed) -> Analyzed:
        """The result with the review at hand. The model is asked only if judge.when says so."""
        if self._answers:
            return self.with_review(result, read_answers(self.plan(result, None), self._answers))
        if not is_due(self._settings.judge, summarize(result.report)):
            return self.with_review(result, self.cached_review(result, None))
        plan = self.plan(result, self.cached_review(result, self.reviewer.name))
        if plan.requests and not self.reviewer.is_backing_off:
            self._announce(announcement(self.reviewer.cost([plan])))
        return self.with_review(result, self.reviewer.ask(plan, self.reviewer.cache.put))

    def cached_review(self, result: Analyzed, reviewer: str | None) -> Review | None:
        assert result.run
        try:
            return self.reviewer.cache.get(content_hashes(result.run).values(), reviewer)
        except JudgeError:  # whoever then asks the model is told why the cache is of no use
            return None

    def plan(self, result: Analyzed, earlier: Review | None) -> Plan:
        assert result.run
        return self.reviewer.plan(result.run, result.report.outcome, earlier)

    def with_review(self, result: Analyzed, review: Review | None) -> Analyzed:
        assert result.run
        if review is None or not (review.parts or review.warnings):
            return result
        custom = result.job.customization() if result.job else None
        report = analyze(result.run, self._settings, result.parent, review, custom=custom)
        given = {name: getattr(result.report, name) for name in _SET_AFTER_ANALYSIS}
        return replace(result, report=msgspec.structs.replace(report, **given))


def reviews_if_model_set(
    settings: Settings, announce: Callable[[str], None] = lambda _: None
) -> FileReviews | None:
    """The reviews, or None if no model is set, so that a command need not keep runs' text."""
    return FileReviews(settings, announce) if settings.analysis.judge.is_set else None


def announcement(cost: ReviewCost) -> str:
    price = "price unknown" if cost.usd is None else f"about {number_formats.dollars(cost.usd)}"
    size = f"about {number_formats.tokens(cost.input_tokens)} tokens, {price}"
    return (
        f"Sending {number_formats.counted(cost.requests, 'request')} to {cost.destination}: {size}."
    )
