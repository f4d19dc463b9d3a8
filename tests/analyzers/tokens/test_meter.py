import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rotscope_analyzers.alarm import Waste
from rotscope_analyzers.builder import RunBuilder
from rotscope_analyzers.model import Part, TurnInfo, Usage
from rotscope_analyzers.report import DeadBlock
from rotscope_analyzers.tokens.estimate import estimate
from support.metered import Metered, metered, prose


def turns_of(script):
    return script.meter().turns(script.run())


def counted_by(tokenizer, results, extra=lambda turn: 2_000):
    """The turns of a run whose provider counts `tokenizer(text)`, plus text that is not shown."""
    builder, total = RunBuilder(), 0
    for number, text in enumerate(results, 1):
        builder.add([Part("tool_results", text)])
        total += tokenizer(text)
        builder.record_turn([], TurnInfo(Usage(round(total) + extra(number))))
    run = builder.build("run")
    return metered(run).turns(run)


def test_what_the_trace_lacks_is_unattributed_and_the_rest_is_not_stretched():
    last = turns_of(Metered(unseen=9_000).work(2, 300))[-1]
    assert last.composition == {"user": 100, "tool_results": 300, "unattributed": 9_000}


def test_an_estimate_above_the_count_is_scaled_down():
    script = Metered(Part("system", "a", tokens=200), Part("user", "b", tokens=100), unseen=-200)
    assert turns_of(script.call())[0].composition == {"system": 67, "user": 33}


@pytest.mark.parametrize("ratio", [0.6, 1.3, 1.7])
def test_growth_calibrates_the_estimates(ratio):
    texts = [prose(400, seed) for seed in range(12)]
    turns = counted_by(lambda text: estimate(text) * ratio, texts)
    unattributed = [turn.composition["unattributed"] for turn in turns[3:]]
    assert max(unattributed) - min(unattributed) <= 5


def test_unseen_text_that_arrives_later_is_not_charged_to_a_block():
    texts = [prose(400, seed) for seed in range(8)]
    turns = counted_by(estimate, texts, extra=lambda turn: 2_000 if turn < 5 else 7_000)
    assert turns[-1].composition["unattributed"] == pytest.approx(7_000, abs=20)


@pytest.mark.parametrize(
    ("text", "tokens"),
    [("the quick brown fox jumps over the lazy dog ", 9), ("今天的会议改到下午三点。", 10)],
)
def test_the_estimate_suits_english_and_chinese(text, tokens):
    assert estimate(text * 20) == pytest.approx(tokens * 20, rel=0.15)


def test_an_image_takes_the_growth_that_the_text_leaves():
    builder = RunBuilder()
    builder.record_turn([], TurnInfo(Usage(500)))
    builder.add([Part("user", "What is this?", tokens=10), Part("media", "image/png")])
    builder.record_turn([], TurnInfo(Usage(2_110)))
    run = builder.build("run")
    assert metered(run).turns(run)[1].composition["media"] == 1_600


def test_a_missing_count_is_marked_and_is_no_shrinking_window():
    turns = turns_of(Metered(unseen=5_000).fetch(300).call(counted=False))
    assert [(t.input_tokens, t.tokens_estimated) for t in turns] == [(5_100, False), (5_400, True)]


@pytest.mark.parametrize(
    ("reported", "believed"),
    [(2, False), (None, False), (-5, False), (10**400, False), (350, True)],
)
def test_an_implausible_output_count_is_replaced_and_marked(reported, believed):
    builder = RunBuilder()
    builder.record_turn([Part("assistant", "reply", tokens=400)], TurnInfo(Usage(900, reported)))
    run = builder.build("run")
    turn = metered(run).turns(run)[0]
    assert (turn.output_tokens, turn.output_estimated) == (
        (350, False) if believed else (400, True)
    )


def test_each_kind_of_token_has_its_price():
    script = Metered().call(Part("assistant", "Done.", tokens=4), cache_read=60, cache_write=30)
    assert turns_of(script)[0].cost_usd == pytest.approx(10 * 1 + 60 * 0.1 + 30 * 2 + 4 * 5)


def test_a_refused_call_costs_nothing():
    script = Metered().call().call(counted=False, error="Overloaded", model=None)
    assert [turn.cost_usd for turn in turns_of(script)] == [100, 0]
    assert script.meter().totals().cost_usd == 100


def test_an_unknown_price_is_named_and_leaves_the_other_turns_their_cost():
    script = Metered().call().call(model="home-made")
    assert [(t.cost_usd, t.window_limit) for t in turns_of(script)] == [
        (100, 100_000),
        (None, None),
    ]
    meter = script.meter()
    assert (meter.totals().cost_usd, meter.totals().unpriced_turns) == (100, 1)
    assert ['[models."home-made"]' in warning for warning in meter.warnings()] == [True]


def test_a_listed_limit_that_the_run_outgrew_is_unknown():
    script = Metered(model="gpt-4o").work(2)
    assert turns_of(script)[0].window_limit == 128_000
    assert turns_of(script.fetch(150_000).call())[0].window_limit is None


