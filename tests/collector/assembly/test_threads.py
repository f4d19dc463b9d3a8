import json

import pytest

from rotscope_collector.assembly import RecordParser, assemble_with_groups, links
from rotscope_collector.dialects import advice
from support.telemetry import Recording, answer, ask, parsed_records, removed, say, shape, texts

SYSTEM = "You are the help desk of a city library. Look things up before you answer."
SUMMARY = "The reader holds card 4471 and wants the atlas renewed until the end of March."
SCOPES = [{}, {"conversation": "c"}, {"trace": "t"}]


@pytest.fixture
def recording():
    return Recording()


def opening(recording, **scope):
    chat = recording.chat(SYSTEM, "Never pay a fine for me.", "My card is 4471.", **scope)
    chat.turn(ask("call_1", card=4471), answer("call_1", "Atlas of Rivers, due 3 March"))
    chat.turn("You have the Atlas of Rivers until 3 March.", "Can I keep it a few weeks longer?")
    chat.turn("Yes, it can be renewed until the end of March, if you wish.", "Please do.")
    return chat


def one_component(recording):
    groups = {}
    for parsed in parsed_records(recording.spans):
        groups.setdefault(parsed.group, []).append(parsed)
    joined, *rest = [links(members) for members in groups.values()]
    while near := [found for found in rest if found & joined]:
        joined = joined.union(*near)
        rest = [found for found in rest if found not in near]
    return not rest


@pytest.mark.parametrize("scope", SCOPES)
def test_conversations_that_open_alike_stay_apart(recording, scope):
    chats = [recording.chat(SYSTEM, "Hi", **scope) for _ in range(3)]
    for line in ("Hello!", "OK.", "OK."):
        for number, chat in enumerate(chats):
            chat.turn(line, f"Question {number}", seconds=2)

    runs = recording.runs()

    assert shape(runs) == [("main", 3)] * 3
    assert sorted(texts(run, "user")[1:] for run in runs) == [
        [f"Question {n}"] * 2 for n in range(3)
    ]


def test_a_system_prompt_may_change_on_every_call(recording):
    chat = recording.chat("Day 0.", "What is due this week for the card 4471, please?")
    for day in range(1, 4):
        chat.turn(ask(f"call_{day}", day=day), answer(f"call_{day}", "nothing"))
        chat.history[0] = say("system", f"Entirely new orders, number {day}")
    assert shape(recording.runs()) == [("main", 3)]


def test_a_lost_span_does_not_break_the_run(recording):
    opening(recording)
    del recording.spans[1]
    assert shape(recording.runs()) == [("main", 2)]


def test_an_id_on_a_late_root_changes_neither_the_run_nor_its_id(recording):
    root = recording.span("request", {"session.id": "c"}, seconds=9)
    opening(recording, parent=root)
    (whole,) = recording.runs()
    recording.spans.remove(root)
    (early,) = recording.runs()

    assert (early.conversation_id, whole.conversation_id) == (None, "c")
    assert (early.id, early.turns) == (whole.id, whole.turns)


@pytest.mark.parametrize(
    ("key", "expected"),
    [("ai.telemetry.metadata.chatId", "7"), ("session_id", "7"), ("thread_id", None)],
)
def test_an_application_may_spell_the_conversation_id_its_own_way(recording, key, expected):
    recording.call(None, None, extra={key: 7})
    assert recording.runs()[0].conversation_id == expected


@pytest.mark.parametrize("scope", SCOPES)
@pytest.mark.parametrize("last", [False, True])
def test_a_call_that_borrows_the_history_is_a_side_call(recording, scope, last):
    chat = opening(recording, **scope)
    borrowed = [say("system", "Write a title."), *chat.history[1:-1], say("user", "Title?")]
    recording.call(borrowed, say("assistant", "Atlas renewal"), **scope)
    if not last:
        chat.turn("Renewed.")

    main, side = recording.runs()

    assert shape([main, side]) == [("main", 3 if last else 4), ("side", 1)]
    assert (side.parent_id, side.parent_turn) == (main.id, 3)
    assert not removed(main)


def test_a_check_before_each_message_is_a_side_call_each_time(recording):
    chat = recording.chat(SYSTEM, "Hello there.", conversation="c", trace="t")
    for reply in ("Good morning.", "Until six.", None):
        checked = [say("system", "Answer SAFE or UNSAFE."), chat.history[-1]]
        recording.call(checked, say("assistant", "SAFE"), conversation="c", trace="t")
        if reply:
            chat.turn(reply, f"About {reply}")
    assert shape(recording.runs()) == [("main", 2), *[("side", 1)] * 3]


