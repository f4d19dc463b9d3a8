"""Make what can be made of a record some of whose pieces are in a damaged part of the store.

Many records share a piece, such as their resource or a system prompt, so this saves most of them.
"""

from __future__ import annotations

from itertools import groupby

from google.protobuf.message import DecodeError
from opentelemetry.proto.trace.v1.trace_pb2 import Span

from rotscope_collector.store.chunking import field_end
from rotscope_collector.store.entries import Kind

_NO_RESOURCE_OR_SCOPE = b"\x0a\x02\x12\x00"  # a request with one of each, both empty


def salvage(kind: Kind, pieces: list[bytes | None]) -> list[bytes]:
    """Pieces that make a valid record, or none. A span that lost fields says that it did."""
    envelope, *body = pieces
    if kind == "file" or not body or body[0] is None:
        return []
    envelope = envelope or _NO_RESOURCE_OR_SCOPE
    if None not in body:
        return [envelope, *filter(None, body)]
    if kind != "traces":
        return []
    span = Span(dropped_attributes_count=1)
    for _, adjacent in groupby(body, key=bool):
        _merge_whole_fields(span, list(filter(None, adjacent)))
    return (
        [envelope, span.SerializeToString()] if span.span_id and span.start_time_unix_nano else []
    )


def _merge_whole_fields(span: Span, adjacent: list[bytes]) -> None:
    """Merge into the span the whole fields in these adjacent pieces.

    They may begin and end within a field, but a field that is cut ends with a piece.
    """
    while adjacent:
        data, at = b"".join(adjacent), 0
        while (size := _field_size(data, at)) and at + size <= len(data):
            at += size
        try:
            fields = Span.FromString(data[:at])
            fields.DiscardUnknownFields()
            if at and fields.ByteSize() == at:
                span.MergeFrom(fields)
                return
        except DecodeError:
            pass
        adjacent = adjacent[1:]


def _field_size(data: bytes, at: int) -> int:
    try:
        return field_end(data, at) - at
    except IndexError:
        return 0
