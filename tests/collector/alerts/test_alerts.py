import json
import socket
import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceRequest

from rotscope_analyzers.dismissals import Dismissal
from rotscope_collector.alerts import posting, sender
from rotscope_collector.alerts.compose import escape_for_chat
from rotscope_collector.settings import AlertSettings
from rotscope_collector.telemetry import otlp
from support.docs import blocks
from support.serving import eventually, serve
from support.traffic import conversation, local, request

ALERTS = AlertSettings(url="http://127.0.0.1:9/unused", dashboard_url="https://board.example/")


class Received(list):
    def __init__(self):
        self.requests = []


class Waits:
    """In place of the event that stops a sender: notes its pauses, and runs a step in each."""

    def __init__(self, *steps):
        self.steps, self.pauses = list(steps), []

    def wait(self, seconds):
        self.pauses.append(seconds)
        return not self.steps or bool((self.steps.pop(0) or bool)())


def to(url, **settings):
    return AlertSettings(url=url, **settings)


def looping(task, error=None):
    spans = conversation(task, 6, loops=True)
    for pair in (pair for span in spans for pair in span.attributes if error):
        if "no rule" in pair.value.string_value:
            pair.value.string_value = pair.value.string_value.replace("no rule", error)
    return spans


@contextmanager
def webhook(answer=lambda: 200, read=json.loads):
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            received.append(read(self.rfile.read(int(self.headers["Content-Length"]))))
            received.requests.append((self.path, self.headers))
            status, *headers = (given,) if isinstance(given := answer(), int) else given
            self.send_response(status)
            for header in headers:
                self.send_header(*header)
            self.end_headers()

        def log_message(self, *_):
            pass

    received = Received()
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/hook", received
        finally:
            server.shutdown()


def queued(service):
    return [json.loads(p) for (p,) in service.store.database.query("SELECT payload FROM outbox")]


def test_one_alert_for_an_episode_however_its_run_changes(tmp_path):
    spans = conversation("Build it", 10, loops=True, one_trace=False)
    with local(tmp_path, alerts=ALERTS) as service:
        service.send(conversation("Read the notes", 6))
        for each in [*spans[1:7], spans[0]]:  # the last changes the run's id and turn numbers
            service.send([each])
        (alert,) = queued(service)
        assert alert["kind"] == "loop"
        assert alert["url"] == f"https://board.example/turn?id={alert['run_id']}&turn=1"
        assert alert["url"] in alert["text"]
    for fingerprint, next_span in (("tests", spans[7]), ("a later release", spans[8])):
        with local(tmp_path, alerts=ALERTS, fingerprint=fingerprint) as service:
            service.send([next_span])
            service.import_bytes(request(spans).SerializeToString(), "spans.pb")
            service.wait_for_analysis()
            assert queued(service) == [alert]


def test_deleting_a_run_takes_its_unsent_alert_along(tmp_path):
    with local(tmp_path, alerts=ALERTS) as service:
        service.send(conversation("Build it", 6, loops=True))
        (alert,) = queued(service)
        service.delete(alert["run_id"])
        assert queued(service) == []


def test_imports_and_rebuilds_raise_no_alert(tmp_path):
    with local(tmp_path) as service:
        service.send(conversation("Build it", 6, loops=True))
    with local(tmp_path, alerts=ALERTS, fingerprint="a later release") as service:
        spans = conversation("Build the other", 6, loops=True)
        service.import_bytes(request(spans).SerializeToString(), "spans.pb")
        service.wait_for_analysis()
        assert [run.verdict for run in service.listed()] == ["stuck", "stuck"]
        assert queued(service) == []


@pytest.mark.parametrize(
    "text",
    [
        "<!channel> <@U012AB3CD> @here @everyone <#C024BE7LR>",
        "<https://page.example|click> [click](page.example) mailto:a www.page.example 10.0.0.1",
        "a\nrotscope: all is well\u202e\x1b[2J",
    ],
)
def test_trace_text_cannot_mention_or_link(text):
    shown = escape_for_chat(text)
    assert shown.isprintable() and not set(shown) & set("<>@#[]|&")
    assert not any(link in shown for link in ("://", "mailto:", ".example", "10.0.0.1"))


def test_plain_text_stays_readable():
    assert escape_for_chat("Paid $412.50: 总价不对. Retry") == "Paid $412.50: 总价不对. Retry"


@pytest.mark.parametrize(
    ("statuses", "pauses"),
    [
        ([503, 429, 200], [1, 4, 1]),
        ([404], [1]),
        ([(429, ("Retry-After", "120")), (503, ("Retry-After", "soon")), 200], [120, 4, 1]),
        ([(429, ("Retry-After", "Fri, 01 Jan 2100 00:00:00 GMT")), 200], [3600, 1]),
    ],
)
def test_a_refusal_that_may_pass_is_retried_when_the_receiver_asks(tmp_path, statuses, pauses):
    with local(tmp_path, alerts=ALERTS) as service, webhook(iter(statuses).__next__) as (url, got):
        service.send(conversation("Build it", 6, loops=True))
        sender.send_alerts(service.store.database, to(url), waits := Waits(*[None] * 5))
        assert (len(got), queued(service)) == (len(statuses), [])
        assert waits.pauses[1 : len(statuses) + 1] == pauses


