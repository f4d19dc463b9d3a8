"""The routes under /api for the judge."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

import msgspec
from anyio import CapacityLimiter, to_thread
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from rotscope_analyzers.judge.review import Review
from rotscope_collector.errors import InputError
from rotscope_collector.server.api import Parameters
from rotscope_collector.server.bodies import read_body
from rotscope_collector.server.http_responses import as_json
from rotscope_collector.server.reviewing import Reviewing
from rotscope_collector.server.service import Service

LARGEST_REVIEW = 4 << 20  # bytes
MOST_TURNS = 2**31 - 1


def review_routes(service: Service, reviewing: Reviewing) -> list[Route]:
    run_readers = CapacityLimiter(1)  # these read all of a run, beside ingest

    async def answer(
        work: Callable[[str], object], limiter: CapacityLimiter | None, request: Request
    ) -> Response:
        return await to_thread.run_sync(
            lambda: as_json(work(Parameters(request).id)), limiter=limiter
        )

    async def store_review(request: Request) -> Response:
        params, body = Parameters(request), await read_body(request, LARGEST_REVIEW, lambda _: None)
        try:
            review = msgspec.json.decode(body, type=Review)
        except (ValueError, RecursionError) as error:
            raise InputError(f"the body is not a review: {error}") from None
        turns = min(params.number("turns", 0), MOST_TURNS)
        await to_thread.run_sync(service.save_review, params.id, review, turns)
        return await answer(reviewing.state, None, request)

    return [
        Route("/api/runs/{id}/content", partial(answer, service.content, run_readers)),
        Route("/api/runs/{id}/review", partial(answer, reviewing.state, None)),
        Route("/api/runs/{id}/review/cost", partial(answer, reviewing.cost, run_readers)),
        Route("/api/runs/{id}/review", partial(answer, reviewing.start, None), methods=["POST"]),
        Route("/api/runs/{id}/review", store_review, methods=["PUT"]),
    ]
