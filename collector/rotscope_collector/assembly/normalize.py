"""Give each window's parts the form in which the run already knows them.

A reply comes back in the next history with other ids, in another order or without its text, and
a result may lack the id of its call or its error flag. Only what is new in a window is looked at.
"""

from __future__ import annotations

from dataclasses import dataclass

from msgspec.structs import replace

from rotscope_analyzers.matching import find_call, match_from_end
from rotscope_analyzers.model import Part
from rotscope_collector.assembly import embedded, tool_steps
from rotscope_collector.assembly.recovery import Exchange, echo_position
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
    outcome: Part | None
    echoed: Part  # with the id that the next history gives it, and so its result


class HistoryNormalizer:
    def __init__(self) -> None:
        self._recorded: Parts = ()
        self._forms: list[Parts] = []  # for each recorded part
        self._normalized: list[Part] = []
        self._systems: dict[Parts, Parts] = {}
        self._replies: dict[Exchange, tuple[Parts, list[_ToolCall]]] = {}

    def window(self, exchange: Exchange) -> list[Part]:
        messages = exchange.messages
        known = len(self._recorded)
        if messages[:known] != self._recorded:
            known = self._realign(exchange)
        new = self._normalize(messages[known:], exchange)
        self._recorded = messages
        self._forms += new
        self._normalized += [part for parts in new for part in parts]
        if exchange.system not in self._systems:
            marked = (embedded.mark(part, exchange) for part in exchange.system)
            self._systems[exchange.system] = tuple(part for parts in marked for part in parts)
        return [*exchange.tools, *self._systems[exchange.system], *self._normalized]

    def output(self, exchange: Exchange, number: int) -> Parts:
        ran = (
            tool_steps.outcomes(exchange.output, exchange.call.steps) if exchange.call.steps else {}
        )
        normalized, asked = [], []
        for position, part in enumerate(exchange.output):
            normalized.append(_own(part, f"call-{number}-{position}"))
            if part.category == "tool_calls":
                asked.append(_ToolCall(part, normalized[-1], ran.get(position), part))
        self._replies[exchange] = tuple(normalized), asked
        return tuple(normalized)

    def last_results(self, exchange: Exchange) -> list[Part]:
        """The results that tool spans recorded, for a reply that no later call has seen."""
        asked = self._replies[exchange][1]
        return [part for call in asked if call.outcome for part in _result(call.outcome, call)]

    def _realign(self, exchange: Exchange) -> int:
        """Keep the forms of a history that was edited; return how much of it is old."""
        messages, previous = exchange.messages, exchange.previous
        position = echo_position(messages, previous.output) if previous else None
        old = messages[:position]
        known = match_from_end(zip(self._recorded, self._forms, strict=True), old)
        self._forms = [
            embedded.mark(part, exchange) if form is None else form
            for part, form in zip(old, known, strict=True)
        ]
        self._normalized = [part for parts in self._forms for part in parts]
        return len(old)

    def _normalize(self, new: Parts, exchange: Exchange) -> list[Parts]:
        reply, asked = self._replies.get(exchange.previous) or ((), [])  # type: ignore[arg-type]
        said = tuple(part for part in reply if part.category == "assistant")
        if any(a.normalized.category == "assistant" for a in asked) or _has_speech(new):
            said = ()
        unechoed, unanswered = list(asked), list(asked)
        normalized: list[Parts] = []
        for part in new:
            if part.category == "tool_calls" and (call := _take_call(part, unechoed)):
                call.echoed = replace(call.recorded, call_id=part.call_id or call.recorded.call_id)
                # Some libraries omit the text beside a call.
                normalized.append((*said, call.normalized))
                said = ()
            elif part.category == "tool_results" and (
                call := find_call(part, unanswered, lambda each: each.echoed)
            ):
                unanswered.remove(call)
                normalized.append(_result(part, call))
            else:
                normalized.append(embedded.mark(part, exchange))
        return normalized


def _own(part: Part, spare_id: str) -> Part:
    if part.category != "tool_calls":
        return part
    if part.name in REPLY_TOOLS:
        values = list(as_dict(decode(part.text)[0]).values())
        text = as_text(values[0]) if len(values) == 1 else part.text
        return Part("assistant", text, hidden=part.hidden)
    return part if part.call_id else replace(part, call_id=spare_id)


def _has_speech(parts: Parts) -> bool:
    return any(part.category == "assistant" for part in parts)


def _take_call(echo: Part, asked: list[_ToolCall]) -> _ToolCall | None:
    same = [call for call in asked if echo.call_id and call.recorded.call_id == echo.call_id] or [
        call
        for call in asked
        if call.recorded.name == echo.name
        and (call.recorded.text == echo.text or call.recorded.hidden)
    ]
    if same:
        asked.remove(same[0])
    return same[0] if same else None


def _result(part: Part, call: _ToolCall) -> Parts:
    if call.normalized.category != "tool_calls":
        return ()
    if part.hidden and call.outcome and not call.outcome.hidden:
        part = call.outcome
    failed = (call.outcome and call.outcome.is_error) or part.is_error
    if part.call_id != call.normalized.call_id or failed is not part.is_error:
        part = replace(part, call_id=call.normalized.call_id, is_error=failed)
    return (part if part.hidden else recategorized(part, call.normalized),)
