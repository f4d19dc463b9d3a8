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
from rotscope.cli.gating import Baseline, Ignore, Tally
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
from rotscope.reviewing import unasked_reviews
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
    reporting = Reporting(output_format, output, Tally(fail_on, ignore, baseline, job), show_all)
    reviews = unasked_reviews(loaded, note)
    paths, job = paths or [], replace(job, keep_runs=reporting.needs_runs)
    inputs = Inputs(paths, job, reporting.output, scope, reviews=reviews)
    batch = inputs.results(jobs=jobs, scheduler=scheduler, bar=not reporting.streams)
    reporting.write(batch, inputs.errors, partial(brief_command, paths, config), job.settings.tools)


class Reporting:
    """What `analyze` and `review` do with their results."""

    def __init__(
        self, kind: ReportFormat | None, output: Path | None, tally: Tally, show_all: bool
    ) -> None:
        self.output = None if output == Path("-") else output
        self._kind, self._tally, self._show_all = kind or _format_of(output), tally, show_all
        if self._kind is ReportFormat.parquet and self.output is None:
            raise RotscopeError("--format parquet writes three tables: name a folder with --output")

    @property
    def streams(self) -> bool:
        """True for output to the terminal that a bar would tear, and that is progress enough."""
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
        output, tally = self.output, self._tally
        with closing(batch):
            watched = tally.watch(batch)
            # If the batch cannot start, nothing is written, and an earlier report stays as it was.
            results = chain(list(islice(watched, 1)), watched)
            if self._kind is ReportFormat.text:
                _show(results, output, hint, self._show_all)
            elif self._kind is ReportFormat.html:
                html_file.write(results, errors, tools, output)
            else:
                _export(results, errors, self._kind, output, tally.gate)
            if tally.is_on:
                deque(results, maxlen=0)  # the rest, if the reader of a pipe left early
        # The log has the report itself.
        is_logged = output is None and self._kind is ReportFormat.text
        failed = tally.is_on and tally.conclude(name_runs=not is_logged, had_errors=bool(errors))
        raise typer.Exit(EXIT_ERROR if errors else EXIT_FAILED if failed else 0)


def _format_of(output: Path | None) -> ReportFormat:
    extension = output.suffix.lower().removeprefix(".") if output else ""
    return (
        ReportFormat.junit
        if extension == "xml"
        else ReportFormat.__members__.get(extension, ReportFormat.text)
    )


def _show(results: Iterator[Analyzed], output: Path | None, hint: Hint, full: bool) -> None:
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
