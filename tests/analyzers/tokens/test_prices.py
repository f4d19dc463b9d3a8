from datetime import UTC, datetime

import genai_prices
import pytest
from genai_prices.data_snapshot import get_snapshot

from rotscope_analyzers.builder import RunBuilder
from rotscope_analyzers.model import TurnInfo, Usage
from rotscope_analyzers.settings import ModelSettings
from rotscope_analyzers.tokens.prices import ModelPricing
from support.metered import SETTINGS, metered

WHEN = datetime(2026, 3, 1, 18, tzinfo=UTC)


@pytest.mark.parametrize("provider", ["anthropic", "openai", "google", "deepseek", "perplexity"])
@pytest.mark.parametrize("size", [30_000, 300_000])
def test_costs_equal_those_of_genai_prices(provider, size):
    usage = genai_prices.Usage(
        input_tokens=size, output_tokens=700, cache_read_tokens=9_000, cache_write_tokens=2_000
    )
    compared = 0
    for model in next(p for p in get_snapshot().providers if p.id == provider).models:
        builder = RunBuilder()
        info = TurnInfo(Usage(size, 700, 9_000, 2_000), model.id, provider, WHEN.timestamp())
        builder.record_turn([], info)
        ours = metered(builder.build("run")).totals().cost_usd
        if ours is not None and model.is_match(model.id):
            theirs = genai_prices.calc_price(
                usage, model.id, provider_id=provider, genai_request_timestamp=WHEN
            )
            assert ours == pytest.approx(float(theirs.total_price)), model.id
            compared += 1
    assert compared >= 2


@pytest.mark.parametrize(
    ("model", "provider", "same_as"),
    [
        ("GPT-4o-2024-08-06", "openai.chat", "gpt-4o"),
        ("openai:gpt-4o", None, "gpt-4o"),
        ("gemini/gemini-2.5-flash", "litellm", "gemini-2.5-flash"),
        ("models/gemini-2.5-flash", "gcp.vertex.agent", "gemini-2.5-flash"),
        ("deepseek-chat", "openai", "deepseek-chat"),
        ("anthropic.claude-3-haiku-20240307-v1:0", None, "claude-3-haiku-20240307"),
    ],
)
def test_a_model_is_found_however_it_is_spelt(model, provider, same_as):
    expected = ModelPricing(same_as, None, {}).rates(1_000, 0)
    assert ModelPricing(model, provider, {}).rates(1_000, 0).output == expected.output


@pytest.mark.parametrize(
    ("model", "provider"),
    [
        (None, None),
        ("llama3.1:8b", None),
        ("ollama/deepseek-r1", None),
        ("deepseek-r1", "ollama"),
        ("\ud800\0", "\0"),
        ("gpt-4o" * 9_999, None),
    ],
    ids=range(6),
)
def test_an_unlisted_or_local_model_has_no_price(model, provider):
    assert ModelPricing(model, provider, {}).rates(1_000, None) is None


def test_overrides_go_field_by_field_and_the_closest_name_wins():
    overrides = {
        "gpt-4o": ModelSettings(input=1),
        "gpt-*": ModelSettings(input=7, window=5_000),
        "*": ModelSettings(window=9),
    }
    pricing = ModelPricing("gpt-4o", None, overrides)
    rates = pricing.rates(1_000, None)
    assert (rates.input, pricing.declared_window) == (1e-6, 5_000)
    assert rates.output == ModelPricing("gpt-4o", None, {}).rates(1_000, None).output


@pytest.mark.parametrize("started_at", [float("nan"), 1e300, -1e18])
def test_an_impossible_time_still_gets_a_price(started_at):
    assert ModelPricing("gpt-4o", None, {}).rates(1_000, started_at).input > 0


def cost(usage, model, settings=SETTINGS, **info):
    builder = RunBuilder()
    builder.record_turn([], TurnInfo(usage, model, **info))
    return metered(builder.build("run"), settings).totals().cost_usd


def test_a_stated_cost_wins_over_the_list_but_not_over_the_settings():
    stated = Usage(100, 0, cost_usd=7)
    assert [cost(stated, model) for model in ("gpt-4o", "unlisted", "round")] == pytest.approx(
        [7, 7, 100]
    )


def test_claude_codes_default_model_costs_what_the_program_says():
    usage = Usage(12_558, 40, 12_048, 500, hour_write_tokens=500)
    assert cost(usage, "claude-opus-5-6") == pytest.approx(0.0072496)


def test_a_tier_and_a_search_have_prices_of_their_own():
    plain = cost(Usage(1_000, 10), "gpt-5")
    assert cost(Usage(1_000, 10, tier="flex"), "gpt-5") == pytest.approx(plain / 2)
    assert cost(Usage(1_000, 10, web_searches=2), "gpt-5") == pytest.approx(plain + 0.02)


@pytest.mark.parametrize(
    ("model", "server", "is_priced"),
    [
        ("deepseek-r1", "192.168.1.9:8000", False),
        ("deepseek-r1", "api.deepseek.com:443", True),
        ("gpt-4o", "localhost:4000", True),
    ],
)
def test_a_nearby_server_runs_open_models_and_relays_closed_ones(model, server, is_priced):
    assert (cost(Usage(100, 1), model, server=server) is not None) == is_priced
