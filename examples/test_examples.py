"""Each example, against a real collector. `run.sh` makes their environment and runs this."""

import subprocess
from pathlib import Path

import pytest

from support.serving import environment, serve

HERE = Path(__file__).parent
PYTHON = HERE.parent / ".venv/examples/bin/python"


@pytest.mark.parametrize(
    ("script", "calls", "verdict"),
    [("pydantic_ai_agent.py", 6, "stuck"), ("openai_openinference.py", 80, "clean")],
)
def test_every_call_arrives_whole(tmp_path, script, calls, verdict):
    with serve(tmp_path) as server:
        variables = environment(tmp_path) | {"ROTSCOPE_URL": server.url}
        argv = [PYTHON, HERE / script]
        done = subprocess.run(argv, env=variables, text=True, capture_output=True)
        assert (done.returncode, done.stderr) == (0, "")
        server.client.wait_for_analysis()
        (summary,) = server.client.runs().runs
        run = server.client.run(summary.id)

    assert done.stdout == f"{calls} calls, {run.totals.input_tokens} input tokens\n"
    assert (len(run.turns), run.verdict, run.warnings) == (calls, verdict, [])
    assert not run.totals.tokens_estimated
    results = [turn.composition.get("tool_results", 0) for turn in run.turns]
    assert results == sorted(set(results)), "each window should hold one more result"


@pytest.mark.parametrize("framework", ["langgraph", "openai_agents", "pydantic_ai"])
def test_the_guard_stops_each_conversation_by_itself(tmp_path, framework):
    argv = [PYTHON, HERE / f"guard_{framework}.py"]
    done = subprocess.run(argv, env=environment(tmp_path), text=True, capture_output=True)
    assert (done.returncode, done.stderr) == (0, "")
    assert done.stdout.splitlines() == [
        "Deploy billing. Stopped for loop at turn 3.",
        "Tidy the database. Stopped for broken_constraint at turn 1.",
        "Over budget. Counted as billed: True.",
        "Goodbye.",
    ]
