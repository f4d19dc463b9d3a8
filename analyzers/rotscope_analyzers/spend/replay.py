"""Replay a run's calls with other habits, and price the difference net of the cache."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from rotscope_analyzers.outlook import LARGE_WINDOW, reason_to_compact
from rotscope_analyzers.spend.slices import REREAD_CALLS, REREAD_TOKENS, SUMMARY_TOKENS, Measure
from rotscope_analyzers.spend.window_summaries import LONG_LIFETIME, PREAMBLE, WindowSummary
from rotscope_analyzers.tokens.prices import Rates

_REREAD_OUTPUT_TOKENS = 200  # of each call that reads again


class ResetPoint(NamedTuple):
    """A moment before a call at which the window could have been cleared or compacted."""

    limit: int | None  # of the window, in tokens
    is_new_task: bool


class Replays:
    """Prices each measure on top of those before it, so that nothing is saved twice."""

    def __init__(self, measures: Sequence[Measure]) -> None:
        self._measures = measures
        self._replays = [_CostReplay(frozenset(measures[:n])) for n in range(len(measures) + 1)]

    def savings(self, summary: WindowSummary, reset: ResetPoint | None) -> dict[Measure, float]:
        """What each measure saves on the next call."""
        if (rates := summary.call.rates) is None:
            return {}
        costs = [replay.cost(summary, rates, reset) for replay in self._replays]
        return {measure: costs[n] - costs[n + 1] for n, measure in enumerate(self._measures)}


class _CostReplay:
    """Prices a run's calls in order, as if a set of measures had been taken."""

    def __init__(self, taken: frozenset[Measure]) -> None:
        self._taken = taken
        self._removed = 0.0  # tokens that the real window has and the replayed one lacks
        self._removed_dead = 0.0  # the dead tokens in the window at the last replayed reset

    def cost(self, summary: WindowSummary, rates: Rates, reset: ResetPoint | None) -> float:
        """What the next call's input would have cost, with any calls that are added before it."""
        call, taken = summary.call, self._taken
        new = min(sum(summary.new_by_source.values()), call.input_tokens - call.cache_read_tokens)
        history = max(call.input_tokens - new - summary.prompt_tokens, 0)
        if call.turn.compacted:
            self._removed = self._removed_dead = 0.0
        self._removed = min(self._removed, history)
        missed, fresh_rate = call.input_tokens - call.cache_read_tokens - new, call.fresh_rate
        if "steady_prefix" in taken and _prefix_was_rewritten(summary):
            missed = max(missed - summary.missed_tokens, 0)
        if "hour_cache" in taken and _could_last_an_hour(summary, rates):
            fresh_rate = rates.cache_write_1h
            if summary.miss_cause == "pause" and summary.pause_seconds <= LONG_LIFETIME:
                missed = max(missed - summary.missed_tokens, 0)

        tokens, uncached = call.input_tokens - self._removed, new + max(missed - self._removed, 0)
        measure = self._reset_measure(summary, tokens, reset) if reset else None
        extra = 0.0
        if measure and history - self._removed > 2 * REREAD_TOKENS:
            if measure == "compact":  # the model reads the window once more, and sums it up
                extra += (tokens - uncached) * rates.cache_read + (uncached - new) * fresh_rate
                extra += SUMMARY_TOKENS * rates.output
            self._removed, self._removed_dead = history - REREAD_TOKENS, summary.dead_tokens
            tokens = call.input_tokens - self._removed
            uncached = new + max(missed - self._removed, REREAD_TOKENS)
            resend_rate = rates.cache_read if summary.is_cached else fresh_rate
            extra += REREAD_CALLS * (tokens * resend_rate + _REREAD_OUTPUT_TOKENS * rates.output)
        if "unused_servers" in taken:
            tokens -= summary.unused_server_tokens
            uncached = min(uncached, tokens)
        return uncached * fresh_rate + (tokens - uncached) * rates.cache_read + extra

    def _reset_measure(
        self, summary: WindowSummary, tokens: float, reset: ResetPoint
    ) -> Measure | None:
        """The measure that would clear or compact the window before this call, if any."""
        if tokens < LARGE_WINDOW:
            return None
        if "clear_break" in self._taken and summary.miss_cause == "pause" and summary.missed_tokens:
            return "clear_break"
        if "clear_task" in self._taken and reset.is_new_task:
            return "clear_task"
        dead_share = (summary.dead_tokens - self._removed_dead) / tokens
        if "compact" in self._taken and reason_to_compact(round(tokens), dead_share, reset.limit):
            return "compact"
        return None


def _prefix_was_rewritten(summary: WindowSummary) -> bool:
    edit = summary.call.edit
    if (
        not (edit and summary.missed_tokens and summary.miss_cause == "cache_break")
        or summary.call.turn.compacted
    ):
        return False
    return any(block and block.part.category in PREAMBLE for block in (edit.old, edit.new))


def _could_last_an_hour(summary: WindowSummary, rates: Rates) -> bool:
    """True if the call used the short cache, and the model offers a one-hour cache."""
    is_on_offer = rates.cache_write_1h > rates.cache_write
    return is_on_offer and summary.is_cached and summary.cache_lifetime < LONG_LIFETIME
