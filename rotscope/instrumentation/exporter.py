"""An OTLP/HTTP span exporter that never waits for a collector to come back.

The SDK's own would sleep between retries, which stalls a flush or the agent's exit; drop a whole
batch over 64 MiB, which long conversations reach; and send rotscope the keys that
OTEL_EXPORTER_OTLP_HEADERS holds for another backend.
"""

from __future__ import annotations

import gzip
import logging
import time
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import closing
from http.client import HTTPConnection, HTTPException, HTTPSConnection
from urllib.parse import urlsplit

from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans
from opentelemetry.sdk.trace import ReadableSpan
from opentelemetry.sdk.trace.export import SpanExporter, SpanExportResult

from rotscope_collector.errors import RotscopeError

TIMEOUT_SECONDS = 3.0
PAUSE_AFTER_TIMEOUT_SECONDS = 20.0
MAX_REQUEST_BYTES = 16 << 20
MAX_BACKLOG_BYTES = 32 << 20  # compressed
_RETRYABLE = (429, 502, 503, 504)
_PATH = "/v1/traces"

logger = logging.getLogger("rotscope")


class CollectorExporter(SpanExporter):
    """Sends spans to the collector. What fails is kept for a later batch, or for the exit."""

    def __init__(self, endpoint: str, token: str = "") -> None:
        self.url = endpoint.rstrip("/").removesuffix(_PATH)
        try:
            self._address = urlsplit(self.url)
            if self._address.scheme not in ("http", "https") or not self._address.hostname:
                raise ValueError("it should look like http://127.0.0.1:4318")
            self._port = self._address.port
        except ValueError as error:
            raise RotscopeError(f"cannot use the endpoint {endpoint!r}: {error}") from None
        if not (token.isascii() and token.isprintable()):
            raise RotscopeError("the token must be printable ASCII")
        self._headers = {"Content-Type": "application/x-protobuf", "Content-Encoding": "gzip"}
        if token:
            self._headers["Authorization"] = f"Bearer {token}"
        self._backlog: deque[bytes] = deque()
        self._paused_until = 0.0
        self._warned: set[str] = set()

    def export(self, spans: Sequence[ReadableSpan]) -> SpanExportResult:
        self._backlog.extend(_bodies(spans))
        self._send_backlog()
        while sum(map(len, self._backlog)) > MAX_BACKLOG_BYTES:
            self._backlog.popleft()
            self._warn_once("has been away too long: the oldest spans are being dropped")
        return SpanExportResult.FAILURE if self._backlog else SpanExportResult.SUCCESS

    def shutdown(self) -> None:
        """Try the backlog a last time, even if paused, and wait a little for a busy collector."""
        self._paused_until, deadline = 0.0, time.monotonic() + TIMEOUT_SECONDS
        while self._send_backlog() in _RETRYABLE and time.monotonic() < deadline:
            time.sleep(TIMEOUT_SECONDS / 10)
        if self._backlog:
            self._warn_once("did not take the last spans, which are lost")

    def _send_backlog(self) -> int | None:
        """Send what waits. Returns the status if a busy collector refused a request, else None."""
        while self._backlog and time.monotonic() >= self._paused_until:
            try:
                status = self._post(self._backlog[0])
            except (OSError, HTTPException, ValueError) as error:
                if isinstance(error, TimeoutError):
                    self._paused_until = time.monotonic() + PAUSE_AFTER_TIMEOUT_SECONDS
                self._warn_once("does not answer: spans wait for it. Is `rotscope serve` running?")
                break
            if status in _RETRYABLE:
                return status
            self._backlog.popleft()
            if status >= 300:
                advice = ": set ROTSCOPE_TOKEN to its token" if status == 401 else ""
                self._warn_once(f"refused spans with HTTP {status}{advice}")
        return None

    def _post(self, body: bytes) -> int:
        # A connection for each request is safe across fork, and stays out of the agent's logs.
        kind = HTTPSConnection if self._address.scheme == "https" else HTTPConnection
        port = self._port or kind.default_port
        with closing(
            kind(str(self._address.hostname), port, timeout=TIMEOUT_SECONDS)
        ) as connection:
            connection.request("POST", self._address.path + _PATH, body, self._headers)
            with connection.getresponse() as response:
                response.read()
                return response.status

    def _warn_once(self, problem: str) -> None:
        if problem not in self._warned:
            self._warned.add(problem)
            logger.warning("rotscope: the collector at %s %s", self.url, problem)


def _bodies(spans: Sequence[ReadableSpan]) -> Iterator[bytes]:
    body = encode_spans(spans).SerializeToString()
    if len(body) <= MAX_REQUEST_BYTES or len(spans) == 1:
        yield gzip.compress(body, compresslevel=1)
    else:
        del body
        yield from _bodies(spans[: len(spans) // 2])
        yield from _bodies(spans[len(spans) // 2 :])
