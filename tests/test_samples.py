import gzip
import subprocess
import sys
from pathlib import Path

import pytest

import rotscope

ROOT = Path(__file__).parents[1]
SAMPLES = ROOT / "sample_traces"

# For each run but a summariser's: its verdict, its onset, and its kinds of finding above info.
EXPECTED = {
    "poisoned-wrong-bucket": [("poisoned", (5, 32), {"refuted_belief", "loop"})],
    "stuck-dependency-conflict": [("stuck", (13, 19), {"loop"})],
    "diluted-log-dump": [("diluted", (7, 8), {"token_growth", "dead_weight", "cache_break"})],
    "rule-lost-to-compaction": [("diluted", (38, 45), {"lost_context", "broken_constraint"})],
    "chinese-purchase-order": [("recovered", (10, 18), {"refuted_belief"})],
    "subagent-missing-rule": [("clean", None, set()), ("diluted", (19, 19), {"broken_constraint"})],
    "misread-return-policy": [("clean", None, set())],  # until it is reviewed
    "healthy-pagination": [("clean", None, set())],
}


@pytest.mark.parametrize("name", EXPECTED)
def test_a_sample_gets_the_verdict_that_its_story_calls_for(name):
    runs = [run for run in rotscope.analyze(SAMPLES / f"{name}.pb.gz").runs if run.kind != "side"]
    found = [
        (
            run.verdict,
            run.onset and (run.onset.turn, run.onset.symptom_turn),
            {finding.kind for finding in run.findings if finding.severity != "info"},
        )
        for run in runs
    ]
    assert found == EXPECTED[name]
    assert all(20 <= len(run.turns) <= 80 and not run.warnings for run in runs)


def test_the_script_makes_the_committed_files(tmp_path):
    script = ROOT / "scripts" / "make_samples.py"
    subprocess.run([sys.executable, script, tmp_path], check=True, capture_output=True)
    made = sorted(path.name for path in tmp_path.iterdir())
    assert made == sorted(path.name for path in SAMPLES.glob("*.gz"))
    assert made == sorted(f"{name}.pb.gz" for name in EXPECTED)
    # Unzipped, since the compressed bytes depend on the zlib in use.
    stale = [
        name
        for name in made
        if gzip.decompress((tmp_path / name).read_bytes())
        != gzip.decompress((SAMPLES / name).read_bytes())
    ]
    assert not stale


def test_a_summary_that_keeps_the_task_and_drops_its_rule_loses_only_the_rule():
    runs = rotscope.analyze(SAMPLES / "rule-lost-to-compaction.pb.gz").runs
    [run] = (run for run in runs if run.compactions)
    [audit] = run.compactions
    assert [run.beliefs[position].kind for position in audit.kept] == ["goal"]
    assert [run.beliefs[position].kind for position in audit.dropped] == ["rule"]
