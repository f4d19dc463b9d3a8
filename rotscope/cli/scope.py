"""Apply --outcomes, --since, --until and --where to the runs that a command reads from files."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path

from rotscope.cli.messages import note
from rotscope_analyzers.report import RunReport
from rotscope_analyzers.selection import labels
from rotscope_analyzers.views.number_formats import counted
from rotscope_collector.filters import parse_selection, require_keys
from rotscope_collector.readers.outcomes import OutcomeTable


class Scope:
    def __init__(
        self,
        since: str | None = None,
        until: str | None = None,
        where: Iterable[str] | None = None,
        outcomes: Iterable[Path] | None = None,
    ) -> None:
        self.selection = parse_selection(since, until, where)
        self.keys: set[str] = set()  # of the attributes of every run seen
        self._outcomes = OutcomeTable(outcomes or ())
        self._seen_runs = self._accepted_runs = self._undated_runs = 0

    def accepts(self, report: RunReport) -> bool:
        """Gives the report its outcome, and says whether it is among the runs asked for."""
        if row := self._outcomes.find(report):
            report.outcome = row.outcome or report.outcome
            report.attributes = report.attributes | row.attributes
        self._seen_runs += 1
        self.keys.update(report.attributes)
        if not self.selection.accepts(labels(report)):
            return False
        last = next((t.started_at for t in reversed(report.turns) if t.started_at), None)
        is_in_range = self.selection.covers(report.started_at, last)
        self._undated_runs += not is_in_range and report.started_at is None
        self._accepted_runs += is_in_range
        return is_in_range

    def conclude(self) -> None:
        """After the last run: say what was left out, and raise for an unknown key."""
        if not self._seen_runs:
            return
        for warning in self._outcomes.warnings():
            note(warning)
        require_keys(self.selection.where, self.keys)
        if self._undated_runs:
            note(f"Left out {counted(self._undated_runs, 'run')} with no time in the trace.")
        if not self._accepted_runs:
            note(f"The filters leave none of {counted(self._seen_runs, 'run')}.")
