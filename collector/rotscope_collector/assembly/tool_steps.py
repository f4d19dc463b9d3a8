"""Give each call the tool spans that it caused, and the documents that were fetched for it."""

from __future__ import annotations

from bisect import bisect_right
from collections import defaultdict
from operator import attrgetter

from rotscope_analyzers.model import Part
from rotscope_collector.assembly.calls import LinkedCall, ToolStep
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
        _attach_steps(members, trace.steps)
        if trace.retrievals:
            for call in members:
                before = bisect_right(trace.retrievals, call.start, key=lambda found: found[0])
                recent = trace.retrievals[max(before - RECENT_RETRIEVALS, 0) : before]
                call.documents += tuple(document for _, found in recent for document in found)


def outcomes(output: Parts, steps: list[ToolStep]) -> dict[int, Part]:
    """What the tool spans recorded as the result of each call, by its position in the output."""
    found: dict[int, Part] = {}
    left = steps[::-1]  # a call that was retried ends with its last span
    for fields in _MATCHES:
        for position, part in enumerate(output):
            wanted = fields(part)
            if part.category == "tool_calls" and position not in found and wanted:
                step = next((step for step in left if fields(step.run.call) == wanted), None)
                if step:
                    found[position] = step.run.result
                    left.remove(step)
        left.sort(key=lambda step: step.parsed.start_ns)
    return found


def _attach_steps(calls: list[LinkedCall], steps: list[ToolStep]) -> None:
    peers: dict[tuple[ToolStep, ...], list[LinkedCall]] = defaultdict(list)
    for call in calls:
        if not call.failed:
            peers[call.inside].append(call)
    for step in steps:
        earlier = peers.get(step.inside, [])
        count = bisect_right(earlier, step.parsed.start_ns, key=lambda call: call.start)
        recent = earlier[max(count - RECENT_CALLS, 0) : count][::-1]
        if recent:
            step.caller = _caller(step.run.call, recent)
            if not has_text(step.caller.facts.output) or _asked(step.caller, step.run.call):
                step.caller.steps.append(step)


def _caller(ran: Part, recent: list[LinkedCall]) -> LinkedCall:
    if ran.call_id:
        for call in recent:
            if any(part.call_id == ran.call_id for part in call.facts.output):
                return call
    if not recent[0].facts.output:
        return recent[0]
    waiting = (c for c in recent[:8] if len(c.steps) < len(c.facts.output) and _asked(c, ran))
    return next(waiting, recent[0])


def _asked(call: LinkedCall, ran: Part) -> bool:
    return any(
        part.name == ran.name or (ran.call_id and part.call_id == ran.call_id)
        for part in call.facts.output
    )
