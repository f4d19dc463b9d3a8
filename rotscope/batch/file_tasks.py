"""The tasks that read files. Each gives the same result wherever, and however often, it runs."""

from __future__ import annotations

import pickle
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain
from typing import TYPE_CHECKING

from rotscope.batch.job import Job, catching_errors
from rotscope.batch.results import BatchResult, Skipped
from rotscope_analyzers.model import Run
from rotscope_analyzers.report import SourceError
from rotscope_collector.errors import InputError
from rotscope_collector.readers import NotATrace, Reading, Source, read
from rotscope_collector.worker.file_copies import latest_versions, relation_keys

if TYPE_CHECKING:
    from rotscope.batch.telemetry_tasks import Piece, TelemetryPool


@dataclass(frozen=True, slots=True)
class SessionFile:
    """The runs of a coding agent's file, which may have relatives in other files."""

    blob: int  # the index of its pickled runs among the scan's blobs
    size: int
    relation_keys: tuple[str, ...]


@dataclass(slots=True)
class Scan:
    """The result of reading some files.

    Its pieces and sessions index the blobs returned with it.
    """

    files: int  # how many were read
    results: list[BatchResult] = field(default_factory=list)
    pieces: list[Piece] = field(default_factory=list)
    sessions: list[SessionFile] = field(default_factory=list)
    skipped_if_unused: list[Skipped] = field(default_factory=list)  # telemetry that joins no run


def scan(job: Job, sources: Sequence[Source]) -> tuple[Scan, list[bytes]]:
    """Analyse the runs that are whole in one file, and put the rest aside."""
    return _Scanner(job).scan(sources)


def analyze_families(job: Job, families: Sequence[Sequence[Iterable[bytes]]]) -> list[BatchResult]:
    """Analyse sessions that are related, each with the report of its parent."""
    results: list[BatchResult] = []
    for blobs in families:
        files = [pickle.loads(blob) for blob in chain.from_iterable(blobs)]
        results += catching_errors(files[0][0].source, partial(_analyze_family, job, files))
    return results


def _analyze_family(job: Job, files: list[list[Run]]) -> Sequence[BatchResult]:
    runs = latest_versions(chain.from_iterable(files))
    runs.sort(key=lambda run: run.parent_id is not None)
    names, used = [file[0].source for file in files], {run.source for run in runs}
    why = "other files hold all its calls"
    copies = [Skipped(name, why, is_trace=True) for name in names if name not in used]
    sources = (*(run.source for run in runs), *(copy.source for copy in copies))
    keys = tuple(dict.fromkeys(key for file in files for run in file for key in relation_keys(run)))
    results = job.analyze(runs, tuple(dict.fromkeys(sources)))
    return [*(replace(result, relation_keys=keys) for result in results), *copies]


class _Scanner:
    def __init__(self, job: Job) -> None:
        self._job = job
        self._blobs: list[bytes] = []
        self._sessions: list[SessionFile] = []
        self._skipped_if_unused: list[Skipped] = []
        self._pool: TelemetryPool | None = None

    def scan(self, sources: Sequence[Source]) -> tuple[Scan, list[bytes]]:
        results = [
            result
            for source in sources
            for result in catching_errors(source.name, partial(self._read, source))
        ]
        pieces = self._pool.pieces(self._add_blob) if self._pool else []
        return Scan(
            len(sources), results, pieces, self._sessions, self._skipped_if_unused
        ), self._blobs

    def _read(self, source: Source) -> Sequence[BatchResult]:
        try:
            reading = read(source)
        except InputError as error:
            if isinstance(error, NotATrace) and not source.is_explicit:
                return [Skipped(source.name, "it is not a trace")]
            return [SourceError(source.name, str(error))]
        if reading.records:
            return self._add_to_pool(source.name, reading)
        if not reading.runs:
            why = " ".join(reading.warnings) or "it holds no model call"
            return [Skipped(source.name, why.rstrip("."), is_trace=True)]
        if not reading.may_share_history:
            return self._job.analyze(reading.runs, (source.name,))
        blob = pickle.dumps(reading.runs)
        keys = tuple(key for run in reading.runs for key in relation_keys(run))
        self._sessions.append(SessionFile(self._add_blob(blob), len(blob), keys))
        return []

    def _add_to_pool(self, name: str, reading: Reading) -> Sequence[BatchResult]:
        # Imported here: a transcript need not wait for the dialects.
        from rotscope.batch.telemetry_tasks import TelemetryPool
        from rotscope_collector.dialects import no_calls

        self._pool = self._pool or TelemetryPool()
        self._pool.add(name, reading)
        why = " ".join([*reading.warnings, no_calls.describe(reading.records)])
        self._skipped_if_unused.append(Skipped(name, why.rstrip("."), is_trace=True))
        return []

    def _add_blob(self, blob: bytes) -> int:
        self._blobs.append(blob)
        return len(self._blobs) - 1
