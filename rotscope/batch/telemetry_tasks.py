"""The tasks that bring together spans and logs from many files."""

from __future__ import annotations

import pickle
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial
from io import BytesIO
from itertools import chain
from typing import Any

from rotscope.batch.job import Job, catching_errors
from rotscope.batch.results import BatchResult
from rotscope_analyzers.model import Part
from rotscope_analyzers.relations import components
from rotscope_collector.assembly import ParsedRecord, RecordParser, assemble_with_groups, links
from rotscope_collector.readers import Reading

Blobs = Sequence[Iterable[bytes]]  # the pieces of one conversation, from several scans


@dataclass(frozen=True, slots=True)
class Piece:
    """Telemetry that belongs together. Other files may hold more of it."""

    blob: int  # the index of its pickled records among the scan's blobs
    size: int
    groups: frozenset[str]  # the keys of its traces
    links: frozenset[str]


@dataclass(frozen=True, slots=True)
class _SourceFile:
    name: str
    warnings: tuple[str, ...]


@dataclass(slots=True)
class _TraceRecords:
    parsed_records: list[ParsedRecord] = field(default_factory=list)
    files: dict[_SourceFile, None] = field(default_factory=dict)  # an ordered set


class TelemetryPool:
    """The telemetry of the files that one task reads."""

    def __init__(self) -> None:
        self._record_parser = RecordParser()
        self._groups: dict[str, _TraceRecords] = defaultdict(_TraceRecords)

    def add(self, name: str, reading: Reading) -> None:
        parsed_records = [
            parsed
            for record in reading.records
            if (parsed := self._record_parser.parse(record, name))
        ]
        file = _SourceFile(name, tuple(reading.warnings))
        for parsed in parsed_records:
            self._groups[parsed.group].parsed_records.append(parsed)
            self._groups[parsed.group].files[file] = None

    def pieces(self, add_blob: Callable[[bytes], int]) -> list[Piece]:
        found = {key: _links(group) for key, group in self._groups.items()}
        keys = list(found)
        pieces = []
        for members in components(found.values()):
            groups = {keys[index]: self._groups[keys[index]] for index in members}
            blob = pickle.dumps(groups)
            shared = frozenset(chain.from_iterable(found[key] for key in groups))
            pieces.append(Piece(add_blob(blob), len(blob), frozenset(groups), shared))
        return pieces


def relink(conversations: Sequence[Blobs]) -> list[set[str]]:
    """The links of traces that were split over files, now that each can be seen whole."""
    return [set().union(*map(_links, _merged(blobs).values())) for blobs in conversations]


def analyze(job: Job, conversations: Sequence[Blobs]) -> list[BatchResult]:
    results: list[BatchResult] = []
    for groups in map(_merged, conversations):
        names = tuple(dict.fromkeys(file.name for group in groups.values() for file in group.files))
        results += catching_errors(names[0], partial(_analyze, job, groups, names))
    return results


def _analyze(
    job: Job, groups: dict[str, _TraceRecords], names: tuple[str, ...]
) -> Sequence[BatchResult]:
    assembled = assemble_with_groups(
        [parsed for group in groups.values() for parsed in group.parsed_records]
    )
    results = job.analyze([run for run, _ in assembled], names)
    keys_of = {run.id: keys for run, keys in assembled}
    for result in results:  # the judge's own calls have none
        keys = keys_of[result.report.id]
        files = dict.fromkeys(file for key in sorted(keys) for file in groups[key].files)
        result.report.warnings += [f"{f.name}: {warning}" for f in files for warning in f.warnings]
    return results


def _links(group: _TraceRecords) -> set[str]:
    try:
        return links(group.parsed_records)
    except Exception:  # assembling it will fail too, and that names the file
        return set()


def _merged(blobs: Blobs) -> dict[str, _TraceRecords]:
    groups: dict[str, _TraceRecords] = defaultdict(_TraceRecords)
    parts: dict[Part, Part] = {}
    for blob in chain.from_iterable(blobs):
        for key, group in _SharingUnpickler(blob, parts).load().items():
            groups[key].parsed_records += group.parsed_records
            groups[key].files |= group.files
    return groups


class _SharingUnpickler(pickle.Unpickler):
    """Unpickles equal parts as one object: every piece of a conversation repeats its history."""

    def __init__(self, blob: bytes, parts: dict[Part, Part]) -> None:
        super().__init__(BytesIO(blob))
        self._parts = parts

    def find_class(self, module: str, name: str) -> Any:
        found = super().find_class(module, name)
        return partial(_shared_part, self._parts) if found is Part else found


def _shared_part(parts: dict[Part, Part], *fields: Any) -> Part:
    part = Part(*fields)
    return parts.setdefault(part, part)
