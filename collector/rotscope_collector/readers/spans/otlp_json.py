"""OTLP JSON: one request, one a line as the Collector writes them, or Tempo's export."""

from __future__ import annotations

from rotscope_collector.errors import InputError
from rotscope_collector.messages.values import Json, as_dict, first
from rotscope_collector.readers.base import Document, Reading, numbered
from rotscope_collector.telemetry.otlp import Request, records
from rotscope_collector.telemetry.otlp_json import request_from_json, signal_of


def recognises(value: Json) -> bool:
    request = _unwrapped(value)
    if isinstance(batches := request.get("batches"), list):  # too common a word to go by alone
        keys = {"resource", "scopeSpans", "instrumentationLibrarySpans"}
        return any(keys & as_dict(batch).keys() for batch in batches)
    return signal_of(request) is not None or "resourceMetrics" in request


def read(document: Document) -> Reading:
    requests: list[Request] = []
    problems: dict[int, InputError] = {}
    for line, value in document.numbered_objects():
        if signal := signal_of(request := _unwrapped(value)):
            try:
                requests.append(request_from_json(request, signal))
            except InputError as error:
                problems[line] = error
    if not problems:
        return reading_of(requests, [])
    line, problem = next(iter(problems.items()))
    if not requests:
        raise InputError(f"line {line}: {problem}")
    where = numbered("line", list(problems))
    return reading_of(requests, [f"Skipped the requests on {where} ({problem})."])


def reading_of(requests: list[Request], warnings: list[str]) -> Reading:
    found = [record for request in requests for record in records(request)]
    return Reading(records=found, warnings=warnings, requests=requests)


def _unwrapped(value: Json) -> Json:
    """The request, which the newer APIs of Tempo and Jaeger put under a key."""
    return value if signal_of(value) else as_dict(first(value, "trace", "result")) or value
