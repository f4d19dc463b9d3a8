"""From stored records to what assembly needs of them."""

from __future__ import annotations

import hashlib
import logging
from collections.abc import Iterable, Iterator
from functools import lru_cache

from msgspec import Struct
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from opentelemetry.proto.trace.v1 import trace_pb2

from rotscope_analyzers.builder import run_id
from rotscope_analyzers.model import Run
from rotscope_collector.assembly import UNGROUPED_LOGS_PREFIX, ParsedRecord, RecordParser, group_key
from rotscope_collector.messages.values import as_text
from rotscope_collector.readers import read_bytes
from rotscope_collector.store.entries import restore_request
from rotscope_collector.store.records import PieceReader, StoredRecord
from rotscope_collector.telemetry import otlp
from rotscope_collector.telemetry.records import Attributes
from rotscope_collector.worker.crash_marker import CrashMarker
from rotscope_collector.worker.span_shape_cache import SpanShapeCache, is_context
from rotscope_collector.worker.spans import SpanReader

log = logging.getLogger(__name__)

# A call shares its history with the call before it, yet holds about this much besides new text.
CALL_OVERHEAD_BYTES = 8192
SMALL_SPAN_BYTES = 24 << 10  # a smaller one is quicker to decode whole
CONTEXT_WEIGHT = 128  # of a span that is no call, whose text is not kept


class DecodedRecord(Struct, gc=False):
    """A stored record after decoding: a parsed span or log, or the runs of a file."""

    seq: int
    group: str  # the key of the records that always go with it, such as its trace id
    weight: int  # a rough measure of the memory that it holds
    imported: bool
    parsed: ParsedRecord | None = None
    runs: tuple[Run, ...] = ()  # a file's

    @property
    def is_context_only(self) -> bool:
        """True if it gives nothing to analyse by itself."""
        return is_context(self.parsed) if self.parsed else not self.runs


class Decoder:
    def __init__(self, pieces: PieceReader, crash_marker: CrashMarker) -> None:
        self._pieces = pieces
        self._crash_marker = crash_marker
        self._record_parser = RecordParser()
        self._span_reader = SpanReader()
        self._shape_cache = SpanShapeCache(self._record_parser)
        self._last_seq = self._newest_piece_id = 0

    def decode(self, records: Iterable[StoredRecord]) -> Iterator[DecodedRecord]:
        for record, pieces in self._pieces.read(records):
            seq, kind, name, _, _ = record
            try:
                if not pieces:  # they are in a damaged part of the store
                    decoded = DecodedRecord(seq, f"record {seq}", CONTEXT_WEIGHT, name is not None)
                elif kind == "traces":
                    decoded = self._decode_span(record, pieces)
                else:
                    with self._crash_marker.during(f"record {seq}"):
                        decoded = self._decode_file_or_log(record, pieces)
            except Exception as error:
                decoded = self._unparsed_record(record, pieces)
                decoded.runs = (unreadable_run(decoded.group, error, name or ""),)
            yield decoded

    def _decode_span(self, stored: StoredRecord, pieces: list[bytes]) -> DecodedRecord:
        span = shape = None
        if stored.size < SMALL_SPAN_BYTES:
            span = trace_pb2.Span.FromString(b"".join(pieces[1:]))
            shape = self._shape_cache.shape_of(span, (pieces[0], stored.name))
        if span is not None and shape and (parsed := self._shape_cache.lookup(shape, span)):
            return DecodedRecord(
                stored.seq, parsed.group, CONTEXT_WEIGHT, stored.name is not None, parsed
            )
        decoded, source = self._unparsed_record(stored, pieces), stored.name or ""
        with self._crash_marker.during(decoded.group):
            origin = _scope_and_resource(pieces[0])
            if span is None:
                record = self._span_reader.read(pieces[1:], *origin)
            else:
                record = otlp.span_record(span, *origin)
            if span is not None and shape:
                decoded.parsed = self._shape_cache.parse_and_cache(shape, span, record, source)
            else:
                decoded.parsed = self._record_parser.parse(record, source)
        decoded.group = group_key(record)
        return decoded

    def _decode_file_or_log(self, stored: StoredRecord, pieces: list[bytes]) -> DecodedRecord:
        decoded = self._unparsed_record(stored, pieces)
        if stored.kind == "file":
            decoded.runs = tuple(read_bytes(b"".join(pieces), stored.name or "").runs)
            return decoded
        record = next(otlp.records(restore_request(stored.kind, pieces)))
        decoded.parsed = self._record_parser.parse(record, stored.name or "")
        # An application's plain logs stay apart: as one partition they would never stop growing.
        if (group := group_key(record)) != UNGROUPED_LOGS_PREFIX or decoded.parsed:
            decoded.group = group
        return decoded

    def _unparsed_record(self, record: StoredRecord, pieces: list[bytes]) -> DecodedRecord:
        least = record.size if record.kind == "file" else min(record.size, CALL_OVERHEAD_BYTES)
        weight = max(least, self._new_bytes(record, pieces)) + len(record.pieces)
        return DecodedRecord(record.seq, f"record {record.seq}", weight, record.name is not None)

    def _new_bytes(self, record: StoredRecord, pieces: list[bytes]) -> int:
        """The size of the pieces that the records just before it lack. Piece ids only grow."""
        known, ids = self._newest_piece_id if record.seq > self._last_seq else 0, record.piece_ids()
        self._last_seq, self._newest_piece_id = record.seq, max(known, *ids)
        return sum([len(piece) for id, piece in zip(ids, pieces, strict=False) if id > known])


@lru_cache(maxsize=256)
def _scope_and_resource(envelope: bytes) -> tuple[str, Attributes]:
    resource = ExportTraceServiceRequest.FromString(envelope).resource_spans[0]
    return resource.scope_spans[0].scope.name, otlp.attributes(resource.resource.attributes)


def unreadable_run(what: str, error: Exception, source: str = "") -> Run:
    """A run with no turns, so that the failure shows where the user looks for the run."""
    return Run(run_id("unreadable", what), (), source=source, warnings=(log_failure(what, error),))


def log_failure(what: str, error: Exception) -> str:
    """Log that something could not be analysed, and return the warning for its report."""
    reason = as_text(f"{type(error).__name__}: {error}"[:300])
    log.warning("could not analyse %s: %a", what, reason)
    return f"rotscope could not analyse this ({reason}). What was received is still stored."


def hash64(*names: object) -> int:
    """A 64-bit hash of the names, so that the store's indexes hold no text."""
    text = "\0".join(map(str, names)).encode("utf-8", "replace")
    return int.from_bytes(hashlib.sha256(text).digest()[:8])
