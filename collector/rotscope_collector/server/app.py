"""The web application on the HTTP port."""

from __future__ import annotations

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from starlette.applications import Starlette
from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import Route
from starlette.types import ASGIApp, Receive, Scope, Send

from rotscope_collector.access import authorized, cross_origin_problem, log_refused_token
from rotscope_collector.errors import RotscopeError
from rotscope_collector.server import api, metrics, otlp_http
from rotscope_collector.server.http_responses import as_json, refuse, status_of
from rotscope_collector.server.ingest import THREADS, Ingest
from rotscope_collector.server.service import Service

HEALTH_PATH = "/healthz"


def make_app(
    service: Service, ingest: Ingest, token: str | None, extra_routes: Sequence[Route] = ()
) -> ASGIApp:
    app = Starlette(
        routes=[
            *otlp_http.routes(ingest, ThreadPoolExecutor(THREADS, "ingest")),
            Route(HEALTH_PATH, partial(_health, service)),
            metrics.route(service),
            *api.routes(service),
            *extra_routes,
        ],
        exception_handlers=dict.fromkeys(
            (RotscopeError, HTTPException, ClientDisconnect, Exception), _error_response
        ),
    )

    async def with_access_check(scope: Scope, receive: Receive, send: Send) -> None:
        await (_access_error(scope, token) or app)(scope, receive, send)

    return with_access_check


def _access_error(scope: Scope, token: str | None) -> Response | None:
    """The 401 or 403 response for a request that is not allowed; None for one that is."""
    headers = Headers(scope=scope)
    if reason := cross_origin_problem(
        headers.get("host"), headers.get("origin"), has_token=bool(token)
    ):
        return refuse(403, reason, headers)
    if scope["path"] != HEALTH_PATH and not authorized(headers.get("authorization"), token):
        log_refused_token("HTTP")
        return refuse(401, "the token is missing or wrong (ROTSCOPE_TOKEN)", headers)
    return None


def _health(service: Service, _: Request) -> Response:
    if (problem := service.problem()) is None:
        return as_json({"status": "ok"})
    # Anyone may ask, and the rest of a message can name a file.
    response = as_json({"status": "failing", "problem": problem.partition(":")[0]})
    response.status_code = 503
    return response


async def _error_response(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return refuse(error.status_code, error.detail, request.headers)
    if isinstance(error, RotscopeError | ClientDisconnect):
        return refuse(status_of(error), str(error), request.headers)
    # An exporter drops its batch on a 500, and keeps it on a 503.
    status = 503 if "/v1/" in request.url.path else 500
    return refuse(status, f"the collector failed: {type(error).__name__}", request.headers)
