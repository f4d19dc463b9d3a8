"""Turn a partition's runs into reports, redoing as little as possible."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

from rotscope_analyzers.analysis import Analysis, inherited_rules
from rotscope_analyzers.customization import Customization
from rotscope_analyzers.judge.requests import is_review
from rotscope_analyzers.judge.review import Review
from rotscope_analyzers.model import Run
from rotscope_analyzers.relations import parents_first
from rotscope_analyzers.report import Remedy, RunReport, Totals
from rotscope_analyzers.settings import AnalysisSettings
from rotscope_collector.store.results import Results, StoredRun, pack_run
from rotscope_collector.worker.crash_marker import CrashMarker
from rotscope_collector.worker.decoding import log_failure

SHORT_TURNS = 10  # the state of a shorter run is kept only once it is seen to grow


@dataclass(slots=True)
class AnalysedRun:
    stored: StoredRun
    report: RunReport
    inherited: object  # what it took from its parent, and its review
    analysis: Analysis | None  # to resume from; None for a short run, or after a failure


@dataclass(slots=True)
class KnownRuns:
    """What is known of the runs that the store holds for a partition."""

    locators: dict[str, str] = field(default_factory=dict)  # of each run's first call, by its id
    analysed: dict[str, AnalysedRun] = field(default_factory=dict)

    @property
    def holds_no_analysis(self) -> bool:
        return all(each.analysis is None for each in self.analysed.values())

    def merge(self, other: KnownRuns) -> None:
        self.locators |= other.locators
        self.analysed |= other.analysed


class RunAnalyzer:
    def __init__(
        self, settings: AnalysisSettings, crash_marker: CrashMarker, custom: Customization
    ) -> None:
        self._custom = custom
        self._settings = settings
        self._crash_marker = crash_marker

    def update(
        self,
        partition: int,
        runs: list[Run],
        known_runs: KnownRuns,
        results: Results,
        reviews: Mapping[str, Review],
    ) -> list[RunReport]:
        """Add to `results` whatever changed, and return the new reports."""
        runs = [run for run in runs if not is_review(run)]
        current: dict[str, AnalysedRun] = {}
        changed = []
        for run in map(runs.__getitem__, parents_first(runs)):
            parent = current[run.parent_id].report if run.parent_id in current else None
            review = reviews.get(run.id)
            # A sub-agent is analysed again when this changes, not whenever its parent grows.
            inherited = parent and inherited_rules(parent, run.parent_turn), review
            before = known_runs.analysed.get(run.id)
            if before and (before.stored.run, before.inherited) == (run, inherited):
                current[run.id] = before
                continue
            analysis = before.analysis if before and before.inherited == inherited else None
            try:
                with self._crash_marker.during(f"run {run.id}"):
                    analysis = analysis or Analysis(
                        self._settings, parent, review, custom=self._custom
                    )
                    analysis.update(run)
                    report = analysis.report()
                    packed, stored = pack_run(
                        run, report, partition, before.stored if before else None
                    )
            except Exception as error:
                run, report = _failure_report(run, log_failure(f"run {run.id}", error))
                analysis, (packed, stored) = None, pack_run(run, report, partition, None)
            kept = analysis if before or len(run.turns) >= SHORT_TURNS else None
            current[run.id] = AnalysedRun(stored, report, inherited, kept)
            results.runs.append(packed)
            changed.append(report)
        results.replaced_by |= find_successors(known_runs.locators, runs)
        known_runs.locators = {r.id: r.turns[0].info.locator if r.turns else "" for r in runs}
        known_runs.analysed = current
        return changed


def find_successors(
    locators: dict[str, str], runs: list[Run], *, related: bool = True
) -> dict[str, str | None]:
    """For each run that is no more, the run that holds its first call.

    Failing that, it is the longest, if the runs are all `related` to the lost ones.
    """
    gone = locators.keys() - {run.id for run in runs}
    if not gone:
        return {}
    holders = {turn.info.locator: run.id for run in runs for turn in run.turns}
    if not related:  # a line number is no place without its file
        holders = {at: id for at, id in holders.items() if at.startswith(("span ", "log "))}
    longest = max(runs, key=lambda run: len(run.turns)).id if runs and related else None
    return {id: holders.get(locators[id], longest) for id in gone}


def _failure_report(run: Run, warning: str) -> tuple[Run, RunReport]:
    report = RunReport(
        id=run.id,
        parent_id=run.parent_id,
        verdict="unknown",
        headline="rotscope could not analyse this run.",
        onset=None,
        remedy=Remedy(action="none", advice="Export the run, and report the warning as a bug."),
        totals=Totals(),
        turns=[],
        findings=[],
        warnings=[*run.warnings, warning],
    )
    return Run(run.id, ()), report
