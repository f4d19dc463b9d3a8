"""Runs from the events of a coding CLI's session."""

from __future__ import annotations

from bisect import bisect_right
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from functools import partial

from msgspec.structs import replace

from rotscope_analyzers.builder import RunBuilder, run_id
from rotscope_analyzers.model import Block, Part, Run
from rotscope_collector.assembly import reply_keys
from rotscope_collector.assembly.parsed_records import ParsedRecord
from rotscope_collector.assembly.runs import Assembled, call_info
from rotscope_collector.assembly.traces import distinct
from rotscope_collector.dialects.facts import (
    ANY_THREAD,
    ModelCall,
    Parts,
    SessionEvent,
    best_of,
    has_text,
)

Event = tuple[ParsedRecord, SessionEvent]


@dataclass(slots=True, eq=False)
class _SessionCall:
    """A model call, with what came just before it and what it led to."""

    parsed: ParsedRecord
    facts: ModelCall
    thread: str
    start: int
    prompts: list[Part] = field(default_factory=list)
    tools: list[Parts] = field(default_factory=list)  # each a call and its result
    compacted: bool = False

    @property
    def size(self) -> int:
        return self.facts.usage.input_tokens or 0


def session_runs(parsed_records: list[ParsedRecord]) -> list[Assembled]:
    """The main run of one session, then its sub-agents and side calls."""
    events: dict[str, list[Event]] = defaultdict(list)
    for parsed in distinct(parsed_records):
        if isinstance(parsed.fact, SessionEvent):
            events[parsed.fact.kind].append((parsed, parsed.fact))
    for same in events.values():
        same.sort(key=lambda event: (event[0].start_ns, event[1].sequence))
    steps = _steps(events["call"])
    if not steps:
        return []
    _add_requests(steps, events["request"])
    _add_replies(steps, events["reply"])
    main, others = _threads(steps)
    _add_tools([*main, *(step for thread in others for step in thread)], events["tool"])
    tail = _add_prompts(main, events["prompt"], events["compaction"])

    groups = frozenset(parsed.group for parsed in parsed_records)
    parent_id = _id(main)
    found = [_run(main, tail)]
    for thread in others:
        turn = max(bisect_right(main, thread[0].start, key=lambda step: step.start), 1)
        kind = "subagent" if len(thread) > 1 or thread[0].tools else "side"
        found.append(_run(thread, [], kind=kind, parent_id=parent_id, parent_turn=turn))
    return [(run, groups) for run in found]


def _steps(calls: list[Event]) -> list[_SessionCall]:
    """One for each call, though both a log record and a span may tell of it."""
    logged = {(e.key, _counts(e.call)) for d, e in calls if not d.is_span}
    named = {event.key: event.thread for parsed, event in calls if parsed.is_span and event.key}
    usages = {usage for _, usage in logged}
    keys = {key for key, _ in logged if key}
    return [
        _SessionCall(
            parsed, replace(event.call, response_id=event.key or None), thread, parsed.start_ns
        )
        for parsed, event in calls
        if not parsed.is_span or not (event.key in keys or _counts(event.call) in usages)
        for thread in [named.get(event.key) or event.thread]
    ]


def _counts(call: ModelCall) -> tuple[int | None, int | None]:
    return call.usage.input_tokens, call.usage.output_tokens


def _add_requests(steps: list[_SessionCall], requests: list[Event]) -> None:
    """A request belongs to the first call of its thread that ended after it."""
    for parsed, event in requests:
        after = bisect_right(steps, parsed.end_ns - 1, key=lambda step: step.parsed.end_ns)
        near = steps[max(after - 4, 0) : after + 8]
        later = [s for s in near if s.parsed.end_ns >= parsed.end_ns and _may_answer(s, event)]
        if later:
            step = later[0]
            step.start = min(step.start, parsed.start_ns)
            step.facts = best_of([step.facts, event.call])
    steps.sort(key=lambda step: step.start)


def _may_answer(step: _SessionCall, request: SessionEvent) -> bool:
    if request.thread == ANY_THREAD:
        return request.call.model in (None, step.facts.model)
    return step.thread == request.thread


def _add_replies(steps: list[_SessionCall], replies: list[Event]) -> None:
    by_id = {step.facts.response_id: step for step in steps}
    for parsed, event in replies:
        at = bisect_right(steps, parsed.end_ns, key=lambda step: step.start)
        near = steps[max(at - 4, 0) : at + 1]
        step = by_id.get(event.key) or min(near, key=lambda s: abs(s.parsed.end_ns - parsed.end_ns))
        step.facts = best_of([step.facts, ModelCall(output=event.parts)])


def _threads(steps: list[_SessionCall]) -> tuple[list[_SessionCall], list[list[_SessionCall]]]:
    if all(step.thread for step in steps):  # no call says that it is the main thread's
        sizes: Counter[str] = Counter()
        for step in steps:
            sizes[step.thread] += step.size
        main_name = sizes.most_common(1)[0][0]
    else:
        main_name = ""
    tokens: Counter[str | None] = Counter()
    for step in steps:
        tokens[step.facts.model] += step.size if step.thread == main_name else 0
    main_model = tokens.most_common(1)[0][0]
    floor = min((s.size for s in steps if s.facts.model == main_model and s.size), default=0)

    main: list[_SessionCall] = []
    others: list[list[_SessionCall]] = []
    latest: dict[str, list[_SessionCall]] = {}
    for step in steps:
        # Versions that name no thread still use a small model, on a small window, for chores.
        chore = step.facts.model != main_model and 0 < step.size < floor / 2
        if step.thread == main_name and not chore:
            main.append(step)
            continue
        thread = latest.get(step.thread)
        if not thread or step.thread == main_name or not _goes_on(thread[-1], step):
            thread = latest[step.thread] = []
            others.append(thread)
        thread.append(step)
    return main, others


