"""Cut linked calls into threads that share a window, and relate the threads to each other."""

from __future__ import annotations

from bisect import bisect_right
from collections import defaultdict
from dataclasses import dataclass, field

from rotscope_analyzers.model import RunKind
from rotscope_collector.assembly import shared_ids, summaries
from rotscope_collector.assembly.calls import Key, LinkedCall

RECENT_THREADS = 16  # bounds the work where one trace or conversation has thousands
UNRELATED_PROMPT = 50  # percent
LEAST_TASK_BYTES = 12


@dataclass(slots=True, eq=False)
class Thread:
    calls: list[LinkedCall]
    kind: RunKind = "main"
    parent_call: LinkedCall | None = None
    shared: set[object] = field(default_factory=set)  # the kinds of id that other chats carry too
    rejoined: list[LinkedCall] = field(default_factory=list)  # tied to it by an id alone

    @property
    def is_one_answer(self) -> bool:
        return len(self.calls) == 1 and not self.calls[0].calls_tools

    def adopt(self, kind: RunKind, parent_call: LinkedCall) -> None:
        self.kind, self.parent_call = kind, parent_call


def threads_of(calls: list[LinkedCall], is_shared: shared_ids.IsShared) -> list[Thread]:
    """From calls that are linked and in order of time."""
    firsts = (call for call in calls if not call.previous)
    known = {key for call in firsts for key in shared_ids.ids_of(call) if is_shared(key)}
    threads = _related_threads(calls, known)
    overused = shared_ids.overused(chats_of(threads))
    return threads if overused <= known else _related_threads(calls, known | overused)


def chats_of(threads: list[Thread]) -> list[LinkedCall]:
    """The calls that open a chat, with those that nothing but an id ties to an earlier one."""
    mains = (thread for thread in threads if thread.kind == "main")
    return [call for thread in mains for call in (thread.calls[0], *thread.rejoined)]


def _related_threads(calls: list[LinkedCall], overused: set[Key]) -> list[Thread]:
    summarised = {call.summariser: call.previous for call in calls if call.summariser}
    kept: list[Thread] = []
    by_scope: dict[Key, list[Thread]] = defaultdict(list)
    for thread in _cut(calls):
        first = thread.calls[0]
        thread.shared = {scope[0] for scope in first.scopes() if scope in overused}
        scopes = shared_ids.trusted_scopes(first, overused)
        nearby = {t for scope in scopes for t in by_scope[scope][-RECENT_THREADS:]}
        neighbours = sorted(nearby, key=lambda t: t.calls[0].order(), reverse=True)
        if before := summarised.get(first):
            thread.adopt("side", before)
        elif host := _relate(thread, neighbours):
            is_elsewhere = first.groups != host.calls[-1].groups
            if is_elsewhere and shared_ids.starts_afresh(first, host.calls):
                host.rejoined.append(first)
            host.calls += thread.calls
            _register(host, thread.calls, by_scope, overused)
            continue
        kept.append(thread)
        if thread.kind != "side":
            _register(thread, thread.calls, by_scope, overused)
    return kept


def _register(
    thread: Thread, calls: list[LinkedCall], by_scope: dict[Key, list[Thread]], overused: set[Key]
) -> None:
    for scope in {scope for call in calls for scope in shared_ids.trusted_scopes(call, overused)}:
        listed = by_scope[scope]
        # The first thread of a scope is usually the main one, so it stays among the recent.
        if len(listed) % (RECENT_THREADS - 1) == 0 and listed:
            listed.append(listed[0])
        listed.append(thread)


def _cut(calls: list[LinkedCall]) -> list[Thread]:
    reach: dict[LinkedCall, int] = {}  # when the last call that descends from it started
    for call in reversed(calls):
        reach[call] = max((reach[later] for later in call.following), default=call.start)
    heirs = {
        call: max(call.following, key=lambda c: (bool(c.following), c.resembles(call), reach[c]))
        for call in calls
        if len(call.following) > 1
    }
    thread_of: dict[LinkedCall, Thread] = {}
    threads = []
    for call in calls:
        previous = call.previous
        if previous and _stays(call, previous, heirs.get(previous, call), reach[call]):
            thread = thread_of[previous]
            thread.calls.append(call)
        else:
            threads.append(thread := Thread([call]))
        thread_of[call] = thread
    return threads


def _stays(call: LinkedCall, previous: LinkedCall, heir: LinkedCall, reach: int) -> bool:
    """Whether a call belongs to the thread that it continues from."""
    if call.is_summariser:
        return False
    if call.failed:
        return True
    if call is heir:
        return bool(call.following) or not _is_aside(call, previous)
    # A branch that was given up before the next began is a rewind; one that ran beside it is not.
    return bool(call.following) and call.resembles(previous) and reach < heir.start


def _is_aside(call: LinkedCall, previous: LinkedCall) -> bool:
    """A last call that only borrowed the history, to write a title, say."""
    if call.summariser or call.calls_tools or call.facts.tools or call.is_blind:
        return False
    if call.messages[-1].category == "tool_results" or call.facts.window.lost != "nothing":
        return False
    other_model = call.facts.model != previous.facts.model and bool(previous.facts.tools)
    return other_model or call.likeness(previous) < UNRELATED_PROMPT


