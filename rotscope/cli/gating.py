"""Pass a batch through a gate, and tell the log of a CI job what failed."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer

from rotscope.batch.job import Job
from rotscope.batch.results import Analyzed
from rotscope.cli.messages import note
from rotscope.gate import Gate, broken_checks, finding_names, require_names
from rotscope.output.terminal import printable
from rotscope_analyzers.report import SEVERITIES
from rotscope_analyzers.views.number_formats import counted
from rotscope_collector.check_loading import load_checks
from rotscope_collector.errors import RotscopeError

MAX_FAILURES_NAMED = 10

Baseline = Annotated[
    Path | None,
    typer.Option(
        metavar="FILE",
        help="An earlier JSON report. Fail only on problems that it lacks; by default at warning.",
    ),
]
Ignore = Annotated[
    list[str] | None,
    typer.Option(
        metavar="NAME",
        help="Do not fail on this kind, detector or fingerprint. May be repeated, or a list.",
    ),
]


class GateResults:
    """Counts the runs and findings that fail a gate or are let through."""

    def __init__(
        self, level: str | None, ignore: list[str] | None, baseline: Path | None, job: Job
    ) -> None:
        names = [name for each in ignore or () for name in each.replace(",", " ").split()]
        require_names("--ignore", names, finding_names(load_checks(job.checks)))
        self.gate = Gate(next((s for s in SEVERITIES if s == level), "warning"), names, baseline)
        self.is_enforced = bool(level or baseline)  # else the gate only chooses what a report holds
        self._has_baseline = baseline is not None
        self._failed_runs = self._known_findings = self._dismissed_findings = 0
        self._has_content = False
        self._broken_check: str | None = None
        self._failure_lines: list[str] = []

    def record(self, results: Iterator[Analyzed]) -> Iterator[Analyzed]:
        for result in results:
            run = result.report
            self._has_content |= run.verdict != "unknown"
            self._known_findings += len(self.gate.known(run))
            self._dismissed_findings += len(run.dismissed)
            for warning in broken_checks(run):
                self._broken_check = self._broken_check or f"{run.source}: {warning}"
            if found := self.gate.failures(run):
                self._failed_runs += 1
                if self._failed_runs <= MAX_FAILURES_NAMED:
                    worst = max(found, key=lambda f: SEVERITIES.index(f.severity))
                    line = f"  {run.source}, turn {worst.turn}, {worst.kind}: {worst.summary}"
                    self._failure_lines.append(printable(f"{line} [{worst.fingerprint}]"))
            yield result

    def conclude(self, *, name_runs: bool, had_errors: bool) -> bool:
        """Print the counts, and return True if the gate failed. Raises if it could not check."""
        if self._failed_runs:
            finding = "a new finding" if self._has_baseline else "a finding"
            runs = counted(self._failed_runs, "run")
            note(f"Failed: {runs} with {finding} at {self.gate.level} or above.")
            if name_runs or self._has_baseline:  # a report does not say which findings are new
                rest = self._failed_runs - len(self._failure_lines)
                note("\n".join(self._failure_lines + [f"  and {rest:,} more"] * bool(rest)))
        if self._broken_check:
            raise RotscopeError(self._broken_check)
        if not self._has_content and not self._failed_runs and not had_errors:
            raise RotscopeError("--fail-on has no run with message content to check")
        if self._known_findings:
            note(f"Let through {counted(self._known_findings, 'finding')} that the baseline has.")
        if self._dismissed_findings:
            note(f"Left out {counted(self._dismissed_findings, 'dismissed or muted finding')}.")
        return bool(self._failed_runs)
