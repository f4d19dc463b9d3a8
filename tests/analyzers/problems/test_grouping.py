import pytest

from rotscope_analyzers.problems.grouping import RunProblems, problems
from rotscope_analyzers.problems.occurrences import Occurrence


def seen(name, kind="tool_error", count=1, severity=None, quote=None):
    return Occurrence(
        name, kind, severity, name, "Fix.", "Do.", "t", count, 1, "t", quote or name, 10, 0.5
    )


def run(number, *found, passed=None, time=None, parent=None, groups=()):
    return RunProblems(f"r{number}", parent, "", time, passed, groups, found)


def titles(runs, **options):
    return [problem.title for problem in problems(runs, **options).problems]


def test_an_incident_must_recur_and_a_finding_need_not():
    runs = [
        run(1, seen("twice"), seen("once"), seen("finding", "loop", severity="warning")),
        run(2, seen("twice"), seen("thrice in one", count=3)),
    ]
    assert sorted(titles(runs)) == ["finding", "thrice in one", "twice"]
    assert titles(runs)[0] == "twice"


def test_with_outcomes_a_rare_fatal_problem_outranks_a_common_harmless_one():
    runs = [run(n, seen("harmless"), passed=n % 10 > 0) for n in range(60)]
    runs += [run(n, seen("fatal"), passed=False) for n in range(60, 68)]
    runs += [run(n, passed=n % 10 > 0) for n in range(70, 110)]
    fatal, harmless = problems(runs).problems
    assert (fatal.title, fatal.failed, fatal.wasted_usd) == ("fatal", 8, 4)
    assert (fatal.goes_with_failure, harmless.goes_with_failure) == (True, False)
    assert (fatal.failure_without.count, fatal.failure_without.of) == (10, 100)
    assert fatal.failure_with.low == pytest.approx(0.6756, abs=1e-4)  # Wilson's, for 8 of 8


def test_a_sub_agents_problem_counts_once_for_its_parents_outcome():
    children = [run(n, seen("a"), parent="r0") for n in (1, 2)]
    (found,) = problems([run(0, passed=False), run(3, passed=True), *children]).problems
    assert (found.runs, found.failed, found.failure_with.of) == (["r2", "r1"], 1, 1)


def test_trend_sight_and_split():
    def made(n):
        found = [seen("new")] * (n > 70) + [seen("old")] * (n < 30) + [seen("even")] * (n % 4 == 0)
        return run(n, *found, time=1000 + n, groups=["2.0" if n > 50 else "1.0"])

    found = {each.title: each for each in problems(map(made, range(100))).problems}
    trends = {title: each.trend for title, each in found.items()}
    assert trends == {"new": "rising", "old": "falling", "even": "unclear"}
    new = found["new"]
    assert (new.first_seen, new.last_seen, new.history[0], new.history[-1]) == (1071, 1099, 0, 1)
    assert {name: (s.count, s.of) for name, s in new.split.items()} == {
        "1.0": (0, 51),
        "2.0": (29, 49),
    }
    assert [each.run_id for each in new.quotes] == ["r99", "r98", "r97"]


def test_a_correction_in_other_words_is_the_same_and_any_wording_mutes_it():
    words = ("Use pnpm here, not npm.", "please use pnpm and not npm", "Write the tests first.")
    runs = [run(n, seen(text, "correction")) for n, text in enumerate(words)]
    (found,) = problems(runs).problems
    assert (found.fingerprints, found.run_count) == (list(words[:2]), 2)
    assert (problems(runs, muted={words[1]}).muted, titles(runs, muted={words[1]})) == (1, [])
