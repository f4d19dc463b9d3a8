"""Analyse the paths on a command line, telling the user of progress and of trouble."""

from __future__ import annotations

import sys
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from rotscope.batch.job import Job
from rotscope.batch.pipeline import analyze_sources
from rotscope.batch.results import Analyzed, Progress, Skipped, no_progress
from rotscope.cli.messages import note, print_error
from rotscope.cli.scope import Scope
from rotscope.cli.sources import sources_of
from rotscope_analyzers.report import SourceError
from rotscope_analyzers.views.number_formats import counted
from rotscope_collector.errors import InputError, RotscopeError
from rotscope_collector.readers import Source, read

if TYPE_CHECKING:
    from rotscope.reviewing import FileReviews

MAX_SKIP_NOTES = 5


class Inputs:
    def __init__(
        self,
        paths: Sequence[str],
        job: Job,
        output: Path | None = None,
        scope: Scope | None = None,
        *,
        reviews: FileReviews | None = None,
    ) -> None:
        self.errors: list[SourceError] = []
        self._paths = paths
        reviews = reviews if paths else None  # runs that nobody named are never sent
        self._job = replace(job, keep_runs=True) if reviews else job
        self._reviews = reviews
        self._scope = scope or Scope()
        self._sources = _sources(paths, output)

    def results(
        self, *, jobs: int | None = None, scheduler: str | None = None, bar: bool = True
    ) -> Generator[Analyzed]:
        runs = skipped = non_traces = 0
        batch = partial(analyze_sources, self._sources, self._job, jobs=jobs, scheduler=scheduler)
        with (
            progress_bar(bar and len(self._sources) > 1) as progress,
            closing(batch(progress=progress)) as results,
        ):
            for result in results:
                if isinstance(result, Analyzed):
                    runs += 1
                    if self._scope.accepts(result.report):
                        yield self._reviews.apply(result) if self._reviews else result
                elif isinstance(result, Skipped):
                    if not self._paths:  # an agent logs a conversation in which nothing was said
                        continue
                    skipped += 1
                    non_traces += not result.is_trace
                    if skipped <= MAX_SKIP_NOTES:
                        note(f"Skipped {result.source}: {result.message}.")
                else:
                    self._fail(result)
        if skipped > MAX_SKIP_NOTES:
            note(f"Skipped {counted(skipped - MAX_SKIP_NOTES, 'more file')}.")
        if non_traces == len(self._sources):
            for path in self._paths:
                self._fail(SourceError(path, "holds no trace"))
        elif not runs and not self.errors:
            note("Found no model calls.")
        self._scope.conclude()

    def _fail(self, error: SourceError) -> None:
        self.errors.append(error)
        print_error(f"{error.source}: {error.message}")


def _sources(paths: Sequence[str], output: Path | None) -> list[Source]:
    """The files to read, without the report that an earlier run left among them."""
    sources = sources_of(paths)
    if output is None or not _is_same_file(str(output), output):
        return sources
    overwritten = next((s for s in sources if _is_same_file(s.name, output)), None)
    if overwritten and (overwritten.is_explicit or _is_trace(overwritten)):
        raise RotscopeError(f"--output would overwrite the input {overwritten.name}")
    return [source for source in sources if source is not overwritten]


def _is_trace(source: Source) -> bool:
    try:
        read(source)
    except InputError:
        return False
    return True


def _is_same_file(name: str, other: Path) -> bool:
    try:
        return other.samefile(name)
    except (OSError, ValueError):
        return False


@contextmanager
def progress_bar(wanted: bool) -> Iterator[Progress]:
    if not (wanted and sys.stderr.isatty()):
        yield no_progress
        return
    from rich import progress
    from rich.console import Console

    with progress.Progress(
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TextColumn("{task.description}"),
        progress.TimeRemainingColumn(),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
    ) as bar:
        task = bar.add_task("")
        yield lambda what, done, total: bar.update(
            task, description=what, completed=done, total=total
        )
