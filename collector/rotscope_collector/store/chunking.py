"""Cut bytes into pieces where repeats are likely to begin and end.

A record is read by joining its pieces, but recognised by their digests. So the cuts are part of
the store's format: move them, and what is sent or imported again is stored twice.
"""

from __future__ import annotations

import re
from functools import cache

from google.protobuf.descriptor import Descriptor

# Each use of a piece costs a hash and 8 bytes. Smaller ones took more time and no less disk.
SMALLEST_FIELDS = 384
SMALLEST_TEXT = 1024
LONGEST_SEARCH = 16 * 1024
LARGEST_TEXT = 32 * 1024
SMALLEST_LINES = 4096  # bytes in a piece of a file

# The end of an object in a list, whether or not it is the last one there yet.
_OBJECT_END = re.compile(rb"\}(?:,|\](?:,|\Z))")

_VARINT, _FIXED64, _DELIMITED, _FIXED32 = 0, 1, 2, 5
_TO_THE_END = 1 << 40


def cut_file(data: bytes) -> list[bytes]:
    """Cut between lines. A file that grew starts with the same pieces."""
    pieces, start = [], 0
    while start < len(data):
        latest = start + LARGEST_TEXT
        cut = data.find(b"\n", start + SMALLEST_LINES, latest) + 1 or latest
        pieces.append(data[start:cut])
        start = cut
    return pieces


def cut_text(data: bytes, start: int, end: int) -> list[bytes]:
    """Cut between the objects of a JSON list, else between lines.

    Each cut depends only on what precedes it, so a history that grew starts with the same pieces.
    """
    pieces = []
    while start < end:
        earliest = start + SMALLEST_TEXT
        horizon = earliest + LONGEST_SEARCH
        if found := _OBJECT_END.search(data, earliest, horizon if horizon < end else end):
            cut = found.start() + 1
        elif horizon >= end:
            cut = end
        else:
            latest = min(end, start + LARGEST_TEXT)
            cut = data.find(b"\n", horizon, latest) + 1 or latest
        pieces.append(data[start:cut])
        start = cut
    return pieces


def cut_message(data: bytes, descriptor: Descriptor) -> list[bytes]:
    """Cut a well-formed protobuf message so that each long text stands apart from its key."""
    pieces: list[bytes] = []
    uncut = _cut_fields(data, 0, len(data), descriptor, pieces, 0)
    return [*pieces, data[uncut:]] if uncut < len(data) else pieces


def _cut_fields(
    data: bytes, at: int, end: int, descriptor: Descriptor, pieces: list[bytes], uncut: int
) -> int:
    """Add the pieces of data[at:end] to `pieces`, and return where the uncut rest begins.

    It walks the wire format, which is several times quicker than visiting the parsed fields.
    """
    nested = _nested_types(descriptor)
    while at < end:
        tag = data[at]
        if tag & 0x87 != _DELIMITED:
            at = field_end(data, at)
            continue
        size = data[at + 1]
        if size < 0x80:
            at += 2 + size
        else:
            size, start = _varint(data, at + 1)
            at = start + size
            if size >= SMALLEST_TEXT:
                if tag in nested:
                    uncut = _cut_fields(data, start, at, nested[tag], pieces, uncut)
                else:
                    pieces.append(data[uncut:start])
                    pieces += cut_text(data, start, at)
                    uncut = at
        if at - uncut >= SMALLEST_FIELDS:
            pieces.append(data[uncut:at])
            uncut = at
    return uncut


@cache
def _nested_types(descriptor: Descriptor) -> dict[int, Descriptor]:
    return {f.number << 3 | _DELIMITED: f.message_type for f in descriptor.fields if f.message_type}


def field_end(data: bytes, at: int) -> int:
    """Where the field that starts here ends, which may be beyond these bytes."""
    tag, at = _varint(data, at)
    kind = tag & 7
    if kind in (_VARINT, _DELIMITED):
        value, at = _varint(data, at)
        return at if kind == _VARINT else at + value
    return {_FIXED64: at + 8, _FIXED32: at + 4}.get(kind, _TO_THE_END)  # a group is left whole


def _varint(data: bytes, at: int) -> tuple[int, int]:
    """The varint that starts at `at`, and the position after it."""
    value = shift = 0
    while (byte := data[at]) >= 0x80:
        value |= (byte & 0x7F) << shift
        shift += 7
        at += 1
    return value | byte << shift, at + 1