def _relate(thread: Thread, neighbours: list[Thread]) -> Thread | None:
    """Give the thread its parent; or return the earlier thread that it goes on with."""
    first = thread.calls[0]
    if caller := next((step.caller for step in reversed(first.inside) if step.caller), None):
        thread.adopt("subagent", caller)
        return _resumed(thread, [t for t in neighbours if t.calls[0].inside == first.inside])
    if first.previous:
        thread.adopt("side" if len(thread.calls) == 1 else "subagent", first.previous)
        return None
    for host in neighbours:
        if (before := _interrupted(host, thread)) and not _has_returned(host, neighbours, first):
            thread.adopt("side" if _is_bystander(thread, before) else "subagent", before)
            return None
    mains = [t for t in neighbours if t.kind == "main" and not first.conflicts_with(t.calls[0])]
    if resumed := _resumed(thread, mains):
        return resumed
    for host in mains[:1]:
        if _serves(thread, host):
            thread.adopt("side", _last_before(host, first))
        elif _serves(host, thread) and host.calls[0].parsed.group in first.groups:
            host.adopt("side", first)
    return None


def _last_before(host: Thread, call: LinkedCall) -> LinkedCall:
    return host.calls[max(bisect_right(host.calls, call.start, key=lambda c: c.start) - 1, 0)]


def _interrupted(host: Thread, thread: Thread) -> LinkedCall | None:
    """The host's call after which the whole thread ran, while the host was waiting."""
    first, last = thread.calls[0], thread.calls[-1]
    before = _last_before(host, first)
    if before.start > first.start or _last_before(host, last) is not before:
        return None
    if before is host.calls[-1] and not (before.calls_tools and not first.resembles(before)):
        return None
    if first.resembles(before):  # then only an id tells it from a conversation of its own
        named = first.conversation_id is not None and not first.conflicts_with(before)
        return before if first.is_blind or (named and _delegates(before, thread)) else None
    return before


def _has_returned(host: Thread, neighbours: list[Thread], now: LinkedCall) -> bool:
    """True for a sub-agent after whose last call a main thread went on, before this call."""
    mains = (other for other in neighbours if other.kind == "main")
    ended = host.calls[-1].start
    return host.kind == "subagent" and any(
        ended < _last_before(main, now).start < now.start for main in mains
    )


def _delegates(before: LinkedCall, thread: Thread) -> bool:
    """True if more than a conversation id and the clock say that a call waited for this thread."""
    first = thread.calls[0]
    if before.is_blind or (before.calls_tools and set(before.groups) & set(first.groups)):
        return True
    task = first.messages[-1].text.strip().partition("\n")[0][:40]
    asked = (part for part in before.facts.output if part.category == "tool_calls")
    is_asked = len(task.encode()) >= LEAST_TASK_BYTES and any(task in part.text for part in asked)
    return is_asked or _came_back(thread.calls[-1], before)


def _is_bystander(thread: Thread, before: LinkedCall) -> bool:
    """One call whose answer did not come back as a tool's result."""
    return thread.is_one_answer and not _came_back(thread.calls[0], before)


def _came_back(call: LinkedCall, before: LinkedCall) -> bool:
    answer = summaries.written_by(call).partition("\n")[0][:40]
    newest = (part for later in before.following[-1:] for part in later.messages[-8:])
    return any(p.category == "tool_results" and answer and answer in p.text for p in newest)


def _resumed(thread: Thread, earlier: list[Thread]) -> Thread | None:
    """The latest thread, if the same agent went on with it from a window that shares nothing."""
    first = thread.calls[0]
    host = max(earlier, key=lambda t: t.calls[-1].order(), default=None)
    if host is None:
        return None
    last = host.calls[-1]
    if not first.resembles(last):
        return None
    named = first.conversation_id is not None and first.conversation_id == last.conversation_id
    if _is_another_chat(thread, host):
        if named:
            for each in (thread, host):
                each.shared.add("conversation")
        return None
    if last.start >= first.start or last.end > first.end:
        return None
    if last.failed or first.failed:
        return host
    if first.is_blind:  # a lone call is more likely a title than a compaction
        return host if len(thread.calls) > 1 or first.calls_tools else None
    instructed = bool(first.facts.window.system) or bool(first.facts.tools) == bool(
        last.facts.tools
    )
    aside = thread.is_one_answer and not first.facts.window.system and summaries.quotes(first, last)
    return host if named and instructed and not aside else None


def _is_another_chat(thread: Thread, host: Thread) -> bool:
    """True if the histories show that the thread does not go on with the host, whatever the ids.

    Between lone calls there is no history to tell, so an id is believed unless it is shared.
    """
    first, last = thread.calls[0], host.calls[-1]
    if first.inside or ((first.failed or last.failed) and first.messages == last.messages):
        return False
    is_doubted = first.following or last.previous or "conversation" in host.shared
    return bool(is_doubted) and shared_ids.starts_afresh(first, host.calls)


def _serves(thread: Thread, host: Thread) -> bool:
    """Whether a lone call is a helper of the host, such as a title or a guardrail."""
    call, other = thread.calls[0], host.calls[-1]
    if not thread.is_one_answer or call.failed:
        return False
    if call.is_blind:
        return len(host.calls) > 1
    if call.resembles(other) and call.facts.window.system:
        return False
    return len(host.calls) > 1 or (other.start < call.start and summaries.quotes(call, other))
