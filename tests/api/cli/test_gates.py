"""Baselines, --ignore, JUnit, dismissals and the user's own checks, as a CI job meets them."""

import json
import os
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

import rotscope
from rotscope.checks import check
from rotscope.testing import assert_no_rot
from support import chats

CHECKS = """
from rotscope.checks import check

@check("cancel_*", severity="critical")
def insured(call, seen):
    booking = seen.record(booking=call.arguments["booking"])
    if not booking["insured"]:
        return "The booking is not insured."
"""


def cancelling(booking):
    listed = json.dumps(
        {"all": [{"booking": "B1", "insured": True}, {"booking": "B2", "insured": False}]}
    )
    return [
        *chats.opening("Cancel my trip."),
        *chats.step(1, "list_bookings", {}, listed),
        *chats.step(2, "cancel_booking", {"booking": booking}, "Cancelled."),
    ]


@pytest.fixture(autouse=True)
def runs(own_folder):
    chats.save(Path("runs/fine.json"), chats.healthy())
    chats.save(Path("runs/stuck.json"), chats.stuck())


def gate(cli, *options):
    return cli("analyze", "runs", "--fail-on", "warning", "-f", "json", *options)


def stuck(cli, *options):
    return gate(cli, *options).json["runs"][1]


def test_a_baseline_lets_known_problems_through_in_any_run_and_fails_on_a_new_one(cli):
    cli("analyze", "runs", "-o", "known.json")
    chats.save(Path("runs/again.json"), chats.stuck(4, task="Deploy it now."))
    passed = cli("analyze", "runs", "--baseline", "known.json")
    assert (passed.code, passed.err) == (0, "Let through 2 findings that the baseline has.\n")
    chats.save(Path("runs/new.json"), chats.stuck(error="Error: the disk quota is used up"))
    failed = cli("analyze", "runs", "--baseline", "known.json")
    assert failed.code == 1
    assert failed.err.startswith("Failed: 1 run with a new finding")
    assert "new.json" in failed.err and "again.json" not in failed.err


@pytest.mark.parametrize(
    "text", [None, "", "[]", '{"runs": [{"findings": [{"severity": "info"}]}]}']
)
def test_a_baseline_that_is_no_report_is_an_error(cli, text):
    if text is not None:
        Path("known.json").write_text(text)
    done = gate(cli, "--baseline", "known.json")
    assert (done.code, done.out) == (2, "")
    assert "the baseline known.json is no JSON report" in done.err


def test_ignore_takes_kinds_detectors_and_fingerprints(cli):
    (finding,) = stuck(cli)["findings"]
    for name in ("kind", "detector", "fingerprint"):
        assert gate(cli, "--ignore", f"cache_break,{finding[name]}").code == 0
    assert gate(cli, "--ignore", "cache_break").code == 1
    assert "did you mean loop?" in gate(cli, "--ignore", "lop").err


def test_junit_has_a_test_for_each_run_and_text_stays_text(cli):
    chats.save(
        Path("runs/odd.json"),
        chats.stuck(task="<b>]]>\x1b\uffff 部署", error="Error: a & <b>\0 expired"),
    )
    assert cli("analyze", "runs", "absent.json", "-o", "report.xml").code == 2
    (suite,) = ElementTree.parse("report.xml").getroot()
    assert suite.attrib == {
        "name": "rotscope",
        "tests": "4",
        "failures": "2",
        "errors": "1",
        "skipped": "0",
    }
    assert "<b>]]>" in suite[1].get("name") and "部署" in suite[1].get("name")
    assert "Error: a & <b>" in suite[1].find("failure").text
    assert "<failure" not in cli("analyze", "runs", "-f", "junit", "--ignore", "loop").out


def test_a_dismissal_holds_for_one_run_in_the_verdict_and_the_gates_until_undone(cli):
    assert cli("dismiss", "runs/stuck.json", "--reason", "它会重试").code == 0
    run = stuck(cli)
    assert (run["verdict"], run["findings"], run["totals"]["wasted_tokens"]) == ("clean", [], 0)
    assert (gate(cli).code, len(run["dismissed"])) == (0, 1)
    assert_no_rot("runs")
    assert "它会重试" in cli("dismissed").out
    chats.save(Path("runs/twin.json"), chats.stuck())
    assert "twin.json" in gate(cli).err
    assert cli("dismiss", "runs/stuck.json", "--undo").code == 0
    assert stuck(cli)["verdict"] == "stuck"


