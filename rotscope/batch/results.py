"""What a batch gives back, one item at a time."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from rotscope_analyzers.model import Run
from rotscope_analyzers.report import RunReport, SourceError

if TYPE_CHECKING:
    from rotscope.batch.job import Job


@dataclass(frozen=True, slots=True)
class Analyzed:
    """A run's report, with what it was made from."""

    report: RunReport
    files: tuple[str, ...] = ()  # all that must be read to get this report again
    run: Run | None = None
    parent: RunReport | None = None  # with `run`, what it takes to analyse it again
    job: Job | None = None  # likewise
    relation_keys: tuple[str, ...] = ()  # of a session; any related file shares one


@dataclass(frozen=True, slots=True)
class Skipped:
    """A file that gave nothing to analyse, which is no error."""

    source: str
    message: str
    is_trace: bool = False


BatchResult = Analyzed | Skipped | SourceError
Progress = Callable[[str, int, int], None]  # what is being counted, how many are done, of how many


def no_progress(what: str, done: int, total: int) -> None:
    pass
