"""OTLP's JSON encoding, to and from protobuf.

Protobuf's own JSON mapping cannot read it: OTLP writes ids in hex, and real files also hold
base64 ids, enum names, snake_case keys, times as floats and the field names of old versions.
"""

from __future__ import annotations

import base64
import binascii
from decimal import Decimal
from functools import cache
from typing import Any

from google.protobuf.descriptor import Descriptor, FieldDescriptor
from google.protobuf.json_format import MessageToDict
from google.protobuf.message import Message

from rotscope_collector.errors import InputError
from rotscope_collector.telemetry.otlp import Request, Signal, new_request

# Protobuf parsers stop at 100 levels, so a deeper request could be stored but never read back.
MAX_DEPTH = 96
ID_FIELDS = {"trace_id": 16, "span_id": 8, "parent_span_id": 8}  # name: bytes
JSON_ID_KEYS = ("traceId", "spanId", "parentSpanId")
OLD_NAMES = {
    "resource_spans": "batches",
    "scope_spans": "instrumentationLibrarySpans",
    "scope_logs": "instrumentationLibraryLogs",
    "scope": "instrumentationLibrary",
}
SIGNAL_KEYS: dict[str, Signal] = {
    "resourceSpans": "traces",
    "resource_spans": "traces",
    "batches": "traces",
    "resourceLogs": "logs",
    "resource_logs": "logs",
}


def signal_of(document: Any) -> Signal | None:
    """Which kind of OTLP request a JSON value is; None if it is no request."""
    if not isinstance(document, dict):
        return None
    return next((s for key, s in SIGNAL_KEYS.items() if isinstance(document.get(key), list)), None)


def request_from_json(document: Any, signal: Signal) -> Request:
    """Convert a decoded JSON value. An unreadable id is left empty, for the caller to judge."""
    request = new_request(signal)
    _fill_message(request, document, "the request", 0)
    return request


def request_to_json(request: Request) -> dict[str, Any]:
    document = MessageToDict(request, use_integers_for_enums=True)
    _ids_to_hex(document)
    return document


def _fill_message(message: Message, document: Any, where: str, depth: int) -> None:
    if not isinstance(document, dict):
        raise InputError(f"not OTLP JSON: {where} must be an object")
    if depth > MAX_DEPTH:
        raise InputError(f"OTLP JSON is nested more than {MAX_DEPTH} levels deep")
    message.SetInParent()
    fields = _fields_by_key(message.DESCRIPTOR)
    for key, value in document.items():
        if value is None or key not in fields:
            continue
        field, name, repeated, nested = fields[key]
        if repeated and not isinstance(value, list):
            raise InputError(f"not OTLP JSON: {key} must be a list")
        try:
            if repeated and nested:
                for item in value:
                    _fill_message(
                        getattr(message, name).add(), {} if item is None else item, key, depth + 1
                    )
            elif repeated:
                getattr(message, name).extend(_scalar(field, item) for item in value)
            elif nested:
                _fill_message(getattr(message, name), value, key, depth + 1)
            else:
                setattr(message, name, _scalar(field, value))
        except (TypeError, ValueError, ArithmeticError):
            raise InputError(f"not OTLP JSON: {key} cannot be {ascii(value)[:60]}") from None


@cache
def _fields_by_key(descriptor: Descriptor) -> dict[str, tuple[FieldDescriptor, str, bool, bool]]:
    """By JSON key: the field, its name, whether it repeats, and whether it is a message."""
    found = {}
    for field in descriptor.fields:
        # `label` gave way to `is_repeated` in protobuf 6.
        repeated = getattr(field, "is_repeated", None) or getattr(field, "label", 0) == 3
        entry = field, field.name, bool(repeated), field.message_type is not None
        for key in (field.name, field.json_name, OLD_NAMES.get(field.name, field.name)):
            found[key] = entry
    return found


def _scalar(field: FieldDescriptor, value: Any) -> Any:
    if isinstance(value, dict | list):
        raise TypeError
    match field.type:
        case FieldDescriptor.TYPE_STRING:
            text = str(value)
            # JSON can spell a lone surrogate, and protobuf cannot hold one.
            return text if text.isascii() else _without_surrogates(text)
        case FieldDescriptor.TYPE_BYTES if field.name in ID_FIELDS:
            return _decode_id(str(value), ID_FIELDS[field.name])
        case FieldDescriptor.TYPE_BYTES:
            return _decode_base64(value)
        case FieldDescriptor.TYPE_BOOL:
            return value in (True, "true", "True")
        case FieldDescriptor.TYPE_DOUBLE:
            return float(value)
        case FieldDescriptor.TYPE_ENUM if isinstance(value, str) and not value.isdecimal():
            choices = field.enum_type.values if field.enum_type else ()
            return next(
                (c.number for c in choices if f"_{c.name}".endswith(f"_{value.upper()}")), 0
            )
    return value if type(value) is int else _integer(value)


def _without_surrogates(text: str) -> str:
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _integer(value: Any) -> int:
    number = Decimal(value)
    if number.adjusted() > 20:
        raise ValueError
    return int(number)


def _decode_id(text: str, size: int) -> bytes:
    try:
        # Jaeger and Tempo leave out leading zeros.
        return bytes.fromhex(text.removeprefix("0x").zfill(2 * size)) if text else b""
    except ValueError:
        pass
    try:
        return _decode_base64(text)
    except ValueError:
        return b""


def _decode_base64(text: str) -> bytes:
    try:
        return base64.b64decode(text.rstrip("=") + "=" * (-len(text.rstrip("=")) % 4), b"-_", True)
    except (binascii.Error, AttributeError):
        raise ValueError from None


def _ids_to_hex(value: Any) -> None:
    if isinstance(value, dict):
        for key, item in value.items():
            if key in JSON_ID_KEYS:
                value[key] = base64.b64decode(item).hex()
            elif key != "attributes":
                _ids_to_hex(item)
    elif isinstance(value, list):
        for item in value:
            _ids_to_hex(item)
