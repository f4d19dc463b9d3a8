"""`rotscope problems`."""

from __future__ import annotations

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from rotscope import settings
from rotscope.batch.job import Job, make_job
from rotscope.cli import EXIT_ERROR, options
from rotscope.cli.inputs import Inputs
from rotscope.cli.messages import note
from rotscope.cli.scope import Scope
from rotscope.cli.store import Db, Url
from rotscope.output import destination, json_report
from rotscope.reviewing import reviews_if_model_set
from rotscope_analyzers.dismissals import Dismissals
from rotscope_analyzers.problems import grouping
from rotscope_analyzers.problems.grouping import Problems, RunProblems
from rotscope_analyzers.problems.occurrences import occurrences
from rotscope_analyzers.report import RunReport
from rotscope_analyzers.selection import labels
from rotscope_analyzers.views.number_formats import counted
from rotscope_collector.errors import RotscopeError
from rotscope_collector.filters import require_keys


class ProblemsFormat(StrEnum):
    text = "text"
    json = "json"
    markdown = "markdown"


def problems(
    paths: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[PATH]...",
            help="Trace files or folders. By default, this machine's coding-agent logs.",
        ),
    ] = None,
    outcomes: options.Outcomes = None,
    output_format: Annotated[
        ProblemsFormat,
        typer.Option("--format", "-f", help="markdown gives lines for CLAUDE.md or AGENTS.md."),
    ] = ProblemsFormat.text,
    top: Annotated[
        int, typer.Option(min=1, metavar="N", help="How many to show in full. JSON has all.")
    ] = 5,
    by: Annotated[
        str | None, typer.Option(metavar="KEY", help="Split each problem's runs by this key.")
    ] = None,
    since: options.Since = None,
    until: options.Until = None,
    where: options.Where = None,
    stored: Annotated[
        bool, typer.Option("--stored", help="Read the runs in the store, not files.")
    ] = False,
    db: Db = None,
    url: Url = None,
    checks: options.Checks = None,
    dismissals: options.DismissalsFrom = None,
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
    config: options.Config = None,
) -> None:
    """Group what goes wrong across runs by its cause, with a fix for each."""
    loaded, has_errors = settings.load(config), False
    if stored or url or (db and not paths):
        if paths or outcomes or checks or dismissals:
            raise RotscopeError(
                "the store has its own runs, outcomes, checks and dismissals: leave out PATH and"
                " those options, or put files in it with `rotscope import`"
            )
        found = _problems_in_store(loaded, db, url, since, until, where or [], by)
    else:
        job, scope = make_job(loaded, checks, db, dismissals), Scope(since, until, where, outcomes)
        inputs = Inputs(
            paths or [],
            job,
            scope=scope,
            reviews=reviews_if_model_set(loaded, note),
        )
        reports = (each.report for each in inputs.results(jobs=jobs, scheduler=scheduler))
        runs = [_run_problems(report, by) for report in reports if report.kind != "side"]
        if runs:
            require_keys([by] if by else [], scope.keys)
        elif inputs.errors:
            raise typer.Exit(EXIT_ERROR)
        found, has_errors = _problems_in_files(runs, job), bool(inputs.errors)
    _write(found, output_format, top)
    raise typer.Exit(EXIT_ERROR if has_errors else 0)


def _run_problems(report: RunReport, by: str | None) -> RunProblems | None:
    """What grouping needs of a report; None for a run that has no content to judge."""
    if report.verdict == "unknown":
        return None
    return RunProblems(
        report.id,
        report.parent_id,
        report.source,
        report.started_at,
        report.outcome.passed if report.outcome else None,
        [value for key, value in labels(report) if key == by],
        occurrences(report),
    )


def _problems_in_files(runs: list[RunProblems | None], job: Job) -> Problems:
    if without_content := runs.count(None):
        note(f"Left out {counted(without_content, 'run')} with no message content.")
    return grouping.problems(filter(None, runs), Dismissals(job.dismissals).muted)


def _problems_in_store(
    loaded: settings.Settings,
    db: Path | None,
    url: str | None,
    since: str | None,
    until: str | None,
    where: list[str],
    by: str | None,
) -> Problems:
    from rotscope.serving.connect import open_store

    with open_store(loaded, db, url, read_only=True) as store:
        if store.stats().pending:
            note("The store is still being analysed, so this may change.")
        return store.problems(since=since, until=until, where=where, by=by)


def _write(found: Problems, output_format: ProblemsFormat, top: int) -> None:
    if output_format is ProblemsFormat.json:
        with destination.binary(None) as binary:
            binary.write(json_report.encode(found) + b"\n")
        return
    from rotscope.output.problems_text import as_markdown, show_problems
    from rotscope.output.screen import Screen

    with destination.text(None) as file:
        if output_format is ProblemsFormat.text:
            show_problems(Screen(file), found, top)
        elif not file.write(as_markdown(found, top)):
            note("No problem recurs, so there is nothing to add.")
