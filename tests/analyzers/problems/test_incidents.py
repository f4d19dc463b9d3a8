"""What one run gives to the problems: errors by their shape, rejected calls and corrections."""

import pytest

from rotscope_analyzers.analysis import analyze
from rotscope_analyzers.problems.occurrences import occurrences
from rotscope_analyzers.settings import AnalysisSettings
from rotscope_collector.readers.chat_run import ChatRun
from support import chats

REJECTED = (
    "The user doesn't want to proceed with this tool use. To tell you how to proceed, the user"
    " said:\n"
)


def report(*steps):
    """A step is a call with its result, or a message as its role and its text."""
    messages = chats.opening("Help me.")
    for number, step in enumerate(steps):
        said = len(step) == 2
        messages += [{"role": step[0], "content": step[1]}] if said else chats.step(number, *step)
    chat = ChatRun({"model": "gpt-4o"})
    chat.extend(messages)
    return analyze(chat.run(), AnalysisSettings())


def incident(*steps):
    (only,) = report(*steps).incidents
    return only


def bash(command, output, code=0):
    return "bash", {"command": command}, f"Exit code {code}\n{output}"


@pytest.mark.parametrize(
    ("one", "other", "shape"),
    [
        (
            ({"sku": "AB12"}, "Error: only 3 of AB12 left, but 5 asked"),
            ({"sku": "XY-9"}, "Error: only 0 of XY-9 left, but 1,200 asked"),
            "only … of … left, but … asked",
        ),
        (
            ({"name": "Mary Ann"}, "Error: no customer named Mary Ann. Did you mean Marianne?"),
            ({"name": "Bo"}, "Error: no customer named Bo."),
            "no customer named …",
        ),
        (
            ({"城市": "上海"}, "错误：上海的仓库在2026-03-01不发货"),
            ({"城市": "哈尔滨"}, "错误：哈尔滨的仓库在2026-04-11不发货"),
            "…的仓库在…不发货",
        ),
        (
            ({}, '{"error": {"message": "Card declined for $15.20"}, "request_id": "r-1"}'),
            ({}, '{"error": {"message": "Card declined for $7"}, "request_id": "r-2"}'),
            "Card declined for …",
        ),
        (
            ({}, "Error: the seats 12A, 12B, 14C1 are taken"),
            ({}, "Error: the seats 12A, 12B, 9D22 are taken"),
            "the seats … are taken",
        ),
    ],
)
def test_errors_that_differ_only_in_values_are_one(one, other, shape):
    first, second = (incident(("place_order", *call)) for call in (one, other))
    assert first.fingerprint == second.fingerprint
    assert first.title == f"place_order fails with “{shape}”"


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (("pay", {}, "Error: missing field 'amount'"), ("pay", {}, "Error: missing field 'card'")),
        (("pay", {}, "Error: HTTP 404 from bank"), ("pay", {}, "Error: HTTP 403 from bank")),
        (("get_user", {}, "Error: not found"), ("get_order", {}, "Error: not found")),
        (
            bash("python a.py", "ModuleNotFoundError: No module named 'yaml'", 1),
            bash("python a.py", "ModuleNotFoundError: No module named 'numpy'", 1),
        ),
    ],
)
def test_errors_with_different_causes_stay_apart(one, other):
    assert incident(one).fingerprint != incident(other).fingerprint


def test_an_error_that_names_its_cause_is_one_whichever_tool_gives_it():
    error = "Error: the voucher has expired for this account"
    assert incident(("pay", {}, error), ("change_order", {}, error)).count == 2


@pytest.mark.parametrize(
    "step",
    [
        bash("pytest", "FAILED test_a.py::test_x - AssertionError\n1 failed in 0.1s", 1),
        bash("ls docs/old", "ls: docs/old: No such file or directory", 2),
        ("get_order", {"order": "A1"}, '{"order": "A1", "status": "declined"}'),
        ("bash", {"command": "make"}, "<tool_use_error>Sibling tool call errored</tool_use_error>"),
    ],
)
def test_ordinary_work_is_no_incident(step):
    assert report(step).incidents == []


