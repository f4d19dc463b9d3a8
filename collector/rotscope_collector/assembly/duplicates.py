"""Several spans often describe one call, and a span around calls may repeat their totals."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from msgspec.structs import replace

from rotscope_analyzers.model import Usage
from rotscope_collector.assembly import reply_keys
from rotscope_collector.assembly.calls import Key, LinkedCall
from rotscope_collector.dialects.facts import best_of, has_text
from rotscope_collector.messages.usage import minus

CLOCK_SLACK_NS = 2_000_000  # some SDKs keep time in milliseconds
_BUCKET_NS = 10 * 10**9  # calls that end about this near each other may be duplicates
_MAX_CANDIDATES = 16


def merge_nested(
    calls: list[LinkedCall], wrappers: dict[LinkedCall, LinkedCall]
) -> list[LinkedCall]:
    """The calls, each wrapper merged with the call inside it, or dropped if it sums several.

    `calls` has each wrapper before what it wraps. A wrapper whose usage differs stays apart.
    """
    if not wrappers:
        return calls
    wrapped: dict[LinkedCall | None, list[LinkedCall]] = defaultdict(list)
    for call in reversed(calls):
        inner = merge_duplicates(wrapped.pop(call, []))
        wrapped[wrappers.get(call)] += _resolve_wrapper(call, inner) if inner else [call]
    return wrapped[None]


def merge_duplicates(calls: list[LinkedCall]) -> list[LinkedCall]:
    """The calls in order of time, with the records that two libraries made of one call merged."""
    merged: list[LinkedCall] = []
    index: dict[Key, list[LinkedCall]] = defaultdict(list)
    several_libraries = len({emitter for call in calls for emitter in call.emitters}) > 1
    any_cut = several_libraries and any(call.is_damaged for call in calls)
    for call in sorted(calls, key=LinkedCall.sort_key):
        keys = list(duplicate_keys(call, by_content=several_libraries))
        if any_cut:  # these make no links: calls that share one are linked by their histories
            keys += reply_keys.truncated_keys(call)
        candidates = ((key, other) for key in keys for other in index[key][:-_MAX_CANDIDATES:-1])
        match = next(
            (other for key, other in candidates if _are_duplicates(other, call, key)), None
        )
        if match:
            _merge_into(match, call)
        else:
            merged.append(call)
        for key in keys:
            index[key].append(match or call)
    return sorted(merged, key=LinkedCall.sort_key)


def undo_running_totals(calls: list[LinkedCall]) -> None:
    """Give each call its own usage, where the counts of a tool loop only make sense as sums."""
    loops: dict[str, list[list[LinkedCall]]] = defaultdict(list)
    for call in sorted(
        (c for c in calls if c.facts.usage_may_be_cumulative), key=LinkedCall.sort_key
    ):
        siblings, usage = loops[call.parsed.parent_id], call.facts.usage
        if siblings and _is_next_total(siblings[-1], usage):
            siblings[-1].append(call)
        else:
            siblings.append([call])
    for loop in (loop for siblings in loops.values() for loop in siblings):
        for call, before in reversed(list(zip(loop[1:], loop, strict=False))):
            call.facts = replace(call.facts, usage=minus(call.facts.usage, before.facts.usage))


def _is_next_total(loop: list[LinkedCall], total: Usage) -> bool:
    """Whether taking off the last total leaves a reply, and a window that has grown."""
    last = loop[-1].facts.usage
    last_own = minus(last, loop[-2].facts.usage) if len(loop) > 1 else last
    own = minus(total, last)
    return bool(own.output_tokens) and (own.input_tokens or 0) > (last_own.input_tokens or 0) > 0


def duplicate_keys(call: LinkedCall, by_content: bool = True) -> Iterator[Key]:
    """What another record of this call would have in common with it."""
    facts, usage = call.facts, call.facts.usage
    if facts.response_id:
        yield "response", facts.response_id
    if not by_content:
        return
    yield from reply_keys.own_global_keys(call)
    counts = usage.input_tokens, usage.output_tokens
    if usage.input_tokens or call.failed:
        yield from (("trace", group, call.parsed.parent_id, *counts) for group in call.groups)
    if call.lacks_input_text and usage.input_tokens:
        bucket = call.end // _BUCKET_NS
        yield from (("usage", *counts, moment) for moment in (bucket, bucket + 1))
    if call.failed and call.messages:
        bucket = call.end // _BUCKET_NS
        yield from (("failure", call.messages[-1].text, moment) for moment in (bucket, bucket + 1))


def _are_duplicates(earlier: LinkedCall, later: LinkedCall, key: Key) -> bool:
    if later.start > earlier.end + CLOCK_SLACK_NS or earlier.conversation_differs(later):
        return False
    if earlier.emitters & later.emitters or _usage_differs(earlier, later):
        return False  # one library does not record a call twice, but a mock may reuse its ids
    if key[0] == "response":
        return True
    if earlier.facts.response_id and later.facts.response_id:
        return False
    if key[0] == "remnant":
        both_have_text = has_text(earlier.facts.output) and has_text(later.facts.output)
        if not (earlier.is_damaged or later.is_damaged) or (both_have_text and key[1] != "output"):
            return False
    return (
        later.end <= earlier.end + CLOCK_SLACK_NS or later.start <= earlier.start + CLOCK_SLACK_NS
    )


def _usage_differs(one: LinkedCall, other: LinkedCall) -> bool:
    a, b = one.facts.usage, other.facts.usage
    known = a.input_tokens and b.input_tokens and a.output_tokens and b.output_tokens
    return bool(known) and a.input_tokens != b.input_tokens and a.output_tokens != b.output_tokens


def _resolve_wrapper(outer: LinkedCall, inner: list[LinkedCall]) -> list[LinkedCall]:
    answered = [call for call in inner if not call.failed]
    if len(answered) > 1:  # the outer span only sums them up
        for call in inner:
            warnings = (*call.facts.warnings, *outer.facts.warnings)
            call.facts = replace(call.facts, warnings=warnings)
        return inner
    same = (answered or inner)[-1]  # any others are attempts that the client retried
    if _usage_differs(outer, same):
        return [outer, *inner]
    _merge_into(outer, same)
    return [outer if call is same else call for call in inner]


def _merge_into(call: LinkedCall, other: LinkedCall) -> None:
    # The span that ends first arrives first, so a run keeps its id when the other follows.
    call.parsed = min(call.parsed, other.parsed, key=lambda d: (d.end_ns, -d.start_ns, d.span_id))
    call.facts = best_of([call.facts, other.facts])
    call.groups = tuple(dict.fromkeys(call.groups + other.groups))
    call.emitters |= other.emitters
    call.conversation_id = call.conversation_id or other.conversation_id
    call.agent = call.agent or other.agent
    call.parent_tools = call.parent_tools or other.parent_tools
