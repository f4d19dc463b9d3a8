"""Attributes and outcomes out of telemetry, the same in a batch and in the live worker."""

import json

import pytest
from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceRequest

from rotscope_analyzers.model import Outcome
from rotscope_collector.assembly import RecordParser, assemble
from rotscope_collector.store.entries import request_entries
from rotscope_collector.telemetry import otlp
from support.traffic import conversation, local, request, span

EVENT = "gen_ai.evaluation.result"


def fill(attributes, values):
    for key, value in values.items():
        kind = "string_value" if isinstance(value, str) else "double_value"
        setattr(attributes.add(key=key).value, kind, value)


def graded(name, label=None, value=None, **more):
    said = {"name": name, "score.label": label, "score.value": value}
    return {f"gen_ai.evaluation.{k}": v for k, v in said.items() if v is not None} | more


def under_root(task, attributes, trace=None):
    root, calls = span(f"root of {task}", 0, attributes, trace or task), conversation(task)
    for call in calls:
        call.trace_id, call.parent_span_id = root.trace_id, root.span_id
    return root, calls


def log(attributes, on=None):
    made = ExportLogsServiceRequest()
    record = made.resource_logs.add().scope_logs.add().log_records.add(event_name=EVENT)
    record.time_unix_nano = 1_770_000_000 * 10**9
    if on:
        record.trace_id, record.span_id = on.trace_id, on.span_id
    fill(record.attributes, attributes)
    return made


@pytest.fixture(params=["batch", "live"])
def runs_of(request, tmp_path):
    def batch(*requests):
        parsed_records = (RecordParser().parse(r) for each in requests for r in otlp.records(each))
        return assemble(filter(None, parsed_records))

    def live(*requests):
        with local(tmp_path) as service:
            for each in requests:
                service.store.archive.add(request_entries(each))
                service.analyse()
                service.restart_worker()
            return service.listed()

    return batch if request.param == "batch" else live


def test_a_run_has_the_attributes_of_its_resource_and_of_the_spans_above_it(runs_of):
    metadata = json.dumps({"plan": "金卡", "seats": 3, "langgraph_step": 2, "deep": {"a": 1}})
    root, calls = under_root(
        "Book", {"user.id": "u7", "metadata": metadata, "tag.tags": '["a","b"]'}
    )
    sent = request(calls)
    resource = {"deployment.environment.name": "prod", "service.version": "1.2", "team": "care"}
    fill(sent.resource_spans[0].resource.attributes, resource)
    (run,) = runs_of(sent, request([root]))
    assert run.attributes == {
        **{"user": "u7", "environment": "prod", "release": "1.2", "tags": "a,b"},
        **{"team": "care", "plan": "金卡", "seats": "3"},
    }
    assert run.outcome is None


def test_two_runs_of_one_trace_keep_their_own_users_and_outcomes(runs_of):
    ann, first = under_root("Book", {"user.id": "ann"}, "one")
    bob, second = under_root("Cancel", {"user.id": "bob"}, "one")
    fill(ann.events.add(name=EVENT).attributes, graded("solved", "pass", 0.9))
    runs = runs_of(request([*first, *second, ann, bob]), log(graded("solved", "fail"), second[2]))
    assert {run.attributes["user"]: run.outcome for run in runs} == {
        "ann": Outcome(True, 0.9),
        "bob": Outcome(False, None),
    }


@pytest.mark.parametrize("key", ["gen_ai.response.id", "gen_ai.conversation.id", "session.id"])
def test_an_evaluation_with_no_span_finds_its_run_by_an_id(runs_of, key):
    calls = conversation("Book")
    fill(calls[-1].attributes, {key: "r1"})
    runs = runs_of(request(calls + conversation("Other")), log(graded("a", "fail", **{key: "r1"})))
    assert sorted((run.outcome for run in runs), key=bool) == [None, Outcome(False, None)]


def test_an_evaluators_own_span_speaks_of_its_trace_and_one_failure_fails(runs_of):
    grader = span("grader", 9, trace="Book")
    for said in (graded("polite", "pass", 4), graded("solved", "fail", 0)):
        fill(grader.events.add(name=EVENT).attributes, said)
    (run,) = runs_of(request(conversation("Book")), request([grader]))
    assert run.outcome == Outcome(False, None)


def test_rotscopes_own_findings_are_no_outcome(runs_of):
    calls = conversation("Book")
    (run,) = runs_of(request(calls), log(graded("rotscope.loop", "fail"), calls[0]))
    assert run.outcome is None
