"""Cut linked calls into threads that share a window, and relate the threads to each other."""

from __future__ import annotations

from bisect import bisect_right
from collections import defaultdict
from dataclasses import dataclass, field

from rotscope_analyzers.model import RunKind
from rotscope_collector.assembly import shared_ids, summaries
from rotscope_collector.assembly.calls import Key, LinkedCall

RECENT_THREADS = 16  # bounds the work where one trace or conversation has thousands
UNRELATED_PROMPT_PERCENT = 50  # system prompts less alike than this are unrelated
MIN_TASK_BYTES = 12  # a shorter task may appear in a tool call by chance


@dataclass(slots=True, eq=False)
class Thread:
    """The calls that will be one run."""

    calls: list[LinkedCall]
    kind: RunKind = "main"
    parent_call: LinkedCall | None = None
    # "conversation" or "trace", if other chats carry that id too.
    shared_id_kinds: set[object] = field(default_factory=set)
    joined_by_id: list[LinkedCall] = field(default_factory=list)  # not by their history

    @property
    def is_one_answer(self) -> bool:
        return len(self.calls) == 1 and not self.calls[0].calls_tools

    def set_parent(self, kind: RunKind, parent_call: LinkedCall) -> None:
        self.kind, self.parent_call = kind, parent_call


def threads_of(calls: list[LinkedCall], is_shared: shared_ids.IsShared) -> list[Thread]:
    """The threads, with their kinds and parents. The calls are linked, and in order of time."""
    firsts = (call for call in calls if not call.previous)
    known = {key for call in firsts for key in shared_ids.ids_of(call) if is_shared(key)}
    threads = _related_threads(calls, known)
    overused = shared_ids.overused(chats_of(threads))
    return threads if overused <= known else _related_threads(calls, known | overused)


def chats_of(threads: list[Thread]) -> list[LinkedCall]:
    """The calls that open a chat, with those that nothing but an id ties to an earlier one."""
    mains = (thread for thread in threads if thread.kind == "main")
    return [call for thread in mains for call in (thread.calls[0], *thread.joined_by_id)]


def _related_threads(calls: list[LinkedCall], overused: set[Key]) -> list[Thread]:
    summarised = {call.summariser: call.previous for call in calls if call.summariser}
    kept: list[Thread] = []
    by_scope: dict[Key, list[Thread]] = defaultdict(list)
    for thread in _split_into_threads(calls):
        first = thread.calls[0]
        thread.shared_id_kinds = {scope[0] for scope in first.scopes() if scope in overused}
        scopes = shared_ids.trusted_scopes(first, overused)
        nearby = {t for scope in scopes for t in by_scope[scope][-RECENT_THREADS:]}
        neighbours = sorted(nearby, key=lambda t: t.calls[0].sort_key(), reverse=True)
        if before := summarised.get(first):
            thread.set_parent("side", before)
        elif other := _set_parent_or_find_resumed(thread, neighbours):
            is_elsewhere = first.groups != other.calls[-1].groups
            if is_elsewhere and shared_ids.starts_afresh(first, other.calls):
                other.joined_by_id.append(first)
            other.calls += thread.calls
            _index_by_scope(other, thread.calls, by_scope, overused)
            continue
        kept.append(thread)
        if thread.kind != "side":
            _index_by_scope(thread, thread.calls, by_scope, overused)
    return kept


def _index_by_scope(
    thread: Thread, calls: list[LinkedCall], by_scope: dict[Key, list[Thread]], overused: set[Key]
) -> None:
    for scope in {scope for call in calls for scope in shared_ids.trusted_scopes(call, overused)}:
        listed = by_scope[scope]
        # The first thread of a scope is usually the main one, so it stays among the recent.
        if len(listed) % (RECENT_THREADS - 1) == 0 and listed:
            listed.append(listed[0])
        listed.append(thread)


def _split_into_threads(calls: list[LinkedCall]) -> list[Thread]:
    last_start: dict[LinkedCall, int] = {}  # when the last call that descends from it started
    for call in reversed(calls):
        last_start[call] = max((last_start[later] for later in call.following), default=call.start)
    main_branches = {
        call: max(
            call.following, key=lambda c: (bool(c.following), c.is_same_agent(call), last_start[c])
        )
        for call in calls
        if len(call.following) > 1
    }
    thread_of: dict[LinkedCall, Thread] = {}
    threads = []
    for call in calls:
        previous = call.previous
        if previous and _stays_in_thread(
            call, previous, main_branches.get(previous, call), last_start[call]
        ):
            thread = thread_of[previous]
            thread.calls.append(call)
        else:
            threads.append(thread := Thread([call]))
        thread_of[call] = thread
    return threads


def _stays_in_thread(
    call: LinkedCall, previous: LinkedCall, main_branch: LinkedCall, last_start: int
) -> bool:
    """Whether a call belongs to the thread that it continues from."""
    if call.is_summariser:
        return False
    if call.failed:
        return True
    if call is main_branch:
        return bool(call.following) or not _is_side_call(call, previous)
    # A branch that was given up before the next began is a rewind; one that ran beside it is not.
    return bool(call.following) and call.is_same_agent(previous) and last_start < main_branch.start


def _is_side_call(call: LinkedCall, previous: LinkedCall) -> bool:
    """True for a last call that only borrowed the history, to write a title, say."""
    if call.summariser or call.calls_tools or call.facts.tools or call.lacks_input_text:
        return False
    if call.messages[-1].category == "tool_results" or call.facts.window.lost != "nothing":
        return False
    other_model = call.facts.model != previous.facts.model and bool(previous.facts.tools)
    return other_model or call.prompt_similarity(previous) < UNRELATED_PROMPT_PERCENT


