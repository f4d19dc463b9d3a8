from pathlib import Path

import pytest

from support import chats


def fill(folder, *, healthy, stuck=0, steps=4, model="gpt-4o"):
    for number in range(healthy + stuck):
        make = chats.healthy if number < healthy else chats.stuck
        chats.save(Path(folder, f"{number}.json"), make(steps + number % 2), model)


def results(done):
    return {measure["name"]: measure["result"] for measure in done.json["measures"]}


def test_more_loops_are_worse_and_fewer_are_better(cli):
    fill("old", healthy=20)
    fill("new", healthy=5, stuck=15)
    done = cli("compare", "old", "new", "--fail-on", "findings", "-f", "json")
    assert (done.code, results(done)["loop"], results(done)["rotten runs"]) == (1, "worse", "worse")
    loop = next(measure for measure in done.json["measures"] if measure["name"] == "loop")
    assert (loop["baseline"], loop["candidate"]) == (0, 0.75)
    assert 0 < loop["difference"]["low"] < 0.75 < loop["difference"]["high"] < 1
    assert cli("compare", "old", "new").code == 0
    back = cli("compare", "new", "old", "--fail-on", "findings", "-f", "json")
    assert (back.code, results(back)["loop"]) == (0, "better")


def test_one_more_loop_is_chance(cli):
    fill("old", healthy=18, stuck=2)
    fill("new", healthy=17, stuck=3)
    done = cli("compare", "old", "new", "--fail-on", "any")
    assert done.code == 0
    assert done.out.startswith("NO CLEAR CHANGE")


@pytest.mark.parametrize(
    ("topic", "code"), [("findings", 0), ("tokens", 1), ("cost", 1), ("any", 1)]
)
def test_only_the_watched_topic_fails(cli, topic, code):
    fill("old", healthy=6)
    fill("new", healthy=6, steps=12)
    done = cli("compare", "old", "new", "--fail-on", topic)
    assert (done.code, done.out.splitlines()[0]) == (code, "WORSE: tokens per run, cost per run")


def test_a_gate_that_cannot_tell_does_not_pass(cli):
    fill("few", healthy=2)
    fill("unpriced", healthy=6, model="nobody-knows")
    assert cli("compare", "few", "few").out.startswith("TOO LITTLE DATA")
    assert cli("compare", "few", "few", "--fail-on", "any").code == 2
    assert cli("compare", "unpriced", "unpriced", "--fail-on", "any").code == 0
    assert "known price" in cli("compare", "unpriced", "unpriced", "--fail-on", "cost").err
    assert cli("compare", "unpriced", "absent").code == 2


def test_pairing_by_task_sees_a_small_change_among_very_different_tasks(cli):
    rows = ["file,task,passed,team"]
    for side, extra in (("old", 0), ("new", 1)):
        for n in range(12 + extra):
            chats.save(Path(side, f"{n}.json"), chats.healthy(2 + 2 * n + extra))
            rows.append(f"{side}/{n}.json,t{n},{n >= 9 * extra},{'ab'[n % 2]}")
    Path("results.csv").write_text("\n".join(rows))
    assert results(cli("compare", "old", "new", "-f", "json"))["tokens per run"] == "unclear"
    assert "with an outcome" in cli("compare", "old", "new", "--fail-on", "outcomes").err
    options = ["old", "new", "--outcomes", "results.csv"]
    done = cli("compare", *options, "--fail-on", "outcomes", "--by", "team", "-f", "json")
    assert (done.code, done.err) == (1, "")
    assert results(done)["tokens per run"] == results(done)["failed runs"] == "worse"
    assert (done.json["paired_tasks"], done.json["unpaired_runs"]) == (12, 1)
    assert sorted(done.json["now_failing"]) == [f"t{n}" for n in range(9)]
    assert {name: each["paired_tasks"] for name, each in done.json["groups"].items()} == {
        "a": 6,
        "b": 6,
    }
    assert "Now failing (4): t1, t3, t5, t7" in cli("compare", *options, "--where", "team=b").out
