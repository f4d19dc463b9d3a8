"""From records to runs. Neither the order of the records nor their repeats matter."""

from __future__ import annotations

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Iterator

import msgspec

from rotscope_analyzers.model import Run
from rotscope_analyzers.relations import parents_first
from rotscope_collector.assembly import reply_keys, summaries, tool_spans
from rotscope_collector.assembly.annotating import Annotator
from rotscope_collector.assembly.calls import Key, LinkedCall
from rotscope_collector.assembly.clocks import in_causal_order
from rotscope_collector.assembly.duplicates import duplicate_keys, merge_duplicates
from rotscope_collector.assembly.linking import link
from rotscope_collector.assembly.parsed_records import ParsedRecord
from rotscope_collector.assembly.recovery import recover
from rotscope_collector.assembly.runs import Assembled, RunWriter, run_ids
from rotscope_collector.assembly.sessions import session_runs
from rotscope_collector.assembly.shared_ids import IsShared
from rotscope_collector.assembly.threads import Thread, threads_of
from rotscope_collector.assembly.traces import read_trace
from rotscope_collector.dialects.facts import SessionEvent


def assemble(parsed_records: Iterable[ParsedRecord]) -> list[Run]:
    """The runs in order of time, except that a parent always precedes its children."""
    return [run for run, _ in assemble_with_groups(parsed_records)]


def assemble_with_groups(parsed_records: Iterable[ParsedRecord]) -> list[Assembled]:
    """Each run with the groups that its calls came from."""
    annotator = Annotator()
    annotator.add(parsed_records := list(parsed_records))
    spans, events = split_sessions(parsed_records)
    threads, _ = find_threads(spans, lambda _: False)
    ids = run_ids(threads)
    places = {call: (ids[t], n) for t in threads for n, call in enumerate(t.calls, 1)}
    runs = []
    for thread in threads:
        parent = places[thread.parent_call] if thread.parent_call else None
        writer = RunWriter(ids[thread], thread, parent)
        for exchange in recover(thread.calls):
            writer.add(exchange)
        runs.append(writer.finish())
    return annotator.annotate(in_time_order(runs + runs_of_sessions(events)))


def split_sessions(
    parsed_records: Iterable[ParsedRecord],
) -> tuple[list[ParsedRecord], list[ParsedRecord]]:
    """The records that are no events of a coding CLI's session, and those that are."""
    both: tuple[list[ParsedRecord], list[ParsedRecord]] = [], []
    for parsed in parsed_records:
        if parsed.is_span or parsed.fact is not None:  # else it only holds an evaluation
            both[isinstance(parsed.fact, SessionEvent)].append(parsed)
    return both


def find_threads(
    parsed_records: list[ParsedRecord], is_shared: IsShared
) -> tuple[list[Thread], list[LinkedCall]]:
    """The threads, and all their calls in order."""
    groups: dict[str, list[ParsedRecord]] = defaultdict(list)
    for parsed in parsed_records:
        groups[parsed.group].append(parsed)
    traces = {group: read_trace(members) for group, members in groups.items()}
    calls = merge_duplicates([call for trace in traces.values() for call in trace.calls])
    tool_spans.attach(calls, traces)  # by the recorded times: a tool runs on its caller's host
    with in_causal_order(calls) as ordered:
        link(ordered)
        return threads_of(ordered, is_shared), ordered


def runs_of_sessions(events: list[ParsedRecord]) -> list[Assembled]:
    sessions: dict[str, list[ParsedRecord]] = defaultdict(list)
    for parsed in events:
        sessions[parsed.conversation_id or parsed.group].append(parsed)
    return [run for members in sessions.values() for run in session_runs(members)]


def links(parsed_records: Iterable[ParsedRecord]) -> set[str]:
    """Hashes of one group's `link_keys`. Groups that share one must be assembled together."""
    encode = msgspec.msgpack.encode
    return {
        hashlib.blake2b(encode(key), digest_size=10).hexdigest()
        for key in link_keys(parsed_records)
    }


def link_keys(parsed_records: Iterable[ParsedRecord]) -> set[Key]:
    """The keys by which one group's records may be related to those of another."""
    spans, events = split_sessions(parsed_records := list(parsed_records))
    keys: set[Key] = {("session", e.conversation_id) for e in events if e.conversation_id}
    for call in merge_duplicates(read_trace(spans).calls):
        keys.update(key for key in _keys(call) if key[0] != "trace")
    for parsed in (parsed for parsed in parsed_records if parsed.evaluations):
        keys.update(("response", e.response_id) for e in parsed.evaluations if e.response_id)
        keys.update(filter(None, (reply_keys.by_random_id(e.call_id) for e in parsed.evaluations)))
        if parsed.conversation_id:
            keys.add(("conversation", parsed.conversation_id))
    return keys


def _keys(call: LinkedCall) -> Iterator[Key]:
    yield from call.scopes()
    yield from duplicate_keys(call)
    yield from reply_keys.history_global_keys(call)
    yield from summaries.keys(call)
    if call.facts.previous_response_id:
        yield "response", call.facts.previous_response_id


def in_time_order(runs: list[Assembled]) -> list[Assembled]:
    """The runs in order of time, each id once, and a parent before its children."""
    unique = {run.id: (run, groups) for run, groups in runs}.values()
    timed = sorted(unique, key=lambda r: (r[0].turns[0].info.started_at or 0, r[0].id))
    return [timed[index] for index in parents_first([run for run, _ in timed])]
