"""The routes under /api. They take values, never SQL."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import msgspec
from anyio import CapacityLimiter, to_thread
from starlette.requests import Request
from starlette.responses import Response, StreamingResponse
from starlette.routing import Route

from rotscope_analyzers.dismissals import Dismissal
from rotscope_analyzers.report import VERDICTS
from rotscope_analyzers.views.conversation import SearchTarget, conversation
from rotscope_analyzers.views.turn import PAGE
from rotscope_collector.dismissal_files import DismissalList
from rotscope_collector.errors import InputError
from rotscope_collector.readers.decoding import MAX_BYTES
from rotscope_collector.responses import (
    Blame,
    Brief,
    OutcomeEntry,
    Revision,
    RunPage,
    TraceWarnings,
)
from rotscope_collector.server.bodies import read_body
from rotscope_collector.server.http_responses import DATA_HEADERS, as_json
from rotscope_collector.server.service import Service
from rotscope_collector.store.overviews import MOST_PROBLEMS, Filters
from rotscope_collector.store.queries import DEFAULT_RUNS, ORDERS
from rotscope_collector.store.spending import stored_spend

# Readers share the interpreter with ingest, so more of them would only delay acknowledgements.
READING_THREADS = 3
MOST_DIGITS = 15
MOST_JSON_BYTES = 4 << 20
_RUN_PARAMETERS = (
    "q",
    "verdict",
    "kind",
    "model",
    "agent",
    "parent",
    "problem",
    "figure",
    "upload",
    "sort",
    "offset",
    "limit",
)


class Parameters:
    """A request's parameters, from its path or its query."""

    def __init__(self, request: Request) -> None:
        self._values: dict[str, str] = {**request.query_params, **request.path_params}
        self._query = request.query_params
        self.id = self._values.get("id", "")

    def text(self, name: str) -> str | None:
        return self._values.get(name) or None

    def texts(self, name: str) -> tuple[str, ...]:
        return tuple(filter(None, self._query.getlist(name)))

    def filters(self, *others: str) -> Filters:
        """The since, until and where filters. Raises for any other parameter not in `others`."""
        known = ("since", "until", "where", *others)
        if unknown := next((name for name in self._query if name not in known), None):
            raise InputError(
                f"there is no parameter {unknown[:40]!r}: this takes {', '.join(known)}."
                " Filter by an attribute with where=KEY=VALUE"
            )
        return Filters(self.text("since"), self.text("until"), self.texts("where"))

    def optional_number(self, name: str) -> int | None:
        return self.number(name) if self.text(name) else None

    def number(self, name: str, default: int | None = None) -> int:
        value = self.text(name) or str(default)
        if not value.isdecimal() or len(value) > MOST_DIGITS:
            raise InputError(f"{name} must be a whole number, 0 or more")
        return int(value)


