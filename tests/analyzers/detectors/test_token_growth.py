import pytest
from msgspec.structs import replace

from rotscope_analyzers.analysis import Analysis, analyze
from rotscope_analyzers.model import Part
from support.metered import SETTINGS, Metered

KIND = "token_growth"


def test_a_spike_names_its_block_and_charges_for_sending_it_again():
    [found] = Metered().work(4, 500).fetch(40_000, tool="dump").work(3, 500).findings(KIND)
    assert (found.severity, found.origin_turn, found.turn, found.last_turn) == ("warning", 5, 6, 8)
    assert (found.tool, found.wasted_tokens, found.closed_turn) == ("dump", 80_000, None)
    assert [item.label for item in found.evidence] == ["asked", "entered"]


def test_a_spike_ends_when_its_block_leaves():
    [found] = Metered().work(4).fetch(40_000).work(2).compact().work(2).findings(KIND)
    assert found.closed_turn == 8


def test_a_spike_shows_without_content():
    script = Metered(unseen=2_000).work(4)
    script.unseen = 50_000
    [found] = script.work(2).findings(KIND)
    assert (found.severity, found.turn, found.evidence) == ("warning", 5, [])


def test_a_spike_in_a_subagent_is_no_warning():
    run = replace(Metered().work(4, 500).fetch(40_000).work(3, 500).run(), kind="subagent")
    assert [found.severity for found in analyze(run, SETTINGS).findings] == ["info"]


def test_ordinary_growth_is_quiet():
    assert Metered().work(40, 1_000).findings(KIND) == []


def test_large_but_even_steps_are_no_warning():
    assert "warning" not in Metered(model="home-made").work(6, 25_000).severities(KIND)


def test_a_document_that_the_user_pasted_is_no_warning():
    script = Metered().work(4).add(Part("user", "Here is the contract.", tokens=40_000))
    assert script.work(2).severities(KIND) == ["info"]


def test_the_first_real_count_is_no_spike():
    assert Metered(unseen=40_000).call(counted=False).work(4).findings(KIND) == []


def test_a_window_near_its_limit_says_how_many_turns_are_left():
    [found] = Metered().work(47, 2_000).findings(KIND)
    assert (found.severity, found.turn) == ("warning", 46)
    assert "92% of its 100,000 tokens, with room for 3 more turns" in found.summary


def test_fast_growth_warns_sooner_than_slow():
    assert Metered().work(11, 8_000).severities(KIND) == ["warning"]
    assert Metered().work(81, 1_000).severities(KIND) == ["info"]


def test_compacting_in_time_is_no_warning():
    [found] = Metered().work(47, 2_000).compact().call().findings(KIND)
    assert (found.severity, found.closed_turn) == ("info", 48)


@pytest.mark.parametrize("model", ["home-made", "gpt-4o"])
def test_a_limit_that_is_unknown_or_outgrown_is_not_held_against_the_run(model):
    assert Metered(model=model).work(30, 5_000).findings(KIND) == []


@pytest.mark.parametrize(
    "error",
    [
        "Error code: 400 - This model's maximum context length is 128000 tokens.",
        "context_length_exceeded",
        "litellm.ContextWindowExceededError",
        "prompt is too long: 208310 tokens > 200000 maximum",
        "The input token count (1200000) exceeds the maximum number of tokens allowed",
        "request (3204 tokens) exceeds the available context size (2048 tokens)",
        "输入长度超过了模型的上限",
    ],
)
def test_an_overflow_is_one_finding_until_a_call_gets_through(error):
    script = Metered().work(2).call(counted=False, error=error).call(counted=False, error=error)
    [found] = script.findings(KIND)
    assert (found.severity, found.turn, found.last_turn) == ("critical", 3, 4)
    [found] = script.compact().call().findings(KIND)
    assert (found.severity, found.closed_turn) == ("warning", 5)


@pytest.mark.parametrize(
    "error",
    [
        "Rate limit reached: 30000 tokens per minute. Reduce the prompt length or try later.",
        "context deadline exceeded",
        "Overloaded",
    ],
)
def test_other_failures_are_no_overflow(error):
    assert Metered().work(2).call(counted=False, error=error).findings(KIND) == []


def test_checking_after_every_turn_ends_with_the_same_figures():
    script, live = Metered(cached=True), Analysis(SETTINGS)
    for size in [500, 500, 500, 30_000, 30_000, 30_000, 500, None, 500]:
        if size is None:
            script.compact()
        else:
            script.fetch(size, "the same export" if size > 500 else None)
        live.update(script.run())
        live.status()
    report = live.report()
    assert {finding.kind for finding in report.findings} >= {KIND, "dead_weight"}
    whole = analyze(script.run(), SETTINGS)
    for field in ("findings", "turns", "totals", "events", "dead_blocks", "block_tokens"):
        assert getattr(report, field) == getattr(whole, field)
