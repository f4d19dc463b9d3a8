"""Threads of calls as runs."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator

from rotscope_analyzers.builder import RunBuilder, run_id
from rotscope_analyzers.model import CallInfo, Run
from rotscope_collector.assembly.calls import Call
from rotscope_collector.assembly.digests import Digest
from rotscope_collector.assembly.recovery import recover, starts_midway
from rotscope_collector.assembly.spelling import Speller
from rotscope_collector.assembly.threads import Thread
from rotscope_collector.dialects import advice
from rotscope_collector.dialects.facts import ModelCall, has_text

Assembled = tuple[Run, frozenset[str]]


def build_runs(threads: list[Thread]) -> list[Assembled]:
    places: dict[Call, tuple[str, int]] = {}  # the run's id, and the turn
    seen: Counter[tuple[object, ...]] = Counter()  # calls known only from logs can share a span
    for thread in threads:
        first = thread.calls[0].digest
        identity = first.group, first.span_id or first.start_ns
        own_id = run_id(*identity, seen[identity])
        seen[identity] += 1
        places |= {call: (own_id, number) for number, call in enumerate(thread.calls, 1)}
    return [
        (_run(thread, places), frozenset(group for call in thread.calls for group in call.groups))
        for thread in threads
    ]


def call_info(digest: Digest, facts: ModelCall) -> CallInfo:
    where = f"{digest.group}/{digest.span_id}" if digest.span_id else digest.group
    return CallInfo(
        usage=facts.usage,
        model=facts.model,
        provider=facts.provider,
        started_at=digest.start_ns / 1e9 if digest.start_ns > 0 else None,
        error=facts.error,
        window_limit=facts.window_limit,
        other_model_name=facts.other_model_name,
        server=facts.server,
        locator=f"{'span' if digest.span_id else 'log'} {where}",
    )


def _run(thread: Thread, places: dict[Call, tuple[str, int]]) -> Run:
    exchanges = recover(thread.calls)
    builder, speller = RunBuilder(), Speller()
    tip = None
    for number, exchange in enumerate(exchanges, 1):
        call, previous = exchange.call, exchange.previous
        if previous and previous is not tip:
            builder.rewind(places[previous.call][1])
        window = speller.window(exchange)
        if exchange.is_compacted:
            builder.compact()
        builder.sync(window)
        builder.call(speller.output(exchange, number), call_info(call.digest, call.facts))
        tip = previous if call.failed else exchange
    builder.add(speller.last_results(exchanges[-1]))

    first = thread.calls[0]
    parent_id, parent_turn = places[thread.parent_call] if thread.parent_call else (None, None)
    return builder.build(
        places[first][0],
        source=first.digest.source,
        kind=thread.kind,
        conversation_id=next(filter(None, (c.conversation_id for c in thread.calls)), None),
        parent_id=parent_id,
        parent_turn=parent_turn,
        agent=first.agent or first.digest.service,
        agent_version=first.digest.version,
        missing_history=starts_midway(first),
        warnings=tuple(dict.fromkeys(_warnings(thread.calls))),
    )


def _warnings(calls: list[Call]) -> Iterator[str]:
    answered = [call for call in calls if not call.failed]
    silent = not any(has_text(call.facts.output) for call in answered)
    for call in calls:
        yield from call.facts.warnings
    for call in answered:
        if call.facts.usage.input_tokens is None and not call.is_damaged:
            yield advice.NO_USAGE
        if (call.is_blind or silent) and not call.is_damaged:
            yield f"{advice.NO_CONTENT} {call.facts.content_switch}".strip()
    if answered and calls[0].is_blind and not any(call.conversation_id for call in calls):
        yield advice.NO_CONVERSATION
    if starts_midway(calls[0]):
        yield advice.MISSING_HISTORY
