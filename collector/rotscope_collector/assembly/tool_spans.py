"""Give each call the tool spans that it caused, and the documents that were fetched for it."""

from __future__ import annotations

from bisect import bisect_right
from collections import defaultdict
from operator import attrgetter

from rotscope_analyzers.model import Part
from rotscope_collector.assembly.calls import LinkedCall, ToolSpan
from rotscope_collector.assembly.traces import Trace
from rotscope_collector.dialects.facts import Parts, has_text

RECENT_CALLS = 32
RECENT_RETRIEVALS = 8
_MATCHES = (attrgetter("call_id"), attrgetter("name", "text"), attrgetter("name"))  # surest first


def attach(calls: list[LinkedCall], traces: dict[str, Trace]) -> None:
    by_group: dict[str, list[LinkedCall]] = defaultdict(list)
    for call in calls:
        for group in call.groups:
            by_group[group].append(call)
    for group, members in by_group.items():
        trace = traces[group]
        _attach_tool_spans(members, trace.tool_spans)
        if trace.retrievals:
            for call in members:
                before = bisect_right(trace.retrievals, call.start, key=lambda found: found[0])
                recent = trace.retrievals[max(before - RECENT_RETRIEVALS, 0) : before]
                call.documents += tuple(document for _, found in recent for document in found)


def results_by_position(output: Parts, tool_spans: list[ToolSpan]) -> dict[int, Part]:
    """What the tool spans recorded as the result of each call, by its position in the output."""
    found: dict[int, Part] = {}
    unmatched = tool_spans[::-1]  # a call that was retried ends with its last span
    for key_of in _MATCHES:
        for position, part in enumerate(output):
            wanted = key_of(part)
            if part.category == "tool_calls" and position not in found and wanted:
                span = next((span for span in unmatched if key_of(span.run.call) == wanted), None)
                if span:
                    found[position] = span.run.result
                    unmatched.remove(span)
        unmatched.sort(key=lambda span: span.parsed.start_ns)
    return found


def _attach_tool_spans(calls: list[LinkedCall], tool_spans: list[ToolSpan]) -> None:
    peers: dict[tuple[ToolSpan, ...], list[LinkedCall]] = defaultdict(list)
    for call in calls:
        if not call.failed:
            peers[call.parent_tools].append(call)
    for span in tool_spans:
        earlier = peers.get(span.parent_tools, [])
        count = bisect_right(earlier, span.parsed.start_ns, key=lambda call: call.start)
        recent = earlier[max(count - RECENT_CALLS, 0) : count][::-1]
        if recent:
            span.caller = _caller(span.run.call, recent)
            if not has_text(span.caller.facts.output) or _requests(span.caller, span.run.call):
                span.caller.tool_spans.append(span)


def _caller(tool_call: Part, recent: list[LinkedCall]) -> LinkedCall:
    """The likeliest maker of the tool call, among `recent` model calls, which are newest first."""
    if tool_call.call_id:
        for call in recent:
            if any(part.call_id == tool_call.call_id for part in call.facts.output):
                return call
    if not recent[0].facts.output:
        return recent[0]
    waiting = (
        c for c in recent[:8] if len(c.tool_spans) < len(c.facts.output) and _requests(c, tool_call)
    )
    return next(waiting, recent[0])


def _requests(call: LinkedCall, tool_call: Part) -> bool:
    return any(
        part.name == tool_call.name or (tool_call.call_id and part.call_id == tool_call.call_id)
        for part in call.facts.output
    )
