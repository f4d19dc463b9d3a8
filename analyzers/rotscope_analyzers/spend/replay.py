"""Replay a run's calls with other habits, and price the difference net of the cache."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from rotscope_analyzers.outlook import LARGE_WINDOW, reason_to_compact
from rotscope_analyzers.spend.slices import REREAD_CALLS, REREAD_TOKENS, SUMMARY_TOKENS, Measure
from rotscope_analyzers.spend.window_summaries import LONG_LIFETIME, PREAMBLE, WindowSummary
from rotscope_analyzers.tokens.prices import Rates

_CALL_OUTPUT = 200  # tokens, of each call that reads again


class Opening(NamedTuple):
    """A moment before a call at which the window could have been cleared or compacted."""

    limit: int | None
    is_new_task: bool


class Replays:
    """Each measure is replayed on top of those before it, so that nothing is saved twice."""

    def __init__(self, measures: Sequence[Measure]) -> None:
        self._measures = measures
        self._replays = [_CostReplay(frozenset(measures[:n])) for n in range(len(measures) + 1)]

    def savings(self, call: WindowSummary, opening: Opening | None) -> dict[Measure, float]:
        """What each measure saves on the next call."""
        if (rates := call.step.rates) is None:
            return {}
        costs = [replay.cost(call, rates, opening) for replay in self._replays]
        return {measure: costs[n] - costs[n + 1] for n, measure in enumerate(self._measures)}


class _CostReplay:
    def __init__(self, taken: frozenset[Measure]) -> None:
        self._taken = taken
        self._cut = 0.0  # tokens that the real window has and the replayed one lacks
        self._dead_cut = 0.0

    def cost(self, call: WindowSummary, rates: Rates, opening: Opening | None) -> float:
        """What the next call's input would have cost, with any calls that are added before it."""
        step, taken = call.step, self._taken
        new = min(sum(call.new.values()), step.input_tokens - step.cache_read_tokens)
        history = max(step.input_tokens - new - call.fixed, 0)
        if step.turn.compacted:
            self._cut = self._dead_cut = 0.0
        self._cut = min(self._cut, history)
        missed, fresh_rate = step.input_tokens - step.cache_read_tokens - new, step.fresh_rate
        if "steady_prefix" in taken and _prefix_was_rewritten(call):
            missed = max(missed - call.missed, 0)
        if "hour_cache" in taken and _could_last_an_hour(call, rates):
            fresh_rate = rates.cache_write_1h
            if call.miss == "pause" and call.pause <= LONG_LIFETIME:
                missed = max(missed - call.missed, 0)

        tokens, uncached = step.input_tokens - self._cut, new + max(missed - self._cut, 0)
        measure = self._due(call, tokens, opening) if opening else None
        extra = 0.0
        if measure and history - self._cut > 2 * REREAD_TOKENS:
            if measure == "compact":  # the model reads the window once more, and sums it up
                extra += (tokens - uncached) * rates.cache_read + (uncached - new) * fresh_rate
                extra += SUMMARY_TOKENS * rates.output
            self._cut, self._dead_cut = history - REREAD_TOKENS, call.dead
            tokens = step.input_tokens - self._cut
            uncached = new + max(missed - self._cut, REREAD_TOKENS)
            resend_rate = rates.cache_read if call.is_cached else fresh_rate
            extra += REREAD_CALLS * (tokens * resend_rate + _CALL_OUTPUT * rates.output)
        if "unused_servers" in taken:
            tokens -= call.unused
            uncached = min(uncached, tokens)
        return uncached * fresh_rate + (tokens - uncached) * rates.cache_read + extra

    def _due(self, call: WindowSummary, tokens: float, opening: Opening) -> Measure | None:
        if tokens < LARGE_WINDOW:
            return None
        if "clear_break" in self._taken and call.miss == "pause" and call.missed:
            return "clear_break"
        if "clear_task" in self._taken and opening.is_new_task:
            return "clear_task"
        dead_share = (call.dead - self._dead_cut) / tokens
        if "compact" in self._taken and reason_to_compact(round(tokens), dead_share, opening.limit):
            return "compact"
        return None


def _prefix_was_rewritten(call: WindowSummary) -> bool:
    edit = call.step.edit
    if not (edit and call.missed and call.miss == "cache_break") or call.step.turn.compacted:
        return False
    return any(block and block.part.category in PREAMBLE for block in (edit.old, edit.new))


def _could_last_an_hour(call: WindowSummary, rates: Rates) -> bool:
    is_on_offer = rates.cache_write_1h > rates.cache_write
    return is_on_offer and call.is_cached and call.lifetime < LONG_LIFETIME
