"""All that assembly needs of a span or a log record, without the repeated text."""

from __future__ import annotations

from functools import lru_cache

from msgspec import Struct

from rotscope_collector.dialects import registry
from rotscope_collector.dialects.annotations import Evaluation, Pairs, attributes_of, evaluations_of
from rotscope_collector.dialects.facts import Fact, SessionEvent
from rotscope_collector.dialects.parsing import Parser
from rotscope_collector.messages.values import as_name, as_text, as_time, first
from rotscope_collector.telemetry.records import Attributes, LogRecord, Record, Span

_APPLICATION_KEYS = tuple(
    f"{prefix}{thing}{suffix}"
    for prefix in (
        "",
        "ai.telemetry.metadata.",
        "ai.settings.context.",
        "traceloop.association.properties.",
        "langsmith.metadata.",
    )
    for thing in ("conversation", "session", "thread", "chat")
    for suffix in ("_id", "Id")
    if prefix or thing != "thread"  # a bare thread id is the operating system's
)
CONVERSATION_KEYS = (
    "gen_ai.conversation.id",
    "session.id",
    "conversation.id",
    "langfuse.session.id",
    "gcp.vertex.agent.session_id",
    "spring.ai.chat.client.conversation.id",
    *_APPLICATION_KEYS,
)
AGENT_KEYS = ("gen_ai.agent.name", "agent.name", "agent_name", "ai.telemetry.functionId")
UNGROUPED_LOGS_PREFIX = "logs:"  # starts the group key of logs that name no trace or session


class ParsedRecord(Struct, frozen=True, kw_only=True):
    group: str  # from `group_key`: usually the trace id
    span_id: str
    parent_id: str = ""
    is_span: bool = True
    start_ns: int
    end_ns: int
    fact: Fact | None = None
    emitter: str = ""  # the span's scope and name, which tell one library's from another's
    conversation_id: str | None = None
    agent: str | None = None
    service: str | None = None
    version: str | None = None
    source: str = ""  # the file that it came from, if any
    attributes: Pairs = ()
    evaluations: tuple[Evaluation, ...] = ()


class RecordParser:
    """Parses records. Keep one for many: it caches parsed messages, up to a fixed size."""

    def __init__(self) -> None:
        self._parser = Parser()

    def parse(self, record: Record, source: str = "") -> ParsedRecord | None:
        """The record parsed; None for a log with nothing of use. Any span may be an ancestor."""
        try:
            fact = registry.read(record, self._parser)
        except RecursionError:  # values nested deeper than any message is
            fact = None
        attributes, resource = record.attributes, record.resource
        evaluations = evaluations_of(record)
        if isinstance(record, Span):
            start, end = record.start_ns, max(record.start_ns, record.end_ns)
            span_id = record.span_id or f"{start:x}-{end:x}"
        elif fact is None and not evaluations:
            return None
        else:
            start = end = _log_time(record)
            span_id = record.span_id
        if isinstance(fact, SessionEvent):
            start -= fact.duration_ns
        version = attributes.get("gen_ai.agent.version") or resource.get("service.version")
        service = as_text(resource.get("service.name"))
        return ParsedRecord(
            group=group_key(record),
            span_id=span_id,
            parent_id=record.parent_id if isinstance(record, Span) else "",
            is_span=isinstance(record, Span),
            start_ns=start,
            end_ns=end,
            fact=fact,
            emitter=_interned(f"{record.scope} {record.name}") if isinstance(record, Span) else "",
            conversation_id=_conversation_id(attributes) or _conversation_id(resource),
            agent=_short_name(first(attributes, *AGENT_KEYS)),
            service=None if service.startswith("unknown_service") else _short_name(service),
            version=_short_name(version),
            source=source,
            attributes=attributes_of(record),
            evaluations=evaluations,
        )


def group_key(record: Record) -> str:
    """The key of the records that are always assembled together: a trace, or a CLI's session."""
    if isinstance(record, Span):
        return record.trace_id
    both = record.resource | record.attributes
    session = as_name(first(both, "session.id", "conversation.id"))
    if session and (
        not record.trace_id or registry.event_name(record).startswith(registry.CLI_PREFIXES)
    ):
        return f"session:{session}"
    return record.trace_id or UNGROUPED_LOGS_PREFIX + as_text(both.get("gen_ai.response.id"))


def _conversation_id(attributes: Attributes) -> str | None:
    for key in filter(attributes.__contains__, CONVERSATION_KEYS):
        if found := _short_name(attributes[key]):
            return found
    return None


def _log_time(log: LogRecord) -> int:
    return log.time_ns or int((as_time(log.attributes.get("event.timestamp")) or 0) * 1e9)


def _short_name(value: object) -> str | None:
    name = as_name(value)
    return _interned(name[:500]) if name else None


@lru_cache(maxsize=4096)
def _interned(text: str) -> str:
    """One copy of a string that many records hold."""
    return text
