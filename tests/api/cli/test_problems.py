import json
from pathlib import Path

import pytest

from support import chats


@pytest.fixture(autouse=True)
def runs(own_folder):
    chats.save_support_desk(Path("runs"))


def found(cli, *arguments):
    done = cli("problems", *arguments, "-f", "json")
    assert done.code == 0, done.err
    return done.json["problems"]


def test_an_error_that_each_run_has_once_is_a_problem_and_outcomes_rank_it(cli):
    assert [(p["title"], len(p["runs"]), p["failed"]) for p in found(cli, "runs")] == [
        ("get_order fails with “503 Service Unavailable”", 20, 0),
        ("refund fails with “order … is past its return date”", 12, 0),
    ]
    first, second = found(cli, "runs", "--outcomes", "outcomes.csv", "--by", "release")
    assert (first["tools"], first["failed"], first["goes_with_failure"]) == (["refund"], 12, True)
    assert {name: share["count"] for name, share in first["split"].items()} == {"1.0": 2, "1.1": 10}
    assert (len(first["quotes"]), first["wasted_usd"] > 0) == (3, True)
    assert not second["goes_with_failure"]


def test_files_a_pool_of_processes_and_the_store_agree(cli):
    options = ["--where", "release=1.1", "--by", "outcome"]
    in_files = found(cli, "runs", "--outcomes", "outcomes.csv", *options)
    assert in_files == found(cli, "runs", "--outcomes", "outcomes.csv", "--jobs", 2, *options)
    imported = cli("import", "runs", "--outcomes", "outcomes.csv")
    assert "Set the outcomes of 60 runs." in imported.err
    assert in_files == found(cli, "--stored", *options)


@pytest.mark.parametrize("source", ["runs", "--stored"])
def test_an_unknown_key_is_an_error(cli, source):
    cli("import", "runs/0.json")
    for option in (["--by", "relase"], ["--where", "relase=1"]):
        done = cli("problems", source, *option)
        assert (done.code, done.out) == (2, "")
        assert "no run has the key 'relase'" in done.err


def test_with_no_path_it_reads_this_machines_logs_and_gives_lines_to_paste(cli):
    assert "found no coding agent's logs" in cli("problems").err
    folder = Path.home() / ".claude/projects/shop"
    folder.mkdir(parents=True)
    for session in "ab":
        lines = [("user", "Make the report.")]
        for n, (program, out) in enumerate(
            [("python", "Exit code 127\nbash: python: command not found"), ("python3", "ok")]
        ):
            call = {"type": "tool_use", "id": f"{session}{n}", "name": "Bash"}
            result = {"type": "tool_result", "tool_use_id": call["id"], "content": out}
            lines += [
                ("assistant", [call | {"input": {"command": f"{program} {session}.py"}}]),
                ("user", [result]),
            ]
        records = (
            {
                "type": role,
                "sessionId": session,
                "uuid": f"{session}{n}",
                "parentUuid": f"{session}{n - 1}" if n else None,
            }
            | {"message": {"role": role, "id": f"m{session}{n}", "content": content}}
            for n, (role, content) in enumerate(lines)
        )
        (folder / f"{session}.jsonl").write_text("\n".join(map(json.dumps, records)))
    (line,) = (
        each for each in cli("problems", "-f", "markdown").out.splitlines() if each[:1] == "-"
    )
    assert line.endswith("command not found`. Use `python3` in place of `python`.")


def test_nothing_to_say_adds_nothing_to_a_file(cli):
    chats.save(Path("fine.json"), chats.healthy())
    assert cli("problems", "fine.json").out == "No problem in 1 run.\n"
    assert cli("problems", "fine.json", "-f", "markdown").out == ""
    assert cli("problems", "absent.json")[:2] == (2, "")
