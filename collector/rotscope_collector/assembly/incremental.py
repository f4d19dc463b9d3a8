"""Assemble a conversation that keeps growing, at a cost that does not grow with it.

All but the newest calls are settled: their turns are written, and kept. New records go through
the usual pipeline with the calls just before them, and the runs are written on from where they
were settled. Whatever might reach further back makes it assemble everything again.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable

from msgspec.structs import replace

from rotscope_analyzers.model import Run
from rotscope_collector.assembly import linking, reply_keys, tool_spans
from rotscope_collector.assembly.annotating import Annotator
from rotscope_collector.assembly.calls import LinkedCall
from rotscope_collector.assembly.parsed_records import ParsedRecord
from rotscope_collector.assembly.pipeline import (
    find_threads,
    in_time_order,
    runs_of_sessions,
    split_sessions,
)
from rotscope_collector.assembly.recovery import recover
from rotscope_collector.assembly.runs import Assembled, Place, RunWriter, run_ids
from rotscope_collector.assembly.shared_ids import IsShared
from rotscope_collector.assembly.threads import Thread, chats_of
from rotscope_collector.dialects.facts import AgentScope, Retrieval

OPEN_CALLS = 4  # the newest, which late records and the next call may still change
CONTEXT_CALLS = linking.RECENT_CALLS + 1  # settled calls that new ones are assembled with
MIN_CALLS = 16  # with fewer, starting over costs less than keeping the state

CallId = tuple[str, str, int]


class _NeedsRebuild(Exception):
    """The new records may change what was settled."""


class Assembler:
    """Takes records in batches. `runs` gives what `assemble` would for all of them."""

    def __init__(self, is_shared: IsShared) -> None:
        self.chats: list[LinkedCall] = []  # the first call of each chat, as of the last `runs`
        self._is_shared = is_shared
        self._parsed_records: list[ParsedRecord] = []
        self._events: list[ParsedRecord] = []
        self._annotator = Annotator()
        self._assembled_count = 0  # how many of the records
        self._state: _State | None = None

    def add(self, parsed_records: Iterable[ParsedRecord]) -> None:
        self._annotator.add(parsed_records := list(parsed_records))
        spans, events = split_sessions(parsed_records)
        self._parsed_records += spans
        self._events += events

    def runs(self) -> list[Run]:
        state, self._state = self._state, None  # a failure leaves no half-changed state
        try:
            if state is None:
                raise _NeedsRebuild
            runs = state.extend(self._parsed_records[self._assembled_count :])
        except _NeedsRebuild:
            state = _State(self._is_shared)
            runs = state.extend(self._parsed_records)
        self._assembled_count, self.chats = len(self._parsed_records), state.chats
        self._state = state if state.places else None
        ordered = in_time_order(runs + runs_of_sessions(self._events))
        return [run for run, _ in self._annotator.annotate(ordered)]


class _State:
    """The settled turns, and the records that assembling the next calls needs."""

    def __init__(self, is_shared: IsShared) -> None:
        self.places: dict[CallId, Place] = {}  # of the settled calls
        self.chats: list[LinkedCall] = []
        self._is_shared = is_shared
        self._settled_ns = 0  # when the last settled call ended
        self._runs: dict[str, Assembled] = {}  # those with a settled call
        self._writers: dict[str, RunWriter] = {}  # as of a run's last settled call
        self._open_run_ids: set[str] = set()  # the runs that have both settled and open calls
        self._agents: dict[str, set[str | None]] = defaultdict(set)  # of settled calls, by group
        self._recent: list[ParsedRecord] = []
        # What the recent records may need of older ones: ancestors, ids and retrieved documents.
        self._spans: dict[tuple[str, str], ParsedRecord] = {}
        self._conversation_spans: dict[str, dict[str, ParsedRecord]] = defaultdict(dict)
        self._retrievals: dict[str, list[ParsedRecord]] = defaultdict(list)

    def extend(self, new: list[ParsedRecord]) -> list[Assembled]:
        """All the runs, with the new records added. Raises `_NeedsRebuild` if it cannot."""
        if self.places and any(map(self._changes_settled, new)):
            raise _NeedsRebuild
        self._recent += new
        older = self._older_context() if self.places else []
        threads, calls = find_threads(self._recent + older, self._is_shared)
        self.chats = self.chats or chats_of(threads)
        is_long = bool(self.places) or len(calls) >= MIN_CALLS
        settling = set(calls[:-OPEN_CALLS] if is_long else ())
        runs = self._write(threads, settling)
        if settling:
            self._update_context(new, calls)
        return runs

    def _changes_settled(self, parsed: ParsedRecord) -> bool:
        group, agents = parsed.group, self._agents.get(parsed.group)
        if parsed.is_span and (group, parsed.span_id) in self._spans:
            return True
        if agents and parsed.conversation_id not in (None, *self._conversation_spans[group]):
            return True
        if parsed.fact not in (None, AgentScope()):
            return parsed.start_ns < self._settled_ns
        # A span around settled calls ends after them, and may have nothing new to tell them.
        renames = parsed.agent is not None and agents != {parsed.agent}
        adds_context = renames or (group, parsed.parent_id) in self._spans
        return bool(agents) and adds_context and parsed.start_ns < self._settled_ns

    def _older_context(self) -> list[ParsedRecord]:
        """The older records that recent ones need: ancestors, retrievals and conversation ids."""
        included = {(parsed.group, parsed.span_id) for parsed in self._recent if parsed.is_span}
        found = []
        for parsed in self._recent:
            wanted = parsed.group, parsed.parent_id if parsed.is_span else parsed.span_id
            while wanted in self._spans and wanted not in included:
                included.add(wanted)
                found.append(ancestor := self._spans[wanted])
                wanted = ancestor.group, ancestor.parent_id
        for group in {parsed.group for parsed in self._recent}:
            retrievals = self._retrievals.get(group, [])[-tool_spans.RECENT_RETRIEVALS :]
            found += (each for each in retrievals if (group, each.span_id) not in included)
            found += self._conversation_spans.get(group, {}).values()
        return found

    def _write(self, threads: list[Thread], settling: set[LinkedCall]) -> list[Assembled]:
        """Write the unsettled calls, settle those in `settling`, and return all the runs."""
        ids = run_ids(threads)
        plans = []
        places: dict[CallId, Place] = {}
        for thread in threads:
            if calls := [call for call in thread.calls if _id_of(call) not in self.places]:
                writer = self._writer_for(thread, calls, ids[thread])
                id, done = (writer.id, writer.turn_count) if writer else (ids[thread], 0)
                places |= {_id_of(call): (id, n) for n, call in enumerate(calls, done + 1)}
                plans.append((id, thread, calls, writer))
        written = {id for id, *_ in plans}
        if len(written) < len(plans) or not self._open_run_ids <= written:
            raise _NeedsRebuild

        runs, self._open_run_ids = dict(self._runs), set()
        for id, thread, calls, writer in plans:
            if writer is None:
                parent = _id_of(thread.parent_call) if thread.parent_call else None
                writer = RunWriter(
                    id, thread, (places.get(parent) or self.places[parent]) if parent else None
                )
            exchanges = recover(calls, writer.tip)
            if writer.tip and not writer.tip.whole and exchanges[0].whole:
                raise _NeedsRebuild  # a whole window makes up for the cut ones before it
            for exchange in exchanges:
                if exchange.call in settling and id not in self._open_run_ids:
                    self.places[_id_of(exchange.call)] = places[_id_of(exchange.call)]
                elif id not in self._open_run_ids and _id_of(thread.calls[0]) in self.places:
                    self._writers[id] = writer.fork()
                    self._open_run_ids.add(id)
                writer.add(exchange)
            is_settled = _id_of(thread.calls[0]) in self.places
            if is_settled and id not in self._open_run_ids:
                self._writers[id] = writer.fork()
            runs[id] = writer.finish()
            if is_settled:
                self._runs[id] = runs[id]
        return list(runs.values())

    def _writer_for(self, thread: Thread, calls: list[LinkedCall], own_id: str) -> RunWriter | None:
        """The settled writer that a thread's open calls go on with; None if they start a run."""
        if not self.places:
            return None
        settled = thread.calls[: len(thread.calls) - len(calls)]
        if any(not call.previous and _may_have_history(call) for call in calls):
            raise _NeedsRebuild
        if not settled:
            if thread.kind == "main" or own_id in self._runs:
                raise _NeedsRebuild
            return None
        id, number = self.places.get(_id_of(settled[-1]), ("", 0))
        writer = self._writers.get(id)
        if writer is None or writer.tip is None or writer.turn_count != number:
            raise _NeedsRebuild
        continued = {_id_of(call.previous) for call in calls if call.previous}
        if not continued <= {_id_of(writer.tip.call), *map(_id_of, calls)}:
            raise _NeedsRebuild
        if not thread.shared_id_kinds <= writer.shared_id_kinds:
            raise _NeedsRebuild
        return writer

    def _update_context(self, new: list[ParsedRecord], calls: list[LinkedCall]) -> None:
        for parsed in new:
            named = self._conversation_spans[parsed.group]
            if parsed.is_span:
                self._spans[parsed.group, parsed.span_id] = parsed
            if parsed.is_span and (name := parsed.conversation_id) and name not in named:
                named[name] = replace(parsed, span_id=f"names {name}", fact=None)
            if isinstance(parsed.fact, Retrieval):
                self._retrievals[parsed.group].append(parsed)
        for call in calls[:-OPEN_CALLS]:
            for group in call.groups:
                self._agents[group].add(call.agent)
        context = calls[-OPEN_CALLS - CONTEXT_CALLS :]
        self._settled_ns = max(self._settled_ns, *(call.end for call in calls[:-OPEN_CALLS]))
        if len(context) < len(calls):
            since = min(call.start for call in context)
            self._recent = [parsed for parsed in self._recent if parsed.start_ns >= since]
        runs = {place[0] for call in context if (place := self.places.get(_id_of(call)))}
        self._writers = {id: writer for id, writer in self._writers.items() if id in runs}


def _id_of(call: LinkedCall) -> CallId:
    return call.parsed.group, call.parsed.span_id, call.start


def _may_have_history(call: LinkedCall) -> bool:
    """True unless the call plainly opens a conversation."""
    if (
        call.lacks_input_text
        or call.facts.window.lost != "nothing"
        or call.facts.previous_response_id
    ):
        return True
    has_results = any(part.category == "tool_results" for part in call.messages)
    return has_results or any(reply_keys.replies(call.messages))