def routes(service: Service) -> list[Route]:
    queries = service.queries
    reads: dict[str, Callable[[Parameters], object]] = {
        "/stats": lambda _: service.stats(),
        "/revision": lambda _: Revision(service.store.revision),
        "/facets": lambda _: queries.facets(),
        "/fleet": lambda p: queries.fleet(p.filters()),
        "/labels": lambda _: queries.overviews.labels(),
        "/split": lambda p: queries.overviews.split(p.filters("by"), p.text("by") or "outcome"),
        "/problems": lambda p: queries.overviews.problems(
            p.filters("by", "limit"), p.text("by"), p.number("limit", MOST_PROBLEMS)
        ),
        "/dismissals": lambda _: DismissalList(service.dismissals()),
        "/warnings": lambda _: TraceWarnings(queries.warnings()),
        "/runs": partial(_list_runs, service),
        "/spend": lambda p: stored_spend(service.store, p.filters("by"), p.text("by")),
        "/runs/{id}": lambda p: queries.report_json(p.id),
        "/runs/{id}/summary": lambda p: queries.summary(p.id),
        "/runs/{id}/revision": lambda p: Revision(queries.revision(p.id)),
        "/runs/{id}/turns/{turn}": lambda p: service.turn(
            p.id, p.number("turn"), p.number("offset", 0), p.number("limit", PAGE), p.text("all")
        ),
        "/runs/{id}/conversation": lambda p: conversation(*queries.open(p.id), _search_target(p)),
        "/runs/{id}/blocks/{block}": lambda p: service.block(
            p.id, p.number("block"), p.number("offset", 0)
        ),
        "/runs/{id}/blame": lambda p: Blame(service.blame(p.id, p.number("turn"), p.text("text"))),
        "/runs/{id}/brief": lambda p: Brief(service.brief(p.id, p.optional_number("turn"))),
    }
    readers, importers = CapacityLimiter(READING_THREADS), CapacityLimiter(1)

    async def read(answer: Callable[[Parameters], object], request: Request) -> Response:
        return await to_thread.run_sync(
            lambda: as_json(answer(Parameters(request))), limiter=readers
        )

    async def import_file(request: Request) -> Response:
        async with importers:  # one file in memory at a time
            data = await read_body(request, MAX_BYTES, lambda _: None)
            name = Parameters(request).text("name") or "upload"
            return as_json(await to_thread.run_sync(service.import_bytes, data, name))

    def delete(request: Request) -> Response:
        params = Parameters(request)
        with_related = (params.text("with_related") or "").lower() in ("1", "true")
        return as_json(service.delete(params.id, with_related))

    async def call_with_body(
        body_type: Any, action: Callable[[Any], object], request: Request
    ) -> Response:
        body = await read_body(request, MOST_JSON_BYTES, lambda _: None)
        try:
            given = msgspec.json.decode(body, type=body_type)
        except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
            raise InputError(f"the body is not what this route takes: {error}") from None
        return as_json(await to_thread.run_sync(action, given))

    def restore(request: Request) -> Response:
        return as_json(service.restore(Parameters(request).id))

    def export(request: Request) -> Response:
        lines = service.export(Parameters(request).text("run"))
        return StreamingResponse(lines, headers=DATA_HEADERS, media_type="application/x-ndjson")

    return [
        *(Route(f"/api{path}", partial(read, answer)) for path, answer in reads.items()),
        Route("/api/runs/{id}", delete, methods=["DELETE"]),
        Route("/api/import", import_file, methods=["POST"]),
        Route(
            "/api/outcomes",
            partial(call_with_body, list[OutcomeEntry], service.set_outcomes),
            methods=["POST"],
        ),
        Route(
            "/api/dismissals", partial(call_with_body, Dismissal, service.dismiss), methods=["POST"]
        ),
        Route("/api/dismissals/{id}", restore, methods=["DELETE"]),
        Route("/api/export", export),
    ]


def _search_target(params: Parameters) -> SearchTarget:
    return SearchTarget(
        turn=params.optional_number("turn"),
        phrase=params.text("q") or "",
        belief=params.optional_number("belief"),
        stop=params.optional_number("stop"),
        block=params.optional_number("block"),
        quote=params.text("quote") or "",
    )


def _list_runs(service: Service, params: Parameters) -> RunPage:
    verdicts = [verdict for verdict in (params.text("verdict") or "").split(",") if verdict]
    if not set(verdicts) <= set(VERDICTS):
        raise InputError(f"verdict must be among {', '.join(VERDICTS)}")
    sort = next((order for order in ORDERS if order == (params.text("sort") or "worst")), None)
    if sort is None:
        raise InputError(f"sort must be one of {', '.join(ORDERS)}")
    return service.queries.runs(
        q=params.text("q") or "",
        verdicts=verdicts,
        kind=params.text("kind"),
        model=params.text("model"),
        agent=params.text("agent"),
        parent=params.text("parent"),
        problems=[each for each in (params.text("problem") or "").split(",") if each],
        figure=params.texts("figure"),
        upload=params.text("upload"),
        scope=params.filters(*_RUN_PARAMETERS),
        sort=sort,
        offset=params.number("offset", 0),
        limit=params.number("limit", DEFAULT_RUNS),
    )
