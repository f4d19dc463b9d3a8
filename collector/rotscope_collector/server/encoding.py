"""Write a record as OTLP, for span files that were saved in some other format."""

from __future__ import annotations

import hashlib
from typing import Any

from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceRequest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from opentelemetry.proto.common.v1.common_pb2 import AnyValue, ArrayValue, KeyValue, KeyValueList
from opentelemetry.proto.trace.v1 import trace_pb2

from rotscope_collector.messages.values import as_text
from rotscope_collector.telemetry.otlp import Request
from rotscope_collector.telemetry.records import Attributes, LogRecord, Record, Span

MOST_DEPTH = 24  # each level takes up to three of the 100 that protobuf can parse


def request_of(record: Record) -> Request:
    resource = {"attributes": _key_values(record.resource)}
    scope = {"name": as_text(record.scope)}
    if isinstance(record, Span):
        scopes = [{"scope": scope, "spans": [_span(record)]}]
        traces: Any = [{"resource": resource, "scope_spans": scopes}]
        return ExportTraceServiceRequest(resource_spans=traces)
    scopes = [{"scope": scope, "log_records": [_log(record)]}]
    logs: Any = [{"resource": resource, "scope_logs": scopes}]
    return ExportLogsServiceRequest(resource_logs=logs)


def _span(span: Span) -> dict[str, Any]:
    code = trace_pb2.Status.STATUS_CODE_ERROR if span.failed else trace_pb2.Status.STATUS_CODE_UNSET
    return {
        **_common_fields(span),
        "parent_span_id": _id(span.parent_id, 8),
        "name": as_text(span.name),
        "start_time_unix_nano": _unsigned(span.start_ns, 64),
        "end_time_unix_nano": _unsigned(span.end_ns, 64),
        "events": [
            {
                "name": as_text(event.name),
                "time_unix_nano": _unsigned(event.time_ns, 64),
                "attributes": _key_values(event.attributes),
            }
            for event in span.events
        ],
        "dropped_events_count": _unsigned(span.dropped_events, 32),
        "status": {"code": code, "message": as_text(span.status_message)},
    }


def _log(log: LogRecord) -> dict[str, Any]:
    return {
        **_common_fields(log),
        "event_name": as_text(log.event_name),
        "time_unix_nano": _unsigned(log.time_ns, 64),
        "body": _value(log.body, 0),
    }


def _common_fields(record: Record) -> dict[str, Any]:
    return {
        "trace_id": _id(record.trace_id, 16),
        "span_id": _id(record.span_id, 8),
        "attributes": _key_values(record.attributes),
        "dropped_attributes_count": _unsigned(record.dropped_attributes, 32),
    }


def _key_values(attributes: Attributes, depth: int = 0) -> list[KeyValue]:
    return [KeyValue(key=as_text(k), value=_value(v, depth)) for k, v in attributes.items()]


def _value(value: Any, depth: int) -> AnyValue:
    match value:
        case None:
            return AnyValue()
        case bool():
            return AnyValue(bool_value=value)
        case int() if -(2**63) <= value < 2**63:
            return AnyValue(int_value=value)
        case float():
            return AnyValue(double_value=value)
        case bytes():
            return AnyValue(bytes_value=value)
        case list() | tuple() if depth < MOST_DEPTH:
            return AnyValue(array_value=ArrayValue(values=[_value(v, depth + 1) for v in value]))
        case dict() if depth < MOST_DEPTH:
            return AnyValue(kvlist_value=KeyValueList(values=_key_values(value, depth + 1)))
    return AnyValue(string_value=as_text(str(value)))


def _id(text: str, size: int) -> bytes:
    try:
        return bytes.fromhex(text)
    except ValueError:
        return hashlib.sha256(as_text(text).encode()).digest()[:size]


def _unsigned(number: int, bits: int) -> int:
    return min(max(number, 0), (1 << bits) - 1)
