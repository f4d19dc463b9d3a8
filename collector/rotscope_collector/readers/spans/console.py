"""What the Python SDK's console exporters print, for spans and for logs."""

from __future__ import annotations

from typing import Any

from rotscope_collector.messages.values import Json, as_dict, as_dicts, as_text, dig
from rotscope_collector.readers.base import Document, Reading
from rotscope_collector.readers.spans.fields import SPAN_DIGITS, TRACE_DIGITS, hex_id, nanoseconds
from rotscope_collector.telemetry.records import Attributes, LogRecord, Span, SpanEvent

# The output does not count what was dropped, but a span that is exactly full has lost some.
DEFAULT_LIMIT = 128


def recognises(value: Json) -> bool:
    return _is_span(value) or _is_log(value)


def read(document: Document) -> Reading:
    known = filter(recognises, document.objects)
    return Reading(records=[_span(value) if _is_span(value) else _log(value) for value in known])


def _is_span(value: Json) -> bool:
    return "span_id" in as_dict(value.get("context")) and "start_time" in value


def _is_log(value: Json) -> bool:
    return {"body", "severity_number", "observed_timestamp"} <= value.keys()


def _span(span: Json) -> Span:
    attributes, events = as_dict(span.get("attributes")), as_dicts(span.get("events"))
    return Span(
        trace_id=hex_id(dig(span, "context", "trace_id"), TRACE_DIGITS),
        span_id=hex_id(dig(span, "context", "span_id"), SPAN_DIGITS),
        parent_id=hex_id(span.get("parent_id"), SPAN_DIGITS),
        name=as_text(span.get("name")),
        start_ns=nanoseconds(span.get("start_time")),
        end_ns=nanoseconds(span.get("end_time")),
        attributes=attributes,
        events=[_event(event) for event in events],
        failed=dig(span, "status", "status_code") == "ERROR",
        status_message=as_text(dig(span, "status", "description")),
        dropped_attributes=int(len(attributes) == DEFAULT_LIMIT),
        dropped_events=int(len(events) == DEFAULT_LIMIT),
        scope=as_text(dig(span, "instrumentation_scope", "name")),
        resource=_resource(span.get("resource")),
    )


def _event(event: Json) -> SpanEvent:
    time = nanoseconds(event.get("timestamp"))
    return SpanEvent(as_text(event.get("name")), time, as_dict(event.get("attributes")))


def _log(log: Json) -> LogRecord:
    return LogRecord(
        trace_id=hex_id(log.get("trace_id"), TRACE_DIGITS),
        span_id=hex_id(log.get("span_id"), SPAN_DIGITS),
        event_name=as_text(log.get("event_name")),
        time_ns=nanoseconds(log.get("timestamp")) or nanoseconds(log["observed_timestamp"]),
        body=log["body"],
        attributes=as_dict(log.get("attributes")),
        resource=_resource(log.get("resource")),
    )


def _resource(resource: Any) -> Attributes:
    return as_dict(dig(resource, "attributes")) or as_dict(resource)
