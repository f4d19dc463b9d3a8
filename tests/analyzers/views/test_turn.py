import msgspec
import pytest
from msgspec.structs import replace

from rotscope_analyzers.analysis import analyze
from rotscope_analyzers.builder import RunBuilder
from rotscope_analyzers.model import Part, TurnInfo
from rotscope_analyzers.report import Belief, BeliefChange, DeadBlock
from rotscope_analyzers.settings import AnalysisSettings
from rotscope_analyzers.views.turn import MAX_SEGMENTS, turn_view
from support import chats
from support.reports import analysed, finding


def test_messages_come_newest_first_with_the_turns_own_result():
    view = turn_view(*analysed(chats.healthy()), 2)
    assert [(block.category, block.turn) for block in view.messages] == [
        ("tool_results", 2),
        ("tool_calls", 2),
        ("tool_results", 1),
        ("tool_calls", 1),
        ("user", 1),
        ("system", 1),
    ]
    assert [segment.block_id for segment in view.strip] == [0, 1, 2, 3]
    assert {block.id for block in view.entered.top} == {2, 3}


def test_pages_cover_every_message_once():
    run, report = analysed(chats.healthy(30))
    pages = [turn_view(run, report, 30, offset, 25) for offset in (0, 25, 50)]
    assert [block.id for page in pages for block in page.messages] == list(range(61, -1, -1))


@pytest.mark.parametrize("number", [0, -1, 6])
def test_a_turn_that_does_not_exist(number):
    with pytest.raises(IndexError, match="the run has 5"):
        turn_view(*analysed(chats.healthy()), number)


def test_a_block_is_dead_only_from_the_turn_that_killed_it():
    run, report = analysed(chats.healthy())
    report = replace(report, dead_blocks=[DeadBlock(3, "superseded", 4)])
    assert turn_view(run, report, 3).dead.count == 0
    assert [block.id for block in turn_view(run, report, 4).dead.top] == [3]


def test_a_rule_sinks_in_the_window_and_then_leaves_it():
    builder = RunBuilder()
    builder.add([Part("system", "Be brief."), Part("user", "Never touch prod.")])
    builder.record_turn([Part("assistant", "Understood. " * 50)], TurnInfo())
    builder.record_turn([Part("assistant", "Working.")], TurnInfo())
    builder.evict(lambda block: block.part.category == "user")
    builder.record_turn([Part("assistant", "Done.")], TurnInfo())
    run = builder.build("run")
    life = [BeliefChange(1, "stated"), BeliefChange(3, "evicted")]
    rule = Belief(kind="rule", text="Never touch prod.", speaker="user", block_id=1, history=life)
    report = replace(analyze(run, AnalysisSettings()), beliefs=[rule])
    first, second, third = (turn_view(run, report, number) for number in (1, 2, 3))
    assert second.rules[0].depth == first.rules[0].depth + report.block_tokens[2]
    assert second.rules[0].position < first.rules[0].position
    assert (third.rules[0].state, third.rules[0].position) == ("evicted", None)
    assert [block.text for block in third.left.top] == ["Never touch prod."]


def test_a_crowded_window_is_bounded_and_its_giant_stands_alone():
    messages = chats.healthy(500)
    messages[301]["content"] = "a very long log " * 20_000
    run, report = analysed(messages)
    view = turn_view(run, report, 500, limit=10**6)
    assert len(view.strip) <= MAX_SEGMENTS
    assert sum(segment.tokens for segment in view.strip) == view.largest.tokens
    giant = max(view.strip, key=lambda segment: segment.tokens)
    assert (giant.block_id, giant.blocks) == (301, 1)
    assert len(msgspec.json.encode(view)) < 100_000


def attempts(*commands, tool="shell"):
    steps = [chats.step(n, tool, {"command": c}, "exit 1") for n, c in enumerate(commands)]
    run, report = analysed([*chats.opening("Fix it."), *(m for step in steps for m in step)])
    return turn_view(run, report, len(commands)).attempt


def changes(attempt):
    return [piece for piece in attempt.pieces if piece[0] != "same"]


def test_the_diff_is_against_the_closest_earlier_call():
    attempt = attempts("pip install lxml --user", "ls -la /srv/data", "pip install lxml --force")
    assert (attempt.previous_turn, attempt.identical, attempt.same_result) == (1, False, True)
    assert changes(attempt) == [("removed", "user"), ("added", "force")]


def test_a_repeat_points_at_the_latest_of_its_equals():
    attempt = attempts("make", "make", "make")
    assert (attempt.previous_turn, attempt.identical) == (2, True)


def test_chinese_is_compared_by_character():
    assert changes(attempts("查询三月的订单", "查询四月的订单")) == [
        ("removed", "三"),
        ("added", "四"),
    ]


def test_an_unrelated_call_is_no_attempt():
    assert attempts("git log --oneline -n 3", "cat a b c d e") is None


@pytest.mark.parametrize("failed", [True, False])
def test_a_reworded_call_is_an_attempt_if_it_fails_in_the_same_way(failed):
    builder = RunBuilder()
    builder.add([Part("user", "Order it.")])
    for call_id, arguments in enumerate(["desks for the new office", "try again with tax"]):
        call = {"name": "order", "call_id": str(call_id)}
        builder.record_turn([Part("tool_calls", arguments, **call)], TurnInfo())
        builder.add([Part("tool_results", "The total is 80.", is_error=failed, **call)])
    run = builder.build("run")
    attempt = turn_view(run, analyze(run, AnalysisSettings()), 2).attempt
    assert (attempt and attempt.previous_turn) == (1 if failed else None)


def test_every_turn_under_a_loops_band_tells_of_the_loop():
    run, report = analysed(chats.healthy(8))
    report = replace(report, findings=[finding(origin=2, turn=3, last=6)])
    told = [number for number in range(1, 9) if turn_view(run, report, number).findings]
    assert told == [2, 3, 4, 5, 6]
