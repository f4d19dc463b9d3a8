"""Jaeger's JSON, as its interface downloads it or its API returns it."""

from __future__ import annotations

from typing import Any

from rotscope_collector.messages.values import Json, as_count, as_dict, as_dicts, as_flag, as_text
from rotscope_collector.readers.base import Document, Reading
from rotscope_collector.readers.spans.fields import SPAN_DIGITS, TRACE_DIGITS, hex_id, nanoseconds
from rotscope_collector.telemetry.records import Attributes, Span, SpanEvent

_LONGEST_MICROSECONDS = 10**15  # 31 years


def recognises(value: Json) -> bool:
    return any("traceID" in trace and "spans" in trace for trace in _traces(value))


def read(document: Document) -> Reading:
    return Reading(
        records=[
            _span(span, trace)
            for value in document.objects
            for trace in _traces(value)
            for span in as_dicts(trace.get("spans"))
        ]
    )


def _traces(value: Json) -> list[Json]:
    return as_dicts(value.get("data")) or [value]


def _span(span: Json, trace: Json) -> Span:
    tags = _tags(span.get("tags"))
    processes = as_dict(trace.get("processes"))
    process = as_dict(span.get("process") or processes.get(as_text(span.get("processID"))))
    references = as_dicts(span.get("references"))
    parents = [found for found in references if found.get("refType") == "CHILD_OF"] or references
    start = nanoseconds(span.get("startTime"))
    return Span(
        trace_id=hex_id(span.get("traceID") or trace.get("traceID"), TRACE_DIGITS),
        span_id=hex_id(span.get("spanID"), SPAN_DIGITS),
        parent_id=hex_id(parents[0].get("spanID") if parents else None, SPAN_DIGITS),
        name=as_text(span.get("operationName")),
        start_ns=start,
        end_ns=start + 1000 * (as_count(span.get("duration"), _LONGEST_MICROSECONDS) or 0),
        attributes=tags,
        events=[_event(log) for log in as_dicts(span.get("logs"))],
        failed=tags.get("otel.status_code") == "ERROR" or bool(as_flag(tags.get("error"))),
        status_message=as_text(tags.get("otel.status_description")),
        dropped_attributes=_dropped(tags.get("otel.dropped_attributes_count")),
        dropped_events=_dropped(tags.get("otel.dropped_events_count")),
        scope=as_text(tags.get("otel.scope.name") or tags.get("otel.library.name")),
        resource=_tags(process.get("tags")) | {"service.name": as_text(process.get("serviceName"))},
    )


def _event(log: Json) -> SpanEvent:
    fields = _tags(log.get("fields"))
    return SpanEvent(as_text(fields.pop("event", None)), nanoseconds(log.get("timestamp")), fields)


def _tags(tags: Any) -> Attributes:
    return {as_text(tag.get("key")): tag.get("value") for tag in as_dicts(tags)}


def _dropped(count: Any) -> int:
    return min(as_count(count) or 0, 2**32 - 1)
