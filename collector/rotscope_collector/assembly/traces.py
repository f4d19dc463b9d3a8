"""The calls of one trace: spans joined with their logs, and given what their ancestors know."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from rotscope_collector.assembly.calls import LinkedCall, ToolSpan
from rotscope_collector.assembly.duplicates import merge_nested, undo_running_totals
from rotscope_collector.assembly.parsed_records import ParsedRecord
from rotscope_collector.assembly.planning import join_plans
from rotscope_collector.dialects import advice
from rotscope_collector.dialects.facts import (
    AgentScope,
    LoggedMessage,
    ModelCall,
    Parts,
    RecordedWindow,
    Retrieval,
    ToolRun,
    best_of,
)

MAX_NESTING = 32  # tools within tools; only the innermost are remembered
_LOG_ORDER = {"system": 0, "user": 1, "tool_results": 3}  # for records of the same instant


@dataclass(slots=True)
class Trace:
    calls: list[LinkedCall]
    tool_spans: list[ToolSpan]
    retrievals: list[tuple[int, Parts]]  # by start time


class SpanContext(NamedTuple):
    """What a span hands down to those below it."""

    conversation_id: str | None = None
    agent: str | None = None
    tools: Parts = ()
    parent_tools: tuple[ToolSpan, ...] = ()
    call: LinkedCall | None = None  # the nearest above, unless a tool is nearer


def read_trace(parsed_records: Iterable[ParsedRecord]) -> Trace:
    spans: dict[str, ParsedRecord] = {}
    logs: dict[str, list[ParsedRecord]] = defaultdict(list)
    for parsed in parsed_records:
        if not parsed.is_span:
            logs[parsed.span_id].append(parsed)
        elif (known := spans.setdefault(parsed.span_id, parsed)) != parsed:
            spans[parsed.span_id] = min(known, parsed, key=_precedence)

    trace = Trace([], [], [])
    contexts: dict[str, SpanContext] = {}
    wrappers: dict[LinkedCall, LinkedCall] = {}
    for span in _with_hosted_calls(list(_parents_first(spans)), logs):
        above = contexts.get(span.parent_id, SpanContext())
        context = _inherit(span, above)
        match span.fact:
            case ModelCall() as facts:
                logged = [facts for _, facts in _logged_calls(logs.pop(span.span_id, ()))]
                call = _linked_call(span, best_of([facts, *logged]), context)
                trace.calls.append(call)
                if above.call:
                    wrappers[call] = above.call
                context = context._replace(call=call)
            case ToolRun() as run:
                trace.tool_spans.append(ToolSpan(span, run, above.parent_tools))
                context = context._replace(
                    parent_tools=(*above.parent_tools[-MAX_NESTING:], trace.tool_spans[-1]),
                    call=None,
                )
            case AgentScope():  # an agent that a call hands over to
                context = context._replace(call=None)
            case Retrieval(documents):
                trace.retrievals.append((span.start_ns, documents))
        contexts[span.span_id] = context

    for span_id, records in logs.items():  # of calls whose span is late, or does not exist
        for log, facts in _logged_calls(records):
            if facts.output or facts.usage.input_tokens or facts.error:
                trace.calls.append(
                    _linked_call(log, facts, _inherit(log, contexts.get(span_id, SpanContext())))
                )

    trace.calls = merge_nested(trace.calls, wrappers)
    undo_running_totals(trace.calls)
    join_plans(trace.calls)
    trace.tool_spans.sort(key=lambda tool: (tool.parsed.start_ns, tool.parsed.span_id))
    trace.retrievals.sort(key=lambda found: found[0])
    _share_conversation(trace.calls, spans.values())
    return trace


def distinct(parsed_records: Iterable[ParsedRecord]) -> list[ParsedRecord]:
    """Each record once, whichever files it came in, in an order that arrival does not affect."""
    by_time: dict[tuple[int, int], list[ParsedRecord]] = defaultdict(list)
    for parsed in parsed_records:
        by_time[parsed.start_ns, parsed.end_ns].append(parsed)
    found = []
    for _, same in sorted(by_time.items()):
        if len(same) > 1:
            same.sort(key=lambda parsed: parsed.source, reverse=True)
            same = [parsed for _, parsed in sorted({_serialised(d): d for d in same}.items())]
        found += same
    return found


def _serialised(parsed: ParsedRecord) -> bytes:
    return ascii(replace(parsed, source="")).encode()


def _precedence(parsed: ParsedRecord) -> tuple[int, bytes, str]:
    """A sort key that puts the fuller of two records of one span first."""
    content = msgspec.msgpack.encode((parsed.fact, parsed.conversation_id, parsed.parent_id))
    return -len(content), content + b"%d %d" % (parsed.start_ns, parsed.end_ns), parsed.source


def _parents_first(spans: dict[str, ParsedRecord]) -> Iterator[ParsedRecord]:
    seen: set[str] = set()
    for span_id in sorted(spans):
        chain = []
        while span_id in spans and span_id not in seen:
            seen.add(span_id)
            chain.append(spans[span_id])
            span_id = chain[-1].parent_id
        yield from reversed(chain)


def _with_hosted_calls(
    spans: list[ParsedRecord], logs: dict[str, list[ParsedRecord]]
) -> list[ParsedRecord]:
    """The spans, with an agent's span as a call if none is inside it: the provider ran it."""
    has_call = {span_id for span_id, records in logs.items() if records}
    for position in reversed(range(len(spans))):
        span = spans[position]
        if (
            isinstance(span.fact, AgentScope)
            and span.fact.own_call
            and span.span_id not in has_call
        ):
            span = spans[position] = replace(span, fact=span.fact.own_call)
        if span.span_id in has_call or isinstance(span.fact, ModelCall):
            has_call.add(span.parent_id)
    return spans