@pytest.mark.parametrize("scope", SCOPES)
@pytest.mark.parametrize("shown_as", ["messages", "text"])
@pytest.mark.parametrize("role", ["user", "assistant", "system"])
@pytest.mark.parametrize("kept", [1, 3])
def test_a_summary_compacts_the_run(recording, scope, shown_as, role, kept):
    chat = opening(recording, **scope)
    shown = [*chat.history[1:-1], say("user", "Summarise this conversation.")]
    if shown_as == "text":
        lines = [f"{m['role']}: {m['parts'][0].get('content', '')}" for m in chat.history[1:-1]]
        shown = [say("user", "\n".join(lines))]
    recording.call(
        [say("system", "You write summaries."), *shown], say("assistant", SUMMARY), **scope
    )
    chat.history = [chat.history[0], say(role, f"Summary so far: {SUMMARY}"), *chat.history[-kept:]]
    chat.turn("Renewed.", "Thanks.")
    chat.turn("You are welcome.")

    main, side = recording.runs()

    assert shape([main, side]) == [("main", 5), ("side", 1)]
    assert [turn.number for turn in main.turns if turn.compacted] == [4]
    assert [SUMMARY in text for text in texts(main, "summary")] == [True]
    assert any("Never pay" in part.text for part in removed(main))
    assert one_component(recording)


@pytest.mark.parametrize(("first", "compacted"), [(SUMMARY, True), ("My card is 4471.", False)])
def test_a_message_in_the_place_of_older_ones_is_their_summary(recording, first, compacted):
    chat = opening(recording, conversation="c")
    chat.history[1:-2] = [say("user", first)]
    chat.turn("Renewed.")
    (run,) = recording.runs()
    assert (run.turns[-1].compacted, texts(run, "summary")) == (compacted, [SUMMARY] * compacted)


def test_a_stage_that_is_handed_the_last_one_s_answer_is_no_compaction(recording):
    recording.chat("You research.", "Find the loan.", trace="t").turn(SUMMARY)
    recording.chat("You write letters to readers.", f"Notes: {SUMMARY}", trace="t").turn("Dear")
    assert not any(turn.compacted for run in recording.runs() for turn in run.turns)


def test_a_sliding_window_evicts_without_compacting(recording):
    chat = opening(recording, conversation="c")
    del chat.history[2:5]
    chat.turn("Renewed.")
    (run,) = recording.runs()

    assert [part.category for part in removed(run)] == ["user", "tool_calls", "tool_results"]
    assert not run.turns[-1].compacted


@pytest.mark.parametrize("tool_spans", [False, True])
@pytest.mark.parametrize("helper", [SYSTEM, "You search the catalogue."])
def test_each_delegation_is_a_sub_agent_though_it_shares_the_id(recording, tool_spans, helper):
    chat = recording.chat(SYSTEM, "Find two books.", conversation="c", trace="t")
    for name in ("a", "b"):
        chat.turn(ask(name, "delegate"), answer(name, "Found it on shelf nine."))
        place = {"trace": "t"}
        if tool_spans:
            place = {"parent": recording.tool("delegate", name, "done", trace="t", seconds=2.9)}
        child = recording.chat(helper, "Find a book.", conversation="c", **place)
        child.turn(ask(f"{name}1"), answer(f"{name}1", "shelf 9"))
        child.turn("Found it on shelf nine.")
    chat.turn("Both are on shelf nine.")

    runs = recording.runs()

    assert shape(runs) == [("main", 3), ("subagent", 2), ("subagent", 2)]
    assert [(run.parent_id, run.parent_turn) for run in runs[1:]] == [
        (runs[0].id, n) for n in (1, 2)
    ]


def test_a_sub_agent_that_is_handed_the_history_has_a_window_of_its_own(recording):
    chat = opening(recording, trace="t")
    handed = chat.fork(say("user", "Do the renewal."))
    chat.turn(ask("d", "delegate"), answer("d", "done"))
    handed.turn("Done.", parent=recording.tool("delegate", "d", "done", trace="t", seconds=2))
    chat.turn("Renewed.")
    assert shape(recording.runs()) == [("main", 5), ("subagent", 1)]


def test_a_branch_that_was_given_up_is_a_rewind(recording):
    chat = opening(recording)
    again = chat.fork()
    chat.turn("I paid the fine.", "What?")
    chat.turn("Sorry.")
    again.turn("Renewed.", "Thanks.")
    again.turn("You are welcome.")

    (run,) = recording.runs()

    assert [turn.number for turn in run.turns if turn.abandoned] == [4, 5]
    assert run.turns[5].rewound_to == 3
    assert "I paid the fine." not in [block.part.text for block in run.window(7)]


