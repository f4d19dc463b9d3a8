"""What a span or a log says of its run besides the conversation: attributes and evaluations."""

from __future__ import annotations

from functools import lru_cache

from msgspec import Struct

from rotscope_analyzers.model import GuardStop
from rotscope_collector.dialects import guard_stops
from rotscope_collector.dialects.registry import event_name
from rotscope_collector.messages.attributes import as_attributes, as_passed, as_score
from rotscope_collector.messages.values import as_dict, as_name, as_text, from_json
from rotscope_collector.telemetry.records import Attributes, Record, Span, prefix_matcher

EVALUATION_EVENT = "gen_ai.evaluation.result"
OWN_EVALUATIONS = "rotscope."  # findings that were sent out may come back, and are no outcomes

Pairs = tuple[tuple[str, str], ...]

_ATTRIBUTE_NAMES = {
    **dict.fromkeys(("user.id", "enduser.id", "langfuse.user.id"), "user"),
    **dict.fromkeys(("deployment.environment.name", "deployment.environment"), "environment"),
    "langfuse.environment": "environment",
    **dict.fromkeys(("langfuse.release", "service.version"), "release"),
    **dict.fromkeys(("langfuse.trace.tags", "tag.tags", "langsmith.span.tags"), "tags"),
    "openinference.project.name": "project",
    "vcs.ref.head.name": "branch",
}
_METADATA_OBJECTS = ("metadata", "langfuse.trace.metadata")
_METADATA_PREFIXES = (
    "metadata.",
    "langfuse.trace.metadata.",
    "langsmith.metadata.",
    "ai.telemetry.metadata.",
    "traceloop.association.properties.",
)
_may_be_known = prefix_matcher(*_ATTRIBUTE_NAMES, *_METADATA_OBJECTS, *_METADATA_PREFIXES)


class Evaluation(Struct, frozen=True):
    name: str
    time_ns: int
    passed: bool | None = None
    score: float | None = None
    response_id: str | None = None
    call_id: str | None = None  # of a tool call in the run
    stop: GuardStop | None = None  # set if this is a guard's stop, and no evaluator's result


def attributes_of(record: Record) -> Pairs:
    """The run's attributes that a record gives.

    A resource's keys with no dot are the user's own, as OTEL_RESOURCE_ATTRIBUTES sets them.
    """
    own = {key: value for key, value in record.resource.items() if "." not in key}
    found = own | _known_attributes(record.resource) | _known_attributes(record.attributes)
    return _interned(tuple(as_attributes(found).items())) if found else ()


def evaluations_of(record: Record) -> tuple[Evaluation, ...]:
    if stopped := guard_stops.read(record):
        return (Evaluation(guard_stops.SPAN_NAME, 0, call_id=stopped[1] or None, stop=stopped[0]),)
    if isinstance(record, Span):
        events = [(e.time_ns, e.attributes) for e in record.events if e.name == EVALUATION_EVENT]
    else:
        is_one = event_name(record) == EVALUATION_EVENT
        events = [(record.time_ns, record.attributes)] if is_one else []
    found = (_evaluation(*event) for event in events)
    return tuple(each for each in found if not each.name.startswith(OWN_EVALUATIONS))


def _known_attributes(attributes: Attributes) -> Attributes:
    metadata: Attributes = {}
    named: Attributes = {}
    for key in filter(_may_be_known, attributes):
        if key in _ATTRIBUTE_NAMES:
            named[_ATTRIBUTE_NAMES[key]] = attributes[key]
        elif key in _METADATA_OBJECTS:
            metadata |= as_dict(from_json(attributes[key]))
        elif prefix := next(filter(key.startswith, _METADATA_PREFIXES), None):
            metadata[key.removeprefix(prefix)] = attributes[key]
    return metadata | named


def _evaluation(time_ns: int, attributes: Attributes) -> Evaluation:
    return Evaluation(
        as_text(attributes.get("gen_ai.evaluation.name"))[:200],
        time_ns,
        as_passed(attributes.get("gen_ai.evaluation.score.label")),
        as_score(attributes.get("gen_ai.evaluation.score.value")),
        as_name(attributes.get("gen_ai.response.id")),
    )


@lru_cache(maxsize=4096)
def _interned(pairs: Pairs) -> Pairs:
    """One copy of the pairs, which many parsed records hold."""
    return pairs
