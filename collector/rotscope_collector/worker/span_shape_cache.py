"""Parse spans that are no model or tool calls by their shape, without reading them.

An application's own spans come in few shapes and great numbers. The first of each shape is read as
usual, while noting which of its attributes the dialects look at. Any span that agrees with it in
those gives the same record, so this knows nothing of any dialect.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from msgspec.structs import replace
from opentelemetry.proto.trace.v1 import trace_pb2

from rotscope_collector.assembly import ParsedRecord, RecordParser
from rotscope_collector.dialects.facts import AgentScope
from rotscope_collector.telemetry.otlp import hex_id
from rotscope_collector.telemetry.records import Span

MOST_ATTRIBUTES = 48
MOST_CACHED = 4096

Shape = tuple[object, ...]


class SpanShapeCache:
    def __init__(self, record_parser: RecordParser) -> None:
        self._record_parser = record_parser
        self._read_positions: dict[Shape, list[int] | None] = {}  # None for a call's shape
        self._parsed_records: dict[Shape, ParsedRecord] = {}

    def shape_of(self, span: trace_pb2.Span, origin: object) -> Shape | None:
        """The span's origin, name and attribute keys; None if it must be read in full.

        `origin` stands for its resource, scope and file.
        """
        attributes = span.attributes
        if len(attributes) > MOST_ATTRIBUTES or span.events or span.dropped_attributes_count:
            return None
        shape = origin, span.name, *[pair.key for pair in attributes]
        return None if self._read_positions.get(shape, ()) is None else shape

    def lookup(self, shape: Shape, span: trace_pb2.Span) -> ParsedRecord | None:
        positions = self._read_positions.get(shape)
        known = (
            None if positions is None else self._parsed_records.get(_key(shape, span, positions))
        )
        if known is None or not (span_id := hex_id(span.span_id)):
            return None
        start = span.start_time_unix_nano
        return replace(
            known,
            group=hex_id(span.trace_id),
            span_id=span_id,
            parent_id=hex_id(span.parent_span_id),
            start_ns=start,
            end_ns=max(start, span.end_time_unix_nano),
        )

    def parse_and_cache(
        self, shape: Shape, span: trace_pb2.Span, record: Span, source: str
    ) -> ParsedRecord | None:
        """Parse a span that `lookup` missed, and cache it by the attributes that were read."""
        record.attributes = watched = _WatchedAttributes(record.attributes)
        parsed = self._record_parser.parse(record, source)
        if max(len(self._read_positions), len(self._parsed_records)) >= MOST_CACHED:
            self._read_positions, self._parsed_records = {}, {}
        if parsed is None or not is_context(parsed):
            self._read_positions[shape] = None
            return parsed
        positions = [at for at, pair in enumerate(span.attributes) if pair.key in watched.seen]
        if self._read_positions.setdefault(shape, positions) == positions:
            self._parsed_records[_key(shape, span, positions)] = parsed
        return parsed


def is_context(parsed: ParsedRecord) -> bool:
    """True for a span that matters only if a call is below it, or for its conversation id."""
    is_no_call = parsed.fact is None or isinstance(parsed.fact, AgentScope)
    return parsed.is_span and is_no_call and not parsed.evaluations


def _key(shape: Shape, span: trace_pb2.Span, positions: list[int]) -> Shape:
    if not positions:
        return shape
    return shape, *[span.attributes[at].value.SerializeToString() for at in positions]


class _WatchedAttributes(dict[str, Any]):
    """Attributes that note whose values were asked for."""

    def __init__(self, attributes: dict[str, Any]) -> None:
        super().__init__(attributes)
        self.seen: set[str] = set()

    def __getitem__(self, key: str) -> Any:
        self.seen.add(key)
        return super().__getitem__(key)

    def __iter__(self) -> Iterator[str]:  # so that a copy is made through __getitem__
        return super().__iter__()

    def get(self, key: str, default: Any = None) -> Any:
        self.seen.add(key)
        return super().get(key, default)

    def items(self) -> Any:
        self.seen.update(self)
        return super().items()

    def values(self) -> Any:
        self.seen.update(self)
        return super().values()
