from support.scripts import report, serious_findings

RETRY = 'A:\nC: shell {"command": "git status"}\nR: nothing to commit\n'


def change(number):
    return f'A:\nC: write_file {{"path": "notes/{number}.py", "content": "x"}}\nR: ok\n'


def test_a_loop_that_resumes_after_a_short_break_is_one_finding():
    [loop] = serious_findings(report("U: Tidy up.\n" + RETRY * 3 + change(1) + RETRY * 4))
    assert (loop.origin_turn, loop.turn, loop.last_turn, loop.closed_turn) == (1, 3, 8, None)
    assert "7 times" in loop.summary


def test_after_a_long_break_it_is_another():
    script = "U: Tidy up.\n" + RETRY * 3 + "".join(map(change, range(12))) + RETRY * 3
    assert [loop.origin_turn for loop in serious_findings(report(script))] == [1, 16]


def test_a_failing_loop_is_over_once_the_agent_has_long_been_learning_other_things():
    failing = "U: Migrate.\n" + 'A:\nC: migrate {"shard": 1}\nR: Error: the shard is locked\n' * 3
    reads = [f'A:\nC: read {{"path": "m{n}.py"}}\nR: module {n}\n' for n in range(8)]
    assert report(failing + "".join(reads[:2])).verdict == "stuck"
    assert report(failing + "".join(reads)).verdict == "recovered"
