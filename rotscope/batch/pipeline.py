"""Turn files into a stream of reports, holding only an index of what is still to come.

1. Workers read the files. A chat or a trajectory is analysed on the spot.
2. Telemetry is regrouped by its links, and each conversation is analysed whole.
3. Coding agents' sessions come last, each with its copies, its forks and its sub-agents.
"""

from __future__ import annotations

from collections.abc import Generator, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rotscope.batch import file_tasks
from rotscope.batch.file_tasks import SessionFile
from rotscope.batch.job import Job
from rotscope.batch.results import Analyzed, BatchResult, Progress, Skipped, no_progress
from rotscope.batch.workers import (
    Workers,
    blobs_of,
    chunks,
    in_order,
    local_workers,
    temporary_folder,
    usable_cores,
)
from rotscope_analyzers.builder import run_id
from rotscope_analyzers.relations import components
from rotscope_collector.errors import RotscopeError
from rotscope_collector.readers import Source

if TYPE_CHECKING:
    from rotscope.batch.telemetry_tasks import Piece

StoredPiece = tuple[Any, "Piece"]  # with the handle of the blobs that it indexes

POOL_BYTES = 4 << 20  # less than this is analysed sooner than a process pool starts
COMPRESSION_RATIO = 10


def analyze_sources(
    sources: Sequence[Source],
    job: Job,
    *,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: Progress = no_progress,
) -> Generator[BatchResult]:
    """Yield a result for each run, and each file that is skipped or fails.

    The results, and their order, are the same whichever workers make them.
    """
    with (
        temporary_folder() as folder,
        _workers(sources, Path(folder), jobs, scheduler) as workers,
    ):
        yield from _Pipeline(job, workers, progress).results(sources)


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
        self._pieces: list[StoredPiece] = []
        self._sessions: list[tuple[Any, SessionFile]] = []
        self._unused: dict[str, Skipped] = {}  # files of telemetry that no run has come from
        self._ids = _UniqueIds()

    def results(self, sources: Sequence[Source]) -> Iterator[BatchResult]:
        for results in chain(
            self._scan_files(sources), self._analyze_telemetry(), self._analyze_sessions()
        ):
            for result in results:
                if isinstance(result, Analyzed):
                    result = self._ids.add(result) if len(sources) > 1 else result
                for name in result.files if isinstance(result, Analyzed) else [result.source]:
                    self._unused.pop(name, None)
                yield result
        yield from self._unused.values()

    def _scan_files(self, sources: Sequence[Source]) -> Iterator[Sequence[BatchResult]]:
        started = (
            self._workers.submit_storing_blobs(file_tasks.scan, self._job, chunk)
            for chunk in chunks(sources, _file_size)
        )
        done = 0
        self._progress("files", done, len(sources))
        for scan, handle in in_order(started, self._workers):
            self._pieces += [(handle, piece) for piece in scan.pieces]
            self._sessions += [(handle, session) for session in scan.sessions]
            self._unused |= {skipped.source: skipped for skipped in scan.skipped_if_unused}
            done += scan.files
            self._progress("files", done, len(sources))
            yield scan.results

    def _analyze_telemetry(self) -> Iterator[Sequence[BatchResult]]:
        if not self._pieces:
            return
        # Imported here: a transcript need not wait for the dialects.
        from rotscope.batch import telemetry_tasks

        workers = self._workers
        conversations = _conversations(self._pieces, workers)
        tasks = list(chunks(conversations, _pieces_size))
        started = (
            workers.submit(telemetry_tasks.analyze, self._job, blobs_of(task, workers))
            for task in tasks
        )
        done = 0
        for task, results in zip(tasks, in_order(started, workers), strict=True):
            done += len(task)
            self._progress("conversations", done, len(conversations))
            yield results

    def _analyze_sessions(self) -> Iterator[Sequence[BatchResult]]:
        sessions = self._sessions
        related = components(session.relation_keys for _, session in sessions)
        families = [[sessions[index] for index in members] for members in related]
        tasks = list(chunks(families, lambda family: sum(each.size for _, each in family)))
        started = (
            self._workers.submit(
                file_tasks.analyze_families, self._job, blobs_of(task, self._workers)
            )
            for task in tasks
        )
        done = 0
        for task, results in zip(tasks, in_order(started, self._workers), strict=True):
            done += sum(map(len, task))
            self._progress("sessions", done, len(sessions))
            yield results


def _conversations(pieces: list[StoredPiece], workers: Workers) -> list[list[StoredPiece]]:
    """The pieces, grouped by trace and then by link. Only their keys come to this process."""
    from rotscope.batch.telemetry_tasks import relink

    traces = [[pieces[i] for i in found] for found in components(p.groups for _, p in pieces)]
    split = chunks([trace for trace in traces if len(trace) > 1], _pieces_size)
    started = (workers.submit(relink, blobs_of(task, workers)) for task in split)
    relinked = chain.from_iterable(in_order(started, workers))
    links = (next(relinked) if len(trace) > 1 else trace[0][1].links for trace in traces)
    return [[kept for i in found for kept in traces[i]] for found in components(links)]


def _pieces_size(pieces: list[StoredPiece]) -> int:
    return sum(piece.size for _, piece in pieces)


def _file_size(source: Source) -> int:
    return source.size * (COMPRESSION_RATIO if source.name.endswith((".gz", ".zst")) else 1)


class _UniqueIds:
    """The ids given out so far. Chats in two files can open alike, and so share one."""

    def __init__(self) -> None:
        self._files: dict[str, tuple[str, ...]] = {}

    def add(self, result: Analyzed) -> Analyzed:
        """The result, under a new id if a run in another file has the same one."""
        report = result.report
        if report.parent_id and (renamed := run_id(report.parent_id, report.source)) in self._files:
            report.parent_id = renamed
        if report.id in self._files:
            files = tuple(dict.fromkeys(self._files[report.id] + result.files))
            report.id, result = run_id(report.id, report.source), replace(result, files=files)
        self._files[report.id] = result.files
        return result
