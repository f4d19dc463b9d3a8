"""Give each window's parts the form in which the run already knows them.

A reply comes back in the next history with other ids, in another order or without its text, and
a result may lack the id of its call or its error flag. Only what is new in a window is looked at.
"""

from __future__ import annotations

from dataclasses import dataclass

from msgspec.structs import replace

from rotscope_analyzers.matching import find_call, match_from_end
from rotscope_analyzers.model import Part
from rotscope_collector.assembly import embedded, tool_spans
from rotscope_collector.assembly.recovery import Exchange, reply_position
from rotscope_collector.dialects.facts import Parts
from rotscope_collector.dialects.parsing import decode
from rotscope_collector.messages.result_category import recategorized
from rotscope_collector.messages.values import as_dict, as_text

# smolagents and pydantic-ai have the model deliver its answer by calling one of these.
REPLY_TOOLS = ("final_answer", "final_result")


@dataclass(slots=True)
class _ToolCall:
    """A tool call of the last reply."""

    recorded: Part
    normalized: Part
    span_result: Part | None
    echoed: Part  # with the id that the next history gives it, and so its result


class HistoryNormalizer:
    def __init__(self) -> None:
        self._recorded: Parts = ()  # the last window's messages, as the telemetry gave them
        self._normalized_by_part: list[Parts] = []  # one entry for each recorded part
        self._normalized: list[Part] = []
        self._systems: dict[Parts, Parts] = {}
        self._replies: dict[Exchange, tuple[Parts, list[_ToolCall]]] = {}

    def window(self, exchange: Exchange) -> list[Part]:
        """The call's whole window, normalised. Use it on a run's calls in order."""
        messages = exchange.messages
        known = len(self._recorded)
        if messages[:known] != self._recorded:
            known = self._realign(exchange)
        new = self._normalize(messages[known:], exchange)
        self._recorded = messages
        self._normalized_by_part += new
        self._normalized += [part for parts in new for part in parts]
        if exchange.system not in self._systems:
            marked = (embedded.split_by_origin(part, exchange) for part in exchange.system)
            self._systems[exchange.system] = tuple(part for parts in marked for part in parts)
        return [*exchange.tools, *self._systems[exchange.system], *self._normalized]

    def output(self, exchange: Exchange, number: int) -> Parts:
        """The reply of turn `number`, normalised. It is kept, to match the next window with."""
        results = (
            tool_spans.results_by_position(exchange.output, exchange.call.tool_spans)
            if exchange.call.tool_spans
            else {}
        )
        normalized, calls = [], []
        for position, part in enumerate(exchange.output):
            normalized.append(_normalized_output(part, f"call-{number}-{position}"))
            if part.category == "tool_calls":
                calls.append(_ToolCall(part, normalized[-1], results.get(position), part))
        self._replies[exchange] = tuple(normalized), calls
        return tuple(normalized)

    def last_results(self, exchange: Exchange) -> list[Part]:
        """The results that tool spans recorded, for a reply that no later call has seen."""
        calls = self._replies[exchange][1]
        return [
            part
            for call in calls
            if call.span_result
            for part in _normalized_result(call.span_result, call)
        ]

    def _realign(self, exchange: Exchange) -> int:
        """Keep the forms of a history that was edited; return how much of it is old."""
        messages, previous = exchange.messages, exchange.previous
        position = reply_position(messages, previous.output) if previous else None
        old = messages[:position]
        known = match_from_end(zip(self._recorded, self._normalized_by_part, strict=True), old)
        self._normalized_by_part = [
            embedded.split_by_origin(part, exchange) if form is None else form
            for part, form in zip(old, known, strict=True)
        ]
        self._normalized = [part for parts in self._normalized_by_part for part in parts]
        return len(old)

    def _normalize(self, new: Parts, exchange: Exchange) -> list[Parts]:
        reply, calls = self._replies.get(exchange.previous) or ((), [])  # type: ignore[arg-type]
        said = tuple(part for part in reply if part.category == "assistant")
        if any(a.normalized.category == "assistant" for a in calls) or _has_prose(new):
            said = ()
        unechoed, unanswered = list(calls), list(calls)
        normalized: list[Parts] = []
        for part in new:
            if part.category == "tool_calls" and (call := _pop_matching_call(part, unechoed)):
                call.echoed = replace(call.recorded, call_id=part.call_id or call.recorded.call_id)
                # Some libraries omit the text beside a call.
                normalized.append((*said, call.normalized))
                said = ()
            elif part.category == "tool_results" and (
                call := find_call(part, unanswered, lambda each: each.echoed)
            ):
                unanswered.remove(call)
                normalized.append(_normalized_result(part, call))
            else:
                normalized.append(embedded.split_by_origin(part, exchange))
        return normalized


def _normalized_output(part: Part, spare_id: str) -> Part:
    """The part, with `spare_id` if it is a call without one; a reply tool's call becomes text."""
    if part.category != "tool_calls":
        return part
    if part.name in REPLY_TOOLS:
        values = list(as_dict(decode(part.text)[0]).values())
        text = as_text(values[0]) if len(values) == 1 else part.text
        return Part("assistant", text, hidden=part.hidden)
    return part if part.call_id else replace(part, call_id=spare_id)


def _has_prose(parts: Parts) -> bool:
    return any(part.category == "assistant" for part in parts)


def _pop_matching_call(echo: Part, calls: list[_ToolCall]) -> _ToolCall | None:
    same = [call for call in calls if echo.call_id and call.recorded.call_id == echo.call_id] or [
        call
        for call in calls
        if call.recorded.name == echo.name
        and (call.recorded.text == echo.text or call.recorded.hidden)
    ]
    if same:
        calls.remove(same[0])
    return same[0] if same else None


def _normalized_result(part: Part, call: _ToolCall) -> Parts:
    if call.normalized.category != "tool_calls":
        return ()
    if part.hidden and call.span_result and not call.span_result.hidden:
        part = call.span_result
    failed = (call.span_result and call.span_result.is_error) or part.is_error
    if part.call_id != call.normalized.call_id or failed is not part.is_error:
        part = replace(part, call_id=call.normalized.call_id, is_error=failed)
    return (part if part.hidden else recategorized(part, call.normalized),)
