import pytest

from rotscope_analyzers.model import Usage
from support.transcripts import category_and_text, gemini_call, run_of_json_lines, user_texts
from support.transcripts import gemini_message as message

HEADER = {"sessionId": "g", "projectHash": "p"}
ASK = message("1", "Fix it.")
TRY = message("2", "", 100, toolCalls=gemini_call("long output"))
DONE = message("3", "Done.", 200)


@pytest.mark.parametrize(
    "records",
    [
        [HEADER | {"messages": [ASK, TRY, {"type": "info", "content": "Update!"}, DONE]}],
        [HEADER, ASK, message("2", "", 0), {"$set": {"lastUpdated": "now"}}, TRY, DONE],
        [HEADER, ASK, TRY, {"$set": {"messages": [ASK, TRY, DONE]}}],
    ],
)
def test_the_file_and_the_log_give_the_same_run(records):
    run = run_of_json_lines(records)
    assert [turn.info.usage for turn in run.turns] == [Usage(100, 7, 3), Usage(200, 7, 3)]
    assert category_and_text(run.window(2)) == [
        "user: Fix it.",
        "tool_calls: {}",
        "tool_results: long output",
    ]
    assert not run.turns[1].compacted


def test_earlier_calls_keep_what_they_saw_before_masking():
    masked = message("2", "", 100, toolCalls=gemini_call("masked"))
    run = run_of_json_lines(
        [
            HEADER,
            ASK,
            TRY,
            DONE,
            {"$set": {"messages": [ASK, masked, DONE]}},
            message("4", "Bye.", 90),
        ]
    )
    assert [category_and_text(run.window(n))[2] for n in (2, 3)] == [
        "tool_results: long output",
        "tool_results: masked",
    ]
    assert run.turns[2].compacted


def test_rewind():
    run = run_of_json_lines(
        [HEADER, ASK, TRY, DONE, {"$rewindTo": "3"}, message("4", "Other.", 200)]
    )
    assert run.turns[1].abandoned
    assert category_and_text(run.window(3)) == category_and_text(run.window(2))


@pytest.mark.parametrize(
    ("output", "status", "flags"),
    [
        ("Exit Code: 2", "success", (True, False)),
        ("Exit Code: 0", "success", (False, False)),
        ("No such file", "error", (True, False)),
        ("Denied", "cancelled", (False, True)),
    ],
)
def test_outcome(output, status, flags):
    (result,) = run_of_json_lines(
        [HEADER, message("2", "", 9, toolCalls=gemini_call(output, status))]
    ).tail
    assert (result.part.is_error, result.part.injected) == flags


def test_referenced_files_are_not_the_users_words():
    parts = [
        {"text": "See @a"},
        {"text": "\n--- Content from referenced files ---"},
        {"text": "Never."},
    ]
    assert user_texts(run_of_json_lines([HEADER, message("1", parts), DONE])) == ["See @a"]


def test_a_sub_agents_folder_names_its_parent():
    child = run_of_json_lines(
        [{"sessionId": "h", "projectHash": "p", "kind": "subagent"}, DONE], "chats/g/h.jsonl"
    )
    assert child.parent_id == run_of_json_lines([HEADER, DONE]).id


def test_a_reply_is_in_the_next_window_and_a_notice_is_not():
    notice = {"id": "n", "type": "info", "content": "Update!"}
    rewritten = {"$set": {"messages": [ASK, notice, DONE]}}
    run = run_of_json_lines([HEADER, ASK, DONE, rewritten, message("4", "Bye.", 300)])
    assert category_and_text(run.window(2)) == ["user: Fix it.", "assistant: Done."]


def test_the_instruction_files_in_the_opening_note_are_memory():
    note = "<session_context>\nMay.\n<loaded_context>Use tabs.</loaded_context></session_context>"
    run = run_of_json_lines(
        [
            {"sessionId": "g", "projectHash": "p"},
            message("1", note),
            message("2", "Hi.", 50),
        ]
    )
    assert [(b.part.category, "tabs" in b.part.text) for b in run.window(1)] == [
        ("user", False),
        ("memory", True),
    ]


def test_a_message_of_an_unknown_type_in_a_whole_chat_is_counted():
    run = run_of_json_lines(
        [HEADER | {"messages": [ASK, {"type": "oracle", "content": "Hm."}, DONE]}]
    )
    assert run.warnings == ("Skipped records of a type that rotscope does not know: oracle (1).",)
