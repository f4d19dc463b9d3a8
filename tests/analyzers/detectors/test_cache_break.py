import pytest

from rotscope_analyzers.analysis import analyze
from rotscope_analyzers.model import Part, TurnInfo, Usage
from support.metered import SETTINGS, Metered, prose

KIND = "cache_break"


def system(clock):
    return Part("system", f"{prose(200)} The time is {clock}.", tokens=10_000)


def warm(**options):
    return Metered(system("09:00"), **{"cached": True, **options}).work(3)


def edit(script, change):
    script.builder.sync(change([block.part for block in script.builder.window]))
    return script


def tick(script, clock, cache_read=0):
    return edit(script, lambda parts: [system(clock), *parts[1:]]).fetch(100, cache_read=cache_read)


def test_a_clock_in_the_system_prompt_is_quoted_where_it_changed():
    script = tick(tick(warm(), "09:05"), "09:06")
    [found] = script.findings(KIND)
    assert (found.severity, found.turn, found.last_turn, found.closed_turn) == (
        "warning",
        4,
        5,
        None,
    )
    assert [item.quote[-6:] for item in found.evidence] == ["09:00.", "09:05."]
    assert found.wasted_tokens == 10_200 + 10_300
    assert found.wasted_usd == pytest.approx(found.wasted_tokens * 0.9)
    assert script.work(1).findings(KIND)[0].closed_turn == 6


def test_it_is_cost_and_not_rot():
    assert analyze(tick(warm(), "09:05").run(), SETTINGS).verdict == "clean"


def test_a_warm_cache_is_quiet():
    assert warm().work(5).findings(KIND) == []


def test_a_change_that_kept_the_cache_is_quiet():
    assert tick(warm(), "09:05", cache_read=9_984).findings(KIND) == []


def test_a_trace_with_no_cache_counts_is_quiet():
    assert tick(warm(cached=False), "09:05", cache_read=None).findings(KIND) == []


def test_a_compaction_or_another_model_is_quiet():
    assert warm().compact().add(system("09:00")).call(cache_read=0).findings(KIND) == []
    assert warm().call(cache_read=0, model="gpt-4o").findings(KIND) == []


def test_a_tool_that_is_added_in_front():
    tool = Part("tool_definitions", "Looks up the weather.", "weather", tokens=80)
    [found] = edit(warm(), lambda parts: [tool, *parts]).call(cache_read=0).findings(KIND)
    assert "a tool definition (weather) was put into the prefix" in found.summary


def test_a_sliding_window():
    script = warm().work(6, 3_000)
    edit(script, lambda parts: [parts[0], *parts[3:]]).call(cache_read=10_000)
    [found] = script.findings(KIND)
    assert (found.severity, found.evidence[0].label) == ("warning", "removed")


def test_a_pause_is_told_from_a_change():
    script = warm()
    script.clock += 3_600
    [found] = tick(script, "10:00").findings(KIND)
    assert found.severity == "info"
    assert "expired" in found.summary


@pytest.mark.parametrize(("unseen", "severities"), [(20_000, ["info"]), (0, [])])
def test_a_miss_with_no_change_matters_only_if_part_of_the_prefix_is_unseen(unseen, severities):
    assert warm(unseen=unseen).call(cache_read=0).severities(KIND) == severities


@pytest.mark.parametrize(
    ("hour", "pause", "window", "why"),
    [
        (None, 900, 50_100, "expired"),
        (50_000, 900, 50_100, "may have changed"),
        (50_000, 4_000, 50_100, "expired"),
        (None, 10, 49_900, "may have changed"),
    ],
)
def test_a_miss_is_put_down_to_a_pause_only_if_the_cache_did_not_outlast_it(
    hour, pause, window, why
):
    script = Metered()
    script.builder.record_turn(
        [], TurnInfo(Usage(50_000, 0, 0, 50_000, hour), "round", started_at=1)
    )
    script.builder.record_turn(
        [], TurnInfo(Usage(window, 0, 0, window), "round", started_at=1 + pause)
    )
    [found] = script.findings("cache_break")
    assert why in found.summary
