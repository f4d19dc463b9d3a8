"""One call as the meter read it."""

from __future__ import annotations

from functools import cached_property

from msgspec import Struct

from rotscope_analyzers.model import Category, Turn, Usage
from rotscope_analyzers.tokens.prices import Rates
from rotscope_analyzers.tokens.window import Edit, WindowBlock


class MeteredCall(Struct, kw_only=True, dict=True):
    turn: Turn
    model: str | None
    input_tokens: int
    output_tokens: int
    cache_read_tokens: int
    cache_write_tokens: int
    estimated: bool  # the trace has no usable count of the input
    output_estimated: bool
    billed: bool  # a call that failed without a count cost nothing
    usage: Usage  # the counts above, with the rest that bears on the price
    rates: Rates | None
    passes_cost: float  # dollars, for the work on the provider's side
    visible: dict[Category, int]  # the blocks' sizes, before any scaling down
    visible_tokens: int
    new_blocks: list[WindowBlock]  # in the window for the first time
    new_tokens: int
    removed_blocks: list[WindowBlock]  # in the previous window, and not in this one
    edit: Edit | None  # None if the turn only appends to the window

    @property
    def number(self) -> int:
        return self.turn.number

    @property
    def scale(self) -> float:
        """The factor that fits the blocks' sizes to the count: 1, or less if they exceed it."""
        visible = self.visible_tokens
        return self.input_tokens / visible if visible > self.input_tokens else 1.0

    @cached_property
    def cost(self) -> float | None:
        if self.rates is None:
            return None
        return self.rates.cost(self.usage) + self.passes_cost if self.billed else 0.0

    @cached_property
    def fresh_rate(self) -> float:
        """What a token cost that was not read from the cache."""
        if self.rates is None or not self.billed:
            return 0.0
        fresh = self.input_tokens - self.cache_read_tokens
        return self.rates.uncached_cost(self.usage) / fresh if fresh else self.rates.input

    @cached_property
    def resend_rate(self) -> float:
        """What a token cost that an earlier call had sent too."""
        if self.rates is None or not self.billed:
            return 0.0
        resent = max(self.input_tokens - self.new_tokens * self.scale, self.cache_read_tokens)
        cached = self.cache_read_tokens / resent if resent else 0.0
        return cached * self.rates.cache_read + (1 - cached) * self.fresh_rate

    @cached_property
    def first_send_rate(self) -> float:
        """What a token cost that was new to this run. Another run may have put it in the cache."""
        new = self.new_tokens * self.scale
        if self.rates is None or not self.billed or not new:
            return self.fresh_rate
        uncached = min((self.input_tokens - self.cache_read_tokens) / new, 1.0)
        return uncached * self.fresh_rate + (1 - uncached) * self.rates.cache_read

    def is_comparable_with(self, other: MeteredCall) -> bool:
        """Whether one model's tokenizer counted both."""
        return not self.estimated and not other.estimated and self.model == other.model

    def composition(self) -> dict[Category, int]:
        """Tokens by category. They sum to `input_tokens` exactly."""
        visible, total = self.visible_tokens, self.input_tokens
        shares = dict(self.visible)
        if visible > total:
            shares = {category: size * total // visible for category, size in shares.items()}
            by_remainder = sorted(shares, key=lambda c: -(self.visible[c] * total % visible))
            for category in by_remainder[: total - sum(shares.values())]:
                shares[category] += 1
        else:
            shares["unattributed"] = shares.get("unattributed", 0) + total - visible
        return {category: size for category, size in shares.items() if size}
