"""`rotscope spend`."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from rotscope import cache, summary_cache
from rotscope.batch.results import BatchResult
from rotscope.cli import EXIT_ERROR
from rotscope.cli.messages import note, print_error
from rotscope.cli.options import Config, Jobs, Scheduler, Where
from rotscope.cli.sources import PathsOrLogs, sources_of
from rotscope.output import destination, json_report, spend_report
from rotscope.summary_cache import Family
from rotscope_analyzers.selection import labels
from rotscope_analyzers.views.number_formats import counted
from rotscope_analyzers.views.spend import spend as add_up
from rotscope_collector.errors import RotscopeError
from rotscope_collector.filters import parse_selection, require_keys
from rotscope_collector.readers import Source


class GroupBy(StrEnum):
    day = "day"
    month = "month"
    project = "project"
    model = "model"
    tool = "tool"
    run = "run"


class SpendFormat(StrEnum):
    text = "text"
    json = "json"
    csv = "csv"


def spend(
    paths: PathsOrLogs = None,
    by: Annotated[
        GroupBy | None,
        typer.Option(help="What to group by. By default project, or model if no run has one."),
    ] = None,
    output_format: Annotated[
        SpendFormat, typer.Option("--format", "-f", help="csv has a row for each group.")
    ] = SpendFormat.text,
    since: Annotated[
        str | None,
        typer.Option(
            metavar="WHEN",
            help="Only calls since a date, a time, today, yesterday, or an age such as 7d.",
        ),
    ] = None,
    until: Annotated[
        str | None,
        typer.Option(metavar="WHEN", help="Only calls before then. A date includes its whole day."),
    ] = None,
    where: Where = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    config: Config = None,
) -> None:
    """Show where the money went, and which changes would have saved most.

    Exits with 2 if an input cannot be read, having still counted the others.
    """
    selection = parse_selection(since, until, where)
    paths = paths or []
    sources = sources_of(paths)
    analyze = partial(_analyze, config, jobs, scheduler)
    if scheduler:  # only its workers need be able to read the files
        families = summary_cache.uncached(sources, analyze)
    else:
        entry = cache.CacheEntry("spend", paths and (paths, Path.cwd()))
        families = summary_cache.cached(
            sources, analyze, entry, cache.code_and_settings_digest(config)
        )
    runs = sorted((run for family in families for run in family.runs), key=lambda run: run.id)
    failed = _print_errors(families, bool(paths))
    if not runs:
        raise RotscopeError("found no model calls")
    require_keys(selection.where, {key for run in runs for key in run.attributes})
    chosen = [run for run in runs if selection.accepts(labels(run))]
    view = add_up(chosen, by.value if by else None, selection)
    if not view.runs:
        note(f"The filters leave none of {counted(len(runs), 'run')}.")
    if output_format is SpendFormat.json:
        with destination.binary(None) as binary:
            binary.write(json_report.encode(view) + b"\n")
    elif output_format is SpendFormat.csv:
        with destination.text(None, "utf-8") as file:
            spend_report.write_csv(view, file)
    else:
        with destination.text(None) as file:
            spend_report.write_text(view, file)
    raise typer.Exit(EXIT_ERROR if failed else 0)


def _analyze(
    config: Path | None, jobs: int | None, scheduler: str | None, sources: Sequence[Source]
) -> Iterator[BatchResult]:
    # Imported here: when no file has changed, the analysis is not loaded at all.
    from rotscope import settings
    from rotscope.batch.job import make_job
    from rotscope.batch.pipeline import analyze_sources
    from rotscope.cli.inputs import progress_bar

    job = make_job(settings.load(config))
    with progress_bar(len(sources) > 1) as progress:
        yield from analyze_sources(sources, job, jobs=jobs, scheduler=scheduler, progress=progress)


def _print_errors(families: list[Family], was_given_paths: bool) -> bool:
    """Print the errors, and how many files were no trace. True if an input could not be read."""
    errors = [error for family in families for error in family.errors]
    for error in errors:
        print_error(f"{error.source}: {error.message}")
    non_traces = sum(not skipped.is_trace for family in families for skipped in family.skipped)
    if non_traces and was_given_paths:
        note(f"Skipped {counted(non_traces, 'file')} with no trace.")
    return bool(errors)
