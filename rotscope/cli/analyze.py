"""`rotscope analyze`."""

from __future__ import annotations

import sys
from collections import deque
from collections.abc import Generator, Iterator
from contextlib import closing
from dataclasses import replace
from enum import StrEnum
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NoReturn

import typer

from rotscope import settings
from rotscope.batch.job import make_job
from rotscope.batch.results import Analyzed
from rotscope.cli import EXIT_ERROR, EXIT_FAILED
from rotscope.cli.gating import Baseline, GateResults, Ignore
from rotscope.cli.hints import brief_command
from rotscope.cli.inputs import Inputs
from rotscope.cli.messages import note
from rotscope.cli.options import (
    Checks,
    Config,
    DismissalsDb,
    DismissalsFrom,
    Jobs,
    Outcomes,
    Scheduler,
    Since,
    Until,
    Where,
)
from rotscope.cli.scope import Scope
from rotscope.cli.sources import PathsOrLogs
from rotscope.gate import Gate
from rotscope.output import csv_report, destination, html_file, json_report
from rotscope.reviewing import reviews_if_model_set
from rotscope_analyzers.report import SourceError
from rotscope_analyzers.settings import ToolSettings
from rotscope_collector.errors import RotscopeError

if TYPE_CHECKING:
    from rotscope.output.text import Hint


class ReportFormat(StrEnum):
    text = "text"
    json = "json"
    csv = "csv"
    html = "html"
    parquet = "parquet"
    junit = "junit"
    otlp = "otlp"


class Level(StrEnum):
    info = "info"
    warning = "warning"
    critical = "critical"


OutputFormat = Annotated[
    ReportFormat | None,
    typer.Option(
        "--format",
        "-f",
        help="By default the extension of --output, else text. csv has a row for each finding.",
    ),
]
Output = Annotated[
    Path | None,
    typer.Option("--output", "-o", metavar="FILE", help="Write here. For parquet, name a folder."),
]
FailOn = Annotated[
    Level | None, typer.Option(help="Exit with 1 on a finding of this severity or worse.")
]
ShowAll = Annotated[
    bool, typer.Option("--all", help="As text, show every run and finding with its quotes.")
]


def analyze(
    paths: PathsOrLogs = None,
    output_format: OutputFormat = None,
    output: Output = None,
    fail_on: FailOn = None,
    baseline: Baseline = None,
    ignore: Ignore = None,
    show_all: ShowAll = False,
    since: Since = None,
    until: Until = None,
    where: Where = None,
    outcomes: Outcomes = None,
    checks: Checks = None,
    dismissals: DismissalsFrom = None,
    db: DismissalsDb = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    config: Config = None,
) -> None:
    """Find where runs started to rot, what it cost, and what to do.

    Exits with 2 if an input cannot be read, having still reported the others.
    """
    scope, loaded = Scope(since, until, where, outcomes), settings.load(config)
    job = make_job(loaded, checks, db, dismissals)
    reporting = ReportWriter(
        output_format, output, GateResults(fail_on, ignore, baseline, job), show_all
    )
    reviews = reviews_if_model_set(loaded, note)
    paths, job = paths or [], replace(job, keep_runs=reporting.needs_runs)
    inputs = Inputs(paths, job, reporting.output, scope, reviews=reviews)
    batch = inputs.results(jobs=jobs, scheduler=scheduler, bar=not reporting.streams_to_terminal)
    reporting.write(batch, inputs.errors, partial(brief_command, paths, config), job.settings.tools)


class ReportWriter:
    """Writes the results of `analyze` and `review`, and sets the exit status."""

    def __init__(
        self,
        kind: ReportFormat | None,
        output: Path | None,
        gate_results: GateResults,
        show_all: bool,
    ) -> None:
        self.output = None if output == Path("-") else output
        self._kind, self._gate_results, self._show_all = (
            kind or _format_of(output),
            gate_results,
            show_all,
        )
        if self._kind is ReportFormat.parquet and self.output is None:
            raise RotscopeError("--format parquet writes three tables: name a folder with --output")

    @property
    def streams_to_terminal(self) -> bool:
        """True if results go to the terminal as they come, so a progress bar would garble them."""
        as_it_comes = self._kind is not ReportFormat.text or self._show_all
        return as_it_comes and self.output is None and sys.stdout.isatty()

    @property
    def needs_runs(self) -> bool:
        """True for a report that holds briefs, which are written from the runs' text."""
        return self._kind is ReportFormat.html

    def write(
        self, batch: Generator[Analyzed], errors: list[SourceError], hint: Hint, tools: ToolSettings
    ) -> NoReturn:
        """Write the report, and exit with the command's status."""
        output, gate_results = self.output, self._gate_results
        with closing(batch):
            recorded = gate_results.record(batch)
            # If the batch cannot start, nothing is written, and an earlier report stays as it was.
            results = chain(list(islice(recorded, 1)), recorded)
            if self._kind is ReportFormat.text:
                _write_text(results, output, hint, self._show_all)
            elif self._kind is ReportFormat.html:
                html_file.write(results, errors, tools, output)
            else:
                _export(results, errors, self._kind, output, gate_results.gate)
            if gate_results.is_enforced:
                deque(results, maxlen=0)  # the rest, if the reader of a pipe left early
        # The log has the report itself.
        is_logged = output is None and self._kind is ReportFormat.text
        failed = gate_results.is_enforced and gate_results.conclude(
            name_runs=not is_logged, had_errors=bool(errors)
        )
        raise typer.Exit(EXIT_ERROR if errors else EXIT_FAILED if failed else 0)


def _format_of(output: Path | None) -> ReportFormat:
    extension = output.suffix.lower().removeprefix(".") if output else ""
    return (
        ReportFormat.junit
        if extension == "xml"
        else ReportFormat.__members__.get(extension, ReportFormat.text)
    )


def _write_text(results: Iterator[Analyzed], output: Path | None, hint: Hint, full: bool) -> None:
    from rotscope.output import text
    from rotscope.output.screen import Screen

    with destination.text(output) as file:
        text.write(results, Screen(file), hint, full=full)


def _export(
    results: Iterator[Analyzed],
    errors: list[SourceError],
    kind: ReportFormat,
    output: Path | None,
    gate: Gate,
) -> None:
    reports = (result.report for result in results)
    if kind is ReportFormat.json:
        with destination.binary(output) as binary:
            json_report.write(reports, errors, binary)
    elif kind is ReportFormat.csv:
        # Without the byte-order mark, Excel garbles a file that holds Chinese.
        with destination.text(output, "utf-8-sig" if output else "utf-8") as file:
            csv_report.write(reports, file)
    elif kind is ReportFormat.junit:
        from rotscope.output import junit

        with destination.binary(output) as binary:
            junit.write(reports, errors, gate, binary)
    elif kind is ReportFormat.otlp:
        from rotscope.output import otlp_events

        with destination.binary(output) as binary:
            otlp_events.write(reports, gate, binary)
    elif output:
        from rotscope.output import parquet

        with destination.writing_to(output):
            parquet.write(reports, output)
