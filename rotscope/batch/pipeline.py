"""Turn files into a stream of reports, holding only an index of what is still to come.

1. Workers read the files. A chat or a trajectory is analysed on the spot.
2. Telemetry is regrouped by its links, and each conversation is analysed whole.
3. Coding agents' sessions come last, each with its copies, its forks and its sub-agents.
"""

from __future__ import annotations

from collections.abc import Generator, Iterator, Sequence
from contextlib import AbstractContextManager
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rotscope.batch import files
from rotscope.batch.files import Session
from rotscope.batch.job import Job
from rotscope.batch.results import Analyzed, Outcome, Progress, Skipped, no_progress
from rotscope.batch.spill import temporary_folder
from rotscope.batch.unique_ids import UniqueIds
from rotscope.batch.workers import Workers, blobs_of, chunks, in_order, local_workers, usable_cores
from rotscope_analyzers.relations import components
from rotscope_collector.errors import RotscopeError
from rotscope_collector.readers import Source

if TYPE_CHECKING:
    from rotscope.batch.regrouping import Kept

POOL_BYTES = 4 << 20  # less than this is analysed sooner than a process pool starts
COMPRESSION_RATIO = 10


def analyze_sources(
    sources: Sequence[Source],
    job: Job,
    *,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: Progress = no_progress,
) -> Generator[Outcome]:
    """The outcomes, and their order, are the same whichever workers make them."""
    with (
        temporary_folder() as folder,
        _workers(sources, Path(folder), jobs, scheduler) as workers,
    ):
        yield from _Pipeline(job, workers, progress).outcomes(sources)


def _workers(
    sources: Sequence[Source], folder: Path, jobs: int | None, scheduler: str | None
) -> AbstractContextManager[Workers]:
    if scheduler and jobs:
        raise RotscopeError("give --jobs or --scheduler, not both")
    if scheduler:
        from rotscope.batch.cluster import cluster_workers

        return cluster_workers(scheduler)
    if jobs is None:
        is_large = len(sources) > 1 and sum(map(_file_size, sources)) > POOL_BYTES
        jobs = usable_cores() if is_large else 1
    return local_workers(folder, jobs)


class _Pipeline:
    def __init__(self, job: Job, workers: Workers, progress: Progress) -> None:
        self._job = job
        self._workers = workers
        self._progress = progress
        self._pieces: list[Kept] = []
        self._sessions: list[tuple[Any, Session]] = []
        self._unused: dict[str, Skipped] = {}  # files of telemetry that no run has come from
        self._ids = UniqueIds()

    def outcomes(self, sources: Sequence[Source]) -> Iterator[Outcome]:
        for outcomes in chain(self._scan(sources), self._telemetry(), self._families()):
            for outcome in outcomes:
                if isinstance(outcome, Analyzed):
                    outcome = self._ids.add(outcome) if len(sources) > 1 else outcome
                for name in outcome.files if isinstance(outcome, Analyzed) else [outcome.source]:
                    self._unused.pop(name, None)
                yield outcome
        yield from self._unused.values()

    def _scan(self, sources: Sequence[Source]) -> Iterator[Sequence[Outcome]]:
        started = (
            self._workers.submit_keeping(files.scan, self._job, chunk)
            for chunk in chunks(sources, _file_size)
        )
        done = 0
        self._progress("files", done, len(sources))
        for scan, handle in in_order(started, self._workers):
            self._pieces += [(handle, piece) for piece in scan.pieces]
            self._sessions += [(handle, session) for session in scan.sessions]
            self._unused |= {skipped.source: skipped for skipped in scan.if_unused}
            done += scan.files
            self._progress("files", done, len(sources))
            yield scan.outcomes

    def _telemetry(self) -> Iterator[Sequence[Outcome]]:
        if self._pieces:
            from rotscope.batch.regrouping import analyze_pieces

            yield from analyze_pieces(self._pieces, self._job, self._workers, self._progress)

    def _families(self) -> Iterator[Sequence[Outcome]]:
        sessions = self._sessions
        related = components(session.relatives for _, session in sessions)
        families = [[sessions[index] for index in members] for members in related]
        tasks = list(chunks(families, lambda family: sum(each.size for _, each in family)))
        started = (
            self._workers.submit(files.analyze_families, self._job, blobs_of(task, self._workers))
            for task in tasks
        )
        done = 0
        for task, outcomes in zip(tasks, in_order(started, self._workers), strict=True):
            done += sum(map(len, task))
            self._progress("sessions", done, len(sessions))
            yield outcomes


def _file_size(source: Source) -> int:
    return source.size * (COMPRESSION_RATIO if source.name.endswith((".gz", ".zst")) else 1)