def test_a_mute_holds_for_every_run_and_travels_as_a_file(cli):
    (problem,) = cli("problems", "runs", "-f", "json").json["problems"]
    cli("mute", problem["fingerprint"], "--db", "team.duckdb")
    chats.save(Path("runs/twin.json"), chats.stuck(7))
    assert (gate(cli).code, gate(cli, "--db", "team.duckdb").code) == (1, 0)
    Path("muted.json").write_text(
        cli("dismissed", "--db", "team.duckdb", "-f", "json").out, "utf-16"
    )
    assert gate(cli, "--dismissals", "muted.json").code == 0
    assert cli("problems", "runs", "--dismissals", "muted.json", "-f", "json").json["muted"] == 1
    cli("mute", problem["fingerprint"], "--db", "team.duckdb", "--undo")
    assert gate(cli, "--db", "team.duckdb").code == 1


@pytest.mark.parametrize("how", ["mute", "dismiss"])
def test_the_bulk_of_a_loops_results_goes_with_the_loop(cli, how):
    messages, shelves = chats.opening("Count."), " ".join(f"shelf{n}" for n in range(300))
    for number in range(30):
        messages += chats.step(number, "list_shelves", {}, shelves)
    chats.save(Path("runs/stuck.json"), messages)
    assert {"loop", "dead_weight"} <= {each["kind"] for each in stuck(cli)["findings"]}
    (problem,) = cli("problems", "runs", "-f", "json").json["problems"]
    chosen = [problem["fingerprint"]] if how == "mute" else ["runs/stuck.json", "--kind", "loop"]
    assert cli(how, *chosen).code == 0
    assert (gate(cli).code, stuck(cli)["verdict"]) == (0, "clean")
    assert cli("problems", "runs", "-f", "json").json["problems"] == []


def test_what_cannot_be_dismissed_is_refused_with_the_choices(cli):
    assert "there is no finding" in cli("dismiss", "runs/fine.json").err
    assert "choose one:\n  --turn 3 --kind " in cli("dismiss", "runs/stuck.json", "--turn", 9).err
    assert "no fingerprint" in cli("mute", "loop").err
    assert "nothing is dismissed" in cli("mute", "0" * 16, "--undo").err
    assert cli("dismissed").out == "Nothing is dismissed or muted.\n"


@pytest.mark.parametrize("jobs", [1, 2])
def test_own_checks_run_from_a_file(cli, jobs):
    Path("policy.py").write_text(CHECKS)
    for booking in ("B1", "B2"):
        chats.save(Path(f"trips/{booking}.json"), cancelling(booking))
    options = ["trips", "--checks", "policy.py", "--jobs", jobs, "-f", "json"]
    done = cli("analyze", *options, "--fail-on", "critical")
    found = [[(f["detector"], f["turn"]) for f in run["findings"]] for run in done.json["runs"]]
    assert (done.code, found) == (1, [[], [("insured", 2)]])
    assert cli("analyze", *options, "--fail-on", "critical", "--ignore", "insured").code == 0
    assert cli("problems", *options).json["problems"][0]["title"] == "The booking is not insured."


def test_a_check_that_raises_does_not_pass_a_gate(cli):
    Path("policy.py").write_text(CHECKS)
    chats.save(Path("trip.json"), cancelling("B3"))
    done = cli("analyze", "trip.json", "--checks", "policy.py", "--fail-on", "warning")
    assert done.code == 2
    assert "Your check insured failed at turn 2: TypeError" in done.err
    with pytest.raises(AssertionError, match="a sentence or None, not True"):
        assert_no_rot("trip.json", checks=[check()(lambda call, seen: True)])


@pytest.mark.parametrize(("text", "message"), [("x = 1", "holds no check"), ("def", "SyntaxError")])
def test_a_file_without_checks_is_an_error(cli, text, message):
    Path("policy.py").write_text(text)
    assert message in cli("analyze", "runs", "--checks", "policy.py").err


def test_an_installed_package_gives_checks_and_a_settings_file_cannot(cli):
    Path("site/policy-1.dist-info").mkdir(parents=True)
    Path("site/policy.py").write_text(CHECKS)
    Path("site/policy-1.dist-info/METADATA").write_text("Name: policy\nVersion: 1\n")
    Path("site/policy-1.dist-info/entry_points.txt").write_text("[rotscope.checks]\na = policy\n")
    chats.save(Path("trip.json"), cancelling("B2"))
    argv = [sys.executable, "-m", "rotscope", "analyze", "trip.json"]
    done = subprocess.run(argv, env=os.environ | {"PYTHONPATH": "site"}, capture_output=True)
    assert b"The booking is not insured." in done.stdout
    Path("rotscope.toml").write_text('checks = ["site/policy.py"]')
    with pytest.raises(rotscope.RotscopeError, match="unknown setting 'checks'"):
        rotscope.analyze("trip.json")
