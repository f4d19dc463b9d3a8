"""Phoenix's spans, as its API returns them or as the rows of its data frame in JSON."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from rotscope_collector.messages.values import Json, as_dict, as_dicts, as_text, dig, first
from rotscope_collector.readers.base import Document, Reading
from rotscope_collector.readers.spans.fields import SPAN_DIGITS, TRACE_DIGITS, hex_id, nanoseconds
from rotscope_collector.telemetry.records import Span, SpanEvent

_COLUMN = "attributes."
# Phoenix decodes these, and OpenInference sends them as JSON.
_AS_JSON = ("metadata", "json_schema", "invocation_parameters", "arguments", "parameters", ".value")


def recognises(value: Json) -> bool:
    return bool(_rows(value))


def read(document: Document) -> Reading:
    return Reading(records=[_span(row) for value in document.objects for row in _rows(value)])


def _rows(value: Json) -> list[Json]:
    rows = as_dicts(first(value, "data", "spans")) or [value]
    return [row for row in rows if "span_kind" in row and _context(row, "trace_id")]


def _context(row: Json, key: str) -> Any:
    return row.get(f"context.{key}") or dig(row, "context", key)


def _span(row: Json) -> Span:
    columns = {key.removeprefix(_COLUMN): v for key, v in row.items() if key.startswith(_COLUMN)}
    attributes = dict(_flattened("", as_dict(row.get("attributes")) | columns))
    events = [
        SpanEvent(
            as_text(e.get("name")), nanoseconds(e.get("timestamp")), as_dict(e.get("attributes"))
        )
        for e in as_dicts(row.get("events"))
    ]
    return Span(
        trace_id=hex_id(_context(row, "trace_id"), TRACE_DIGITS),
        span_id=hex_id(_context(row, "span_id"), SPAN_DIGITS),
        parent_id=hex_id(row.get("parent_id"), SPAN_DIGITS),
        name=as_text(row.get("name")),
        start_ns=nanoseconds(row.get("start_time")),
        end_ns=nanoseconds(row.get("end_time")),
        attributes={"openinference.span.kind": as_text(row["span_kind"])} | attributes,
        events=events,
        failed=row.get("status_code") == "ERROR",
        status_message=as_text(row.get("status_message")),
    )


def _flattened(key: str, value: Any) -> Iterator[tuple[str, Any]]:
    """The attributes as they were sent. A column that a row lacks holds null or NaN."""
    prefix = f"{key}." if key else ""
    if isinstance(value, dict | list) and key.endswith(_AS_JSON):
        yield key, as_text(value)
    elif isinstance(value, dict):
        for name, item in value.items():
            yield from _flattened(prefix + name, item)
    elif items := as_dicts(value):
        for index, item in enumerate(items):
            yield from _flattened(f"{prefix}{index}", item)
    elif value is not None and value == value:
        yield key, value
