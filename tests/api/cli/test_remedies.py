import json
import os
import subprocess
from pathlib import Path

import pytest

from support import chats
from support.serving import serve


@pytest.fixture(autouse=True)
def run_file(own_folder):
    chats.save(Path("run.json"), chats.poisoned())


def test_blame_finds_where_a_phrase_came_from(cli):
    arguments = "blame", "run.json", "--turn", 6, "--text", "475"
    best = cli(*arguments, "--format", "json").json["candidates"][0]
    assert best["turn"] == 2
    assert {"quote", "reason"} <= best.keys()
    assert cli(*arguments).out.splitlines()[2].startswith("  turn 2  ")


def test_brief_is_the_prompt_alone(cli):
    done = cli("brief", "run.json")
    assert (done.code, done.err) == (0, "")
    assert "Pay for order A17 with my saved card." in done.out
    assert "615" in done.out
    assert "go ahead" in done.out
    assert "go ahead" not in cli("brief", "run.json", "--turn", 2).out


def test_the_longest_run_is_taken_unless_one_is_named(cli):
    lines = [{"messages": chats.stuck(3)}, {"messages": chats.healthy(9)}]
    Path("two.jsonl").write_text("\n".join(map(json.dumps, lines)))
    short, long = (run["id"] for run in cli("analyze", "two.jsonl", "-f", "json").json["runs"])
    done = cli("brief", "two.jsonl")
    assert "Count the boxes" in done.out
    assert long in done.err
    assert "Deploy billing" in cli("brief", "two.jsonl", "--run", short[:8]).out
    assert f"they hold {short}, {long}" in cli("brief", "two.jsonl", "--run", "other").err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("blame run.json --turn 7", "there is no turn 7: the run has 6 turns"),
        ("brief run.json --turn 7", "there is no turn 7"),
        ("blame run.json --turn 0", "--turn"),
        ("brief absent.json", "absent.json: cannot be read"),
        ("brief 0123456789abcdef", "for a run in a file, give the file"),
    ],
)
def test_mistakes(cli, arguments, message):
    done = cli(*arguments.split())
    assert (done.code, done.out) == (2, "")
    assert message in done.err


def test_a_stored_run_gives_the_same_answers_with_and_without_a_collector(cli, tmp_path):
    (run,) = cli("analyze", "run.json", "-f", "json").json["runs"]

    def answers(*target):
        return cli("brief", *target), cli("blame", *target, "--turn", 6, "-f", "json")

    with serve(tmp_path) as server:
        cli("import", "run.json", "--db", server.db)
        live = answers(run["id"], "--db", server.db)
    assert live == answers(run["id"], "--db", server.db) == answers("run.json")


def pasted(cli, *arguments):
    """Run the hint of the last rotten run, with the words that a shell makes of it."""
    lines = cli("analyze", *arguments).out.splitlines()
    *_, hint = (line for line in lines if line.strip().startswith("rotscope brief"))
    words = subprocess.check_output(["bash", "-c", f"printf '%s\\0' {hint}"]).split(b"\0")
    return cli(*map(os.fsdecode, words[1:-1]))


@pytest.mark.parametrize(
    "name", ["it's $HOME; a run.json", "-x.json", "运行\n\x1b.json", "a" * 200]
)
def test_the_hint_works_whatever_the_file_is_called(cli, name):
    chats.save(Path(name), chats.stuck())
    assert "Deploy billing" in pasted(cli, "--", name).out


def test_runs_that_open_alike_in_files_of_one_name_are_told_apart(cli):
    chats.save(Path("a/run.json"), chats.stuck(1))
    chats.save(Path("b/run.json"), chats.stuck(5))
    first, second = cli("analyze", "a", "b", "-f", "json").json["runs"]
    assert first["id"] != second["id"]
    assert pasted(cli, "a", "b") == cli("brief", "b")


def test_the_hint_covers_a_run_that_is_split_over_files_among_others(cli):
    others = chats.spans(chats.healthy(9), "other")
    for number, span in enumerate(chats.spans(chats.stuck(), "stuck")):
        chats.save_spans(Path(f"spans/{number}.json"), [span, *others])
    done = pasted(cli, "spans", "run.json", "--all")
    assert "Deploy billing" in done.out