UNREAD = "Error: the draft has not been opened yet"


@pytest.mark.parametrize(
    ("steps", "words"),
    [
        ([("pay", {}, "Error: 503 Service Unavailable, try again later")], "Retry inside pay"),
        ([("get_plan", {"id": "P1007"}, "Error: plan P1007 not found")], "made the value up"),
        (
            [("pay", {"amount": 40}, "Error: the total is 55, but 40 was paid")],
            "work out the figure",
        ),
        (
            [
                ("send", {"draft": "d"}, UNREAD),
                ("open_draft", {"draft": "d"}, "Dear all"),
                ("send", {"draft": "d"}, "Sent."),
            ],
            "call open_draft before send",
        ),
        (
            [
                ("pay", {"order": "a", "method": "voucher"}, "Error: vouchers cannot pay fees"),
                ("pay", {"order": "a", "method": "card"}, "Paid."),
            ],
            "changed `method`",
        ),
        (
            [
                bash("python gen.py -v", "bash: python: command not found", 127),
                bash("python3 gen.py -v", "wrote it"),
            ],
            "Use `python3` in place of `python`.",
        ),
    ],
)
def test_the_fix_follows_from_the_error_and_from_what_worked(steps, words):
    assert words in incident(*steps).fix


def test_an_id_that_the_user_gave_is_no_guess():
    found = incident(
        ("user", "It is P1007."), ("get_plan", {"id": "P1007"}, "Error: P1007 not found")
    )
    assert "made the value up" not in found.fix


def test_a_rejected_call_is_named_by_its_command_and_quoted_with_the_reason():
    call = "bash", {"command": "cd app && git push origin main"}, f"{REJECTED}open a pull request"
    rejected, corrected = report(call).incidents
    assert (rejected.title, rejected.evidence.quote) == (
        "The user rejects git push",
        "open a pull request",
    )
    assert rejected.instruction == "Ask before you run `git push`, and wait for the answer."
    assert (corrected.kind, corrected.evidence.quote) == ("correction", "open a pull request")


@pytest.mark.parametrize(
    ("said", "answer", "counts"),
    [
        ("No, that's wrong, prices include tax.", "You're right, I was wrong about that.", True),
        ("不对，你说错了，价格是含税的。", "你说得对，是我搞错了。", True),
        ("No, that's wrong, prices include tax.", "The price list says that tax is extra.", False),
        ("Thanks, you too have a great day!", "Goodbye.", False),
    ],
)
def test_a_correction_takes_the_agents_assent(said, answer, counts):
    found = report(("assistant", "Tax comes on top."), ("user", said), ("assistant", answer))
    assert [each.kind for each in found.incidents] == ["correction"] * counts


def test_a_loop_on_an_error_is_that_errors_problem():
    found = report(*[("deploy", {"service": "a"}, "Error: the deploy key has expired")] * 4)
    (only,) = occurrences(found)
    assert {each.fingerprint for each in found.findings} == {only.fingerprint}
    assert (only.kind, only.severity, only.count) == ("tool_error", "warning", 4)


def test_an_errors_words_stay_inside_one_code_span():
    line = incident(("pay", {}, "Error: no `x`\n# Heading @notes.md `")).instruction
    assert "\n" not in line
    assert not any(mark in "".join(line.split("`")[::2]) for mark in "#@")


@pytest.mark.parametrize(
    ("step", "fix"),
    [
        (("find_guest", {"name": "Bo"}, "Error: guest not found"), "return near matches"),
        (bash("jq . a.json", "bash: jq: command not found", 127), "`jq` is not installed"),
    ],
)
def test_the_fix_for_something_missing_fits_what_is_missing(step, fix):
    assert fix in incident(("user", "I am Bo."), step).fix