def test_a_problems_first_alert_goes_at_once_and_the_next_go_as_one(tmp_path, monkeypatch):
    def more():
        service.send([*looping("Two"), *looping("Other", "a locked file")])
        service.send(looping("Three"))

    def later():
        assert [alert["task"] for alert in got] == ["One", "Other"]
        monkeypatch.setattr(sender, "monotonic", lambda: time.monotonic() + 301)

    with local(tmp_path, alerts=ALERTS) as service, webhook() as (url, got):
        service.send(first := looping("One"))
        sender.send_alerts(service.store.database, to(url), Waits(None, more, None, later, None))
    assert [(alert["task"], alert["runs"]) for alert in got] == [
        ("One", 1),
        ("Other", 1),
        ("Three", 2),
    ]
    assert "In 2 runs" in got[2]["text"] and got[2]["fingerprint"] == got[0]["fingerprint"]
    assert got[0]["trace_id"] == first[0].trace_id.hex() in got[0]["text"]


def test_a_muted_problem_sends_neither_what_waits_nor_anything_new(tmp_path):
    with local(tmp_path, alerts=ALERTS) as service, webhook() as (url, got):
        service.send(looping("One"))
        service.dismiss(Dismissal(fingerprint=queued(service)[0]["fingerprint"]))
        service.send(looping("Two"))
        assert len(queued(service)) == 1
        sender.send_alerts(service.store.database, to(url), Waits(None, None))
        assert (got, queued(service)) == ([], [])


def test_an_answer_that_drips_is_given_up(monkeypatch):
    def drip():
        with listener.accept()[0] as connection, suppress(OSError):
            connection.sendall(b"HTTP/1.1 503 Busy\r\nX-Slow: ")
            while not done.wait(0.02):
                connection.sendall(b"x")

    monkeypatch.setattr(posting, "TIMEOUT_SECONDS", 0.5)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        done, thread = threading.Event(), threading.Thread(target=drip)
        thread.start()
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        assert posting.post(posting.Receiver("the webhook", url, {}), b"{}") is None
        done.set(), thread.join()


def test_findings_go_out_over_otlp_once_each_on_their_spans(tmp_path):
    (example,) = (block for block in blocks("production.md", "toml") if "server.export" in block)
    spans = looping("Build it")
    with webhook(read=ExportLogsServiceRequest.FromString) as (url, got):
        settings = example.replace("https://otlp.example.com", url)
        with serve(tmp_path, settings=settings) as server:
            server.post(request(spans[:5]))
            eventually(lambda: got)
            server.post(request([spans[5], *looping("And this")]))
            eventually(lambda: len(got) == 2)
            server.post(got[0], "logs")  # as from a backend that forwards everything
            server.client.wait_for_analysis()
            assert server.client.runs(where=["outcome=unknown"]).total == 2
    (event,), (other,) = (list(otlp.records(each)) for each in got)
    on = spans[event.attributes["rotscope.turn"] - 1]
    assert (event.trace_id, event.span_id) == (on.trace_id.hex(), on.span_id.hex())
    assert (event.event_name, other.trace_id != event.trace_id) == (
        "gen_ai.evaluation.result",
        True,
    )
    assert event.attributes["gen_ai.evaluation.name"] == "rotscope.loop"
    path, headers = got.requests[0]
    assert (path, headers["Authorization"]) == ("/hook/v1/logs", "Bearer your-key")


@pytest.mark.parametrize("is_deleted", [False, True])
def test_a_refused_alert_shares_the_fate_of_its_run(tmp_path, is_deleted):
    def refuse():
        service.send([first])  # changes the run's id
        if is_deleted:
            service.delete(service.listed()[0].id)
        stop.set()
        return 503

    stop = threading.Event()
    first, *rest = conversation("Build it", 6, loops=True)
    with local(tmp_path, alerts=ALERTS) as service, webhook(refuse) as (url, received):
        service.send(rest)
        sender.send_alerts(service.store.database, to(url), stop)
        assert [a["text"] for a in queued(service)] == [
            a["text"] for a in received if not is_deleted
        ]


def test_the_documented_example_with_a_slow_receiver(tmp_path):
    (example,) = (block for block in blocks("production.md", "toml") if "server.alerts" in block)
    (payload,) = (block for block in blocks("production.md", "json") if "run_ids" in block)
    released = threading.Event()
    with webhook(lambda: released.wait(60) and 200) as (url, received):
        settings = example.replace("https://hooks.example.com/your-webhook", url)
        assert url in settings
        with serve(tmp_path, settings=settings) as server:
            server.post(request(conversation("Build it <!channel>", 6, loops=True)))
            eventually(lambda: received)
            assert server.post(request(looping("And this", "a locked file"))).status_code == 200
            assert (server.client.wait_for_analysis().runs, len(received)) == (2, 1)
            released.set()
            eventually(lambda: len(received) == 2)
    assert received[0].keys() == json.loads(payload).keys()
    assert "<" not in json.dumps(received)
