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
    thread: str  # the sub-agent or side task; empty for the main conversation
    start: int  # nanoseconds
    prompts: list[Part] = field(default_factory=list)
    tools: list[Parts] = field(default_factory=list)  # each a call and its result
    compacted: bool = False

    @property
    def input_tokens(self) -> int:
        return self.facts.usage.input_tokens or 0


def session_runs(parsed_records: list[ParsedRecord]) -> list[Assembled]:
    """The main run of one session, then its sub-agents and side calls."""
    events: dict[str, list[Event]] = defaultdict(list)
    for parsed in distinct(parsed_records):
        if isinstance(parsed.fact, SessionEvent):
            events[parsed.fact.kind].append((parsed, parsed.fact))
    for same in events.values():
        same.sort(key=lambda event: (event[0].start_ns, event[1].sequence))
    calls = _session_calls(events["call"])
    if not calls:
        return []
    _add_requests(calls, events["request"])
    _add_replies(calls, events["reply"])
    main, others = _split_threads(calls)
    _add_tools([*main, *(call for thread in others for call in thread)], events["tool"])
    tail = _add_prompts(main, events["prompt"], events["compaction"])

    groups = frozenset(parsed.group for parsed in parsed_records)
    parent_id = _run_id(main)
    found = [_run(main, tail)]
    for thread in others:
        turn = max(bisect_right(main, thread[0].start, key=lambda call: call.start), 1)
        kind = "subagent" if len(thread) > 1 or thread[0].tools else "side"
        found.append(_run(thread, [], kind=kind, parent_id=parent_id, parent_turn=turn))
    return [(run, groups) for run in found]


def _session_calls(events: list[Event]) -> list[_SessionCall]:
    """One call for each request, though both a log record and a span may describe it."""
    logged = {(e.key, _token_counts(e.call)) for record, e in events if not record.is_span}
    span_threads = {
        event.key: event.thread for parsed, event in events if parsed.is_span and event.key
    }
    usages = {usage for _, usage in logged}
    keys = {key for key, _ in logged if key}
    return [
        _SessionCall(
            parsed, replace(event.call, response_id=event.key or None), thread, parsed.start_ns
        )
        for parsed, event in events
        if not parsed.is_span or not (event.key in keys or _token_counts(event.call) in usages)
        for thread in [span_threads.get(event.key) or event.thread]
    ]


def _token_counts(facts: ModelCall) -> tuple[int | None, int | None]:
    return facts.usage.input_tokens, facts.usage.output_tokens


def _add_requests(calls: list[_SessionCall], requests: list[Event]) -> None:
    """Merge each request into the first call of its thread that ended after it."""
    for parsed, event in requests:
        after = bisect_right(calls, parsed.end_ns - 1, key=lambda call: call.parsed.end_ns)
        near = calls[max(after - 4, 0) : after + 8]
        later = [c for c in near if c.parsed.end_ns >= parsed.end_ns and _may_answer(c, event)]
        if later:
            call = later[0]
            call.start = min(call.start, parsed.start_ns)
            call.facts = best_of([call.facts, event.call])
    calls.sort(key=lambda call: call.start)


def _may_answer(call: _SessionCall, request: SessionEvent) -> bool:
    if request.thread == ANY_THREAD:
        return request.call.model in (None, call.facts.model)
    return call.thread == request.thread


def _add_replies(calls: list[_SessionCall], replies: list[Event]) -> None:
    by_id = {call.facts.response_id: call for call in calls}
    for parsed, event in replies:
        at = bisect_right(calls, parsed.end_ns, key=lambda call: call.start)
        near = calls[max(at - 4, 0) : at + 1]
        call = by_id.get(event.key) or min(near, key=lambda c: abs(c.parsed.end_ns - parsed.end_ns))
        call.facts = best_of([call.facts, ModelCall(output=event.parts)])


def _split_threads(
    calls: list[_SessionCall],
) -> tuple[list[_SessionCall], list[list[_SessionCall]]]:
    """The calls of the main conversation, and those of each sub-agent or side task."""
    if all(call.thread for call in calls):  # no call says that it is the main thread's
        sizes: Counter[str] = Counter()
        for call in calls:
            sizes[call.thread] += call.input_tokens
        main_name = sizes.most_common(1)[0][0]
    else:
        main_name = ""
    tokens: Counter[str | None] = Counter()
    for call in calls:
        tokens[call.facts.model] += call.input_tokens if call.thread == main_name else 0
    main_model = tokens.most_common(1)[0][0]
    smallest_main = min(
        (c.input_tokens for c in calls if c.facts.model == main_model and c.input_tokens), default=0
    )

    main: list[_SessionCall] = []
    others: list[list[_SessionCall]] = []
    latest: dict[str, list[_SessionCall]] = {}
    for call in calls:
        # Versions that name no thread still use a small model, on a small window, for chores.
        is_side_task = call.facts.model != main_model and 0 < call.input_tokens < smallest_main / 2
        if call.thread == main_name and not is_side_task:
            main.append(call)
            continue
        thread = latest.get(call.thread)
        if not thread or call.thread == main_name or not _continues_thread(thread[-1], call):
            thread = latest[call.thread] = []
            others.append(thread)
        thread.append(call)
    return main, others


