"""Keys by which a call finds the one before it: that call's reply is in its history.

A call has keys for its own reply, and keys for the replies in its window. Within a trace
or a conversation any reply will do. Anywhere else a key must be unlikely to recur by chance, so
a short reply is taken together with what came before it.
"""

from __future__ import annotations

from collections.abc import Iterator
from itertools import dropwhile, islice

from rotscope_analyzers.model import Part
from rotscope_collector.assembly.calls import REPLY_CATEGORIES, Key, LinkedCall
from rotscope_collector.dialects.facts import Parts

RANDOM_ID_LENGTH = 16  # an id this long is taken to be unique
COUNTER_ID_LENGTH = 8  # and one up to this long, such as "call_12", to tell nothing
DISTINCTIVE_LENGTH = 200  # characters of text that are unlikely to recur by chance
LATEST_REPLIES = 3  # so that a lost span or two do not break a run
_CONTEXT_PARTS = 12  # how many parts before a reply may go into its key


def own_keys(call: LinkedCall) -> list[Key]:
    """The keys of the call's own reply: within its conversation and traces, and global."""
    output = call.facts.output
    local = [("id", part.call_id) for part in output if part.call_id]
    keys: list[Key] = [*local, *map(_content_key, _identifying_parts(output)[:1])]
    return [(*scope, *key) for scope in call.scopes() for key in keys] + own_global_keys(call)


def own_global_keys(call: LinkedCall) -> list[Key]:
    """The keys of the call's own reply that hold across traces and conversations."""
    output = call.facts.output
    keys: list[Key] = [key for part in output if (key := _global_id_key(part, call))]
    if call.facts.unreliable_ids or not keys:
        for part in _identifying_parts(output)[:1]:
            keys.append(_key_with_context(call, part, len(call.messages)))
    return keys


def history_keys(call: LinkedCall) -> Iterator[tuple[Parts, list[Key]]]:
    """The latest replies in the window, newest first, each with its keys."""
    for position, reply in _latest_replies(call):
        keys: list[Key] = [("id", part.call_id) for part in reply[-2:] if part.call_id]
        keys += map(_content_key, _identifying_parts(reply))
        local = [(*scope, *key) for scope in call.scopes() for key in keys]
        yield reply, local + _history_global_keys(call, position, reply)


def history_global_keys(call: LinkedCall) -> list[Key]:
    return [
        key for at, reply in _latest_replies(call) for key in _history_global_keys(call, at, reply)
    ]


def replies(messages: Parts) -> Iterator[tuple[int, Parts]]:
    """Each stretch that the model wrote, newest first, with the position where it starts."""
    end = len(messages)
    while end:
        start = end
        while start and messages[start - 1].category in REPLY_CATEGORIES:
            start -= 1
        if start < end:
            yield start, messages[start:end]
        end = max(start - 1, 0)


def is_echo(reply: Parts, output: Parts) -> bool:
    """True if `reply`, in some later history, is a copy of this output."""
    ids = {part.call_id for part in output if part.call_id}
    if any(part.call_id in ids for part in reply):
        return True
    written = set(map(_content_key, _identifying_parts(output)[:1]))
    return any(_content_key(part) in written for part in _identifying_parts(reply))


def truncated_keys(call: LinkedCall) -> list[Key]:
    """What two records of one call still share when a limit has cut one: its start or its reply."""
    opening = (
        p for p in call.messages[:_CONTEXT_PARTS] if p.category in REPLY_CATEGORIES and p.text
    )
    parts = {"first reply": islice(opening, 1), "output": _identifying_parts(call.facts.output)[:1]}
    return [
        ("remnant", kind, p.call_id, *_content_key(p))
        for kind, found in parts.items()
        for p in found
    ]


def _latest_replies(call: LinkedCall) -> list[tuple[int, Parts]]:
    found = list(islice(replies(call.messages), LATEST_REPLIES))
    if found:
        return found
    # A call that is sent only what is new shows no reply, but results name the calls in it.
    results = tuple(part for part in call.messages if part.category == "tool_results")
    return [(0, results)] if results else []


def _history_global_keys(call: LinkedCall, position: int, reply: Parts) -> list[Key]:
    keys: list[Key] = [key for part in reply[-2:] if (key := _global_id_key(part, call))]
    if call.facts.unreliable_ids or not keys:
        keys += (_key_with_context(call, part, position) for part in _identifying_parts(reply))
    return keys


def by_random_id(call_id: str | None) -> Key | None:
    """The key that finds a tool call's model call anywhere, if its id alone will do."""
    return ("id", call_id) if len(call_id or "") >= RANDOM_ID_LENGTH else None


def _global_id_key(part: Part, call: LinkedCall) -> Key | None:
    call_id = part.call_id or ""
    if len(call_id) <= COUNTER_ID_LENGTH or ":" in call_id:  # as in "functions.search:0"
        return None
    unique = len(call_id) >= RANDOM_ID_LENGTH or call.facts.stateful
    return ("id", call_id) if unique else ("id", call_id, *_content_key(part))


def _identifying_parts(reply: Parts) -> list[Part]:
    """The last tool call, then the last text. Histories may drop or reorder the rest."""
    call = text = None
    for part in reply:
        if part.category == "tool_calls":
            call = part
        elif part.category == "assistant" and part.text:
            text = part
    return [part for part in (call, text) if part is not None]


def _content_key(part: Part) -> Key:
    # smolagents stops the model before this tag, and adds it in the history.
    text = part.text[: 4 * DISTINCTIVE_LENGTH].strip().removesuffix("</code>").strip()
    return part.name, text[: 2 * DISTINCTIVE_LENGTH]


def _key_with_context(call: LinkedCall, reply_part: Part, position: int) -> Key:
    """A global key: the part, and enough of what came before `position` to be distinctive."""
    key, length = [*_content_key(reply_part)], len(reply_part.text.strip())
    before = reversed(call.messages[max(position - _CONTEXT_PARTS, 0) : position])
    for part in dropwhile(lambda part: part.category in REPLY_CATEGORIES, before):
        if length >= DISTINCTIVE_LENGTH:
            break
        if part.category != "reasoning":
            key.append(part.call_id or part.text)  # an old result's text may get masked
            length += len(part.call_id or part.text)
    # A short exchange that is all there is, such as a greeting, recurs in many conversations.
    greeting = length < DISTINCTIVE_LENGTH // 4 and position < _CONTEXT_PARTS
    return "reply", call.conversation_id if greeting else None, *key
