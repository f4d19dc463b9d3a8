"""Outcomes, dismissals, problems and metrics, through a running collector."""

import re

import pytest
from prometheus_client.parser import text_string_to_metric_families

from rotscope_analyzers.dismissals import dismissal_of
from support.docs import DOCS, blocks
from support.serving import serve
from support.traffic import conversation, request

CHECKS = """
from rotscope.checks import check

@check("shell")
def no_last_note(call, seen):
    return "It read the last note." if "notes/3" in call.arguments["command"] else None
"""


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("triage")
    (folder / "policy.py").write_text(CHECKS)
    command = ["serve", "--no-dashboard", "--db", str(folder / "store.duckdb")]
    with serve(
        folder, command=[*command, "--checks", str(folder / "policy.py")], token="t"
    ) as started:
        spans = conversation("Build it", 6, loops=True)
        spans[0].attributes.add(key="gen_ai.conversation.id").value.string_value = "chat-1042"
        started.post(request([*spans, *conversation("Read the notes", 5)]))
        started.client.wait_for_analysis()
        yield started


def test_the_documented_outcome_reaches_the_problems(server):
    (body,) = (block for block in blocks("production.md", "json") if "passed" in block)
    assert server.http.post("/api/outcomes", content=body).json() == {"matched": 1, "unmatched": []}
    (problem,) = server.client.problems(where=["outcome=failed"]).problems
    assert (problem.failed, server.client.runs(problem=problem.fingerprint).total) == (1, 1)


def test_a_finding_of_an_own_check_is_dismissed_and_brought_back(server):
    client = server.client
    report = client.run(client.runs(q="no_last_note").runs[0].id)
    dismissal = client.dismiss(dismissal_of(report, report.findings[0]))
    client.wait_for_analysis()
    assert (client.summary(report.id).verdict, client.dismissals()) == ("clean", [dismissal])
    client.restore(dismissal.id)
    client.wait_for_analysis()
    assert client.summary(report.id).verdict == "diluted"


@pytest.mark.parametrize(
    "path",
    [
        "runs?user=x",
        "runs?where=user%3Dx",
        "runs?where=user",
        "fleet?since=soon",
        "fleet?release=1",
        "problems?by=user",
        "split?by=user",
    ],
)
def test_an_unknown_filter_is_refused(server, path):
    assert server.http.get(f"/api/{path}").status_code == 400


@pytest.mark.parametrize(
    ("path", "body"),
    [
        ("outcomes", b'[{"run_id": "a", "pased": true}]'),
        ("outcomes", b'[{"run_id": "a", "passed": "maybe"}]'),
        ("outcomes", b'[{"run_id": "\xff"}]'),
        ("dismissals", b'{"fingerprint": "loop"}'),
        ("dismissals", b'{"fingerprint": "0123456789abcdef", "run_id": "a"}'),
    ],
)
def test_a_bad_body_is_refused(server, path, body):
    assert server.http.post(f"/api/{path}", content=body).status_code == 400


def test_the_metrics_are_those_documented_and_need_the_token(server):
    assert server.http.get("/metrics", headers={"Authorization": ""}).status_code == 401
    families = text_string_to_metric_families(server.http.get("/metrics").text)
    own = {each.name: each.samples for each in families if each.name.startswith("rotscope")}
    verdicts = {(s.labels["agent"], s.labels["verdict"]): s.value for s in own["rotscope_runs"]}
    assert verdicts == {("tests", "stuck"): 1, ("tests", "diluted"): 1}
    assert (own["rotscope_healthy"][0].value, own["rotscope_records"][0].value) == (1, 11)
    manual = (DOCS / "production.md").read_text()
    assert own.keys() == set(re.findall(r"^\| `(rotscope_\w+)`", manual, re.M))
