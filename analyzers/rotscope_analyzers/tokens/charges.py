"""What each call was charged: by the settings, else as the trace states, else by the price list."""

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import NamedTuple

from rotscope_analyzers.model import TurnInfo, Usage
from rotscope_analyzers.settings import ModelSettings
from rotscope_analyzers.tokens.prices import USUAL_RATES, ModelPricing, Rates

_MAX_NAME_CHARS = 100  # of a model's name in a warning


class Charge(NamedTuple):
    rates: Rates | None = None
    passes_cost: float = 0.0  # dollars, for the work on the provider's side


class Charges:
    def __init__(self, overrides: Mapping[str, ModelSettings]) -> None:
        self._overrides = overrides
        self._pricings: dict[tuple[str | None, ...], ModelPricing] = {}
        self._unpriced_models: dict[str, None] = {}  # an ordered set

    def pricing(self, model: str | None, info: TurnInfo) -> ModelPricing:
        other_name = info.other_model_name if model == info.model else None
        key = model, info.provider, other_name, info.server
        if key not in self._pricings:
            self._pricings[key] = ModelPricing(model, info.provider, self._overrides, *key[2:])
        return self._pricings[key]

    def charge(self, model: str | None, info: TurnInfo, usage: Usage) -> Charge:
        """The call's rates. A stated cost scales them, so that waste is priced as the call was."""
        pricing = self.pricing(model, info)
        rates = pricing.rates(usage.input_tokens or 0, info.started_at, usage.tier)
        if usage.cost_usd and not (rates and pricing.has_own_prices):
            base_rates = rates if rates and rates.cost(usage) else USUAL_RATES
            passes = sum(base_rates.cost(each.usage) for each in usage.passes)
            factor = usage.cost_usd / (base_rates.cost(usage) + passes)
            return Charge(base_rates.scaled(factor), passes * factor)
        if rates is None:
            self._note_unpriced(model)
            return Charge()
        costs = (self._pass_cost(p.model or model, info, p.usage) for p in usage.passes)
        return Charge(rates, sum(costs))

    def warnings(self) -> list[str]:
        return [
            f"The price of {name} is not known, so the cost leaves its calls out. Give `input` and "
            f"`output` under [models.{json.dumps(name, ensure_ascii=False)}] in the settings."
            for name in self._unpriced_models
        ]

    def _pass_cost(self, model: str | None, info: TurnInfo, usage: Usage) -> float:
        rates = self.pricing(model, info).rates(
            usage.input_tokens or 0, info.started_at, usage.tier
        )
        if rates is None:
            self._note_unpriced(model)
        return rates.cost(usage) if rates else 0.0

    def _note_unpriced(self, model: str | None) -> None:
        if model:
            self._unpriced_models[model[:_MAX_NAME_CHARS]] = None