@pytest.mark.parametrize("recorded", [True, False])
@pytest.mark.parametrize("first", [True, False])
def test_a_failed_call_and_its_retry_are_both_turns(recording, recorded, first):
    chat = recording.chat(SYSTEM, "Hi", trace="t") if first else opening(recording, trace="t")
    extra = {"gen_ai.usage.input_tokens": None, "error.type": "RateLimitError"}
    recording.call(chat.history if recorded else None, None, extra=extra, trace="t")
    chat.turn("Renewed.")

    (run,) = recording.runs()

    assert [turn.info.error for turn in run.turns[-2:]] == ["RateLimitError", None]
    assert not removed(run)
    assert not any(turn.abandoned for turn in run.turns)


def test_two_libraries_record_each_of_two_like_calls(recording):
    for at, response in ((1, "msg_a"), (1.1, "msg_b")):
        extra = {"gen_ai.response.id": response}
        chat = recording.chat(SYSTEM, "Hi", trace="t", extra=extra)
        chat.turn("Hello!", at=at, seconds=4 - 2 * at, scope="library")
        recording.call(None, None, tokens=200, extra=extra, trace="t", at=at + 0.01, scope="sdk")

    runs = recording.runs()

    assert shape(runs) == [("main", 1)] * 2
    assert [texts(run, "assistant") for run in runs] == [["Hello!"]] * 2


def test_a_span_that_sums_up_the_calls_in_it_is_no_call(recording):
    opening(recording, parent=recording.call(None, None, tokens=1200, seconds=9))
    (run,) = recording.runs()
    assert [turn.info.usage.input_tokens for turn in run.turns] == [300, 500, 700]


@pytest.mark.parametrize(
    ("tokens", "expected"),
    [
        ([900, 1000, 120, 1100, 1200], [("main", 4), ("side", 1)]),
        ([900, 1000, 1100, 120], [("main", 3), ("side", 1)]),
        ([900, 9000, 1500, 1600, 1700], [("main", 5)]),
    ],
)
def test_with_content_off_a_dip_is_a_side_call_and_a_drop_is_not(recording, tokens, expected):
    for count in tokens:
        recording.call(None, None, conversation="c", tokens=count)
    assert shape(recording.runs()) == expected


@pytest.mark.parametrize(("second", "turns_of_history"), [(420, 3), (205, 1)])
def test_usage_tells_a_chained_call_from_a_fresh_one(recording, second, turns_of_history):
    for number, tokens in enumerate((200, second)):
        extra = {"gen_ai.response.id": f"resp_{number}", "gen_ai.usage.output_tokens": 200}
        messages = [say("user", f"Tell me story number {number}.")]
        recording.call(messages, say("assistant", "Once."), "c", tokens, extra)
    (run,) = recording.runs()
    assert len(run.window(2)) == turns_of_history


def test_a_chain_whose_start_is_missing_says_so(recording):
    recording.call([answer("a", "42")], say("assistant", "It is 42."))
    (run,) = recording.runs()
    assert (run.missing_history, run.warnings) == (True, (advice.MISSING_HISTORY,))


def test_a_retriever_span_marks_its_documents_in_the_prompt(recording):
    documents = [
        {"id": "p1", "content": "Loans last three weeks."},
        {"content": "Fines are 20p a day."},
    ]
    found = {"gen_ai.retrieval.documents": json.dumps(documents)}
    recording.span("search", {"gen_ai.operation.name": "retrieval"} | found, trace="t")
    prompt = "How long?\n1. Loans last three weeks.\n2. Fines are 20p a day.\nBe brief."
    recording.chat(SYSTEM, prompt, trace="t").turn("Three weeks.")

    (run,) = recording.runs()

    assert texts(run, "retrieved") == ["Loans last three weeks.", "2. Fines are 20p a day."]
    assert [text.split()[0] for text in texts(run, "user")] == ["How", "Be"]


def test_a_run_knows_its_first_file_and_its_traces(recording):
    opening(recording)
    record_parser = RecordParser()
    found = [record_parser.parse(span, f"{n}.pb") for n, span in enumerate(recording.spans)]

    ((run, groups),) = assemble_with_groups(found[::-1])

    assert (run.source, groups) == ("0.pb", {span.trace_id for span in recording.spans})
