"""OTLP over HTTP."""

from __future__ import annotations

import asyncio
import json
from collections.abc import Callable
from concurrent.futures import Executor
from functools import partial
from typing import Any

import msgspec
from google.protobuf.message import Message
from opentelemetry.proto.collector.metrics.v1.metrics_service_pb2 import (
    ExportMetricsServiceResponse,
)
from starlette.datastructures import Headers
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from rotscope_collector.errors import InputError
from rotscope_collector.server.bodies import Unsupported, decompress, read_body
from rotscope_collector.server.http_responses import JSON, PROTOBUF, as_otlp, media_type
from rotscope_collector.server.ingest import MAX_BODY_BYTES, Ingest
from rotscope_collector.telemetry import otlp
from rotscope_collector.telemetry.otlp import Signal, request_from_protobuf
from rotscope_collector.telemetry.otlp_json import request_from_json

PREFIXES = ("", "/api/public/otel")  # the second is where Langfuse's SDKs post
_SIGNALS: dict[str, Signal | None] = {"traces": "traces", "logs": "logs", "metrics": None}


def routes(ingest: Ingest, threads: Executor) -> list[Route]:
    async def receive(signal: Signal | None, request: Request) -> Response:
        with ingest.reserving() as reserve:
            body = await read_body(request, MAX_BODY_BYTES, reserve)
            if media_type(request.headers) not in (PROTOBUF, JSON):
                raise Unsupported(f"the content type must be {PROTOBUF} or {JSON}")
            if signal is None:  # metrics say nothing of any one turn
                return as_otlp(ExportMetricsServiceResponse(), request.headers)
            accept = partial(_accept, ingest, signal, body, request.headers, reserve)
            response = await asyncio.get_running_loop().run_in_executor(threads, accept)
        return as_otlp(response, request.headers)

    return [
        Route(f"{prefix}/v1/{name}", partial(receive, signal), methods=["POST"])
        for prefix in PREFIXES
        for name, signal in _SIGNALS.items()
    ]


def _accept(
    ingest: Ingest, signal: Signal, body: bytes, headers: Headers, reserve: Callable[[int], None]
) -> Message:
    encoding = headers.get("content-encoding", "").strip().lower()
    body = decompress(body, encoding, MAX_BODY_BYTES, reserve)
    parse = request_from_protobuf if media_type(headers) == PROTOBUF else _request_from_json_text
    return ingest.accept(len(body), partial(parse, body, signal))


def _request_from_json_text(body: bytes, signal: Signal) -> otlp.Request:
    return request_from_json(_parse_json(body or b"{}"), signal)


def _parse_json(body: bytes) -> Any:
    try:
        try:
            return msgspec.json.decode(body)
        except ValueError:  # JavaScript writes half an emoji where a length limit cut one
            return json.loads(body)
    except (ValueError, RecursionError) as error:
        raise InputError(f"the body is not valid JSON: {error}") from None