def _set_parent_or_find_resumed(thread: Thread, neighbours: list[Thread]) -> Thread | None:
    """Give the thread its parent; or return the earlier thread that it goes on with."""
    first = thread.calls[0]
    if caller := next((span.caller for span in reversed(first.parent_tools) if span.caller), None):
        thread.set_parent("subagent", caller)
        return _resumed_thread(
            thread, [t for t in neighbours if t.calls[0].parent_tools == first.parent_tools]
        )
    if first.previous:
        thread.set_parent("side" if len(thread.calls) == 1 else "subagent", first.previous)
        return None
    for other in neighbours:
        if (before := _waiting_call(other, thread)) and not _has_returned(other, neighbours, first):
            thread.set_parent("side" if _is_unused_answer(thread, before) else "subagent", before)
            return None
    mains = [
        t for t in neighbours if t.kind == "main" and not first.conversation_differs(t.calls[0])
    ]
    if resumed := _resumed_thread(thread, mains):
        return resumed
    for other in mains[:1]:
        if _is_helper_of(thread, other):
            thread.set_parent("side", _last_call_before(other, first))
        elif _is_helper_of(other, thread) and other.calls[0].parsed.group in first.groups:
            other.set_parent("side", first)
    return None


def _last_call_before(other: Thread, call: LinkedCall) -> LinkedCall:
    return other.calls[max(bisect_right(other.calls, call.start, key=lambda c: c.start) - 1, 0)]


def _waiting_call(other: Thread, thread: Thread) -> LinkedCall | None:
    """The call of `other` after which the whole thread ran, while `other` was waiting."""
    first, last = thread.calls[0], thread.calls[-1]
    before = _last_call_before(other, first)
    if before.start > first.start or _last_call_before(other, last) is not before:
        return None
    if before is other.calls[-1] and not (before.calls_tools and not first.is_same_agent(before)):
        return None
    if first.is_same_agent(before):  # then only an id tells it from a conversation of its own
        named = first.conversation_id is not None and not first.conversation_differs(before)
        return before if first.lacks_input_text or (named and _delegates(before, thread)) else None
    return before


def _has_returned(other: Thread, neighbours: list[Thread], now: LinkedCall) -> bool:
    """True for a sub-agent after whose last call a main thread went on, before this call."""
    mains = (each for each in neighbours if each.kind == "main")
    ended = other.calls[-1].start
    return other.kind == "subagent" and any(
        ended < _last_call_before(main, now).start < now.start for main in mains
    )


def _delegates(before: LinkedCall, thread: Thread) -> bool:
    """True if more than a conversation id and the clock say that a call waited for this thread."""
    first = thread.calls[0]
    if before.lacks_input_text or (before.calls_tools and set(before.groups) & set(first.groups)):
        return True
    task = first.messages[-1].text.strip().partition("\n")[0][:40]
    asked = (part for part in before.facts.output if part.category == "tool_calls")
    is_asked = len(task.encode()) >= MIN_TASK_BYTES and any(task in part.text for part in asked)
    return is_asked or _is_answer_in_results(thread.calls[-1], before)


def _is_unused_answer(thread: Thread, before: LinkedCall) -> bool:
    """True if the thread is one call, whose answer did not come back as a tool's result."""
    return thread.is_one_answer and not _is_answer_in_results(thread.calls[0], before)


def _is_answer_in_results(call: LinkedCall, before: LinkedCall) -> bool:
    """True if the call's answer is in a tool result that the call following `before` saw."""
    answer = summaries.answer_text(call).partition("\n")[0][:40]
    newest = (part for later in before.following[-1:] for part in later.messages[-8:])
    return any(p.category == "tool_results" and answer and answer in p.text for p in newest)


def _resumed_thread(thread: Thread, earlier: list[Thread]) -> Thread | None:
    """The latest thread, if the same agent went on with it from a window that shares nothing."""
    first = thread.calls[0]
    other = max(earlier, key=lambda t: t.calls[-1].sort_key(), default=None)
    if other is None:
        return None
    last = other.calls[-1]
    if not first.is_same_agent(last):
        return None
    same_id = first.conversation_id is not None and first.conversation_id == last.conversation_id
    if _is_another_chat(thread, other):
        if same_id:
            for each in (thread, other):
                each.shared_id_kinds.add("conversation")
        return None
    if last.start >= first.start or last.end > first.end:
        return None
    if last.failed or first.failed:
        return other
    if first.lacks_input_text:  # a lone call is more likely a title than a compaction
        return other if len(thread.calls) > 1 or first.calls_tools else None
    instructed = bool(first.facts.window.system) or bool(first.facts.tools) == bool(
        last.facts.tools
    )
    is_side = (
        thread.is_one_answer
        and not first.facts.window.system
        and summaries.quotes_chat(first, last)
    )
    return other if same_id and instructed and not is_side else None


def _is_another_chat(thread: Thread, other: Thread) -> bool:
    """True if the histories show that the thread does not go on with `other`, whatever the ids.

    Between lone calls there is no history to tell, so an id is believed unless it is shared.
    """
    first, last = thread.calls[0], other.calls[-1]
    if first.parent_tools or ((first.failed or last.failed) and first.messages == last.messages):
        return False
    can_tell = first.following or last.previous or "conversation" in other.shared_id_kinds
    return bool(can_tell) and shared_ids.starts_afresh(first, other.calls)


def _is_helper_of(thread: Thread, other: Thread) -> bool:
    """True if the thread is one call that helps `other`, such as a title or a guardrail."""
    call, last = thread.calls[0], other.calls[-1]
    if not thread.is_one_answer or call.failed:
        return False
    if call.lacks_input_text:
        return len(other.calls) > 1
    if call.is_same_agent(last) and call.facts.window.system:
        return False
    return len(other.calls) > 1 or (last.start < call.start and summaries.quotes_chat(call, last))
