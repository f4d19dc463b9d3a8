"""Prometheus metrics. All are gauges of what the store holds, since runs change and expire."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Any

from prometheus_client import CollectorRegistry, ProcessCollector
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.exposition import choose_encoder
from prometheus_client.registry import Collector
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from rotscope_collector.server.http_responses import DATA_HEADERS
from rotscope_collector.server.service import Service

MOST_AGENTS = MOST_PROBLEMS = 50  # each value of a label is a series

_BY_AGENT = f"""
    WITH common AS (
        SELECT agent FROM runs GROUP BY agent ORDER BY count(*) DESC, agent LIMIT {MOST_AGENTS}
    )
    SELECT CASE WHEN agent IN (FROM common) THEN agent WHEN agent IS NULL THEN '' ELSE 'other' END,
"""
_OUTCOME = "[label[9:] FOR label IN labels IF starts_with(label, 'outcome=')][1]"
# Name, meaning, labels, and the query that gives the labels and then the value.
_RUN_GAUGES = (
    (
        "runs",
        "Stored runs, without side calls",
        ("agent", "verdict", "outcome"),
        f"{_BY_AGENT} verdict, {_OUTCOME}, count(*) FROM runs WHERE kind <> 'side' GROUP BY ALL",
    ),
    (
        "finding_runs",
        "Stored runs with a finding of a kind, at any severity",
        ("agent", "kind"),
        f"{_BY_AGENT} found, count(*) FROM (SELECT agent, unnest(kinds) AS found FROM runs)"
        " GROUP BY ALL",
    ),
    (
        "cost_usd",
        "What the stored runs cost, where the price is known",
        ("agent",),
        f"{_BY_AGENT} coalesce(sum(cost_usd), 0) FROM runs GROUP BY ALL",
    ),
    (
        "wasted_tokens",
        "Tokens that the findings of the stored runs blame",
        ("agent",),
        f"{_BY_AGENT} sum(wasted_tokens) FROM runs GROUP BY ALL",
    ),
    (
        "problem_runs",
        "Stored runs with each of the commonest problems that are not muted",
        ("fingerprint",),
        "SELECT problem, count(*) AS runs FROM (SELECT unnest(problems) AS problem FROM runs)"
        " WHERE problem NOT IN (SELECT fingerprint FROM dismissals WHERE run_id IS NULL)"
        f" GROUP BY problem HAVING runs > 1 ORDER BY runs DESC, problem LIMIT {MOST_PROBLEMS}",
    ),
)


class _StoreCollector(Collector):
    def __init__(self, service: Service) -> None:
        self._service = service
        self._run_gauges = lru_cache(1)(self._query)

    def collect(self) -> Iterator[GaugeMetricFamily]:
        stats, database = self._service.stats(), self._service.store.database
        yield _gauge("healthy", "1 unless /healthz fails", (), [(stats.problem is None,)])
        stored = (("spans", stats.spans), ("logs", stats.logs), ("files", stats.files))
        yield _gauge("records", "Stored spans, logs and files", ("type",), stored)
        yield _gauge("pending_records", "Stored and not yet analysed", (), [(stats.pending,)])
        if not stats.damaged:
            waiting = (
                "SELECT 'alerts', count(*) FROM outbox UNION SELECT 'otlp', count(*) FROM exports"
            )
            yield _gauge(
                "unsent", "Messages that wait to be sent", ("to",), database.query(waiting)
            )
            yield from self._run_gauges(self._service.store.revision)

    def _query(self, _revision: int) -> list[GaugeMetricFamily]:
        query = self._service.store.database.query
        return [
            _gauge(name, meaning, labels, query(sql)) for name, meaning, labels, sql in _RUN_GAUGES
        ]


def route(service: Service) -> Route:
    registry = CollectorRegistry()
    registry.register(_StoreCollector(service))
    ProcessCollector(registry=registry)

    def scrape(request: Request) -> Response:
        encode, content_type = choose_encoder(request.headers.get("accept", ""))
        return Response(encode(registry), headers=DATA_HEADERS | {"Content-Type": content_type})

    return Route("/metrics", scrape)


def _gauge(
    name: str, meaning: str, labels: tuple[str, ...], rows: Iterable[tuple[Any, ...]]
) -> GaugeMetricFamily:
    family = GaugeMetricFamily(f"rotscope_{name}", meaning, labels=labels)
    for *names, value in rows:
        family.add_metric(names, float(value))
    return family
