"""A token costs $1 to send, $0.10 from the cache and $5 to write."""

from collections import Counter
from random import Random

import pytest
from msgspec.structs import replace

from rotscope_analyzers.analysis import Analysis, analyze
from rotscope_analyzers.model import Part
from rotscope_analyzers.views.spend import spend
from rotscope_analyzers.views.summary import summarize
from support.metered import SETTINGS, Metered, prose


def view_of(story, agent=None):
    return spend([summarize(analyze(replace(story.run(), agent=agent), SETTINGS))])


def causes(story):
    return {each.cause: round(each.usd, 6) for each in view_of(story).causes if each.usd}


def savings(story, agent=None):
    return {each.measure: round(each.usd) for each in view_of(story, agent).savings}


def answer(story, tokens=0, **call):
    return story.call(Part("assistant", "Planned.", tokens=tokens), **call)


def test_each_part_of_the_window_pays_in_full_once_and_then_the_caches_rate():
    story = answer(Metered(unseen=1000, cached=True).fetch(500).fetch(200), tokens=10)
    assert causes(story) == {"prompt": 1000 + 200, "history": 120 + 550 + 200, "output": 50}
    (history,) = (each for each in view_of(story).causes if each.cause == "history")
    assert [(tool.key, round(tool.usd)) for tool in history.tools] == [("lookup", 750)]


def test_a_copy_is_dead_from_the_turn_that_it_enters():
    story = Metered(cached=True).fetch(500, prose(300)).fetch(500, prose(300)).fetch(100)
    assert causes(answer(story))["dead"] == 500 + 50


@pytest.mark.parametrize(("seconds", "cause"), [(400, "pause"), (100, "cache_break")])
def test_a_miss_is_charged_what_it_cost_over_a_hit(seconds, cause):
    story = Metered(cached=True).fetch(9_900).fetch(100)
    story.clock += seconds
    found = causes(answer(story, cache_read=0))
    assert found == {cause: 10_000 * 0.9, "history": 10_100 + 10 + 1000}


def test_a_run_that_never_cached_has_no_misses():
    story = Metered().fetch(9_900)
    story.clock += 400
    assert causes(answer(story)) == {"history": 10_100}


def after_a_break():
    story = answer(Metered(cached=True).fetch(65_900))
    story.clock += 4_000
    story.add(Part("user", "Go on with that.", tokens=1000))
    return story.fetch(0, cache_read=0).fetch(0)


def test_clearing_at_a_break_saves_the_refill_and_the_resending_less_the_rereading():
    cut, rereading = 66_000 - 20_000, 5 * (21_000 * 0.1 + 200 * 5)
    assert savings(after_a_break(), "codex") == {"clear_break": cut + cut * 0.1 - rereading}


def test_only_who_can_clear_is_told_to():
    assert "clear_break" not in savings(after_a_break())


def test_what_one_measure_cut_is_not_saved_again_by_the_next():
    story = answer(Metered(cached=True).fetch(89_900))  # due for compacting too
    story.clock += 4_000
    story.add(Part("user", "Go on with that.", tokens=1000)).fetch(0, cache_read=0).work(30, 0)
    assert list(savings(story, "codex")) == ["clear_break"]


def test_compacting_is_advised_only_where_it_pays():
    assert savings(Metered(cached=True).fetch(80_000).work(3, 0)) == {}
    assert savings(Metered(cached=True).fetch(80_000).work(30, 0))["compact"] > 0


def test_an_unused_server_is_told_from_a_used_one():
    tools = [Part("tool_definitions", "{}", f"mcp__{name}__get", tokens=1000) for name in "ab"]
    story = Metered(*tools, cached=True).fetch(10, tool="mcp__a__list").work(2)
    assert savings(story) == {"unused_servers": 1000 + 200}


@pytest.mark.parametrize("seed", range(8))
def test_the_causes_sum_to_the_cost_however_the_run_is_folded(seed):
    random, story = Random(seed), Metered(unseen=2000, cached=True)
    growing = Analysis(SETTINGS)
    for _ in range(40):
        story.clock += random.choice([0, 0, 0, 900])
        call = random.choice([{}, {}, {"cache_read": 0, "cache_write": 900}, {"counted": False}])
        story.fetch(random.randrange(9000), prose(200, random.randrange(9)), **call)
        if random.random() < 0.05:
            story.compact()
        growing.update(story.run())
        report = growing.report()
    assert report.spend == analyze(story.run(), SETTINGS).spend
    amounts = sum((Counter(part.causes) for part in report.spend), Counter())
    assert amounts.total() == pytest.approx(report.totals.cost_usd)
