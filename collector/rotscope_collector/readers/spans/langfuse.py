"""Langfuse's exports. Each observation becomes the span that its SDK would have sent."""

from __future__ import annotations

import contextlib
import json
from typing import Any

from rotscope_collector.dialects.libraries.langfuse import PREFIX
from rotscope_collector.messages.values import (
    Json,
    as_dict,
    as_dicts,
    as_text,
    dig,
    first,
    from_json,
)
from rotscope_collector.readers.base import Document, Reading
from rotscope_collector.readers.spans.fields import SPAN_DIGITS, TRACE_DIGITS, hex_id, nanoseconds
from rotscope_collector.telemetry.records import Span


def recognises(value: Json) -> bool:
    return bool(_observations(value)) or ("trace" in value and value.get("observations") == [])


def read(document: Document) -> Reading:
    return Reading(
        records=[
            _span(observation, as_dict(value.get("trace")) or value)
            for value in document.objects
            for observation in _observations(value)
        ]
    )


def _observations(value: Json) -> list[Json]:
    # The list inside `trace` may lack the inputs and outputs, so it is the last resort.
    listed = first(value, "observations", "data") or dig(value, "trace", "observations")
    found = as_dicts(listed) or [value]
    return [item for item in found if {"traceId", "type", "startTime", "id"} <= item.keys()]


def _span(observation: Json, trace: Json) -> Span:
    metadata = as_dict(from_json(_decoded(observation.get("metadata"))))
    own = {
        f"{PREFIX}type": as_text(observation["type"]).lower(),
        f"{PREFIX}input": _text(observation.get("input")),
        f"{PREFIX}output": _text(observation.get("output")),
        f"{PREFIX}model.name": first(observation, "model", "providedModelName"),
        f"{PREFIX}usage_details": _text(
            observation.get("usageDetails") or observation.get("usage")
        ),
        f"{PREFIX}cost_details": _text(observation.get("costDetails")),
        "session.id": observation.get("sessionId") or trace.get("sessionId"),
        "langsmith.metadata.thread_id": metadata.get("thread_id"),
        "user.id": observation.get("userId") or trace.get("userId"),
        "langfuse.environment": observation.get("environment") or trace.get("environment"),
        "langfuse.release": trace.get("release"),
        "langfuse.trace.tags": trace.get("tags"),
        "langfuse.trace.metadata": _decoded(trace.get("metadata")),
    }
    return Span(
        trace_id=hex_id(observation["traceId"], TRACE_DIGITS),
        span_id=hex_id(observation["id"], SPAN_DIGITS),
        parent_id=hex_id(observation.get("parentObservationId"), SPAN_DIGITS),
        name=as_text(observation.get("name")),
        start_ns=nanoseconds(observation["startTime"]),
        end_ns=nanoseconds(observation.get("endTime")),
        attributes=as_dict(from_json(metadata.get("attributes")))
        | {key: value for key, value in own.items() if value},
        failed=observation.get("level") == "ERROR",
        status_message=as_text(observation.get("statusMessage")),
        scope=as_text(dig(metadata, "scope", "name")),
        resource=as_dict(from_json(metadata.get("resourceAttributes"))),
    )


def _text(value: Any) -> str:
    return as_text(_decoded(value))


def _decoded(value: Any) -> Any:
    """The value without the extra layer of JSON string encoding that some have."""
    if isinstance(value, str) and value.startswith('"'):
        with contextlib.suppress(ValueError):
            return json.loads(value)
    return value
