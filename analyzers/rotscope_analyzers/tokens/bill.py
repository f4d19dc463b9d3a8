"""Put a price on waste, and on what masking would have saved."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from itertools import pairwise
from typing import NamedTuple

from rotscope_analyzers.alarm import Waste
from rotscope_analyzers.tokens.metered_call import MeteredCall
from rotscope_analyzers.tokens.window import NEVER, Window, WindowBlock

_UNMASKED_TURNS = 10  # results younger than this are left unmasked, unless they are dead
_MASK_EVERY = 5  # turns; masking on every turn would break the cache on every turn
_PLACEHOLDER_TOKENS = 15  # tokens that stand in for a masked result


class _BatchSaving(NamedTuple):
    """What masking one batch saves, once `tokens_in_window` times the latest sum is added."""

    tokens: float
    dollars: float
    tokens_in_window: int  # masked, and not yet gone from the window


class Bill:
    """Running sums over the calls, so that a stretch of any length is priced in one step."""

    def __init__(self, window: Window) -> None:
        self._window = window
        self._changes_read = 0
        self._batches: dict[int, set[WindowBlock]] = defaultdict(set)  # by the turn of masking
        self._batch_turn_of: dict[WindowBlock, int] = {}
        self._batch_savings: dict[int, _BatchSaving] = {}
        self._calls: list[MeteredCall] = []
        # Each is a sum over the turns up to its index.
        self._sends = [0.0]  # how often a token in the window was sent
        self._resend_cost = [0.0]  # and what that cost
        self._unpriced_calls = [0]
        self._new_tokens = [0]

    def add(self, call: MeteredCall) -> None:
        share = call.scale if call.billed else 0.0
        self._calls.append(call)
        self._sends.append(self._sends[-1] + share)
        self._resend_cost.append(self._resend_cost[-1] + share * call.resend_rate)
        self._unpriced_calls.append(self._unpriced_calls[-1] + (call.billed and call.rates is None))
        self._new_tokens.append(self._new_tokens[-1] + call.new_tokens)

    def price(self, wastes: Iterable[Waste]) -> tuple[int, float | None]:
        """Tokens and dollars, counting once a token that several wastes blame."""
        waste = _union(wastes)
        stop = len(self._calls) + 1
        change: dict[int, int] = defaultdict(int)  # in the blamed size of the window, by turn
        fresh: dict[int, int] = defaultdict(int)  # the part of it that is sent for the first time
        for block_id, since in waste.blocks.items():
            if window_block := self._window.window_blocks.get(block_id):
                for turns_in in window_block.turn_ranges_within(since, stop):
                    change[turns_in.start] += window_block.tokens
                    change[turns_in.stop] -= window_block.tokens
                    if turns_in.start == window_block.entered_turn:
                        fresh[turns_in.start] += window_block.tokens
        blamed_turns = {n for n in (*waste.turns, *waste.uncached) if 1 <= n < stop}
        edges = sorted({*change, *blamed_turns, *(number + 1 for number in blamed_turns)})

        tokens = dollars = 0.0
        size = unpriced = 0
        for first, end in pairwise(edges):
            size += change.get(first, 0)
            if not size and first not in blamed_turns:
                continue
            call = self._calls[first - 1]
            unpriced += self._unpriced_calls[end - 1] - self._unpriced_calls[first - 1]
            if first in waste.turns:
                tokens += call.input_tokens + call.output_tokens if call.billed else 0
                dollars += call.cost or 0.0
                continue
            sent = size * (self._sends[end - 1] - self._sends[first - 1])
            tokens += sent
            dollars += size * (self._resend_cost[end - 1] - self._resend_cost[first - 1])
            if first in fresh:
                dollars += fresh[first] * call.scale * (call.first_send_rate - call.resend_rate)
            if (missed := waste.uncached.get(first, 0) - sent) > 0:
                tokens += missed
                if call.rates:
                    dollars += missed * max(call.fresh_rate - call.rates.cache_read, 0.0)
        unknown = unpriced or (not tokens and self._unpriced_calls[-1])
        return round(tokens), None if unknown else dollars

    def savings(self) -> tuple[int, float | None]:
        """What masking dead and old results saves, in batches that pay for the cache they break."""
        self._update_batches()
        tokens = dollars = 0.0
        sends, cost = self._sends[-1], self._resend_cost[-1]
        for number in range(_MASK_EVERY, len(self._calls) + 1, _MASK_EVERY):
            if number not in self._batch_savings:
                self._batch_savings[number] = self._batch_saving(number)
            saving = self._batch_savings[number]
            if (net := saving.dollars + saving.tokens_in_window * cost) >= 0:
                tokens += saving.tokens + saving.tokens_in_window * sends
                dollars += net
        return round(tokens), None if self._unpriced_calls[-1] else dollars

    def _update_batches(self) -> None:
        """Put each block that has changed under the turn at which it would be masked."""
        for window_block in self._window.change_log[self._changes_read :]:
            if old_turn := self._batch_turn_of.pop(window_block, None):
                self._batches[old_turn].remove(window_block)
                self._batch_savings.pop(old_turn, None)
            if window_block.turn_ranges and _is_maskable(window_block):
                died = (
                    window_block.dead_turns.start
                    if window_block.dead_turns.stop == NEVER
                    else NEVER
                )
                first = max(
                    window_block.entered_turn + 1,
                    min(died, window_block.entered_turn + _UNMASKED_TURNS),
                )
                number = self._batch_turn_of[window_block] = first + -first % _MASK_EVERY
                self._batches[number].add(window_block)
                self._batch_savings.pop(number, None)
        self._changes_read = len(self._window.change_log)

    def _batch_saving(self, number: int) -> _BatchSaving:
        batch = sorted(
            (b for b in self._batches[number] if b.is_in(number)), key=lambda b: b.block.id
        )
        tokens, tokens_in_window = 0.0, 0
        dollars = -self._cost_of_breaking_cache(batch, number) if batch else 0.0
        for window_block in batch:
            size = window_block.tokens - _PLACEHOLDER_TOKENS
            for turns_in in window_block.turn_ranges_within(number, NEVER):
                end = 0 if turns_in.stop == NEVER else turns_in.stop - 1
                tokens_in_window += size * (turns_in.stop == NEVER)
                tokens += size * (self._sends[end] - self._sends[turns_in.start - 1])
                dollars += size * (self._resend_cost[end] - self._resend_cost[turns_in.start - 1])
        return _BatchSaving(tokens, dollars, tokens_in_window)

    def _cost_of_breaking_cache(self, masked: list[WindowBlock], number: int) -> float:
        """The extra dollars for sending all that follows the earliest masked block afresh, once."""
        call = self._calls[number - 1]
        earliest = min(window_block.entered_turn for window_block in masked)
        resent = min(
            self._new_tokens[number - 1] - self._new_tokens[earliest - 1], call.input_tokens
        )
        resent -= sum(window_block.tokens for window_block in masked)
        return max(resent, 0) * max(call.fresh_rate - call.resend_rate, 0.0)


def _is_maskable(window_block: WindowBlock) -> bool:
    is_result = window_block.block.part.category in ("tool_results", "retrieved")
    return is_result and window_block.tokens > 4 * _PLACEHOLDER_TOKENS


def _union(wastes: Iterable[Waste]) -> Waste:
    union = Waste()
    for waste in wastes:
        union.turns |= waste.turns
        for block_id, since in waste.blocks.items():
            union.blocks[block_id] = min(since, union.blocks.get(block_id, since))
        for number, tokens in waste.uncached.items():
            union.uncached[number] = max(tokens, union.uncached.get(number, 0))
    return union
