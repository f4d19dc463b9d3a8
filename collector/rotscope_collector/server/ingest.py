"""Take in OTLP requests: admit, check, redact and commit them, and only then answer."""

from __future__ import annotations

import logging
import threading
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager, nullcontext

from google.protobuf.message import Message
from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceResponse
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import (
    ExportTraceServiceRequest,
    ExportTraceServiceResponse,
)
from opentelemetry.proto.trace.v1.trace_pb2 import Span

from rotscope_collector.responses import Busy
from rotscope_collector.server.redaction import Redactor
from rotscope_collector.store.archive import Archive
from rotscope_collector.store.entries import ArchiveEntry, request_entries
from rotscope_collector.telemetry.otlp import Request

log = logging.getLogger(__name__)

MAX_BODY_BYTES = 64 << 20  # once unzipped, as the OTLP specification recommends
THREADS = 16  # and so the most requests in one commit
LARGE_BODY_BYTES = 256 << 10


class Ingest:
    def __init__(self, archive: Archive, queue_bytes: int, redactor: Redactor | None) -> None:
        self._archive = archive
        self._redactor = redactor
        self._queue_bytes = queue_bytes
        self._reserved_bytes = 0
        self._queue_lock = threading.Lock()
        self._commit_lock = threading.Lock()
        self._large_request_lock = threading.Lock()
        self._uncommitted: deque[tuple[list[ArchiveEntry], Future[None]]] = deque()
        self._is_failing = False

    @contextmanager
    def reserving(self) -> Iterator[Callable[[int], None]]:
        """Yields a function that counts bytes against the queue, and raises Busy if it is full.

        A request that has the queue to itself always fits, or it could never be sent.
        """
        own_bytes = 0

        def reserve(size: int) -> None:
            nonlocal own_bytes
            with self._queue_lock:
                if (
                    self._reserved_bytes + size > self._queue_bytes
                    and self._reserved_bytes > own_bytes
                ):
                    # At once, so that one of two competing requests gets through.
                    self._reserved_bytes -= own_bytes
                    own_bytes = 0
                    raise Busy("the collector's queue is full; try again shortly")
                self._reserved_bytes += size
                own_bytes += size

        try:
            yield reserve
        finally:
            with self._queue_lock:
                self._reserved_bytes -= own_bytes

    def accept(self, size: int, parse: Callable[[], Request]) -> Message:
        """Returns the OTLP response once all that was valid is on disk; else raises Busy."""
        # Large requests take turns: side by side they only fight for the interpreter.
        with self._large_request_lock if size > LARGE_BODY_BYTES else nullcontext():
            response, entries = self._prepare(parse())
        if entries:
            self._commit(entries)
        return response

    def _prepare(self, request: Request) -> tuple[Message, list[ArchiveEntry]]:
        response: Message = ExportLogsServiceResponse()
        if isinstance(request, ExportTraceServiceRequest):
            response = _drop_invalid_spans(request)
        if self._redactor:
            self._redactor.message(request)
        return response, request_entries(request)

    def _commit(self, entries: list[ArchiveEntry]) -> None:
        """Wait until the entries are on disk. Whoever gets the lock commits for all who wait."""
        committed: Future[None] = Future()
        self._uncommitted.append((entries, committed))
        with self._commit_lock:
            if not committed.done():
                group = [self._uncommitted.popleft() for _ in range(len(self._uncommitted))]
                error = self._write([entry for entries, _ in group for entry in entries])
                for _, future in group:
                    future.set_exception(Busy(error)) if error else future.set_result(None)
        committed.result()

    def _write(self, entries: list[ArchiveEntry]) -> str | None:
        """Add the entries to the archive. Returns the error's message, or None on success."""
        try:
            self._archive.add(entries)
        except Exception as error:  # whatever the cause, the sender must keep its batch
            if not self._is_failing:
                log.error("refusing spans until they can be stored: %s", error)
            self._is_failing = True
            return str(error) or type(error).__name__
        self._is_failing = False
        return None


def _drop_invalid_spans(request: ExportTraceServiceRequest) -> ExportTraceServiceResponse:
    rejected = 0
    for resource in request.resource_spans:
        for scope in resource.scope_spans:
            valid = [span for span in scope.spans if _has_ids(span)]
            if len(valid) < len(scope.spans):
                rejected += len(scope.spans) - len(valid)
                scope.ClearField("spans")
                scope.spans.extend(valid)
    response = ExportTraceServiceResponse()
    if rejected:
        response.partial_success.rejected_spans = rejected
        response.partial_success.error_message = (
            "a span needs a trace id of 16 bytes and a span id of 8, neither all zeros"
        )
    return response


def _has_ids(span: Span) -> bool:
    sized = len(span.trace_id) == 16 and len(span.span_id) == 8
    return sized and any(span.trace_id) and any(span.span_id)
