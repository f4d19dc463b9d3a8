import pytest

from rotscope_collector.client import Client, CollectorDown
from rotscope_collector.errors import InputError
from rotscope_collector.responses import NotFound
from support.serving import free_ports, serve
from support.traffic import chat, conversation, request, span

LONG_TASK = "很长的任务 " + "文" * 30_000


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with serve(tmp_path_factory.mktemp("api")) as server:
        no_content = {"gen_ai.operation.name": "chat", "gen_ai.usage.input_tokens": 9}
        spans = [
            *conversation("Read the 100% 'notes'", 3),
            *conversation("修复登录页面 Build", 6, loops=True),
            *conversation(LONG_TASK, 2),
            span("quiet", 0, no_content),
        ]
        server.post(request(spans))
        server.client.wait_for_analysis()
        yield server


def turn_counts(server, **filters):
    return [run.turn_count for run in server.client.runs(**filters).runs]


def test_the_list_is_worst_first_and_paged(server):
    page = server.client.runs()
    assert [run.verdict for run in page.runs] == ["stuck", "clean", "clean", "unknown"]
    assert turn_counts(server, sort="turns", offset=1, limit=2) == [3, 2]
    beyond = server.client.runs(offset=10**12)
    assert (beyond.runs, beyond.total) == ([], 4)


@pytest.mark.parametrize(
    ("filters", "found"),
    [
        ({"q": "登录"}, [6]),
        ({"q": "BUILD 页面"}, [6]),
        ({"q": "100% 'notes'"}, [3]),
        ({"q": "'; DROP TABLE runs; --\0\ud800"}, []),
        ({"verdict": ["stuck", "unknown"]}, [6, 1]),
        ({"kind": "loop"}, [6]),
        ({"model": "gpt-4o", "sort": "turns"}, [6, 3, 2]),
        ({"agent": "nobody"}, []),
    ],
)
def test_search_and_filters(server, filters, found):
    assert turn_counts(server, **filters) == found


def test_overviews(server):
    facets = server.client.facets()
    assert facets.verdicts == {"clean": 2, "stuck": 1, "unknown": 1}
    assert (facets.kinds["loop"], facets.models) == (1, {"gpt-4o": 3})
    assert server.client.fleet().verdicts["stuck"] == 1
    (unknown,) = server.client.runs(verdict="unknown").runs
    assert unknown.id in [lack.example for lack in server.client.warnings()]


def test_a_run_and_what_lies_behind_it(server):
    client = server.client
    (summary,) = client.runs(q="登录").runs
    assert client.summary(summary.id) == summary
    assert client.run(summary.id).findings[0].kind == "loop"
    assert "make build" in client.turn(summary.id, 2, offset=1, limit=1).messages[0].text
    assert client.blame(summary.id, 5, "make build")[0].turn < 5
    assert "修复登录页面" in client.brief(summary.id)


def test_long_text_comes_a_page_at_a_time(server):
    (run,) = server.client.runs(q="很长").runs
    first = server.client.block(run.id, 0)
    assert len(first.text) < first.chars
    assert first.text + server.client.block(run.id, 0, len(first.text)).text == LONG_TASK


def test_revisions_follow_changes(server):
    client = server.client
    other = client.runs().runs[0].id
    (id,) = client.import_bytes(chat("the trip", 2), "trip.jsonl").runs
    client.wait_for_analysis()
    before = client.revision(), client.revision(id), client.revision(other)
    assert client.turn(id, 1).turn_count == 2
    client.import_bytes(chat("the trip", 3), "trip.jsonl")
    client.wait_for_analysis()
    after = client.revision(), client.revision(id), client.revision(other)
    assert [a != b for a, b in zip(before, after, strict=True)] == [True, True, False]
    assert client.turn(id, 1).turn_count == 3
    assert client.delete(id).runs == [id]
    assert client.revision() != after[0]


def test_mistakes_are_named(server):
    client = server.client
    id = client.runs().runs[0].id
    for call, error, message in [
        (lambda: client.run("nothing"), NotFound, "no run 'nothing'"),
        (lambda: client.run("../stats"), NotFound, "no run"),
        (lambda: client.turn(id, 7), NotFound, "no turn 7: the run has 6"),
        (lambda: client.brief(id, 0), NotFound, "no turn 0"),
        (lambda: client.block(id, 999), NotFound, "no block 999"),
        (lambda: list(client.export("nothing")), NotFound, "no run"),
        (lambda: client.runs(limit=-1), InputError, "limit must be"),
        (lambda: client.runs(sort="id; --"), InputError, "sort must be"),
        (lambda: client.runs(verdict="bad"), InputError, "verdict must be"),
        (lambda: client.import_bytes(b"hello", "a.txt"), InputError, "not a trace"),
    ]:
        with pytest.raises(error, match=message):
            call()


@pytest.mark.parametrize("headers", [{"Host": "page.example"}, {"Origin": "https://page.example"}])
def test_a_web_page_can_neither_read_nor_write(server, headers):
    assert server.http.get("/api/runs", headers=headers).status_code == 403
    assert server.http.post("/api/import", content=chat("x", 1), headers=headers).status_code == 403
    assert server.post(request(conversation("x")), headers=headers).status_code == 403
    assert server.client.wait_for_analysis().runs == 4


def test_the_store_is_its_owners_alone(server):
    server.post(request([span("makes DuckDB write its log")]))
    modes = {f.suffix: f.stat().st_mode & 0o777 for f in server.db.parent.glob("store.duckdb*")}
    assert {".duckdb", ".wal"} <= modes.keys()
    assert set(modes.values()) == {0o600}


def test_a_collector_that_is_down():
    with Client(f"http://127.0.0.1:{free_ports(1)[0]}") as client, pytest.raises(CollectorDown):
        client.stats()
