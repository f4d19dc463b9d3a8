"""Find the call that each call continues from."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterable

from rotscope_collector.assembly import reply_keys, summaries
from rotscope_collector.assembly.calls import REPLY_CATEGORIES, Key, LinkedCall
from rotscope_collector.assembly.recovery import SAME_WINDOW_RATIO, is_delta
from rotscope_collector.dialects.facts import Parts

# These bound the work for each call. They only matter when many calls look alike.
RECENT_CALLS = 32
RECENT_SUMMARISERS = 4


def link(calls: list[LinkedCall]) -> None:
    """Set `previous` and `following` on calls that are in order of time."""
    linker = _Linker()
    for call in calls:
        linker.add(call)


class _Linker:
    def __init__(self) -> None:
        self._by_key: dict[Key, list[LinkedCall]] = defaultdict(list)
        self._unfollowed_by_key: dict[Key, list[LinkedCall]] = defaultdict(list)
        self._chain_ends: dict[LinkedCall, LinkedCall] = {}

    def add(self, call: LinkedCall) -> None:
        previous = self._by_response_id(call) or self._by_reply(call)
        summary_keys = list(summaries.keys(call))
        if not (previous and call.extends(previous)) and not call.lacks_input_text:
            previous = self._by_summary(call, previous, summary_keys) or previous
        call.previous = previous = previous or self._by_best_guess(call)
        if call.failed:
            return
        if previous:
            previous.following.append(call)
        response = [("response", call.facts.response_id)] if call.facts.response_id else []
        for key in (*response, *call.scopes(), *summary_keys):
            self._by_key[key].append(call)
        for key in reply_keys.own_keys(call):
            self._by_key[key].append(call)
            self._unfollowed_by_key[key].append(call)

    def _recent(self, keys: Iterable[Key], count: int = RECENT_CALLS) -> list[LinkedCall]:
        """The latest calls under any of the keys, newest first."""
        found = {call for key in keys for call in self._by_key.get(key, ())[-count:]}
        return sorted(found, key=LinkedCall.sort_key, reverse=True)

    def _by_response_id(self, call: LinkedCall) -> LinkedCall | None:
        if not call.facts.previous_response_id:
            return None
        found = self._recent([("response", call.facts.previous_response_id)])
        return max(found, key=lambda other: not call.conversation_differs(other), default=None)

    def _by_reply(self, call: LinkedCall) -> LinkedCall | None:
        for age, (reply, keys) in enumerate(reply_keys.history_keys(call)):
            candidates = {other for key in keys for other in self._candidates(key)}
            fitting = [other for other in candidates if _can_precede(other, call, reply)]
            if len(fitting) > 1:
                fitting = [max(fitting, key=lambda other: _match_rank(other, call, reply))]
            if fitting:
                return self._last_seen_call(fitting[0], call, age)
        return None

    def _candidates(self, key: Key) -> list[LinkedCall]:
        """The last few calls with this reply key, and the recent ones that no call follows."""
        if key not in self._by_key:
            return []
        waiting = self._unfollowed_by_key[key]
        while waiting and waiting[-1].following:
            waiting.pop()
        return self._by_key[key][-4:] + waiting[-RECENT_CALLS:]

    def _last_seen_call(
        self, found: LinkedCall, call: LinkedCall, newer_replies: int
    ) -> LinkedCall:
        """The last call, from `found` on, whose reply this call must also have seen."""
        if call.facts.window.lacks_end:
            return self._chain_end(found, call)
        while found.following:
            later = found.following[-1]
            unrecorded = newer_replies > 0 and not later.facts.output and later.is_same_agent(call)
            if not (unrecorded or _holds_reply_to(call, later)):
                break
            found = later
        return found

    def _chain_end(self, start: LinkedCall, call: LinkedCall) -> LinkedCall:
        last = self._chain_ends.get(start, start)
        while later := [c for c in last.following if not c.is_summariser and c.is_same_agent(call)]:
            last = later[-1]
        self._chain_ends[start] = last
        return last

    def _by_summary(
        self, call: LinkedCall, previous: LinkedCall | None, summary_keys: list[Key]
    ) -> LinkedCall | None:
        """The last call before a summary that this call starts from. Marks the summariser."""
        for other in self._recent([*call.scopes(), *summary_keys], RECENT_SUMMARISERS):
            part = (
                None
                if call.conversation_differs(other)
                else summaries.part_with_summary(call, other)
            )
            if part is None or other.following:
                continue
            asked = summaries.is_asked_to_summarise(other)
            before = previous if previous is not other else None
            instructed = asked and not set(other.messages[-1:]) & set(call.messages)
            if call.is_same_agent(other) and not instructed and not (before and not other.previous):
                continue  # just the last turn of an agent that is shown its history as text
            before = before or self._last_summarised_call(other, call, asked)
            if before and part not in before.messages and part not in before.facts.window.system:
                call.summariser, other.is_summariser = other, True
                if other.previous and other in other.previous.following:
                    other.previous.following.remove(other)
                return before
        return None

    def _last_summarised_call(
        self, summariser: LinkedCall, call: LinkedCall, asked: bool
    ) -> LinkedCall | None:
        """The last call of the conversation that was summarised for this one."""
        if summariser.previous:
            last = summariser.previous
            while later := [c for c in last.following if c is not summariser]:
                last = later[-1]
            return last if last.is_same_agent(call) else None
        for other in self._recent([*summariser.scopes(), *summaries.keys(summariser)]):
            related = other is not summariser and not other.is_summariser
            if not related or not other.is_same_agent(call) or call.conversation_differs(other):
                continue
            if asked or (len(other.messages) > 2 and summaries.quotes_chat(summariser, other)):
                return self._chain_end(other, call)
        return None

    def _by_best_guess(self, call: LinkedCall) -> LinkedCall | None:
        """The likeliest call that nothing follows, for a hidden, damaged or new-only window."""
        ends = [
            other
            for other in self._recent(call.scopes())
            if not (other.following or other.is_summariser or call.conversation_differs(other))
            and other.end <= call.end
            and len(other.parent_tools) == len(call.parent_tools)
        ]
        if whole := [other for other in ends if _holds_reply_to(call, other)]:
            return whole[0]
        partial = call.lacks_input_text or call.facts.window.lost != "nothing"
        fitting = [
            other
            for other in ends
            if other.parent_tools == call.parent_tools
            and ((partial and _may_continue(other, call)) or is_delta(call, other))
        ]
        return min(fitting, key=lambda other: _guess_rank(other, call), default=None)


def _can_precede(other: LinkedCall, call: LinkedCall, reply: Parts) -> bool:
    if len(other.parent_tools) != len(call.parent_tools) or other.is_summariser:
        return False  # a sub-agent may be handed its parent's history
    if call.conversation_differs(other):  # some frameworks make up an id for each user turn
        return not other.following and len(other.messages) > 0 and _holds_reply_to(call, other)
    return not other.following or call.extends(other) or _shares_id(other, reply)


def _match_rank(other: LinkedCall, call: LinkedCall, reply: Parts) -> tuple[object, ...]:
    """A sort key for the calls that may precede this one: the greatest fits best."""
    return (
        not call.conversation_differs(other),
        _shares_id(other, reply),
        call.extends(other),
        other.end <= call.start,
        len(other.messages) if call.extends(other) else 0,
        not other.following,
        other.groups == call.groups,
        other.facts.window.system == call.facts.window.system,
        other.sort_key(),
    )


def _shares_id(other: LinkedCall, reply: Parts) -> bool:
    ids = {part.call_id for part in other.facts.output if part.call_id}
    return any(part.call_id in ids for part in reply)


def _holds_reply_to(call: LinkedCall, other: LinkedCall) -> bool:
    """Whether the window is the other call's, then a reply that may be that call's."""
    length = len(other.messages)
    if other.facts.window.lost != "nothing" or length >= len(call.messages):
        return False
    if call.messages[length].category not in REPLY_CATEGORIES or not call.extends(other):
        return False
    written = [part.call_id for part in other.facts.output if part.call_id]
    echoed = [part.call_id for part in call.messages[length : length + 3] if part.call_id]
    return other.facts.unreliable_ids or not (written and echoed) or echoed[0] in written


def _may_continue(other: LinkedCall, call: LinkedCall) -> bool:
    before, now = other.facts.usage.input_tokens, call.facts.usage.input_tokens
    if before and now and now < before * SAME_WINDOW_RATIO and not call.facts.compacted:
        return False
    if call.facts.window.lost == "end" and not call.lacks_input_text and not other.lacks_input_text:
        return other.is_same_agent(call) and call.messages[0] == other.messages[0]
    models = other.facts.model, call.facts.model
    return other.is_same_agent(call) and (call.failed or None in models or models[0] == models[1])


def _guess_rank(other: LinkedCall, call: LinkedCall) -> tuple[bool, bool, float]:
    """A sort key for guesses at the call before: the least is the likeliest."""
    before, now = other.facts.usage.input_tokens, call.facts.usage.input_tokens
    siblings = other.parsed.parent_id == call.parsed.parent_id
    shrinks = bool(before and now and now < before)
    return shrinks, not siblings, abs(math.log(now / before)) if before and now else 0
