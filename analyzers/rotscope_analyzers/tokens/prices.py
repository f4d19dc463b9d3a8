"""What a model charges and how much it can hold: genai-prices, under the user's overrides."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime, time
from decimal import Decimal
from fnmatch import fnmatchcase
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from msgspec import Struct
from msgspec.structs import astuple

from rotscope_analyzers.model import Usage
from rotscope_analyzers.settings import ModelSettings
from rotscope_analyzers.tokens.price_list import LARGE_WINDOW_SUFFIX, look_up

if TYPE_CHECKING:
    from genai_prices.types import TieredPrices

Prices = tuple[tuple[str, Decimal | float], ...]  # pairs of a kind and its price

_OVERRIDABLE = ("input", "output", "cache_read", "cache_write")
# Each kind of token, and the kind whose rate it has when none of its own is known.
_FALLBACK_KINDS = {
    "cache_read": "input",
    "cache_write": "input",
    "cache_write_1h": "cache_write",
    "input_audio": "input",
    "output_audio": "output",
}
_HOUR_WRITE_FACTOR = 2  # times the input rate: what Anthropic charges for a one-hour write


class Rates(Struct, frozen=True):
    """Dollars per token, per request and per search."""

    input: float
    output: float
    cache_read: float
    cache_write: float
    cache_write_1h: float
    input_audio: float
    output_audio: float
    request: float = 0.0
    web_search: float = 0.0

    def cost(self, usage: Usage) -> float:
        """Dollars for one pass of a model."""
        output = usage.output_tokens or 0
        audio = min(usage.audio_output_tokens or 0, output)
        return (
            (usage.cache_read_tokens or 0) * self.cache_read
            + self.uncached_cost(usage)
            + (output - audio) * self.output
            + audio * self.output_audio
            + (usage.web_searches or 0) * self.web_search
            + self.request
        )

    def uncached_cost(self, usage: Usage) -> float:
        """Dollars for the input that was not read from the cache."""
        fresh = max((usage.input_tokens or 0) - (usage.cache_read_tokens or 0), 0)
        written = min(usage.cache_write_tokens or 0, fresh)
        for_an_hour = min(usage.hour_write_tokens or 0, written)
        audio = min(usage.audio_input_tokens or 0, fresh - written)
        return (
            for_an_hour * self.cache_write_1h
            + (written - for_an_hour) * self.cache_write
            + audio * self.input_audio
            + (fresh - written - audio) * self.input
        )

    def scaled(self, factor: float) -> Rates:
        return Rates(*(rate * factor for rate in astuple(self)))


# Only their proportions count: they share out a stated cost of a model that is not listed.
USUAL_RATES = Rates(1e-6, 5e-6, 0.1e-6, 1.25e-6, 2e-6, 1e-6, 5e-6)


class ModelPricing:
    """One model's prices and window. Either may be unknown."""

    def __init__(
        self,
        model: str | None,
        provider: str | None,
        overrides: Mapping[str, ModelSettings],
        other_name: str | None = None,
        server: str | None = None,
    ) -> None:
        names = [name for name in (model, other_name) if name]
        own = _merged_overrides(names or [""], overrides)
        self._listed = next(filter(None, (look_up(n, provider, server) for n in names)), None)
        self._own_prices: Prices = tuple((kind, own[kind]) for kind in _OVERRIDABLE if kind in own)
        self.has_own_prices = bool(self._own_prices)  # from the user's settings
        self.declared_window: int | None = own.get("window")  # from the user's settings
        self.listed_window = self._listed.context_window if self._listed else None
        if any(name.lower().endswith(LARGE_WINDOW_SUFFIX) for name in names):
            self.listed_window = 1_000_000

    def rates(
        self, input_tokens: int, started_at: float | None, tier: str | None = None
    ) -> Rates | None:
        """The rates of one call: they can depend on its size, its date, its hour and its tier."""
        return _rates(self._listed_prices(input_tokens, started_at, tier), self._own_prices)

    def _listed_prices(self, size: int, started_at: float | None, tier: str | None) -> Prices:
        if self._listed is None:
            return ()
        # Each provider has its own word for a tier.
        context = dict.fromkeys(("speed", "service_tier", "processing"), tier) if tier else None
        prices = vars(self._listed.get_prices(_pricing_time(started_at), context)).items()
        return tuple(
            [(key, _price_at_size(price, size)) for key, price in prices if price is not None]
        )


def _price_at_size(price: Decimal | TieredPrices, size: int) -> Decimal:
    if isinstance(price, Decimal | float | int):
        return price
    return next((tier.price for tier in reversed(price.tiers) if size > tier.start), price.base)


@lru_cache(maxsize=256)
def _rates(listed_prices: Prices, own_prices: Prices) -> Rates | None:
    listed, own = ({k: float(v) for k, v in each} for each in (listed_prices, own_prices))
    prices = {
        k: listed[f"{k}_mtok"] for k in (*_OVERRIDABLE, *_FALLBACK_KINDS) if f"{k}_mtok" in listed
    }
    prices |= own
    if "input" not in prices or "output" not in prices:
        return None
    if "input" in own:
        prices["cache_write_1h"] = own["input"] * _HOUR_WRITE_FACTOR
    for kind, default in _FALLBACK_KINDS.items():
        prices.setdefault(kind, prices[default])
    return Rates(
        **{kind: price / 1e6 for kind, price in prices.items()},
        request=listed.get("requests_kcount", 0.0) / 1e3,
        web_search=listed.get("web_searches_kcount", 0.0) / 1e3,
    )


def _merged_overrides(names: list[str], overrides: Mapping[str, ModelSettings]) -> dict[str, Any]:
    """The entries that match, merged: the first name wins, an exact key, then the longer glob."""
    merged: dict[str, Any] = {}
    for name in map(str.lower, reversed(names)):
        keys = [key for key in overrides if key.lower() == name or fnmatchcase(name, key.lower())]
        for _, _, key in sorted((key.lower() == name, len(key), key) for key in keys):
            merged |= overrides[key].model_dump(exclude_none=True)
    return merged


def _pricing_time(started_at: float | None) -> datetime:
    if started_at is not None:
        with suppress(OverflowError, OSError, ValueError):
            return datetime.fromtimestamp(started_at, UTC)
    # A fixed hour, so that off-peak prices do not make two analyses of one file differ.
    return datetime.combine(datetime.now(UTC).date(), time(12), UTC)
