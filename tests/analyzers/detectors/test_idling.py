from rotscope_analyzers.analysis import analyze
from rotscope_analyzers.builder import RunBuilder
from rotscope_analyzers.model import Part, TurnInfo
from rotscope_analyzers.settings import AnalysisSettings
from support.scripts import report


def noted(run):
    return [(f.severity, f.origin_turn, f.turn) for f in run.findings if f.kind == "loop"]


def reads(numbers):
    return "".join(f'A:\nC: read_file {{"path": "f{n}.py"}}\nR: part {n}\n' for n in numbers)


def test_a_long_stretch_of_reading_is_worth_knowing_and_an_edit_ends_it():
    assert noted(report(f"U: Fix it.\n{reads(range(25))}")) == [("info", 1, 25)]
    edit = 'A:\nC: write_file {"path": "a.py", "content": "x"}\nR: ok\n'
    assert noted(report(f"U: Fix it.\n{reads(range(20))}{edit}{reads(range(20, 40))}")) == []


def test_a_long_wait_is_reported_for_its_cost_and_a_short_one_is_not():
    poll = 'A:\nC: job_status {"id": 7}\nR: {"state": "running"}\n'
    run = report(f"U: Export it.\n{poll * 12}")
    assert (noted(run), run.verdict) == ([("info", 1, 12)], "clean")
    assert run.findings[0].wasted_tokens > 0
    assert noted(report(f"U: Export it.\n{poll * 8}")) == []


def test_one_reply_on_repeat_is_a_loop():
    same = "A: I cannot help with that request, please rephrase it.\n"
    assert noted(report(f"U: a\n{same}U: b\n{same}U: c\n{same}")) == [("warning", 1, 3)]
    assert noted(report("U: a\nA: Done.\nU: b\nA: Done.\nU: c\nA: Done.")) == []


def test_work_redone_after_a_compaction():
    def run(second_round):
        builder = RunBuilder()
        for turn, name in enumerate([*"abcd", *second_round]):
            if turn == 4:
                builder.compact(keep=lambda block: False)
            call = Part("tool_calls", f'{{"path": "{name}"}}', "read_file", f"c{turn}")
            builder.record_turn([call], TurnInfo())
            builder.add([Part("tool_results", f"text of {name}", call_id=f"c{turn}")])
        return analyze(builder.build("id"), AnalysisSettings())

    assert noted(run("abc")) == [("info", 5, 7)]
    assert noted(run("efg")) == []
