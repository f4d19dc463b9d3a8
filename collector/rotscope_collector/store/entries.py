"""Spans, logs and files in the form that the archive keeps, and back again."""

from __future__ import annotations

from collections.abc import Iterator
from hashlib import sha256
from typing import Any, Literal, NamedTuple

from google.protobuf.message import Message

from rotscope_collector.store.chunking import cut_file, cut_message
from rotscope_collector.store.recent import BoundedCache
from rotscope_collector.telemetry.otlp import Request, Signal, new_request

Kind = Literal["traces", "logs", "file"]

DIGEST_BYTES = 16
CACHE_BYTES = 24 << 20

# The repeated field at each of a request's three levels.
_LEVELS = {
    "traces": ("resource_spans", "scope_spans", "spans"),
    "logs": ("resource_logs", "scope_logs", "log_records"),
}


class ArchiveEntry(NamedTuple):
    """A record on its way in. A span's or log's first piece is its resource and scope."""

    kind: Kind
    digest: bytes
    span_key: bytes | None  # the same for every version of one span
    name: str | None  # of the file that it was imported from
    pieces: list[bytes]
    piece_digests: list[bytes]

    def size(self) -> int:
        return sum(map(len, self.pieces))


def file_entry(data: bytes, name: str) -> ArchiveEntry:
    return _entry("file", None, name, cut_file(data))


def request_entries(request: Request, name: str | None = None) -> list[ArchiveEntry]:
    signal = signal_of_request(request)
    entries = []
    for envelope, items in _scopes(request, signal):
        for item in items:
            key = _digest(item.trace_id + b"/" + item.span_id) if signal == "traces" else None
            pieces = cut_message(item.SerializeToString(), item.DESCRIPTOR)
            entries.append(_entry(signal, key, name, [envelope, *pieces]))
    return entries


def restore_request(signal: Signal, pieces: list[bytes]) -> Request:
    """A request that holds just this span or log, under the resource and scope it came with."""
    resources, scopes, items = _LEVELS[signal]
    request = new_request(signal)
    request.ParseFromString(pieces[0])
    scope = getattr(getattr(request, resources)[0], scopes)[0]
    getattr(scope, items).add().ParseFromString(b"".join(pieces[1:]))
    return request


def signal_of_request(request: Request) -> Signal:
    return "traces" if hasattr(request, "resource_spans") else "logs"


def _scopes(request: Request, signal: Signal) -> Iterator[tuple[bytes, Any]]:
    """Each scope's spans or logs, with a request that holds that scope and its resource alone."""
    resources, scopes, items = _LEVELS[signal]
    for resource in getattr(request, resources):
        for scope in getattr(resource, scopes):
            envelope = new_request(signal)
            outer = getattr(envelope, resources).add(**_fields_except(resource, scopes))
            getattr(outer, scopes).add(**_fields_except(scope, items))
            yield envelope.SerializeToString(), getattr(scope, items)


def _fields_except(message: Message, omitted: str) -> dict[str, Any]:
    return {field.name: value for field, value in message.ListFields() if field.name != omitted}


def _entry(
    kind: Kind, span_key: bytes | None, name: str | None, pieces: list[bytes]
) -> ArchiveEntry:
    digests = list(map(_digest if kind == "file" else _digest_cache.__getitem__, pieces))
    return ArchiveEntry(
        kind, _digest(kind.encode() + b"".join(digests)), span_key, name, pieces, digests
    )


def _digest(data: bytes) -> bytes:
    return sha256(data).digest()[:DIGEST_BYTES]


class _DigestCache(BoundedCache[bytes, bytes]):
    """Digests by piece. Each call repeats the last one's pieces, and a look-up beats hashing."""

    def __missing__(self, piece: bytes) -> bytes:
        return self.put(piece, _digest(piece), len(piece))


_digest_cache = _DigestCache(CACHE_BYTES)
