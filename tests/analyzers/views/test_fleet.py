import random

import msgspec
import pytest
from msgspec.structs import replace

from rotscope_analyzers.views.fleet import ANY_ROT, fleet, runs_matching
from rotscope_analyzers.views.summary import summarize
from support.reports import finding, report

DAY = 86_400
START = 1_760_000_000  # 9 October 2025
STUCK = summarize(report(finding(tool="deploy", wasted_tokens=50)))
CLEAN = summarize(report())


def runs(stuck, clean, day=0, **fields):
    fields = {"started_at": START + day * DAY} | fields
    return [replace(run, **fields) for run in [STUCK] * stuck + [CLEAN] * clean]


def test_a_version_that_loops_more_is_named():
    view = fleet(
        runs(2, 38, agent="shop", agent_version="1.9")
        + runs(25, 15, started_at=START + 60, agent="shop", agent_version="1.10")
    )
    assert view.compared == ["version"]
    assert {(c.kind, c.before.name, c.after.name) for c in view.changes} == {
        (ANY_ROT, "shop 1.9", "shop 1.10"),
        ("loop", "shop 1.9", "shop 1.10"),
    }
    assert all(change.difference.low > 0 for change in view.changes)


def test_a_model_with_no_name_is_compared_with_none():
    view = fleet([*runs(30, 0, model="unknown"), *runs(0, 20, model="small")])
    assert [group.name for group in view.groups["model"]] == ["small"]
    assert view.changes == []


def test_versions_of_different_agents_are_not_compared():
    view = fleet(
        runs(0, 40, agent="a", agent_version="1") + runs(40, 0, agent="b", agent_version="2")
    )
    assert (view.compared, view.changes) == ([], [])


def test_versions_are_in_their_own_order_whenever_they_ran():
    stray = runs(1, 0, day=-5, agent_version="1.1")
    view = fleet(runs(2, 38, agent_version="1.0") + runs(25, 15, agent_version="1.1") + stray)
    assert {(c.before.name, c.after.name) for c in view.changes} == {("1.0", "1.1")}
    names = ["v2.0", "1.10.0", "1.10.0-rc.1", "1.9.3"]
    view = fleet(run for day, v in enumerate(names) for run in runs(0, 1, day, agent_version=v))
    assert [group.name for group in view.groups["version"]] == names[::-1]


def test_commits_are_in_the_order_in_which_most_of_their_runs_came():
    old, new = runs(0, 9, 0, agent_version="f3a9c1"), runs(0, 9, 1, agent_version="07be2d")
    view = fleet(old + new + runs(0, 1, -5, agent_version="07be2d"))
    assert [group.name for group in view.groups["version"]] == ["f3a9c1", "07be2d"]


@pytest.mark.parametrize(("days", "step"), [(6, 3), (30, 9), (10, 9)])
def test_a_step_is_found_on_its_day(days, step):
    hits = [4 if day < step else 16 for day in range(days)]
    view = fleet(run for day, hit in enumerate(hits) for run in runs(hit, 40 - hit, day))
    [change] = (change for change in view.changes if change.kind == "loop")
    assert (change.day, change.difference.estimate) == (f"2025-10-{9 + step}", pytest.approx(0.3))


def test_every_figure_counts_the_runs_that_its_terms_select():
    held = [
        *runs(3, 9, 0, model="a", agent_version="1"),
        *runs(9, 3, 1, model="b", agent_version="2"),
        *runs(2, 2, 1, model="b", kind="side"),
        *runs(0, 2, 1, model="b", verdict="unknown"),
    ]
    view = fleet(held)
    assert len(runs_matching(held, ["runs"])) == sum(view.verdicts.values()) == 26
    assert len(runs_matching(held, ["tool:deploy"])) == view.tools[0].runs
    for dimension, groups in view.groups.items():
        for group in groups:
            terms = ["judged", f"{dimension}:{group.name}"]
            found = runs_matching(held, [*terms, "finding:loop"]), runs_matching(held, terms)
            assert tuple(map(len, found)) == group.count("loop")


def test_side_calls_are_paid_for():
    paid = replace(CLEAN, totals=replace(CLEAN.totals, cost_usd=2.0))
    view = fleet([paid, replace(paid, kind="side")])
    assert (view.cost_usd, view.side_calls, view.verdicts) == (4.0, 1, {"clean": 1})


def test_a_few_runs_are_too_little_to_tell():
    view = fleet(runs(0, 4, model="a") + runs(4, 0, model="b"))
    assert (view.compared, view.changes) == ([], [])


def test_chance_is_seldom_called_a_change():
    chance = random.Random(1)

    def steady_fleet():
        hits = (sum(chance.random() < 0.3 for _ in range(20)) for _ in range(8))
        return [run for n, hit in enumerate(hits) for run in runs(hit, 20 - hit, n, model=f"m{n}")]

    assert sum(bool(fleet(steady_fleet()).changes) for _ in range(60)) <= 4


def test_side_calls_and_unknown_runs_stay_out_of_the_rates():
    view = fleet([STUCK, CLEAN, replace(CLEAN, kind="side"), replace(CLEAN, verdict="unknown")])
    assert view.overall.count(ANY_ROT) == (1, 2)
    assert view.verdicts == {"stuck": 1, "clean": 1, "unknown": 1}


def test_recovery_and_waste():
    recovered = summarize(report(finding(closed_turn=8), verdict="recovered"))
    view = fleet([STUCK, STUCK, recovered])
    assert {name: count for name, count in view.recoveries.items() if count} == {"3–5": 1}
    assert (view.median_recovery, view.open_episodes) == (4, 2)
    assert [(t.tool, t.runs, t.tokens, t.usd) for t in view.tools] == [("deploy", 2, 100, None)]


def test_it_is_bounded_and_takes_any_time():
    many = [
        replace(STUCK, started_at=START + n * DAY, model=f"m{n}", agent_version=str(n))
        for n in range(3000)
    ]
    odd = [replace(STUCK, started_at=time) for time in (None, -1.0, 1e30)]
    assert len(msgspec.json.encode(fleet(many + odd))) < 60_000
    assert fleet([]).verdicts == {}
