"""One detector for each pattern of repeated calls in the ledger."""

from __future__ import annotations

from collections.abc import Iterator
from typing import ClassVar

from rotscope_analyzers.alarm import Alarm, Waste
from rotscope_analyzers.detectors.base import Detector
from rotscope_analyzers.language.phrasing import quoted, turn_list
from rotscope_analyzers.ledger.loop import Loop, LoopPattern

_CRITICAL_ROUNDS = 6


class LoopDetector(Detector):
    kind = "loop"
    pattern: ClassVar[LoopPattern]
    summary: ClassVar[str]  # may use {tool}, {count}, {error} and {steps}
    advice_to_user = "Interrupt it, say what these calls have shown, and ask for another approach."

    def alarms(self) -> Iterator[Alarm]:
        return (
            self._alarm_for(loop)
            for loop in self.ledger.repetitions.loops
            if loop.pattern == self.pattern
        )

    def _template(self, loop: Loop) -> str:
        return self.summary

    def _alarm_for(self, loop: Loop) -> Alarm:
        first, second, *rest = loop.series
        error = first.result.error if first.result else ""
        again = f"again in {turn_list(action.turn for action in rest)}" if rest else ""
        persists = len(loop.series) >= _CRITICAL_ROUNDS and loop.closed_turn is None
        actions = [*loop.first_calls, *loop.repeats]
        return self.alarm(
            self._template(loop).format(
                tool=first.tool,
                count=len(loop.series),
                error=quoted(error),
                steps=len(loop.first_calls),
            ),
            [
                first.quote_call("first"),
                *([first.quote_result("answer")] if first.result and first.result.text else []),
                second.quote_call("repeated", note=again),
            ],
            severity="critical" if persists and self.severity != "info" else self.severity,
            origin_turn=first.turn if self.pattern == "undo" else min(a.turn for a in actions),
            turn=loop.turn,
            last_turn=loop.last_turn,
            closed_turn=loop.closed_turn,
            tool=first.tool,
            topic=error,
            waste=Waste(turns={action.turn for action in loop.repeats}),
            links={("block", b.id) for a in actions if a.result for b in (a.call, a.result.block)},
        )


class RepeatedCall(LoopDetector):
    id, pattern = "repeated_call", "call"
    advice_to_developer = (
        "Stop a call that repeats, and have the tool's answer say what to do next."
    )

    def _template(self, loop: Loop) -> str:
        if len(loop.first_calls) > 1:
            return "The agent went round the same {steps} calls {count} times and learnt nothing."
        if loop.series[0].failed:
            return "The agent repeated a call to {tool} {count} times, and each time got {error}."
        return "The agent made the same call to {tool} {count} times and got the same answer."


class RepeatedError(LoopDetector):
    id, pattern = "repeated_error", "error"
    summary = "{tool} answered {error} {count} times, whatever the agent tried."
    advice_to_user = "Fix the cause that the error names, or tell the agent to leave this tool."
    advice_to_developer = (
        "Fix the cause that the error names, or have the error say what to change."
    )


class RewordedSearch(LoopDetector):
    id, pattern = "reworded_search", "search"
    summary = "The agent reworded one search {count} times and got the same results."
    advice_to_developer = "Give it another source, or let it report that there is no answer."


class RepeatedLookups(LoopDetector):
    id, pattern = "repeated_lookups", "rereads"
    summary = "The agent made {count} lookups in a row whose answers it already had in the window."
    advice_to_developer = "Answer a repeated lookup with a pointer to the earlier result."


class UndoneEdit(LoopDetector):
    id, pattern = "undone_edit", "undo"
    summary = "The agent made and undid the same edit, {count} edits in all."
    advice_to_user = "The two states conflict: choose one, or ask for a fix that satisfies both."
    advice_to_developer = "Stop an edit that reverses an earlier one, and show the agent both."


class UnmovedCheck(LoopDetector):
    id, pattern = "unmoved_check", "check"
    summary = "The agent edited and ran one check {count} times, and each time got {error}."
    advice_to_user = "The edits do not reach the failure: have the agent find its cause first."
    advice_to_developer = (
        "After a failure repeats, have the agent find its cause before it edits again."
    )


class LongWait(LoopDetector):
    id, pattern, severity = "long_wait", "wait", "info"
    summary = (
        "The agent polled {tool} {count} times with no change, paying for the window each time."
    )
    advice_to_user = "Have the agent wait in one command, or longer between polls."
    advice_to_developer = (
        "Wait inside the tool, or back off, instead of a model call for each poll."
    )
