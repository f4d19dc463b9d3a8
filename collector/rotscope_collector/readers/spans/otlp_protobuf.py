"""OTLP protobuf: a request body, or the Collector's file of length-prefixed records."""

from __future__ import annotations

from collections.abc import Iterator

from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from rotscope_collector.decompression import (
    ZSTD_MAGIC,
)
from rotscope_collector.errors import InputError
from rotscope_collector.messages.values import from_json
from rotscope_collector.readers.base import Reading, numbered
from rotscope_collector.readers.decoding import MAX_BYTES, DamagedFile, unzip
from rotscope_collector.readers.spans.otlp_json import reading_of
from rotscope_collector.telemetry.otlp import Request, request_from_protobuf
from rotscope_collector.telemetry.otlp_json import request_from_json, signal_of

CUT_SHORT = "The file is cut short; the spans and log records before the cut were read."

_FIRST_FIELD = b"\n"  # the tag with which every request starts
_LENGTH_BYTES = 4
_RECORD_DEPTH = 2  # a request holds resources, which hold scopes, which hold the records


def read(data: bytes) -> Reading | None:
    if data.startswith(_FIRST_FIELD):
        if request := _request(data):
            return reading_of([request], [])
        if request := _request(_complete_part(data, _RECORD_DEPTH)):
            return reading_of([request], [CUT_SHORT])
    # No record reaches 144 MiB, so the first byte of a length is below any that starts a text.
    if data[0] < 9 and data.startswith((_FIRST_FIELD, ZSTD_MAGIC, b'{"'), _LENGTH_BYTES):
        return _read_prefixed(data)
    return None


def _read_prefixed(data: bytes) -> Reading | None:
    requests, skipped, bytes_left = [], [], MAX_BYTES
    for number, record in enumerate(_length_prefixed_records(data), 1):
        try:
            body = unzip(record, [], bytes_left) if record.startswith(ZSTD_MAGIC) else record
        except DamagedFile:
            body = b""
        bytes_left -= len(body)
        if request := _json_request(body) if body.startswith(b"{") else _request(body):
            requests.append(request)
        else:
            skipped.append(number)
    warning = f"Skipped what holds no readable spans or logs ({numbered('record', skipped)})."
    return reading_of(requests, [warning] if skipped else []) if requests else None


def _length_prefixed_records(data: bytes) -> Iterator[bytes]:
    position = 0
    while length := int.from_bytes(data[position : position + _LENGTH_BYTES]):
        position += _LENGTH_BYTES + length
        yield data[position - length : position]


def _json_request(body: bytes) -> Request | None:
    document = from_json(body.decode(errors="replace"))
    signal = signal_of(document)
    try:
        return request_from_json(document, signal) if signal else None
    except InputError:
        return None


def _request(body: bytes) -> Request | None:
    """The body as a traces or a logs request, whichever is plausible; else None.

    Protobuf does not say what it holds, and the bytes of one signal may parse as the other.
    """
    for signal in ("traces", "logs"):
        try:
            request = request_from_protobuf(body, signal)
        except InputError:
            continue
        if _is_plausible(request):
            return request
    return None


def _is_plausible(request: Request) -> bool:
    if isinstance(request, ExportTraceServiceRequest):
        scopes = (scope for resource in request.resource_spans for scope in resource.scope_spans)
        return any((len(s.trace_id), len(s.span_id)) == (16, 8) for c in scopes for s in c.spans)
    logs = (log for r in request.resource_logs for c in r.scope_logs for log in c.log_records)
    return any(log.time_unix_nano or log.observed_time_unix_nano for log in logs)


def _complete_part(data: bytes, depth: int) -> bytes:
    """A message that was cut short, up to its last whole record. All its fields have lengths."""
    position = 0
    while data[position : position + 1] in (b"\n", b"\x12", b"\x1a"):
        length, start = _read_varint(data, position + 1)
        if start + length > len(data):
            inner = _complete_part(data[start:], depth - 1) if depth else b""
            closed = data[position : position + 1] + _as_varint(len(inner)) + inner
            return data[:position] + (closed if inner else b"")
        position = start + length
    return data[:position]


def _read_varint(data: bytes, position: int) -> tuple[int, int]:
    """Its value and the position after it; a value past the end if it is cut."""
    value = 0
    for count, byte in enumerate(data[position : position + 5]):
        value |= (byte & 0x7F) << 7 * count
        if byte < 0x80:
            return value, position + count + 1
    return 1, len(data)


def _as_varint(value: int) -> bytes:
    return bytes([value]) if value < 0x80 else bytes([value & 0x7F | 0x80]) + _as_varint(value >> 7)
