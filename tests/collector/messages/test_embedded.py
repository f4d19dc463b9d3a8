import json

import pytest

from rotscope_analyzers.model import Part
from rotscope_collector.messages import parse_message
from rotscope_collector.messages.result_category import recategorized
from support.transcripts import category_and_text, say


def categories(role, text):
    return " ".join(
        line.partition(":")[0] for line in category_and_text(parse_message(say(role, text)))
    )


@pytest.mark.parametrize(
    ("role", "text", "expected"),
    [
        ("user", "Context:\nThe valve.\n\nThe filter.\n\nQuestion: why?", "retrieved user"),
        ("user", "参考资料：\n阀门。\n\n问题：为什么？", "retrieved user"),
        ("user", "檢索結果：\n1. 閥門\n\n2. 濾網\n\n請回答", "retrieved user"),
        (
            "user",
            "Read:\n<documents>\n<document>a</document>\n</documents>\nWhy?",
            "user retrieved user",
        ),
        ("system", "Use the following context.\n<context>a</context>", "system retrieved"),
        (
            "system",
            "Hi.\n## Memory\n- vegan\n\n### Old\n- tea\n## Tone\nKind.",
            "system memory system",
        ),
        ("user", "Relevant memories:\n- vegan\n\nBook a table.", "memory user"),
        ("system", "你好。\n【长期记忆】\n- 吃素\n\n请简短。", "system memory system"),
        ("system", "Hi.\n<available_skills>\npdf\n</available_skills>", "system skills"),
        ("user", "# AGENTS.md instructions for /app\n\nUse tabs.", "memory"),
        ("user", "<system-reminder>\n# claudeMd\nUse tabs.</system-reminder>Go.", "memory user"),
        ("user", "<system-reminder>9:00</system-reminder>\nGo.", "user* user"),
        ("user", "[Request interrupted by user]", "user*"),
        ("user", "Summary of the conversation so far:\nA test fails.", "summary"),
        ("user", "Here is a summary of the conversation to date:\n\nA test fails.", "summary"),
        ("system", "以下是之前对话的摘要：测试失败。", "summary"),
        ("user", "<summary>A test fails.</summary>\nGo on.", "summary user"),
    ],
)
def test_embedded_text_is_split_off(role, text, expected):
    assert categories(role, text) == expected


@pytest.mark.parametrize(
    "text",
    [
        "Context: I am new here. Never touch prod.",
        "<context>I am new here.</context>\nHelp.",
        "## Memory\nIt leaks 2 GB an hour.",
        "#include <memory>\nwhy does </memory> not parse?",
        "```xml\n<document>a</document>\n```",
        "<details>\n<summary>Log</summary></details>",
        "<skill> is never closed",
        "Summary of the conversation with my landlord, please.",
        "Summary: the login page crashes.",
        "Skills:\n- Python\n\nImprove my CV.",
    ],
)
def test_a_persons_own_words_stay_whole(text):
    assert parse_message(say("user", text)) == [Part("user", text)]


def test_a_skill_is_named_and_a_listing_is_not():
    text = "<skill>\n<name>pdf</name>\n</skill>\n<skills>\n<name>pdf</name></skills>"
    assert [part.name for part in parse_message(say("user", text))] == ["pdf", None]


def test_reminders_leave_a_result_but_a_quoted_one_stays():
    note = "<system-reminder>Careful.</system-reminder>"
    parts = parse_message(say("tool", f"{note}\nline 1: {note} ok\n\n{note}\n"))
    assert category_and_text(parts) == [
        f"tool_results: line 1: {note} ok",
        f"user*: {note}",
        f"user*: {note}",
    ]


@pytest.mark.parametrize(
    ("tool", "arguments", "category", "name"),
    [
        ("Read", {"file_path": "/s/pdf/SKILL.md"}, "skills", "pdf"),
        ("sh", {"cmd": "sed -n '1,200p' s/pdf/SKILL.md"}, "skills", "pdf"),
        ("load_skill", {"name": "pdf"}, "skills", "pdf"),
        ("read_file", {"path": "AGENTS.md"}, "memory", "AGENTS.md"),
        ("memory", {"command": "view", "path": "/m"}, "memory", "/m"),
        ("searchMemories", {}, "memory", "searchMemories"),
        ("WebFetch", {"url": "http://a.test"}, "retrieved", "http://a.test"),
        ("search_knowledge_base", {}, "retrieved", "search_knowledge_base"),
        ("Edit", {"file_path": "AGENTS.md"}, "tool_results", None),
        ("sh", {"cmd": "cat AGENTS.md && make"}, "tool_results", None),
        ("memory", {"command": "create"}, "tool_results", None),
        ("get_memory_usage", {}, "tool_results", None),
        ("retrieve_customer", {}, "tool_results", None),
        ("search_flights", {}, "tool_results", None),
    ],
)
def test_a_result_is_filed_under_what_it_delivers(tool, arguments, category, name):
    call = Part("tool_calls", json.dumps(arguments), tool, "c")
    result = Part("tool_results", "text " * 50, call_id="c")
    assert recategorized(result, call) == Part(category, result.text, name, "c")
    failure = Part("tool_results", result.text, call_id="c", is_error=True)
    assert recategorized(failure, call) == failure
