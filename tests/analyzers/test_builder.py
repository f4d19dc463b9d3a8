from hypothesis import given, settings
from hypothesis import strategies as st

from rotscope_analyzers.builder import RunBuilder
from rotscope_analyzers.model import Part, TurnInfo


def user(text):
    return Part("user", text)


def call(builder, *output):
    return builder.record_turn(output, TurnInfo())


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.lists(st.lists(st.sampled_from("abcde"), max_size=7), min_size=1, max_size=6))
def test_every_window_can_be_rebuilt_from_the_changes(windows):
    builder = RunBuilder()
    for window in windows:
        builder.sync([user(text) for text in window])
        call(builder, Part("assistant", "a"))
    run = builder.build("id")
    rebuilt = [[block.part.text for block in run.window(turn.number)] for turn in run.turns]
    assert rebuilt == windows


def test_a_result_belongs_to_the_turn_that_called_and_a_message_to_the_one_that_answers():
    builder = RunBuilder()
    builder.add([user("go")])
    call(builder, Part("tool_calls", "{}", "look", "c1"))
    builder.add([Part("tool_results", "seen", call_id="c1"), user("and?")])
    call(builder, Part("tool_calls", "{}", "look", "c2"))
    builder.add([Part("tool_results", "last", call_id="c2")])
    run = builder.build("id")
    turns = {block.part.text: (block.turn, block.part.name) for block in run.blocks()}
    assert (turns["seen"], turns["and?"]) == ((1, "look"), (2, None))
    assert [block.part.text for block in run.tail] == ["last"]


def test_a_changed_system_prompt_leaves_the_rest_in_place():
    builder = RunBuilder()
    for clock in ("9:00", "9:01"):
        builder.sync([Part("system", clock), user("go")])
        turn = call(builder)
    assert [(at, block.part.text) for at, block in turn.added] == [(0, "9:01")]
    assert [block.part.text for block in turn.removed] == ["9:00"]


def test_a_rewind_abandons_the_turns_that_it_skips():
    builder = RunBuilder()
    for text in ("one", "two"):
        builder.add([user(text)])
        call(builder, Part("assistant", f"re {text}"))
    builder.rewind(1)
    builder.add([user("three")])
    call(builder)
    run = builder.build("id")
    assert [turn.abandoned for turn in run.turns] == [False, True, False]
    assert [block.part.text for block in run.window(3)] == ["one", "re one", "three"]
