"""Rebuild what the telemetry lost, so that a loss never looks like a window that shrank."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import islice

from msgspec.structs import replace

from rotscope_analyzers.model import Part
from rotscope_collector.assembly import reply_keys, summaries, tool_spans
from rotscope_collector.assembly.calls import REPLY_CATEGORIES, LinkedCall
from rotscope_collector.dialects.facts import Parts, has_text

BYTES_PER_TOKEN = 4
# With no history to go by, a window that falls below this share of the last is another window.
SAME_WINDOW_RATIO = 0.75
_INPUT_KINDS = ("user", "tool_results")
_HIDDEN_RESULT = Part("tool_results", "", hidden=True)
_HIDDEN_MESSAGE = Part("user", "", hidden=True)
_SENTENCE_ENDS = (". ", "! ", "? ", "\n", "。", "！", "？")
_MAX_REPLIES_SEARCHED = 8  # from the end of a window, for the last call's reply


@dataclass(slots=True, eq=False)
class Exchange:
    """A call with its whole window and its reply."""

    call: LinkedCall
    previous: Exchange | None
    tools: Parts
    system: Parts
    messages: Parts
    output: Parts
    whole: bool  # its messages were all recorded, or were copied from a later call
    summary: Part | None = None  # the part that has just replaced some of the history

    @property
    def is_compacted(self) -> bool:
        """Whether a compaction came just before it. A source may flag every later call too."""
        if self.summary or not self.previous:
            return bool(self.summary)
        now, before = self.call.facts, self.previous.call.facts
        shrank = 0 < (now.usage.input_tokens or 0) < (before.usage.input_tokens or 0)
        return now.compacted and (shrank or not before.compacted)

    def copy_window_from(self, later: Exchange, count: int) -> None:
        """Use the first `count` messages of a later call's window as this call's."""
        self.messages, self.whole = later.messages[:count], True
        self.system = self.system or later.system

    def results(self) -> Parts:
        """The results of its tool calls as their spans tell them, hidden where none does."""
        recorded = tool_spans.results_by_position(self.output, self.call.tool_spans)
        return tuple(
            replace(recorded.get(position, _HIDDEN_RESULT), name=part.name, call_id=part.call_id)
            for position, part in enumerate(self.output)
            if part.category == "tool_calls"
        )


def recover(calls: list[LinkedCall], after: Exchange | None = None) -> list[Exchange]:
    """The exchanges of one thread, in order; or of the rest of one, `after` an earlier exchange."""
    exchanges: dict[LinkedCall, Exchange] = {}
    last_answered = after
    for call in calls:
        window = call.facts.window
        previous = exchanges.get(call.previous, after) if call.previous else last_answered
        exchange = exchanges[call] = Exchange(
            call,
            previous,
            call.facts.tools,
            window.system,
            window.messages,
            call.facts.output,
            whole=window.lost == "nothing",
        )
        last_answered = last_answered if call.failed else exchange
    ordered = list(exchanges.values())
    for exchange, later in zip(reversed(ordered[:-1]), reversed(ordered), strict=False):
        _fill_from_later(exchange, later)
    for exchange in ordered:
        tool_calls = tuple(span.run.call for span in exchange.call.tool_spans)
        if not exchange.output or (has_text(tool_calls) and not has_text(exchange.output)):
            exchange.output = tool_calls
        if exchange.previous:
            _fill_from_earlier(exchange, exchange.previous)
        elif not exchange.whole and exchange.call.is_damaged:
            exchange.messages += _complete_sentences(exchange.call.facts.window.fragment)
        exchange.summary = _find_summary(exchange)
    return ordered


def is_delta(call: LinkedCall, previous: LinkedCall) -> bool:
    """Whether the call was sent only what is new, the provider holding the rest."""
    if not call.messages or any(reply_keys.replies(call.messages)):
        return False
    if call.facts.previous_response_id:
        return previous.facts.response_id in (None, call.facts.previous_response_id)
    if _has_results(call.messages):
        return previous.calls_tools
    if previous.calls_tools or not call.is_same_agent(previous):
        return False
    before, now = previous.facts.usage, call.facts.usage
    if previous.previous and previous.messages and not any(reply_keys.replies(previous.messages)):
        shrank = 0 < (now.input_tokens or 0) < (before.input_tokens or 0) * SAME_WINDOW_RATIO
        return previous.facts.window.lost == "nothing" and not previous.summariser and not shrank
    if not (call.facts.stateful and before.input_tokens and now.input_tokens):
        return False
    # Had it started afresh, its count would lack the messages of the previous call.
    new, old = _token_estimate(call.messages), _token_estimate(previous.messages)
    chained, afresh = new + (before.output_tokens or 0), new - old
    return now.input_tokens - before.input_tokens > (chained + afresh) / 2


def starts_midway(call: LinkedCall) -> bool:
    """True if the call continues a history whose start it does not show."""
    if call.facts.previous_response_id or call.facts.window.lacks_start:
        return True
    return bool(call.messages) and call.messages[0].category == "tool_results"


def reply_position(messages: Parts, output: Parts) -> int | None:
    """Where an earlier call's reply starts in a later window."""
    latest = islice(reply_keys.replies(messages), _MAX_REPLIES_SEARCHED)
    return next((position for position, reply in latest if reply_keys.is_echo(reply, output)), None)


