"""From digests to runs. Neither the order of the records nor their repeats matter."""

from __future__ import annotations

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Iterator

import msgspec

from rotscope_analyzers.model import Run
from rotscope_collector.assembly import marks, steps, summaries
from rotscope_collector.assembly.annotating import Annotator
from rotscope_collector.assembly.calls import Call, Key
from rotscope_collector.assembly.clocks import in_causal_order
from rotscope_collector.assembly.digests import Digest
from rotscope_collector.assembly.duplicates import merge_twins, twin_keys
from rotscope_collector.assembly.linking import link
from rotscope_collector.assembly.recovery import recover
from rotscope_collector.assembly.runs import Assembled, RunWriter, run_ids
from rotscope_collector.assembly.sessions import session_runs
from rotscope_collector.assembly.shared_ids import IsShared
from rotscope_collector.assembly.threads import Thread, threads_of
from rotscope_collector.assembly.traces import read_trace
from rotscope_collector.dialects.facts import SessionEvent


def assemble(digests: Iterable[Digest]) -> list[Run]:
    """The runs in order of time, except that a parent always precedes its children."""
    return [run for run, _ in assemble_with_groups(digests)]


def assemble_with_groups(digests: Iterable[Digest]) -> list[Assembled]:
    """Each run with the groups that its calls came from."""
    annotator = Annotator()
    annotator.add(digests := list(digests))
    spans, events = split_sessions(digests)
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
    return annotator.annotate(parents_first(runs + runs_of_sessions(events)))


def split_sessions(digests: Iterable[Digest]) -> tuple[list[Digest], list[Digest]]:
    """The digests that are no events of a coding CLI's session, and those that are."""
    both: tuple[list[Digest], list[Digest]] = [], []
    for digest in digests:
        if digest.is_span or digest.fact is not None:  # else it only holds an evaluation
            both[isinstance(digest.fact, SessionEvent)].append(digest)
    return both


def find_threads(digests: list[Digest], is_shared: IsShared) -> tuple[list[Thread], list[Call]]:
    """The threads, and all their calls in order."""
    groups: dict[str, list[Digest]] = defaultdict(list)
    for digest in digests:
        groups[digest.group].append(digest)
    traces = {group: read_trace(members) for group, members in groups.items()}
    calls = merge_twins([call for trace in traces.values() for call in trace.calls])
    steps.attach(calls, traces)  # by the recorded times: a tool runs on its caller's host
    with in_causal_order(calls) as ordered:
        link(ordered)
        return threads_of(ordered, is_shared), ordered


def runs_of_sessions(events: list[Digest]) -> list[Assembled]:
    sessions: dict[str, list[Digest]] = defaultdict(list)
    for digest in events:
        sessions[digest.conversation_id or digest.group].append(digest)
    return [run for members in sessions.values() for run in session_runs(members)]


def links(digests: Iterable[Digest]) -> set[str]:
    """For the digests of one group: any group that shares a link must be assembled with it."""
    encode = msgspec.msgpack.encode
    return {hashlib.blake2b(encode(key), digest_size=10).hexdigest() for key in link_keys(digests)}


def link_keys(digests: Iterable[Digest]) -> set[Key]:
    spans, events = split_sessions(digests := list(digests))
    keys: set[Key] = {("session", e.conversation_id) for e in events if e.conversation_id}
    for call in merge_twins(read_trace(spans).calls):
        keys.update(key for key in _keys(call) if key[0] != "trace")
    for digest in (digest for digest in digests if digest.evaluations):
        keys.update(("response", e.response_id) for e in digest.evaluations if e.response_id)
        keys.update(filter(None, (marks.by_random_id(e.call_id) for e in digest.evaluations)))
        if digest.conversation_id:
            keys.add(("conversation", digest.conversation_id))
    return keys


def _keys(call: Call) -> Iterator[Key]:
    yield from call.scopes()
    yield from twin_keys(call)
    yield from marks.sought_anywhere(call)
    yield from summaries.keys(call)
    if call.facts.previous_response_id:
        yield "response", call.facts.previous_response_id


def parents_first(runs: list[Assembled]) -> list[Assembled]:
    by_id = {run.id: (run, groups) for run, groups in runs}
    ordered: dict[str, Assembled] = {}
    for run, _ in sorted(runs, key=lambda r: (r[0].turns[0].info.started_at or 0, r[0].id)):
        line: dict[str, Assembled] = {}
        next_id: str | None = run.id
        while next_id in by_id and next_id not in ordered and next_id not in line:
            line[next_id] = by_id[next_id]
            next_id = line[next_id][0].parent_id
        ordered.update(reversed(line.items()))
    return list(ordered.values())
