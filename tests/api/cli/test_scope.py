"""Attributes and outcomes of files, --outcomes, and the filters."""

import json
from pathlib import Path

import pytest

from support import chats


def save(name, day=None, **fields):
    messages = [{**m, "timestamp": day and f"{day}T12:00:00"} for m in chats.healthy()]
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_text(json.dumps({"messages": messages, "id": name, **fields}))


@pytest.fixture(autouse=True)
def runs(own_folder):
    save("runs/a.json", "2026-03-01", passed=True, user_id="ann", tags=["vip", "beta"])
    save("runs/b.json", "2026-03-05", reward=0.0, metadata={"plan": "金卡", "release": 2})
    save("runs/c.json", reward=0.5)


def analysed(cli, *options):
    done = cli("analyze", "runs", "-f", "json", *options)
    assert done.code == 0, done.err
    return {Path(run["source"]).stem: run for run in done.json["runs"]}, done.err


def test_a_chat_file_gives_its_attributes_and_outcome(cli):
    found, _ = analysed(cli)
    assert [(run["attributes"], run["outcome"]) for run in found.values()] == [
        ({"user": "ann", "tags": "vip,beta"}, {"passed": True, "score": None}),
        ({"plan": "金卡", "release": "2"}, {"passed": False, "score": 0.0}),
        ({}, {"passed": None, "score": 0.5}),
    ]


@pytest.mark.parametrize(
    ("options", "left"),
    [
        ("--where user=ann", "a"),
        ("--where tags=beta", "a"),
        ("--where plan=金卡 --where release=2", "b"),
        ("--where plan=金卡 --where user=ann", ""),
        ("--where outcome=failed --where outcome=unknown", "bc"),
        ("--since 2026-03-03", "b"),
        ("--until 2026-03-01", "a"),
        ("--until 2026-03-01T00:00", ""),
        ("--since 9999w", "ab"),
    ],
)
def test_filters(cli, options, left):
    found, notes = analysed(cli, *options.split())
    assert "".join(found) == left
    assert ("Left out 1 run with no time" in notes) == ("where" not in options)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--where usr=ann", "no run has the key 'usr'; the keys are model,"),
        ("--where user", "KEY=VALUE"),
        ("--where outcome=good", "passed, failed, unknown"),
        ("--since soon", "since takes a date"),
        ("--since 2026-03-05 --until 2026-03-01", "must come before"),
    ],
)
def test_a_wrong_filter_is_an_error(cli, options, message):
    done = cli("analyze", "runs", *options.split())
    assert (done.code, done.out) == (2, "")
    assert message in done.err


@pytest.mark.parametrize(
    "data",
    [
        b'{"file": "runs/a.json", "passed": false, "task": 7}\n{"file": "gone.json", "reward": 1}',
        b"Results, March\n\nfile,passed,task,score\na.json,0,7,NaN\ngone.json,1,,n/a\n",
        b'file,passed,task\na.json,no,7\ngone.json,1,"[\n {}\n]"\n',
        b"file,passed,task\na.json,fail,7\ngone.json,1,\n",
        "File; Passed; Task\r\nruns\\a.json; FALSE; 7\r\ngone.json;TRUE;\r\n;;\r\n".encode(
            "utf-16"
        ),
    ],
)
def test_a_file_of_outcomes_overrides_the_trace_and_its_spare_rows_are_counted(cli, data):
    Path("results").write_bytes(data)
    found, notes = analysed(cli, "--outcomes", "results", "--where", "task=7")
    assert {name: run["outcome"]["passed"] for name, run in found.items()} == {"a": False}
    assert "No run matches 1 of the 2 rows of outcomes, such as 'gone.json'" in notes


def test_outcomes_by_run_id(cli):
    Path("results.csv").write_text(f"run_id,score\n{analysed(cli)[0]['c']['id']},4.5\n")
    found, notes = analysed(cli, "--outcomes", "results.csv")
    assert (found["c"]["outcome"], notes) == ({"passed": None, "score": 4.5}, "")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("file,passed\na.json,maybe", "line 2: passed should be true or false, not 'maybe'"),
        ("name,passed\na.json,1", "needs a column file or run_id"),
        ("file,passed\n,1", "line 2 names no run"),
        ("file,ok\na.json,1", "holds no outcome"),
        ('{"file": "a", "passed": true}\n{"file": ', "not valid JSON at line 2"),
        ("", "holds no outcome"),
    ],
)
def test_a_bad_file_of_outcomes_is_refused(cli, text, message):
    Path("results").write_text(text)
    done = cli("analyze", "runs", "--outcomes", "results")
    assert done.code == 2
    assert "rotscope: results: " in done.err and message in done.err


def test_a_coding_agents_session_knows_its_project_and_branch(cli):
    reply = {"role": "assistant", "id": "m1", "content": "Hello."}
    common = {"sessionId": "s", "cwd": "C:\\code\\shop", "gitBranch": "fix-cart"}
    lines = [
        {"type": "user", "uuid": "1", "message": {"role": "user", "content": "Hi."}},
        {"type": "assistant", "uuid": "2", "parentUuid": "1", "message": reply},
    ]
    Path("runs/d.jsonl").write_text("\n".join(json.dumps(common | line) for line in lines))
    found, _ = analysed(cli, "--where", "project=shop")
    assert [run["attributes"] for run in found.values()] == [
        {"project": "shop", "folder": "C:\\code\\shop", "branch": "fix-cart"}
    ]