def _has_results(parts: Parts) -> bool:
    return any(part.category == "tool_results" for part in parts)


def _token_estimate(parts: Parts) -> int:
    return sum(len(part.text.encode()) for part in parts) // BYTES_PER_TOKEN


def _find_summary(exchange: Exchange) -> Part | None:
    if summariser := exchange.call.summariser:
        return summaries.part_with_summary(exchange.call, summariser)
    previous = exchange.previous
    if not previous or exchange.messages[: len(previous.messages)] == previous.messages:
        return None
    new_system = tuple(part for part in exchange.system if part not in previous.system)
    return summaries.inserted_summary(
        new_system, exchange.messages, previous.messages + previous.output
    )


def _fill_from_later(exchange: Exchange, later: Exchange) -> None:
    """Fill in a call's lost input or reply from the next call's history, which holds both."""
    call = exchange.call
    lacks_output = not has_text(exchange.output) and not call.failed
    lacks_output = lacks_output or _next_window_adds_calls(exchange, later)
    lacks_input = call.facts.window.lacks_end or not has_text(exchange.messages)
    if not (lacks_input or lacks_output) or not has_text(later.messages):
        return
    if call.failed:  # then the later call is its retry
        if later.whole and call.previous and later.call.previous is call.previous:
            exchange.copy_window_from(later, len(later.messages))
    elif later.call.previous is call:
        position, reply = next(reply_keys.replies(later.messages), (0, ()))
        reaches_it = later.whole or later.call.facts.window.lost == "start"
        if lacks_output and reply and (reaches_it or 0 < len(exchange.messages) == position):
            exchange.output = reply
        follows = reply is exchange.output or reply_keys.is_echo(reply, exchange.output)
        if lacks_input and follows and later.whole and not later.call.summariser:
            exchange.copy_window_from(later, position)


def _next_window_adds_calls(exchange: Exchange, later: Exchange) -> bool:
    """True if the next history lists tool calls that the harness found in the reply's text."""
    if later.call.previous is not exchange.call or exchange.call.calls_tools:
        return False
    position, reply = next(reply_keys.replies(later.messages), (0, ()))
    follows = position == len(exchange.messages) and reply_keys.is_echo(reply, exchange.output)
    return follows and any(part.category == "tool_calls" for part in reply)


def _fill_from_earlier(exchange: Exchange, previous: Exchange) -> None:
    """Fill in the system prompt, tools and messages that a call lacks from the one before."""
    call, window = exchange.call, exchange.call.facts.window
    chained = call.previous and exchange.messages is call.messages and is_delta(call, previous.call)
    if chained or call.failed or call.facts.warnings or window.lost != "nothing":
        exchange.system = exchange.system or previous.system
        if len(exchange.tools) <= len(previous.tools) and not (chained and exchange.whole):
            exchange.tools = previous.tools
    if chained or (call.facts.stateful and not exchange.messages):
        exchange.messages = previous.messages + previous.output + exchange.messages
    elif window.lacks_start and not exchange.whole:
        exchange.messages = _restore_start(exchange.messages, not window.lacks_end, previous)
    if window.lacks_end and not exchange.whole:
        exchange.messages = _restore_end(exchange.messages, window.fragment, previous)


def _restore_start(kept: Parts, has_end: bool, previous: Exchange) -> Parts:
    position = reply_position(kept, previous.output)
    # Where the end is lost too, what looks like the reply may be an older one just like it.
    if position is not None and (has_end or kept[position] not in previous.messages):
        return previous.messages + kept[position:]
    history = previous.messages + previous.output
    known = set(history)
    return history + tuple(part for part in kept if part not in known)


def _restore_end(kept: Parts, fragment: Parts, previous: Exchange) -> Parts:
    """The messages with their lost end rebuilt: the last reply, then its results or a message."""
    history = previous.messages
    if kept and history and kept[0] != history[0] and not history[0].hidden:  # really edited
        if kept[-1] not in history:
            return kept + fragment
        history = kept + history[history.index(kept[-1]) + 1 :]
    known = history + previous.output
    if len(kept) > len(history) and (
        not previous.output or kept[len(history)].category in REPLY_CATEGORIES
    ):
        known = kept
    # A cut further back is in a message that an earlier call accounted for.
    repeated = previous.call.facts.window.fragment == fragment or len(kept) < len(known)
    cut = [
        part for part in fragment if part.category in _INPUT_KINDS and part.text and not repeated
    ]
    shown = [part for part in known[len(history) :] if part.category not in REPLY_CATEGORIES]
    missing = list(previous.results()[len(shown) :])
    if missing and cut and cut[0].category == "tool_results" and missing[0].hidden:
        missing[0] = replace(cut[0], call_id=missing[0].call_id, hidden=True)
    if missing or shown or not previous.output:
        return (*known, *missing)
    return known + _complete_sentences(tuple(cut))


def _complete_sentences(fragment: Parts) -> Parts:
    """A cut message's whole sentences, then a hidden part: half a rule would be another rule."""
    if not fragment:
        return (_HIDDEN_MESSAGE,)
    last = fragment[-1]
    end = max(last.text.rfind(stop) for stop in _SENTENCE_ENDS) + 1
    kept = (replace(last, text=last.text[:end]),) if end else ()
    return (*fragment[:-1], *kept, _HIDDEN_MESSAGE)
