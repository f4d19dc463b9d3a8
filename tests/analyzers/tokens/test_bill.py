import pytest

from rotscope_analyzers.alarm import Waste
from rotscope_analyzers.tokens.meter import Meter
from support.metered import SETTINGS, Metered


def test_a_block_is_charged_for_each_turn_that_held_it():
    script = Metered().fetch(1_000).work(3).compact().work(2)
    assert script.meter().price([Waste(blocks={script.result(1): 1})]) == (3_000, 3_000)
    assert script.meter().price([Waste(blocks={script.result(1): 4})]) == (1_000, 1_000)


def test_a_cached_block_costs_its_full_price_only_once():
    script = Metered(cached=True).fetch(1_000).work(3)
    tokens, usd = script.meter().price([Waste(blocks={script.result(1): 1})])
    assert (tokens, usd) == (3_000, pytest.approx(1_000 + 100 + 100))


def test_a_token_that_is_blamed_twice_counts_once():
    script = Metered().fetch(1_000).work(3)
    block = script.result(1)
    wastes = [
        Waste(turns={3}, blocks={block: 2}),
        Waste(turns={3}, blocks={block: 3}, uncached={3: 500, 4: 1_100}),
    ]
    # The block on turn 2; all of turn 3; on turn 4 the block, and 100 more that missed the cache.
    assert script.meter().price(wastes) == (3_300, pytest.approx(1_000 + 1_200 + 1_000 + 90))


def test_waste_outside_the_run_is_nothing():
    assert Metered().work(2).meter().price([Waste({0, 9}, {99: 1, 0: 7}, {9: 10})]) == (0, 0)


def test_an_unknown_price_leaves_the_dollars_unknown():
    meter = Metered(model="home-made").work(2).meter()
    assert meter.price([Waste(turns={2})]) == (200, None)
    assert meter.savings() == (0, None)


def test_masking_saves_an_old_result_on_every_later_turn():
    # It enters on turn 2, is old by 12, and is masked with the batch of turn 15.
    meter = Metered().fetch(5_015).work(19, 10).meter()
    assert meter.savings() == (6 * 5_000, pytest.approx(6 * 5_000))


def test_masking_is_net_of_the_cache_that_it_breaks():
    meter = Metered(cached=True).fetch(5_015).work(19, 10).meter()
    behind = 12 * 10
    assert meter.savings() == (6 * 5_000, pytest.approx(6 * 5_000 * 0.1 - behind * 0.9))


def test_masking_that_would_cost_more_than_it_saves_is_not_counted():
    script = Metered(cached=True).fetch(200).fetch(40_000, category="memory").work(14, 10)
    assert script.meter().savings() == (0, 0)


def test_savings_are_the_same_whether_or_not_they_were_asked_for_on_the_way():
    script = Metered().fetch(5_015).fetch(3_015).work(22, 10).compact().work(8, 10)
    meter, seen = Meter(SETTINGS), []
    for turn in script.run().turns:
        meter.add(turn)
        seen.append(meter.savings()[0])
    assert seen[19] == 6 * 8_000
    assert seen[-1] == script.meter().savings()[0] == 10 * 8_000
    meter.mark_dead(script.result(1), "refuted", 3)  # so it is masked on turn 5, and not on 15
    assert meter.savings()[0] == 20 * 5_000 + 10 * 3_000
