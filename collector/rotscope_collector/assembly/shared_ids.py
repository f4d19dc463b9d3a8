"""Tell when unrelated chats carry one conversation id or one trace id."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable

from rotscope_collector.assembly import summaries
from rotscope_collector.assembly.calls import REPLY_CATEGORIES, Key, LinkedCall

IsShared = Callable[[Key], bool]  # knows of ids that chats outside this assembly carry

MAX_CHATS_PER_ID = 32  # an id that more chats than this open under says nothing about any of them
WARNINGS: dict[object, str] = {
    "conversation": "Unrelated chats share this conversation id, so runs were told apart by their"
    " histories. Give each conversation an id of its own.",
    "trace": "Unrelated chats share this trace id, so runs were told apart by their histories."
    " Start a new trace for each conversation.",
}
_HISTORY_CATEGORIES = REPLY_CATEGORIES | {"tool_results", "summary"}
_HEADING_CHARS = 200  # within which a summary says that it is one
_MIN_QUOTE_BYTES = 24


def overused(chats: list[LinkedCall]) -> set[Key]:
    """The ids under which too many chats open. `chats` has the first call of each."""
    if len(chats) <= MAX_CHATS_PER_ID:
        return set()
    counts = Counter(key for call in chats if not call.lacks_input_text for key in ids_of(call))
    return {key for key, count in counts.items() if count > MAX_CHATS_PER_ID}


def ids_of(call: LinkedCall) -> list[Key]:
    """The keys of the call's conversation, traces and parent span."""
    return [*call.scopes(), _parent_span_key(call)] if call.parsed.parent_id else call.scopes()


def trusted_scopes(call: LinkedCall, overused: set[Key]) -> list[Key]:
    """Where a call's relatives may be found: in an overused trace, under its parent span."""
    if not overused:
        return call.scopes()
    scopes = ids_of(call) if ("trace", call.parsed.group) in overused else call.scopes()
    return [scope for scope in scopes if scope not in overused]


def starts_afresh(first: LinkedCall, earlier: list[LinkedCall]) -> bool:
    """True if a call's window shows that it knows nothing of an earlier thread."""
    opening, last = earlier[0], earlier[-1]
    if first.lacks_input_text or last.lacks_input_text or first.facts.window.lost != "nothing":
        return False
    # What the earlier thread opened with too is boilerplate, such as examples or a greeting.
    own = [part for part in first.messages if part not in opening.messages]
    if any(part.category in _HISTORY_CATEGORIES or part in last.messages for part in own):
        return False
    if own and opening.messages and opening.messages[-1] in first.messages:
        return False  # the same task, and news of it
    own += (part for part in first.facts.window.system if part not in opening.facts.window.system)
    if any(
        summaries.SUMMARY_WORDS.search(part.text, 0, _HEADING_CHARS)
        for part in own
        if _has_heading(part.text)
    ):
        return False
    quotes = (p.text.strip()[:80] for p in last.facts.output if p.category == "assistant")
    return not any(
        len(quote.encode()) >= _MIN_QUOTE_BYTES and quote in part.text
        for quote in quotes
        for part in own
    )


def _has_heading(text: str) -> bool:
    """True if it has a heading or a lead-in, as a summary does and a request for one seldom."""
    return any(sign in text[:_HEADING_CHARS] for sign in ":：\n>")


def _parent_span_key(call: LinkedCall) -> Key:
    return "span", call.parsed.group, call.parsed.parent_id