def _continues_thread(last: _SessionCall, call: _SessionCall) -> bool:
    """True if the window has not shrunk since `last`. Each summary or title starts over."""
    helper = call.thread.startswith(("compact", "utility"))
    return not helper and (not call.input_tokens or call.input_tokens >= last.input_tokens)


def _add_tools(calls: list[_SessionCall], tools: list[Event]) -> None:
    """Merge the events of each tool call, and give it to the latest call that could make it."""
    merged: dict[object, tuple[int, str, Parts]] = {}
    for number, (parsed, event) in enumerate(tools):
        key = event.key or number
        start, thread, parts = merged.get(key, (parsed.start_ns, event.thread, event.parts))
        merged[key] = start, thread or event.thread, tuple(map(_merge_parts, parts, event.parts))
    calls = sorted((call for call in calls if not call.facts.error), key=lambda call: call.start)
    single = {name for name, count in Counter(c.thread for c in calls).items() if count == 1}
    for start, thread, parts in merged.values():
        at = bisect_right(calls, start, key=lambda call: call.start)
        recent = calls[max(at - 16, 0) : at][::-1]
        own = [c for c in recent if c.thread == thread] if thread else []
        possible = [
            c
            for c in recent
            if not c.thread or (c.thread not in single and _continues_thread(c, c))
        ]
        for call in (own or possible or recent)[:1]:
            call.tools.append(parts)


def _merge_parts(one: Part, other: Part) -> Part:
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
    ends = sorted(main, key=lambda call: call.parsed.end_ns)
    for parsed, event in (*(logged or prompts), *compactions):
        at = bisect_right(ends, parsed.end_ns, key=lambda call: call.parsed.end_ns)
        if at == len(ends):
            tail += event.parts
        else:
            ends[at].prompts += event.parts
            ends[at].compacted |= event.kind == "compaction" and at > 0
    return tail


def _run_id(calls: list[_SessionCall]) -> str:
    first = calls[0]
    identity = first.facts.response_id or (first.parsed.end_ns, first.thread, first.input_tokens)
    return run_id(first.parsed.conversation_id, identity)


def _run(calls: list[_SessionCall], tail: list[Part], **fields: object) -> Run:
    builder = RunBuilder()
    for number, call in enumerate(calls, 1):
        window = call.facts.window
        if call.compacted:
            builder.compact(partial(_survives_compaction, last_turn=number - 1))
        if _has_whole_window(call):
            builder.sync([*call.facts.tools, *window.system, *window.messages])
        else:
            builder.add(call.prompts)
        output, results = _tool_parts(call, number)
        if number < len(calls) and _has_whole_window(calls[number]):
            output, results = _with_next_window_ids(
                output, results, calls[number].facts.window.messages
            )
        builder.record_turn(output, call_info(call.parsed, call.facts))
        builder.add(results)
    builder.add(tail)
    first = calls[0]
    return builder.build(
        _run_id(calls),
        source=first.parsed.source,
        conversation_id=first.parsed.conversation_id,
        agent=first.thread or first.parsed.service,
        agent_version=first.parsed.version,
        warnings=tuple(dict.fromkeys(w for call in calls for w in call.facts.warnings)),
        **fields,
    )


def _has_whole_window(call: _SessionCall) -> bool:
    return call.facts.window.lost == "nothing" and has_text(call.facts.window.messages)


def _with_next_window_ids(
    output: list[Part], results: list[Part], history: Parts
) -> tuple[list[Part], list[Part]]:
    """The reply with the ids that the next window gives it, and the results that it lacks."""
    _, reply = next(reply_keys.replies(history), (0, ()))
    echoes = [part for part in reply if part.category == "tool_calls"]
    calls = [part for part in output if part.category == "tool_calls"]
    if [part.name for part in echoes] != [part.name for part in calls]:
        return output, results
    return [*(part for part in output if part.category != "tool_calls"), *echoes], []


def _survives_compaction(block: Block, last_turn: int) -> bool:
    """True for the user's and the system's text, and for the results of the last turn.

    The summary is not in the telemetry, so no rule is taken to be lost. No call has seen the last
    results yet, and without them the run would hold no trace of how those tools ended.
    """
    category = block.part.category
    return category in ("user", "system") or (category, block.turn) == ("tool_results", last_turn)


def _tool_parts(call: _SessionCall, number: int) -> tuple[list[Part], list[Part]]:
    """The reply with its tool calls, and their results. The reply may already list the calls."""
    output = [part for part in call.facts.output if part.category != "tool_calls"]
    listed = [part for part in call.facts.output if part.category == "tool_calls"]
    results = []
    for position, (tool_call, result) in enumerate(call.tools):
        same = [p for p in listed if p.call_id and p.call_id == tool_call.call_id]
        for part in (
            same or [p for p in listed if p.name == tool_call.name and not tool_call.call_id]
        )[:1]:
            listed.remove(part)
            tool_call = part
        call_id = tool_call.call_id or f"call-{number}-{position}"
        output.append(replace(tool_call, call_id=call_id))
        results.append(replace(result, call_id=call_id))
    return output + listed, results