def _goes_on(last: _SessionCall, step: _SessionCall) -> bool:
    """The window of a sub-agent grows; each summary or title starts over."""
    helper = step.thread.startswith(("compact", "utility"))
    return not helper and (not step.size or step.size >= last.size)


def _add_tools(steps: list[_SessionCall], tools: list[Event]) -> None:
    merged: dict[object, tuple[int, str, Parts]] = {}
    for number, (parsed, event) in enumerate(tools):
        key = event.key or number
        start, thread, parts = merged.get(key, (parsed.start_ns, event.thread, event.parts))
        merged[key] = start, thread or event.thread, tuple(map(_fuller, parts, event.parts))
    steps = sorted((step for step in steps if not step.facts.error), key=lambda step: step.start)
    lone = {name for name, count in Counter(s.thread for s in steps).items() if count == 1}
    for start, thread, parts in merged.values():
        at = bisect_right(steps, start, key=lambda step: step.start)
        recent = steps[max(at - 16, 0) : at][::-1]
        own = [s for s in recent if s.thread == thread] if thread else []
        able = [s for s in recent if not s.thread or (s.thread not in lone and _goes_on(s, s))]
        for step in (own or able or recent)[:1]:
            step.tools.append(parts)


def _fuller(one: Part, other: Part) -> Part:
    best = max(one, other, key=lambda part: len(part.text))
    return replace(
        best,
        name=one.name or other.name,
        is_error=one.is_error or other.is_error,
        tokens=one.tokens or other.tokens,
    )


def _add_prompts(
    main: list[_SessionCall], prompts: list[Event], compactions: list[Event]
) -> list[Part]:
    """Give each prompt to the call that answers it; return those that none has yet."""
    tail: list[Part] = []
    logged = [prompt for prompt in prompts if not prompt[0].is_span]
    ends = sorted(main, key=lambda step: step.parsed.end_ns)
    for parsed, event in (*(logged or prompts), *compactions):
        at = bisect_right(ends, parsed.end_ns, key=lambda step: step.parsed.end_ns)
        if at == len(ends):
            tail += event.parts
        else:
            ends[at].prompts += event.parts
            ends[at].compacted |= event.kind == "compaction" and at > 0
    return tail


def _id(steps: list[_SessionCall]) -> str:
    first = steps[0]
    call = first.facts.response_id or (first.parsed.end_ns, first.thread, first.size)
    return run_id(first.parsed.conversation_id, call)


def _run(steps: list[_SessionCall], tail: list[Part], **fields: object) -> Run:
    builder = RunBuilder()
    for number, step in enumerate(steps, 1):
        window = step.facts.window
        if step.compacted:
            builder.compact(partial(_outlives_summary, last_turn=number - 1))
        if _is_exact(step):
            builder.sync([*step.facts.tools, *window.system, *window.messages])
        else:
            builder.add(step.prompts)
        calls, results = _tool_parts(step, number)
        if number < len(steps) and _is_exact(steps[number]):
            calls, results = _as_echoed(calls, results, steps[number].facts.window.messages)
        builder.record_turn(calls, call_info(step.parsed, step.facts))
        builder.add(results)
    builder.add(tail)
    first = steps[0]
    return builder.build(
        _id(steps),
        source=first.parsed.source,
        conversation_id=first.parsed.conversation_id,
        agent=first.thread or first.parsed.service,
        agent_version=first.parsed.version,
        warnings=tuple(dict.fromkeys(w for step in steps for w in step.facts.warnings)),
        **fields,
    )


def _is_exact(step: _SessionCall) -> bool:
    return step.facts.window.lost == "nothing" and has_text(step.facts.window.messages)


def _as_echoed(
    output: list[Part], results: list[Part], history: Parts
) -> tuple[list[Part], list[Part]]:
    """The reply with the ids that the next window gives it, and the results that it lacks."""
    _, reply = next(reply_keys.replies(history), (0, ()))
    echoes = [part for part in reply if part.category == "tool_calls"]
    calls = [part for part in output if part.category == "tool_calls"]
    if [part.name for part in echoes] != [part.name for part in calls]:
        return output, results
    return [*(part for part in output if part.category != "tool_calls"), *echoes], []


def _outlives_summary(block: Block, last_turn: int) -> bool:
    """The summary is not in the telemetry, so no rule is taken to be lost. No call has seen the
    last results yet, and without them the run would hold no trace of how those tools ended."""
    category = block.part.category
    return category in ("user", "system") or (category, block.turn) == ("tool_results", last_turn)


def _tool_parts(step: _SessionCall, number: int) -> tuple[list[Part], list[Part]]:
    """The reply with its tool calls, and their results. The reply may already list the calls."""
    output = [part for part in step.facts.output if part.category != "tool_calls"]
    listed = [part for part in step.facts.output if part.category == "tool_calls"]
    results = []
    for position, (call, result) in enumerate(step.tools):
        same = [p for p in listed if p.call_id and p.call_id == call.call_id]
        for part in (same or [p for p in listed if p.name == call.name and not call.call_id])[:1]:
            listed.remove(part)
            call = part
        call_id = call.call_id or f"call-{number}-{position}"
        output.append(replace(call, call_id=call_id))
        results.append(replace(result, call_id=call_id))
    return output + listed, results
