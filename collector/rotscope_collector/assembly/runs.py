"""Threads of calls as runs."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from copy import copy
from typing import TypeVar

from rotscope_analyzers.builder import RunBuilder, run_id
from rotscope_analyzers.model import Run, TurnInfo
from rotscope_collector.assembly import shared_ids
from rotscope_collector.assembly.calls import LinkedCall
from rotscope_collector.assembly.normalize import HistoryNormalizer
from rotscope_collector.assembly.parsed_records import ParsedRecord
from rotscope_collector.assembly.recovery import Exchange, starts_midway
from rotscope_collector.assembly.threads import Thread
from rotscope_collector.dialects import advice
from rotscope_collector.dialects.facts import ModelCall, has_text

T = TypeVar("T")

Assembled = tuple[Run, frozenset[str]]  # a run, and the groups that its calls came from
Place = tuple[str, int]  # a run's id, and a turn


class RunWriter:
    """Writes a thread's run, an exchange at a time."""

    def __init__(self, id: str, thread: Thread, parent: Place | None) -> None:
        self.id = id
        self.tip: Exchange | None = None  # what the next call is expected to continue from
        self.shared_id_kinds = set(thread.shared_id_kinds)
        self._kind, self._parent = thread.kind, parent
        self._builder, self._normalizer = RunBuilder(), HistoryNormalizer()
        self._turn_numbers: dict[Exchange, int] = {}
        self._groups: set[str] = set()
        # The first call with each `_warning_key`.
        self._sample_calls: dict[object, LinkedCall] = {}

    @property
    def turn_count(self) -> int:
        return len(self._turn_numbers)

    def add(self, exchange: Exchange) -> None:
        call, previous, builder = exchange.call, exchange.previous, self._builder
        number = self._turn_numbers[exchange] = self.turn_count + 1
        if previous is not None and previous is not self.tip:
            builder.rewind(self._turn_numbers[previous])
        window = self._normalizer.window(exchange)
        if exchange.is_compacted:
            builder.mark_compaction()
        builder.sync(window)
        builder.record_turn(
            self._normalizer.output(exchange, number), call_info(call.parsed, call.facts)
        )
        self.tip = previous if call.failed else exchange
        self._groups.update(call.groups)
        self._sample_calls.setdefault(_warning_key(call), call)

    def fork(self) -> RunWriter:
        """A writer that goes on from here without changing this one."""
        fork = _copy_with_containers(self)
        fork._builder = _copy_with_containers(self._builder)
        fork._normalizer = _copy_with_containers(self._normalizer)
        return fork

    def finish(self) -> Assembled:
        """The run. Nothing may be added afterwards."""
        self._builder.add(self._normalizer.last_results(next(reversed(self._turn_numbers))))
        calls = list(self._sample_calls.values())
        first = calls[0]
        parent_id, parent_turn = self._parent or (None, None)
        id_warnings = (
            text for kind, text in shared_ids.WARNINGS.items() if kind in self.shared_id_kinds
        )
        run = self._builder.build(
            self.id,
            source=first.parsed.source,
            kind=self._kind,
            conversation_id=next(filter(None, (call.conversation_id for call in calls)), None),
            parent_id=parent_id,
            parent_turn=parent_turn,
            agent=first.agent or first.parsed.service,
            agent_version=first.parsed.version,
            missing_history=starts_midway(first),
            warnings=tuple(dict.fromkeys((*_warnings(calls), *id_warnings))),
        )
        return run, frozenset(self._groups)


def run_ids(threads: list[Thread]) -> dict[Thread, str]:
    ids = {}
    seen: Counter[tuple[object, ...]] = Counter()  # calls known only from logs can share a span
    for thread in threads:
        first = thread.calls[0].parsed
        identity = first.group, first.span_id or first.start_ns
        ids[thread] = run_id(*identity, seen[identity])
        seen[identity] += 1
    return ids


def call_info(parsed: ParsedRecord, facts: ModelCall) -> TurnInfo:
    return TurnInfo(
        usage=facts.usage,
        model=facts.model,
        provider=facts.provider,
        started_at=parsed.start_ns / 1e9 if parsed.start_ns > 0 else None,
        error=facts.error,
        window_limit=facts.window_limit,
        other_model_name=facts.other_model_name,
        server=facts.server,
        locator=locator_of(parsed),
    )


def locator_of(parsed: ParsedRecord) -> str:
    return f"span {parsed.group}/{parsed.span_id}" if parsed.span_id else f"log {parsed.group}"


def _copy_with_containers(value: T) -> T:
    result = copy(value)
    for name, attribute in vars(value).items():
        if isinstance(attribute, list | dict | set):
            setattr(result, name, copy(attribute))
    return result


def _warning_key(call: LinkedCall) -> object:
    """All that `_warnings` reads of a call: calls with equal keys give the same warnings."""
    facts = call.facts
    lacks = call.lacks_input_text, has_text(facts.output), facts.usage.input_tokens is None
    return facts.warnings, facts.how_to_record_text, call.failed, bool(call.conversation_id), lacks


def _warnings(calls: list[LinkedCall]) -> Iterator[str]:
    answered = [call for call in calls if not call.failed]
    silent = not any(has_text(call.facts.output) for call in answered)
    for call in calls:
        yield from call.facts.warnings
    for call in answered:
        if call.facts.usage.input_tokens is None and not call.is_damaged:
            yield advice.NO_USAGE
        if (call.lacks_input_text or silent) and not call.is_damaged:
            yield f"{advice.NO_CONTENT} {call.facts.how_to_record_text}".strip()
    if answered and calls[0].lacks_input_text and not any(call.conversation_id for call in calls):
        yield advice.NO_CONVERSATION
    if starts_midway(calls[0]):
        yield advice.MISSING_HISTORY
