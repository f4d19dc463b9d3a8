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
from rotscope_collector.assembly import LOOSE_LOGS, ParsedRecord, RecordParser, group_key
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
OWN_BYTES = 8192
SMALL_SPAN_BYTES = 24 << 10  # a smaller one is quicker to decode whole
CONTEXT_WEIGHT = 128  # of a span that is no call, whose text is not kept


class DecodedRecord(Struct, gc=False):
    """A decoded record."""

    seq: int
    group: str
    weight: int  # a rough measure of the memory that it holds
    imported: bool
    parsed: ParsedRecord | None = None
    runs: tuple[Run, ...] = ()  # a file's

    @property
    def is_idle(self) -> bool:
        """True if it gives nothing to analyse by itself."""
        return is_context(self.parsed) if self.parsed else not self.runs


class Decoder:
    def __init__(self, pieces: PieceReader, crash_marker: CrashMarker) -> None:
        self._pieces = pieces
        self._crash_marker = crash_marker
        self._record_parser = RecordParser()
        self._spans = SpanReader()
        self._shape_cache = SpanShapeCache(self._record_parser)
        self._last_seq = self._newest_piece = 0

    def decode(self, records: Iterable[StoredRecord]) -> Iterator[DecodedRecord]:
        for record, pieces in self._pieces.read(records):
            seq, kind, name, _, _ = record
            try:
                if not pieces:  # they are in a damaged part of the store
                    item = DecodedRecord(seq, f"record {seq}", CONTEXT_WEIGHT, name is not None)
                elif kind == "traces":
                    item = self._span(record, pieces)
                else:
                    with self._crash_marker.during(f"record {seq}"):
                        item = self._file_or_log(record, pieces)
            except Exception as error:
                item = self._item(record, pieces)
                item.runs = (unreadable_run(item.group, error, name or ""),)
            yield item

    def _span(self, stored: StoredRecord, pieces: list[bytes]) -> DecodedRecord:
        span = shape = None
        if stored.size < SMALL_SPAN_BYTES:
            span = trace_pb2.Span.FromString(b"".join(pieces[1:]))
            shape = self._shape_cache.shape_of(span, (pieces[0], stored.name))
        if span is not None and shape and (parsed := self._shape_cache.recall(shape, span)):
            return DecodedRecord(
                stored.seq, parsed.group, CONTEXT_WEIGHT, stored.name is not None, parsed
            )
        item, source = self._item(stored, pieces), stored.name or ""
        with self._crash_marker.during(item.group):
            origin = _scope_and_resource(pieces[0])
            if span is None:
                record = self._spans.read(pieces[1:], *origin)
            else:
                record = otlp.span_record(span, *origin)
            if span is not None and shape:
                item.parsed = self._shape_cache.learn(shape, span, record, source)
            else:
                item.parsed = self._record_parser.parse(record, source)
        item.group = group_key(record)
        return item

    def _file_or_log(self, stored: StoredRecord, pieces: list[bytes]) -> DecodedRecord:
        item = self._item(stored, pieces)
        if stored.kind == "file":
            item.runs = tuple(read_bytes(b"".join(pieces), stored.name or "").runs)
            return item
        record = next(otlp.records(restore_request(stored.kind, pieces)))
        item.parsed = self._record_parser.parse(record, stored.name or "")
        # An application's plain logs stay apart: as one partition they would never stop growing.
        if (group := group_key(record)) != LOOSE_LOGS or item.parsed:
            item.group = group
        return item

    def _item(self, record: StoredRecord, pieces: list[bytes]) -> DecodedRecord:
        least = record.size if record.kind == "file" else min(record.size, OWN_BYTES)
        weight = max(least, self._new_bytes(record, pieces)) + len(record.pieces)
        return DecodedRecord(record.seq, f"record {record.seq}", weight, record.name is not None)

    def _new_bytes(self, record: StoredRecord, pieces: list[bytes]) -> int:
        """What the records just before it did not hold. Pieces are numbered as they arrive."""
        known, ids = self._newest_piece if record.seq > self._last_seq else 0, record.piece_ids()
        self._last_seq, self._newest_piece = record.seq, max(known, *ids)
        return sum([len(piece) for id, piece in zip(ids, pieces, strict=False) if id > known])


@lru_cache(maxsize=256)
def _scope_and_resource(envelope: bytes) -> tuple[str, Attributes]:
    resource = ExportTraceServiceRequest.FromString(envelope).resource_spans[0]
    return resource.scope_spans[0].scope.name, otlp.attributes(resource.resource.attributes)


def unreadable_run(what: str, error: Exception, source: str = "") -> Run:
    """A run with no turns, so that the failure shows where the user looks for the run."""
    return Run(run_id("unreadable", what), (), source=source, warnings=(failure(what, error),))


def failure(what: str, error: Exception) -> str:
    reason = as_text(f"{type(error).__name__}: {error}"[:300])
    log.warning("could not analyse %s: %a", what, reason)
    return f"rotscope could not analyse this ({reason}). What was received is still stored."


def number(*names: object) -> int:
    """A 64-bit stand-in for a name, so that the store's indexes hold no text."""
    text = "\0".join(map(str, names)).encode("utf-8", "replace")
    return int.from_bytes(hashlib.sha256(text).digest()[:8])
