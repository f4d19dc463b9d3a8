"""Put calls in the order that their histories show, where the hosts' clocks disagree."""

from __future__ import annotations

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager

from msgspec.structs import replace

from rotscope_analyzers.model import Part
from rotscope_collector.assembly import reply_keys
from rotscope_collector.assembly.calls import LinkedCall

NEAREST_CALLS = 32  # on either side in time; it bounds the work where many calls look alike


@contextmanager
def in_causal_order(calls: list[LinkedCall]) -> Iterator[list[LinkedCall]]:
    """Yields the calls, none before a call whose reply it holds. They come in order of time.

    Within the block, a call that its clock puts too early has a later time.
    """
    recorded = {call: call.parsed for call in calls}
    predecessors = _predecessors(calls)
    try:
        for call in calls:
            chain = []
            while call in predecessors:
                chain.append((call, earlier := predecessors.pop(call)))
                call = earlier
            for later, earlier in reversed(chain):
                if later.sort_key() < earlier.sort_key():
                    delay = earlier.end + 1 - later.start
                    times = {"start_ns": later.start + delay, "end_ns": later.end + delay}
                    later.parsed = replace(later.parsed, **times)
        yield sorted(calls, key=LinkedCall.sort_key)
    finally:
        for call, parsed in recorded.items():
            call.parsed = parsed


def _predecessors(calls: list[LinkedCall]) -> dict[LinkedCall, LinkedCall]:
    """For each call, the one that wrote the last reply in its window, if that is certain."""
    by_last_message: dict[Part, list[LinkedCall]] = defaultdict(list)
    for call in calls:
        if call.messages and call.messages[-1].text and call.facts.output:
            by_last_message[call.messages[-1]].append(call)
    found = {}
    for call in calls:
        position, reply = next(reply_keys.replies(call.messages), (0, ()))
        alike = by_last_message.get(call.messages[position - 1], []) if position else []
        at = bisect_left(alike, call.sort_key(), key=LinkedCall.sort_key)
        earlier = alike[max(at - NEAREST_CALLS, 0) : at][::-1]
        for other in (*earlier, *alike[at : at + NEAREST_CALLS]):
            if other is call or not reply_keys.is_echo(reply, other.facts.output):
                continue
            if _continues(call, other, position, reply):
                found[call] = other
                break
    return found


def _continues(call: LinkedCall, other: LinkedCall, position: int, reply: tuple[Part, ...]) -> bool:
    if len(call.parent_tools) != len(other.parent_tools):
        return False
    ids = {part.call_id for part in other.facts.output}
    shares_call_id = any(part.call_id and part.call_id in ids for part in reply)
    # A window that slides has lost its start. Then the reply's id must tell, since words recur.
    kept = call.messages[:position]
    if other.messages != kept and not (shares_call_id and other.messages[-2:] == kept[-2:]):
        return False
    if set(call.scopes()) & set(other.scopes()):
        return not call.conversation_differs(other)
    return not set(reply_keys.own_global_keys(other)).isdisjoint(
        reply_keys.history_global_keys(call)
    )
