"""Put a price on waste, and on what masking would have saved."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from itertools import pairwise
from typing import NamedTuple

from rotscope_analyzers.alarm import Waste
from rotscope_analyzers.tokens.metered_call import MeteredCall
from rotscope_analyzers.tokens.window import NEVER, Window, WindowBlock

_KEPT_TURNS = 10  # results younger than this are left unmasked, unless they are dead
_MASK_EVERY = 5  # turns; masking on every turn would break the cache on every turn
_PLACEHOLDER = 15  # tokens that stand in for a masked result


class _Masking(NamedTuple):
    """What masking one batch saves, once `present` times the latest running sum is added."""

    tokens: float
    dollars: float
    present: int  # the masked tokens that are still in the window


class Bill:
    """Running sums over the calls, so that a stretch of any length is priced in one step."""

    def __init__(self, window: Window) -> None:
        self._window = window
        self._changes_read = 0
        self._due: dict[int, set[WindowBlock]] = defaultdict(set)
        self._due_of: dict[WindowBlock, int] = {}
        self._maskings: dict[int, _Masking] = {}
        self._steps: list[MeteredCall] = []
        # Each is a sum over the turns up to its index.
        self._sends = [0.0]  # how often a token in the window was sent
        self._resend_cost = [0.0]  # and what that cost
        self._unpriced = [0]
        self._entered = [0]

    def add(self, step: MeteredCall) -> None:
        share = step.scale if step.billed else 0.0
        self._steps.append(step)
        self._sends.append(self._sends[-1] + share)
        self._resend_cost.append(self._resend_cost[-1] + share * step.resend_rate)
        self._unpriced.append(self._unpriced[-1] + (step.billed and step.rates is None))
        self._entered.append(self._entered[-1] + step.new_tokens)

    def price(self, wastes: Iterable[Waste]) -> tuple[int, float | None]:
        """Tokens and dollars, counting once a token that several wastes blame."""
        waste = _union(wastes)
        stop = len(self._steps) + 1
        change: dict[int, int] = defaultdict(int)  # in the blamed size of the window, by turn
        fresh: dict[int, int] = defaultdict(int)  # the part of it that is sent for the first time
        for block_id, since in waste.blocks.items():
            if window_block := self._window.window_blocks.get(block_id):
                for turns_in in window_block.turn_ranges_within(since, stop):
                    change[turns_in.start] += window_block.tokens
                    change[turns_in.stop] -= window_block.tokens
                    if turns_in.start == window_block.entered:
                        fresh[turns_in.start] += window_block.tokens
        special = {n for n in (*waste.turns, *waste.uncached) if 1 <= n < stop}
        edges = sorted({*change, *special, *(number + 1 for number in special)})

        tokens = dollars = 0.0
        size = unpriced = 0
        for first, end in pairwise(edges):
            size += change.get(first, 0)
            if not size and first not in special:
                continue
            step = self._steps[first - 1]
            unpriced += self._unpriced[end - 1] - self._unpriced[first - 1]
            if first in waste.turns:
                tokens += step.input_tokens + step.output_tokens if step.billed else 0
                dollars += step.cost or 0.0
                continue
            sent = size * (self._sends[end - 1] - self._sends[first - 1])
            tokens += sent
            dollars += size * (self._resend_cost[end - 1] - self._resend_cost[first - 1])
            if first in fresh:
                dollars += fresh[first] * step.scale * (step.first_send_rate - step.resend_rate)
            if (missed := waste.uncached.get(first, 0) - sent) > 0:
                tokens += missed
                if step.rates:
                    dollars += missed * max(step.fresh_rate - step.rates.cache_read, 0.0)
        unknown = unpriced or (not tokens and self._unpriced[-1])
        return round(tokens), None if unknown else dollars

    def savings(self) -> tuple[int, float | None]:
        """Mask dead and old results in batches, wherever that pays for the cache it breaks."""
        self._refile()
        tokens = dollars = 0.0
        sends, cost = self._sends[-1], self._resend_cost[-1]
        for number in range(_MASK_EVERY, len(self._steps) + 1, _MASK_EVERY):
            if number not in self._maskings:
                self._maskings[number] = self._masking(number)
            masking = self._maskings[number]
            if (net := masking.dollars + masking.present * cost) >= 0:
                tokens += masking.tokens + masking.present * sends
                dollars += net
        return round(tokens), None if self._unpriced[-1] else dollars

    def _refile(self) -> None:
        """Put each block that has changed under the turn at which it would be masked."""
        for window_block in self._window.changes[self._changes_read :]:
            if old := self._due_of.pop(window_block, None):
                self._due[old].remove(window_block)
                self._maskings.pop(old, None)
            if window_block.turn_ranges and _is_maskable(window_block):
                died = window_block.dead.start if window_block.dead.stop == NEVER else NEVER
                first = max(window_block.entered + 1, min(died, window_block.entered + _KEPT_TURNS))
                number = self._due_of[window_block] = first + -first % _MASK_EVERY
                self._due[number].add(window_block)
                self._maskings.pop(number, None)
        self._changes_read = len(self._window.changes)

    def _masking(self, number: int) -> _Masking:
        batch = sorted((t for t in self._due[number] if t.is_in(number)), key=lambda t: t.block.id)
        tokens, present = 0.0, 0
        dollars = -self._cost_of_breaking_cache(batch, number) if batch else 0.0
        for window_block in batch:
            size = window_block.tokens - _PLACEHOLDER
            for turns_in in window_block.turn_ranges_within(number, NEVER):
                end = 0 if turns_in.stop == NEVER else turns_in.stop - 1
                present += size * (turns_in.stop == NEVER)
                tokens += size * (self._sends[end] - self._sends[turns_in.start - 1])
                dollars += size * (self._resend_cost[end] - self._resend_cost[turns_in.start - 1])
        return _Masking(tokens, dollars, present)

    def _cost_of_breaking_cache(self, masked: list[WindowBlock], number: int) -> float:
        """All that follows the earliest masked block is sent afresh, once."""
        step = self._steps[number - 1]
        earliest = min(window_block.entered for window_block in masked)
        behind = min(self._entered[number - 1] - self._entered[earliest - 1], step.input_tokens)
        behind -= sum(window_block.tokens for window_block in masked)
        return max(behind, 0) * max(step.fresh_rate - step.resend_rate, 0.0)


def _is_maskable(window_block: WindowBlock) -> bool:
    is_result = window_block.block.part.category in ("tool_results", "retrieved")
    return is_result and window_block.tokens > 4 * _PLACEHOLDER


def _union(wastes: Iterable[Waste]) -> Waste:
    union = Waste()
    for waste in wastes:
        union.turns |= waste.turns
        for block_id, since in waste.blocks.items():
            union.blocks[block_id] = min(since, union.blocks.get(block_id, since))
        for number, tokens in waste.uncached.items():
            union.uncached[number] = max(tokens, union.uncached.get(number, 0))
    return union
