"""Decode a large span from its pieces, without decoding again the attributes that it repeats."""

from __future__ import annotations

from opentelemetry.proto.trace.v1 import trace_pb2

from rotscope_collector.store.chunking import field_end
from rotscope_collector.store.recent import BoundedCache
from rotscope_collector.telemetry import otlp
from rotscope_collector.telemetry.records import Attributes, Span

CACHE_BYTES = 32 << 20
LARGEST_CACHED_BYTES = 64 << 10  # a larger attribute is a whole history, which will not come again
_ATTRIBUTE_TAG = 9 << 3 | 2


class SpanReader:
    def __init__(self) -> None:
        # By its first piece: a stretch of pieces that holds whole attributes, and those.
        self._cache: BoundedCache[bytes, tuple[list[bytes], Attributes]] = BoundedCache(CACHE_BYTES)

    def read(self, pieces: list[bytes], scope: str, resource: Attributes) -> Span:
        attributes: Attributes = {}
        other_fields, at, cached = trace_pb2.Span(), 0, self._cache.get
        while at < len(pieces):
            known = cached(pieces[at])
            if known and pieces[at : at + len(known[0])] == known[0]:
                stretch, found = known
            else:
                stretch, only_attributes = _whole_fields(pieces, at)
                fields = trace_pb2.Span.FromString(data := b"".join(stretch))
                found = otlp.attributes(fields.attributes)
                if not only_attributes:
                    fields.ClearField("attributes")
                    other_fields.MergeFrom(fields)
                elif len(data) <= LARGEST_CACHED_BYTES:
                    self._cache.put(stretch[0], (stretch, found), 2 * len(data))
            attributes.update(found)
            at += len(stretch)
        span = otlp.span_record(other_fields, scope, resource)
        span.attributes = attributes
        return span


def _whole_fields(pieces: list[bytes], start: int) -> tuple[list[bytes], bool]:
    """The pieces from `start` until one ends with a field, and whether all are attributes."""
    at, only_attributes = 0, True
    for index in range(start, len(pieces)):
        piece = pieces[index]
        while at < len(piece):
            only_attributes &= piece[at] == _ATTRIBUTE_TAG
            at = field_end(piece, at)
        if (at := at - len(piece)) == 0:
            return pieces[start : index + 1], only_attributes
    return pieces[start:], False
