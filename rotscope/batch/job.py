"""The analysis that every task of a batch applies."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from rotscope.batch.results import Analyzed, BatchResult
from rotscope.settings import Settings
from rotscope_analyzers.analysis import analyze_all
from rotscope_analyzers.customization import Customization
from rotscope_analyzers.dismissals import Dismissal, Dismissals
from rotscope_analyzers.judge.requests import is_review
from rotscope_analyzers.model import Run
from rotscope_analyzers.report import RunReport, SourceError
from rotscope_analyzers.settings import AnalysisSettings
from rotscope_collector.check_loading import CheckSource, CheckSources, find_checks, load_checks
from rotscope_collector.dismissal_files import read_copy, read_dismissals

DEBUG_VARIABLE = "ROTSCOPE_DEBUG"


@dataclass(frozen=True, slots=True)
class Job:
    """The settings, checks and dismissals that runs are analysed with."""

    settings: AnalysisSettings
    keep_runs: bool = False  # hand back the text of each run, and not only its report
    checks: tuple[CheckSource, ...] = ()
    dismissals: tuple[Dismissal, ...] = ()

    def customization(self) -> Customization:
        return Customization(load_checks(self.checks), Dismissals(self.dismissals))

    def analyze(
        self,
        runs: Sequence[Run],
        files: tuple[str, ...] = (),
        parents: Mapping[str, RunReport] | None = None,
    ) -> list[Analyzed]:
        runs = [run for run in runs if not is_review(run)]
        reports = analyze_all(runs, self.settings, parents, custom=self.customization())
        if not self.keep_runs:
            return [Analyzed(report, files) for report in reports]
        known = {**(parents or {}), **{report.id: report for report in reports}}
        return [
            Analyzed(report, files, run, known.get(run.parent_id or ""), self)
            for run, report in zip(runs, reports, strict=True)
        ]


def catching_errors(
    source: str, work: Callable[[], Sequence[BatchResult]]
) -> Sequence[BatchResult]:
    """The work's results, or an error for its source, so one bad input spares the others."""
    try:
        return work()
    except Exception as error:
        if os.environ.get(DEBUG_VARIABLE):
            raise
        message = f"rotscope failed on this input ({DEBUG_VARIABLE}=1 shows where): {error!r:.300}"
        return [SourceError(source, message)]


def make_job(
    settings: Settings,
    checks: CheckSources = None,
    db: Path | None = None,
    dismissals: Path | None = None,
    *,
    keep_runs: bool = False,
) -> Job:
    """The settings, with the user's checks and dismissals."""
    store = settings.server.model_copy(update={"db": db or settings.server.db}).store_path()
    dismissed = read_dismissals(dismissals) if dismissals else read_copy(store)
    return Job(settings.analysis, keep_runs, checks=find_checks(checks), dismissals=dismissed)
