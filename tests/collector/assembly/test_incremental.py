import random

import pytest

from rotscope_collector.assembly import assemble, incremental, pipeline
from rotscope_collector.assembly.incremental import Assembler
from support.telemetry import CAPTURE_NAMES, Recording, answer, ask, capture, parsed_records, say

SYSTEM = "You are the help desk of a city library. Look things up before you answer."
SCOPES = [{}, {"conversation": "c"}, {"trace": "t"}, {"conversation": "c", "trace": "t"}]


def assert_equal_at_each_step(found):
    assembler = Assembler(lambda _: False)
    for count, parsed in enumerate(found, 1):
        assembler.add([parsed])
        assert assembler.runs() == assemble(found[:count])


def eventful(seed, scope):
    rng, recording = random.Random(seed), Recording()
    chat = recording.chat(SYSTEM, "Go through my loans.", **scope)
    past = []
    for n in range(50):
        past.append(chat.fork())
        call_id = f"call_{rng.randbytes(9).hex()}"
        span = chat.turn(ask(call_id, card=n), answer(call_id, f"Loan {n} is due."))
        match rng.randrange(24):
            case 0:
                title = [say("system", "Write a title."), *chat.history[1:], say("user", "Title?")]
                recording.call(title, say("assistant", f"Loans {n}"), **scope)
            case 1:
                extra = {"gen_ai.usage.input_tokens": None, "error.type": "RateLimitError"}
                recording.call(chat.history, None, extra=extra, **scope)
            case 2:
                chat = rng.choice(past).fork()
            case 3:
                del chat.history[2:6]
            case 4:
                summary = f"The reader has been through {n} loans, and none of them is overdue."
                asked = [*chat.history, say("user", "Summarise this conversation.")]
                recording.call(asked, say("assistant", summary), **scope)
                chat.history = [chat.history[0], say("user", f"Summary: {summary}")]
            case 5:
                child = recording.chat("You search the catalogue.", f"Find book {n}.", **scope)
                for step in range(rng.choice([1, 3, 14])):
                    child.turn(ask(f"{call_id}{step}"), answer(f"{call_id}{step}", "shelf 9"))
            case 6:
                span.start_ns -= 3 * 10**9
                span.end_ns -= 3 * 10**9
            case 7 | 8 | 9:
                recording.tool("look_up", call_id, f"Loan {n} is due.", trace=scope.get("trace"))
            case 10:
                chat.turn(f"That was loan {n}.", "Go on.")
    return parsed_records(recording.spans)


@pytest.mark.parametrize("scope", SCOPES)
@pytest.mark.parametrize("seed", range(3))
def test_a_growing_conversation_is_assembled_as_if_at_once(monkeypatch, seed, scope):
    monkeypatch.setattr(incremental, "MIN_CALLS", 6)
    monkeypatch.setattr(incremental, "CONTEXT_CALLS", 8)
    assert_equal_at_each_step(eventful(seed, scope))


@pytest.mark.parametrize("name", CAPTURE_NAMES)
def test_so_is_every_capture(monkeypatch, name):
    monkeypatch.setattr(incremental, "MIN_CALLS", 3)
    monkeypatch.setattr(incremental, "OPEN_CALLS", 2)
    assert_equal_at_each_step(sorted(parsed_records(capture(name)), key=lambda d: d.end_ns))


@pytest.mark.parametrize("sent", ["everything", "what is new", "nothing"])
def test_one_more_turn_assembles_only_the_latest_calls(monkeypatch, sent):
    recording, history = Recording(), [say("user", "Go through my loans.")]
    for n in range(100):
        ids = {"gen_ai.response.id": f"resp_{n}", "gen_ai.request.previous_response.id": None}
        if sent == "what is new" and n:
            ids["gen_ai.request.previous_response.id"] = f"resp_{n - 1}"
        window = {"everything": history, "what is new": history[-1:]}.get(sent)
        recording.call(window, window and ask(f"c{n}"), "c", 100 + 50 * n, ids)
        history = [*history, ask(f"c{n}"), answer(f"c{n}", f"Loan {n} is due.")]
    found, assembler = parsed_records(recording.spans), Assembler(lambda _: False)
    assembler.add(found[:90])
    assembler.runs()
    sizes, link = [], pipeline.link
    monkeypatch.setattr(pipeline, "link", lambda calls: sizes.append(len(calls)) or link(calls))
    for parsed in found[90:]:
        assembler.add([parsed])
        runs = assembler.runs()
    assert max(sizes) < 40
    assert runs == assemble(found)
