"""One loop, from its first call to the turn that got past it."""

from __future__ import annotations

from typing import Literal

from rotscope_analyzers.actions.action import Action

LoopPattern = Literal["call", "error", "search", "undo", "check", "wait", "rereads"]

_NEW_RESULTS_TO_CLOSE = 8  # after so many the failure may stand, but the loop is over
_SHORT_BREAK = 8  # turns
_NEAR = 4  # turns: repeats this close together are one loop


class Loop:
    def __init__(self, pattern: LoopPattern, actions: list[Action]) -> None:
        self.pattern = pattern
        self.turn = actions[-1].turn  # where it became a loop
        self.series = actions  # the call that first repeated, each time it was made
        self.repeats: dict[Action, None] = {}  # an ordered set: all its calls but `first_calls`
        self.first_calls: dict[Action, None] = {}  # an ordered set: the first of each distinct call
        self.last_turn = 0
        self.closed_turn: int | None = None
        self._new_results = 0
        self.extend(pattern, actions)

    def is_continued_by(self, pattern: LoopPattern, actions: list[Action]) -> bool:
        if (pattern == "wait") != (self.pattern == "wait"):
            return False
        overlaps = actions[-1].turn - self.last_turn <= _NEAR and actions[0].turn <= self.last_turn
        resumes = actions[0].turn - self.last_turn <= _SHORT_BREAK and self._is_same_call(actions)
        return overlaps or resumes or any(action in self.repeats for action in actions)

    def extend(self, pattern: LoopPattern, actions: list[Action]) -> None:
        if pattern == "undo" != self.pattern:
            self.pattern, self.series = pattern, actions
        elif self._is_same_call(actions) or any(action in self.series for action in actions):
            self.series = sorted({*self.series, *actions}, key=lambda action: action.call.id)
        if not self.first_calls or not (self._is_same_call(actions) or actions[0] in self.repeats):
            self.first_calls[actions[0]] = None
        self.repeats |= dict.fromkeys(a for a in actions if a not in self.first_calls)
        self.last_turn = max(self.last_turn, actions[-1].turn)
        self.closed_turn, self._new_results = None, 0

    def close_or_extend(self, action: Action, is_new: bool) -> None:
        """Close the loop if a later call gets past it, or extend it if the call fails as before."""
        last = self.series[-1]
        if last.failed and action.failed and action.signature == last.signature and not is_new:
            if action.turn - self.last_turn < _NEAR:
                self.extend(self.pattern, [last, action])
        elif self.closed_turn is None and is_new and not action.failed:
            self._new_results += 1
            solved = action.effect != "read" or action.tool == last.tool
            if solved or not last.failed or self._new_results >= _NEW_RESULTS_TO_CLOSE:
                self.closed_turn = action.turn

    def _is_same_call(self, actions: list[Action]) -> bool:
        return actions[0].signature == self.series[0].signature
