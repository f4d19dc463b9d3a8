import json
import os
import random
from pathlib import Path

import pytest

from rotscope import analyze
from rotscope.batch import job, pipeline, workers
from rotscope.batch.job import Job
from rotscope.batch.pipeline import analyze_sources
from rotscope_analyzers.judge.requests import OPENING
from rotscope_analyzers.relations import components
from rotscope_analyzers.report import SourceError
from rotscope_analyzers.settings import AnalysisSettings
from rotscope_collector.errors import RotscopeError
from rotscope_collector.readers import discover
from support import chats, traffic


def outcomes(*paths, **options):
    return analyze_sources(list(discover(paths)), Job(AnalysisSettings()), **options)


def reports(*paths, **options):
    """By id, without the file names."""
    found = {outcome.report.id: outcome.report for outcome in outcomes(*paths, **options)}
    for report in found.values():
        report.source = ""
    return found


@pytest.fixture
def small_tasks(monkeypatch):
    monkeypatch.setattr(workers, "TASK_ITEMS", 1)


@pytest.mark.parametrize("seed", range(4))
def test_spans_may_be_spread_over_files_in_any_way(small_tasks, seed):
    spans = chats.mixed_spans()
    whole = reports(chats.save_spans(Path("whole.json"), spans))
    chance = random.Random(seed)
    scattered = chance.sample(spans, len(spans)) + chance.sample(spans, 5)
    files = chance.choice([3, 10, len(scattered)])
    for number in range(files):
        chats.save_spans(Path(f"parts/{number}.json"), scattered[number::files])
    assert sorted(len(report.turns) for report in whole.values()) == [4, 5, 5, 6]
    assert reports("parts") == whole


def test_a_pool_gives_what_one_process_gives(small_tasks):
    for number, span in enumerate(chats.mixed_spans()):
        chats.save_spans(Path(f"runs/{number}.json"), [span])
    chats.save(Path("runs/chat.json"), chats.poisoned())
    Path("runs/broken.json").write_text('{"messages": [{"role": ')
    alone = list(outcomes("runs", jobs=1))
    assert len(alone) == 6
    assert list(outcomes("runs", jobs=2)) == alone


def test_only_a_large_batch_starts_a_pool(monkeypatch):
    started = []
    monkeypatch.setattr(pipeline, "usable_cores", lambda: 7)
    monkeypatch.setattr(
        pipeline,
        "local_workers",
        lambda folder, jobs: started.append(jobs) or workers.local_workers(folder, 1),
    )
    paths = [chats.save(Path(f"{n}.json"), chats.healthy()) for n in range(2)]
    list(outcomes(*paths))
    monkeypatch.setattr(pipeline, "POOL_BYTES", 100)
    list(outcomes(*paths))
    assert started == [1, 7]


def test_a_report_comes_before_later_files_are_read(small_tasks):
    first, second = (chats.save(Path(f"{n}.json"), chats.healthy()) for n in range(2))
    stream = outcomes(first, second)
    assert next(stream).report.source == "0.json"
    second.unlink()
    assert [type(outcome) for outcome in stream] == [SourceError]


def test_a_run_that_breaks_the_analysis_costs_only_itself(monkeypatch):
    real = job.analyze_all
    monkeypatch.setattr(
        job,
        "analyze_all",
        lambda runs, *rest, **named: real(runs, *rest, **named) if runs[0].source != "a" else 1 / 0,
    )
    broken, good = outcomes(*(chats.save(Path(name), chats.healthy()) for name in "ab"))
    assert (broken.source, good.report.source) == ("a", "b")
    assert "ZeroDivisionError" in broken.message


def test_a_killed_worker_is_an_error_with_advice(tmp_path):
    with pytest.raises(RotscopeError, match="--jobs"), workers.local_workers(tmp_path, 2) as pool:
        pool.submit(os._exit, 1)()


def test_a_broken_line_in_a_span_file_is_a_warning_on_its_runs():
    path = chats.save_spans(Path("spans.jsonl"), chats.spans(chats.healthy(), "a"))
    path.write_text(path.read_text() + '\n{"resourceSpans": [')
    (outcome,) = outcomes(path)
    assert "spans.jsonl: Skipped 1 broken line" in outcome.report.warnings[-1]


def transcript(path, task, reply, **marks):
    common = {"sessionId": "session", "isSidechain": bool(marks), **marks}
    answer = {"id": f"msg_{path.stem}", "role": "assistant", "content": [reply]}
    lines = [
        {
            "type": "user",
            "uuid": "u",
            "parentUuid": None,
            "message": {"role": "user", "content": task},
        },
        {"type": "assistant", "uuid": "a", "parentUuid": "u", "message": answer},
    ]
    if reply["type"] == "tool_use":
        result = {"type": "tool_result", "tool_use_id": reply["id"], "content": "Saved."}
        message = {"role": "user", "content": [result]}
        lines.append({"type": "user", "uuid": "r", "parentUuid": "a", "message": message})
    path.write_text("\n".join(json.dumps(common | line) for line in lines))
    return path


def test_a_sub_agent_s_file_inherits_the_rules_of_a_parent_read_later(small_tasks):
    edit = {"file_path": "config/prod.yaml", "old_string": "1", "new_string": "2"}
    call = {"type": "tool_use", "id": "t", "name": "Edit", "input": edit}
    child = transcript(Path("child.jsonl"), "Raise the limit.", call, agentId="helper")
    task, reply = "Raise the limit. Never edit config/prod.yaml.", {"type": "text", "text": "OK."}
    parent = transcript(Path("parent.jsonl"), task, reply)
    (alone,) = outcomes(child)
    first, second = outcomes(child, parent)
    assert alone.report.findings == []
    assert second.report.parent_id == first.report.id
    assert "broken_constraint" in [finding.kind for finding in second.report.findings]
    assert second.files == ("parent.jsonl", "child.jsonl")


def test_components_join_through_a_later_item():
    assert components([["a"], ["b"], [], ["b", "a"], ["c"]]) == [[0, 1, 3], [2], [4]]


def test_a_file_of_spans_with_no_model_call_says_what_it_held():
    span = {"traceId": "ab" * 16, "spanId": "cd" * 8, "name": "GET /cart"}
    Path("web.json").write_text(
        json.dumps({"resourceSpans": [{"scopeSpans": [{"spans": [span]}]}]})
    )
    (skipped,) = outcomes("web.json")
    assert skipped.message.startswith("Found 1 span (GET /cart), but no model call")


def test_a_call_of_the_judge_in_a_runs_trace_does_not_cost_its_report():
    spans, review = traffic.conversation("Read the notes", 3), traffic.conversation(OPENING, 1)
    for span in review:
        span.trace_id = spans[0].trace_id
    Path("spans.pb").write_bytes(traffic.request(spans + review).SerializeToString())
    assert [len(run.turns) for run in analyze("spans.pb").runs] == [3]
