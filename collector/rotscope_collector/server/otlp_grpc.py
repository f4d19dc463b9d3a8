"""OTLP over gRPC."""

from __future__ import annotations

import logging
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import grpc

from rotscope_collector.access import authorized, log_refused_token
from rotscope_collector.errors import InputError
from rotscope_collector.responses import Busy
from rotscope_collector.server.ingest import MAX_BODY_BYTES, Ingest
from rotscope_collector.telemetry.otlp import Signal, request_from_protobuf

log = logging.getLogger(__name__)

THREADS = 8
_SERVICES: dict[str, Signal | None] = {
    "opentelemetry.proto.collector.trace.v1.TraceService": "traces",
    "opentelemetry.proto.collector.logs.v1.LogsService": "logs",
    "opentelemetry.proto.collector.metrics.v1.MetricsService": None,
}
_OPTIONS = (
    ("grpc.max_receive_message_length", MAX_BODY_BYTES),
    ("grpc.so_reuseport", 0),  # or a second collector would silently share the port
)


def make_server(ingest: Ingest, token: str | None) -> grpc.Server:
    def export(signal: Signal | None, body: bytes, context: grpc.ServicerContext) -> bytes:
        if not authorized(dict(context.invocation_metadata()).get("authorization"), token):
            log_refused_token("gRPC")
            context.abort(grpc.StatusCode.UNAUTHENTICATED, "the token is missing or wrong")
        if signal is None:
            return b""
        try:
            with ingest.reserving() as reserve:
                reserve(len(body))
                parse = partial(request_from_protobuf, body, signal)
                return ingest.accept(len(body), parse).SerializeToString()
        except InputError as error:
            context.abort(grpc.StatusCode.INVALID_ARGUMENT, str(error))
        except Exception as error:  # UNAVAILABLE is retried, so the batch is not lost
            if not isinstance(error, Busy):
                log.exception("a gRPC request failed")
            context.abort(grpc.StatusCode.UNAVAILABLE, str(error))
        raise AssertionError("abort raises")

    handlers = [
        grpc.method_handlers_generic_handler(
            service, {"Export": grpc.unary_unary_rpc_method_handler(partial(export, signal))}
        )
        for service, signal in _SERVICES.items()
    ]
    return grpc.server(ThreadPoolExecutor(THREADS, "grpc"), handlers, options=_OPTIONS)
