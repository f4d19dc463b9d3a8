"""What a call's history shows outranks its clock and its ids."""

import pytest

from rotscope_collector.assembly.shared_ids import MAX_CHATS_PER_ID, WARNINGS
from support.telemetry import Recording, answer, ask, removed, say, shape, texts

SYSTEM = "You are the help desk of a city library. Look things up before you answer."


@pytest.fixture
def recording():
    return Recording()


@pytest.mark.parametrize("scope", [{}, {"conversation": "c"}, {"trace": "t"}])
@pytest.mark.parametrize("slides", [False, True])
@pytest.mark.parametrize(
    "times",
    [[0, -29, 2, -27, 4, -25], [0, 3601, 3602, 3, 4, 3605], [5, 4, 3, 2, 1, 0], [0] * 6],
)
def test_turns_follow_their_histories_whatever_the_clocks_say(recording, scope, slides, times):
    chat = recording.chat(SYSTEM, "Go through my loans.", **scope)
    for n, at in enumerate(times):
        call_id = f"call_7f3a9c1e5b2d4f6{n}"
        chat.turn(ask(call_id, card=n), answer(call_id, f"Loan {n} is due."), at=at)
        if slides and n > 1:
            del chat.history[2:4]
    recording.spans.reverse()

    (run,) = recording.runs()

    assert texts(run, "tool_results") == [f"Loan {n} is due." for n in range(5)]
    assert [turn.info.started_at - run.turns[0].info.started_at for turn in run.turns] == [
        at - times[0] for at in times
    ]
    assert bool(removed(run)) == slides


@pytest.mark.parametrize("trace", [None, "t"])
@pytest.mark.parametrize("greeting", [(), (say("assistant", "Hello, how can I help?"),)])
def test_chats_that_share_a_conversation_id_stay_apart(recording, trace, greeting):
    for n, turns in enumerate((2, 1, 1, 3)):
        chat = recording.chat(SYSTEM, conversation="default", trace=trace)
        chat.history += [*greeting, say("user", f"When is loan {n} due?")]
        for turn in range(turns):
            chat.turn(f"Loan {n} is due on day {turn}.", "Are you sure?")

    runs = recording.runs()

    assert shape(runs) == [("main", 2), ("main", 1), ("main", 1), ("main", 3)]
    assert {run.warnings for run in runs} == {(WARNINGS["conversation"],)}


def test_a_chat_during_a_pause_of_another_is_not_its_sub_agent(recording):
    slow = recording.chat(SYSTEM, "Renew my atlas.", conversation="default")
    slow.turn(ask("a", book="atlas"), answer("a", "Renewed."))
    quick = recording.chat(SYSTEM, "When do you close?", conversation="default")
    quick.turn("At six.", "And on Sunday?")
    quick.turn("At noon.")
    slow.turn("It is renewed.")
    assert shape(recording.runs()) == [("main", 2)] * 2


@pytest.mark.parametrize("kind", WARNINGS)
def test_many_lone_calls_under_one_id_are_chats_of_their_own(recording, kind):
    for n in range(MAX_CHATS_PER_ID + 1):
        recording.chat(SYSTEM, f"When is loan {n} due?", **{kind: "default"}).turn(f"On day {n}.")
    runs = recording.runs()
    assert shape(runs) == [("main", 1)] * (MAX_CHATS_PER_ID + 1)
    assert {run.warnings for run in runs} == {(WARNINGS[kind],)}


@pytest.mark.parametrize(
    "window",
    [
        ["Summary of the conversation so far: the reader wants an atlas."],
        ["Renew my atlas.", "The atlas was found on shelf nine."],
        ["You said this. The atlas can be renewed until March. Go on."],
    ],
)
def test_a_new_window_that_knows_of_the_old_one_goes_on_with_its_run(recording, window):
    chat = recording.chat(SYSTEM, "Renew my atlas.", conversation="c")
    chat.turn(ask("a"), answer("a", "shelf 9"))
    chat.turn("The atlas can be renewed until March.")
    recording.chat(SYSTEM, *window, conversation="c").turn("Renewed.")
    (run,) = recording.runs()
    assert (len(run.turns), run.warnings) == (3, ())


def test_many_sub_agents_do_not_make_a_trace_shared(recording):
    chat = recording.chat(SYSTEM, "Find every book.", trace="t")
    for n in range(MAX_CHATS_PER_ID + 1):
        chat.turn(ask(f"d{n}", "delegate"), answer(f"d{n}", "Found it."))
        child = recording.chat("You search the catalogue.", f"Find book {n}.", trace="t")
        child.turn(ask(f"s{n}"), answer(f"s{n}", "shelf 9"))
        child.turn("Found it.")
    main, *children = recording.runs()
    assert {(run.kind, run.parent_id, run.warnings) for run in children} == {
        ("subagent", main.id, ())
    }
