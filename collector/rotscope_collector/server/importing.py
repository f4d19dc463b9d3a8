"""Put a file in the store.

A transcript is kept as its bytes. A span file is kept as its spans and logs, like those that
arrive live, so that a trace which is split over files, or also sent, is still one trace.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from hashlib import sha256

from rotscope_analyzers.model import Run
from rotscope_collector.assembly import ParsedRecord, RecordParser, assemble
from rotscope_collector.dialects import no_calls
from rotscope_collector.messages.values import as_text
from rotscope_collector.readers import Reading, read_bytes
from rotscope_collector.readers.decoding import to_utf8, unpack
from rotscope_collector.responses import Imported
from rotscope_collector.server.encoding import request_of
from rotscope_collector.server.redaction import Redactor
from rotscope_collector.store import imports
from rotscope_collector.store.archive import Archive
from rotscope_collector.store.entries import ArchiveEntry, file_entry, request_entries
from rotscope_collector.store.records import batches
from rotscope_collector.store.store import Store
from rotscope_collector.telemetry.otlp import records
from rotscope_collector.worker.file_copies import with_unique_id

MOST_NAME_CHARS = 1000
COMMIT_BYTES = 8 << 20  # small commits let live spans in between


def import_file(
    store: Store,
    redactor: Redactor | None,
    data: bytes,
    name: str,
    find_run: Callable[[str], Run | None],
) -> Imported:
    """Store a file, and return its runs' ids.

    Raises InputError, whose message leaves the file's name to the caller.
    """
    name = as_text(redactor.text(name) if redactor else name)[-MOST_NAME_CHARS:]
    reading_depends_on = name, store.made_by, redactor and redactor.settings
    key = sha256(sha256(data).digest() + ascii(reading_depends_on).encode()).digest()
    if known := imports.find_result(store, key):
        return known
    digests: list[bytes] = []
    imported = _import(store.archive, redactor, data, name, find_run, digests)
    imported.upload = key.hex()
    imports.save_result(store, key, digests, imported)
    return imported


def _import(
    archive: Archive,
    redactor: Redactor | None,
    data: bytes,
    name: str,
    find_run: Callable[[str], Run | None],
    digests: list[bytes],
) -> Imported:
    """Store a file that is not known yet, and add its records' digests to `digests`."""
    warnings: list[str] = []
    data = unpack(data, warnings)
    reading = read_bytes(data, name)
    warnings += reading.warnings
    if not reading.runs:
        return _import_telemetry(archive, redactor, reading, name, warnings, digests)
    if redactor:
        data = redactor.file(to_utf8(data, warnings).decode()).encode()
        reading = read_bytes(data, name)
    entry = file_entry(data, name)
    digests.append(entry.digest)
    added = bool(archive.add([entry]))
    if added and (earlier := archive.earlier_versions(name, data)):
        archive.drop_files(earlier)
    if not added and (first_name := archive.first_imported_name(entry)) != name:
        reading = read_bytes(data, first_name)  # a run's id can depend on its file's name
    return Imported(added, [with_unique_id(run, find_run).id for run in reading.runs], warnings)


def _import_telemetry(
    archive: Archive,
    redactor: Redactor | None,
    reading: Reading,
    name: str,
    warnings: list[str],
    digests: list[bytes],
) -> Imported:
    record_parser = RecordParser()
    parsed_records: list[ParsedRecord | None] = []

    def entries() -> Iterator[ArchiveEntry]:
        for request in reading.requests or map(request_of, reading.records):
            if redactor:
                redactor.message(request)
            parsed_records.extend(record_parser.parse(record, name) for record in records(request))
            for entry in request_entries(request, name):
                digests.append(entry.digest)
                yield entry

    added = sum(map(archive.add, batches(entries(), ArchiveEntry.size, COMMIT_BYTES)))
    runs = assemble([parsed for parsed in parsed_records if parsed])
    if reading.records and not runs:
        warnings.append(no_calls.describe(reading.records))
    return Imported(bool(added), [run.id for run in runs], warnings)
