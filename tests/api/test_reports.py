"""Small files after public bug reports and the makers' own programs, each with its right values."""

import json
from pathlib import Path

import pytest

import rotscope

FOLDER = Path(__file__).parent / "reports"
ROWS = [json.loads(line) for line in (FOLDER / "expected.jsonl").read_text("utf-8").splitlines()]


@pytest.mark.parametrize("row", ROWS, ids=lambda row: row["file"])
def test_a_reported_file_gives_its_right_values(row):
    runs = rotscope.analyze(FOLDER / row["file"]).runs
    turns = [turn for run in runs for turn in run.turns]
    counted = [turn.input_tokens for turn in turns if not turn.tokens_estimated]
    got = {
        "runs": len(runs),
        "turns": len(turns),
        "input_tokens": sum(counted),
        "peak_input_tokens": max(counted),
        "output_tokens": sum(turn.output_tokens for turn in turns),
        "cost_usd": sum(run.totals.cost_usd or 0 for run in runs),
        "compactions": sum(event.kind == "compaction" for run in runs for event in run.events),
        "window_limit": turns[-1].window_limit,
    }
    expected = {key: row[key] for key in got if key in row}
    if "cost_usd" in expected:  # some are rounded
        expected["cost_usd"] = pytest.approx(expected["cost_usd"], rel=1e-3)
    assert {key: got[key] for key in expected} == expected
    alarms = {f.kind for run in runs for f in run.findings if f.severity != "info"}
    assert set(row.get("finds", [])) <= alarms
    assert alarms.isdisjoint(row.get("never", []))
    assert set(row.get("has", [])) <= {kind for turn in turns for kind in turn.composition}
