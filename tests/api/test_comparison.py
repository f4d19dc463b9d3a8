import random

import pytest

from rotscope.comparison import compare
from rotscope_analyzers.model import Outcome
from rotscope_analyzers.report import Totals
from rotscope_analyzers.views.summary import RunSummary


def run(id, verdict="clean", parent=None):
    totals = Totals(input_tokens=100, cost_usd=1.0)
    return RunSummary(id=id, parent_id=parent, verdict=verdict, turn_count=1, totals=totals)


def test_sub_agents_count_towards_their_parent():
    alone = [run(f"{n}") for n in range(6)]
    delegating = [*alone, *(run(f"child {n}", "stuck", parent=f"{n}") for n in range(6))]
    compared = compare(alone, delegating)
    assert (compared.baseline_runs, compared.candidate_runs) == (6, 6)
    assert [(m.baseline, m.candidate) for m in compared.measures] == [(0, 1), (100, 200), (1, 2)]


def test_switching_content_off_is_no_improvement():
    compared = compare(
        [run("a", "stuck") for _ in range(9)], [run("b", "unknown") for _ in range(9)]
    )
    assert compared.measures[0].result == "too_little_data"


@pytest.mark.parametrize(("tasks", "trials"), [(30, 1), (12, 4), (5, 20)])
def test_paired_outcomes_seldom_differ_by_chance(tasks, trials):
    chance, worse = random.Random(1), 0

    def side():
        for n in range(tasks * trials):
            made = run(f"{n}")
            made.task, made.outcome = f"{n % tasks}", Outcome(chance.random() < odds[n % tasks])
            yield made

    for _ in range(200):
        odds = [chance.random() for _ in range(tasks)]
        compared = compare(list(side()), list(side()))
        worse += compared.measures[0].result != "unclear"
    assert compared.paired_tasks == tasks
    assert worse <= 10