def _inherit(parsed: ParsedRecord, above: SpanContext) -> SpanContext:
    tools = parsed.fact.tools if isinstance(parsed.fact, AgentScope) else ()
    if parsed.agent in (None, above.agent):
        tools = tools or above.tools
    conversation_id = parsed.conversation_id or above.conversation_id
    return SpanContext(
        conversation_id, parsed.agent or above.agent, tools, above.parent_tools, above.call
    )


def _linked_call(parsed: ParsedRecord, facts: ModelCall, context: SpanContext) -> LinkedCall:
    if context.tools and not facts.tools:
        facts = replace(facts, tools=context.tools)
    groups, emitters = (parsed.group,), frozenset([parsed.emitter])
    return LinkedCall(
        parsed,
        facts,
        groups,
        emitters,
        context.conversation_id,
        context.agent,
        context.parent_tools,
    )


def _logged_calls(logs: Iterable[ParsedRecord]) -> Iterator[tuple[ParsedRecord, ModelCall]]:
    """The calls that log records describe: one to a record, or a record to each message."""
    pending: list[ParsedRecord] = []
    for log in sorted(distinct(logs), key=_log_order):
        if isinstance(log.fact, ModelCall):
            yield log, log.fact
        elif isinstance(log.fact, LoggedMessage) and log.fact.parts:
            pending.append(log)
            if log.fact.is_output:
                yield replace(pending[0], end_ns=log.end_ns), _from_messages(pending)
                pending = []
    if pending:
        yield pending[0], _from_messages(pending)


def _log_order(log: ParsedRecord) -> tuple[int, int]:
    if not isinstance(log.fact, LoggedMessage) or log.fact.is_output or not log.fact.parts:
        return log.start_ns, 4
    return log.start_ns, _LOG_ORDER.get(log.fact.parts[0].category, 2)


def _from_messages(logs: list[ParsedRecord]) -> ModelCall:
    messages = [log.fact for log in logs if isinstance(log.fact, LoggedMessage)]
    return ModelCall(
        RecordedWindow.of(
            part for message in messages if not message.is_output for part in message.parts
        ),
        output=messages[-1].parts if messages[-1].is_output else (),
        how_to_record_text=advice.SCOPE_SWITCHES["openai_v2"],
    )


def _share_conversation(calls: list[LinkedCall], spans: Iterable[ParsedRecord]) -> None:
    """If the trace has just one conversation id, give it to the calls that lack one."""
    named = {span.conversation_id for span in spans} - {None}
    if len(named) == 1:
        (only,) = named
        for call in calls:
            call.conversation_id = call.conversation_id or only