def test_the_later_copy_is_the_duplicate_and_lowers_purity():
    script = Metered().fetch(200, "the price list").fetch(200, "the price list").call()
    assert script.meter().dead_blocks() == [DeadBlock(script.result(2), "duplicate", 3)]
    assert [turn.purity for turn in turns_of(script)] == [1, 1, 0.6]


def test_a_short_answer_given_twice_is_no_duplicate():
    assert not Metered().fetch(3, "OK").fetch(3, "OK").call().meter().dead_blocks()


@pytest.mark.parametrize(("second_body", "dead"), [(prose(900), 1), (prose(900, 1), 0)])
def test_a_new_time_stamp_does_not_hide_a_duplicate(second_body, dead):
    script = Metered().fetch(900, f"exported 2026-01-05T10:00:01 in 0.4s\n{prose(900)}")
    script.fetch(900, f"exported 2026-01-05T10:07:45 in 0.7s\n{second_body}").call()
    assert len(script.meter().dead_blocks()) == dead


def test_a_copy_is_live_again_once_its_original_has_left():
    script = Metered().fetch(200, "the price list").fetch(200, "the price list").call()
    original = script.result(1)
    script.builder.evict(lambda block: block.id == original)
    assert [turn.purity for turn in turns_of(script.call())] == [1, 1, 0.6, 1]
    assert not script.meter().dead_blocks()


def test_a_mark_counts_from_its_own_turn_and_refuted_outranks_the_rest():
    script = Metered().fetch(100).call().call().call()
    meter, block = script.meter(), script.result(1)
    meter.mark_dead(block, "superseded", 3)
    meter.mark_dead(block, "refuted", 4)
    meter.mark_dead(block, "superseded", 2)
    assert meter.dead_blocks() == [DeadBlock(block, "refuted", 3)]
    assert [turn.purity for turn in meter.turns(script.run())] == [1, 1, 0.5, 0.5]


def test_a_late_mark_does_not_rewrite_a_duplicate_that_has_left():
    script = Metered().fetch(200, "the price list").fetch(200, "the price list").call()
    meter = script.compact().call().meter()
    meter.mark_dead(script.result(2), "superseded", 3)
    assert [block.state for block in meter.dead_blocks()] == ["duplicate"]


def test_depth_is_what_follows_a_block_in_that_turn():
    meter = Metered().work(3, 250).compact().call().meter()
    assert [meter.depth(0, number) for number in (1, 2, 3, 4)] == [0, 250, 500, None]


def test_block_sizes_cover_the_tail():
    script = Metered().fetch(250)
    assert script.meter().block_tokens(script.run().tail) == [100, 0, 250]


def test_a_prefix_that_another_run_cached_is_wasted_at_the_cached_price():
    meter = Metered(Part("system", "Be brief.", tokens=100)).call(cache_read=90).meter()
    assert meter.price([Waste(blocks={0: 1})]) == (100, pytest.approx(10 + 90 * 0.1))


counts = st.none() | st.integers(-5, 3_000) | st.just(10**400)
parts = st.builds(
    Part,
    st.sampled_from(["system", "user", "tool_results", "media", "reasoning", "skills"]),
    st.sampled_from(["", "a", "\ud800\0", prose(80), prose(80, 1), "\1\2" * 900]),
    hidden=st.booleans(),
    tokens=counts,
)
calls = st.tuples(
    st.sampled_from(["add", "sync", "compact", "rewind"]),
    st.lists(parts, max_size=4),
    st.builds(Usage, counts, counts, counts, counts),
)


@settings(derandomize=True, deadline=None, max_examples=120, database=None)
@given(st.lists(calls, max_size=8))
def test_any_run_is_partitioned_exactly_and_wastes_no_more_than_it_spent(script):
    builder = RunBuilder()
    for edit, given_parts, usage in script:
        if edit == "compact":
            builder.compact(lambda block: block.id % 2 == 0)
        elif edit == "rewind":
            builder.rewind(len(builder.turns) // 2)
        (builder.sync if edit == "sync" else builder.add)(given_parts)
        builder.record_turn(given_parts[:1], TurnInfo(usage, "round"))
    run = builder.build("run")
    meter = metered(run)
    for turn in meter.turns(run):
        assert sum(turn.composition.values()) == turn.input_tokens
        assert all(size > 0 for size in turn.composition.values())
        assert turn.purity is None or 0 <= turn.purity <= 1
    totals = meter.totals()
    tokens, usd = meter.price([Waste(blocks={block.id: 1 for block in run.blocks()})])
    assert 0 <= tokens <= totals.input_tokens
    assert 0 <= meter.savings()[0] <= totals.input_tokens
    assert totals.unpriced_turns or -1e-6 <= usd <= (totals.cost_usd or 0) + 1e-6
    assert all(event.tokens >= 0 for event in meter.events())


def test_a_count_that_no_model_takes_is_a_warning():
    (warning,) = Metered(unseen=999_999_899).call().meter().warnings()
    assert "999,999,999 input tokens" in warning
