"""The manual's examples run, and say what the program says. UPDATE_DOCS=1 rewrites their output."""

import os
import re
import shlex
import shutil
import subprocess
import sys
import tomllib
from functools import reduce
from pathlib import Path

import pytest
from pydantic import BaseModel

from rotscope import RotDetected, analyze, settings
from rotscope.cli import COMMANDS
from rotscope_analyzers.settings import AnalysisSettings
from support import chats
from support.docs import DOCS, ROOT, blocks
from support.serving import serve

SESSIONS = [
    pytest.param(page, block, id=block.splitlines()[0])
    for page in ("cli.md", "ci.md", "production.md")
    for block in blocks(page, "console")
]


@pytest.fixture(autouse=True)
def files(own_folder, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    shutil.copytree(ROOT / "sample_traces", "sample_traces")
    shutil.copy(ROOT / "examples/order.json", "order.json")
    chats.save_support_desk(Path("chats"))
    for number in range(30):
        for folder, loops in (("baseline", 1), ("candidate", 16)):
            make = chats.stuck if number < loops else chats.healthy
            chats.save(Path(folder, f"{number}.json"), make(4 + number % 5))


@pytest.mark.parametrize(("page", "block"), SESSIONS)
def test_a_command_prints_what_is_shown(cli, page, block):
    """Help must match in full. Of a report, whose wording may be tuned, the first line must."""
    command, shown = block.split("\n", 1)
    if "known.json" in command:
        (record,) = (each for each in blocks("ci.md", "sh") if "known.json" in each)
        cli(*shlex.split(record)[1:])
    done = cli(*shlex.split(command.removeprefix("$ rotscope")))
    printed = done.out + done.err
    if os.environ.get("UPDATE_DOCS"):
        text = (DOCS / page).read_text("utf-8")
        fresh = text.replace(f"{block}```", f"{command}\n{printed}```")
        (DOCS / page).write_text(fresh, "utf-8")
    elif command.endswith("--help"):
        assert printed == shown, "run this test with UPDATE_DOCS=1"
    else:
        assert printed.strip().splitlines()[:1] == shown.strip().splitlines()[:1]
        assert done.code != 2


@pytest.mark.parametrize("page", ["README.md", "README.zh.md"])
def test_the_readmes_commands_on_the_example_run(cli, page):
    shutil.copytree(ROOT / "examples", "examples", ignore=shutil.ignore_patterns(".*"))
    commands = re.findall(
        r"^rotscope (.*examples/order.*?) *#", (ROOT / page).read_text("utf-8"), re.M
    )
    assert [cli(*shlex.split(command)).code for command in commands] == [0, 0, 0]


def test_every_command_is_documented():
    documented = re.findall(
        r"^\$ rotscope (\w+) --help$", (DOCS / "cli.md").read_text("utf-8"), re.M
    )
    assert sorted(documented) == sorted(COMMANDS)


def test_every_setting_is_documented_with_its_default():
    rows = dict(
        re.findall(r"^\| `([a-z_.]+)` \| (.*?) \|", (DOCS / "settings.md").read_text("utf-8"), re.M)
    )
    assert rows.keys() == set(settings.names(AnalysisSettings))
    for name, shown in rows.items():
        default = reduce(child, name.split("."), AnalysisSettings())
        assert shown == ("none" if default in (None, ()) else f"`{default}`"), name


def child(table, name):
    return getattr(table, name) if isinstance(table, BaseModel) else None


@pytest.mark.parametrize("block", blocks("settings.md", "toml"))
def test_an_example_of_settings_loads(block):
    assert settings.parse(tomllib.loads(block)) != settings.Settings()


def example(page, word, **given):
    (code,) = (block for block in blocks(page, "python") if word in block)
    exec(code, given)
    return given


def test_analyze_example(capsys):
    example("python.md", "rotscope.analyze(")
    assert capsys.readouterr().out.startswith("poisoned 2\nrefuted_belief ")


def scripted(messages):
    """A model that gives these replies in turn, and the tools that it calls."""
    replies = (message for message in messages if message["role"] == "assistant")

    def run_tools(reply):
        ids = {call["id"] for call in reply["tool_calls"]}
        return [message for message in messages if message.get("tool_call_id") in ids]

    return {"call_model": lambda _: next(replies), "run_tools": run_tools}


def test_guard_example():
    with pytest.raises(RotDetected, match="loop") as caught:
        example("python.md", "raise_on", **scripted(chats.stuck(20)), messages=chats.opening("Go."))
    assert caught.value.check.verdict == "stuck"

    script = [*chats.stuck(3), {"role": "assistant", "content": "The key has expired."}]
    run_agent = example("python.md", "def run_agent", **scripted(script))["run_agent"]
    *_, note, reply = run_agent("Deploy billing.")
    assert "Stop repeating this." in note["content"]
    assert reply == script[-1]


@pytest.mark.parametrize(
    ("booking", "said"), [("B1", None), ("B2", "not insured"), ("B3", "looked up")]
)
def test_check_example(booking, said):
    own = example("production.md", "@check")["cancel_only_if_insured"]
    held = '[{"booking_id": "B1", "insured": true}, {"booking_id": "B2", "insured": false}]'
    messages = [
        *chats.opening(f"Cancel {booking}."),
        *chats.step(1, "list_bookings", {}, held),
        *chats.step(2, "cancel_booking", {"booking_id": booking}, "Cancelled."),
    ]
    (run,) = analyze(messages, checks=[own]).runs
    assert [said in finding.summary for finding in run.findings] == [True] * bool(said)


def test_outcomes_example(cli):
    Path("shown.csv").write_text(*blocks("production.md", "csv"))
    found = cli("problems", "chats", "--outcomes", "shown.csv", "-f", "json").json
    assert (found["passed"], found["failed"]) == (1, 1)


def test_pytest_example():
    good = example("ci.md", "assert_no_rot", run_agent=lambda task: chats.healthy())
    good["test_the_agent_does_not_rot"]()
    bad = example("ci.md", "assert_no_rot", run_agent=lambda task: chats.stuck())
    with pytest.raises(AssertionError, match="STUCK at turn 1"):
        bad["test_the_agent_does_not_rot"]()


def test_instrument_example(tmp_path):
    (code,) = (block for block in blocks("python.md", "python") if "start_as_current_span" in block)
    with serve(tmp_path) as server:
        variables = os.environ | {"ROTSCOPE_URL": server.url}
        subprocess.run([sys.executable, "-W", "error", "-c", code], env=variables, check=True)
        server.client.wait_for_analysis()
        (run,) = server.client.runs().runs
    assert (run.agent, run.task, run.totals.input_tokens) == ("greeter", "Say hello.", 12)


def test_parquet_example(cli, capsys):
    cli("analyze", "candidate", "--format", "parquet", "--output", "tables")
    example("files.md", "duckdb")
    assert capsys.readouterr().out == "[('loop', 16)]\n"


def anchors(page):
    titles = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.M)
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


@pytest.mark.parametrize(
    "page",
    [*sorted(ROOT.glob("README*.md")), *sorted(DOCS.glob("*.md"))],
    ids=lambda page: page.name,
)
def test_every_link_leads_somewhere(page):
    for path, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"
