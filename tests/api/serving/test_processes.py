"""The promises about crashes, with real processes."""

import os
import signal
import socket
import subprocess
import sys
import threading
import tomllib
from contextlib import suppress

import httpx
import psutil
import pytest

from rotscope.serving.children import Worker
from rotscope.serving.collector import run_collector
from rotscope.serving.connect import open_store
from rotscope.settings import parse
from rotscope_analyzers.settings import AnalysisSettings
from rotscope_collector import access
from rotscope_collector.errors import RotscopeError
from rotscope_collector.settings import ServerSettings
from rotscope_collector.worker.start_options import StartOptions
from support.serving import environment, eventually, free_ports, serve
from support.traffic import conversation, local, request, span

WORKER, DASHBOARD = "rotscope_collector.worker", "rotscope_dashboard"


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_nothing_acknowledged_is_lost_whichever_process_is_killed(tmp_path):
    acknowledged = []

    def keep_sending(server, sender):
        with suppress(httpx.TransportError):
            for number in range(10**6):
                task = f"task {sender}-{number}."
                if server.post(request(conversation(task, 2))).status_code == 200:
                    acknowledged.append(task)
                threading.Event().wait(0.05)

    with serve(tmp_path, dashboard=True) as server:
        senders = [threading.Thread(target=keep_sending, args=(server, n)) for n in range(2)]
        for sender in senders:
            sender.start()
        try:
            eventually(lambda: server.client.stats().runs)
            for module in (WORKER, DASHBOARD):
                killed = server.child(module)
                killed.kill()
                eventually(lambda: server.child(module) not in (None, killed))  # noqa: B023
            analysed = server.client.stats().runs
            eventually(lambda: server.client.stats().runs > analysed)
            children = psutil.Process(server.process.pid).children(recursive=True)
        finally:
            server.process.kill()
            for sender in senders:
                sender.join()
    assert len(children) == 2
    eventually(lambda: all(map(has_ended, children)))
    with serve(tmp_path) as server:
        server.client.wait_for_analysis()
        pages = (
            server.client.runs(offset=n, limit=500) for n in range(0, len(acknowledged) + 9, 500)
        )
        stored = {run.task: run.turn_count for page in pages for run in page.runs}
    assert {task: stored.get(task) for task in acknowledged} == dict.fromkeys(acknowledged, 2)


def test_the_demo_stops_cleanly_and_leaves_nothing(tmp_path):
    (scratch := tmp_path / "tmp").mkdir()
    options = {"command": ["demo", "--no-browser"], "env": {"TMPDIR": str(scratch)}}
    with serve(tmp_path, dashboard=True, **options) as server:
        eventually(lambda: "Ctrl-C" in server.log.read_text())
        assert {"poisoned", "stuck", "diluted", "clean"} <= server.client.facets().verdicts.keys()
        [sample] = server.client.runs(q="return a tent").runs
        reviewed = server.client.run(sample.id)
        assert (reviewed.verdict, reviewed.review.recorded) == ("poisoned", True)
        children = psutil.Process(server.process.pid).children(recursive=True)
        server.process.send_signal(signal.SIGINT)
        assert server.process.wait(30) == 0
    assert len(children) == 2 and all(map(has_ended, children))
    assert server.log.read_text().endswith("Press Ctrl-C to stop.\n")
    assert not list(tmp_path.rglob("*.duckdb*"))


def test_a_conversation_that_hangs_the_analysis_is_set_aside(tmp_path):
    # A user's own pattern is the one way to make the real analysis hang.
    settings = "[server]\nanalysis_timeout = 3\n[tools]\nfailure_patterns = ['(.+)+\\x00']"
    with serve(tmp_path, settings=settings) as server:
        server.post(request([*conversation("hangs", 2, padding=9), *conversation("is fine", 1)]))
        assert server.client.wait_for_analysis(60).pending == 0
        fine, hung = server.client.runs().runs
        assert (fine.task, fine.turn_count) == ("is fine", 1)
        assert "analysis_timeout" in server.client.run(hung.id).warnings[-1]
    for timeout, pending in ((3, 0), (4, 3)):  # a longer timeout gives it another try
        changed = settings.replace("= 3", f"= {timeout}")
        with open_store(parse(tomllib.loads(changed)), server.db, reports=False) as store:
            assert store.stats().pending == pending


def test_a_step_that_crashes_the_worker_twice_is_set_aside(tmp_path):
    marks, told = tmp_path / "marks", tmp_path / "told"
    with local(tmp_path) as service:
        worker = Worker(service.store, StartOptions(None), 60, marks)
        # It stands in for the worker: notes whether its job names the step, and dies in it.
        script = 'dd bs=9999 count=1 2>&- | grep -ac "run 7" >> "$1"; printf "run 7#0" > "$0"'
        worker._argv = ["sh", "-c", script, str(marks), str(told)]
        worker.start()
        try:
            eventually(lambda: told.exists() and len(told.read_text().split()) >= 3)
            assert "keeps stopping" in eventually(worker.problem)
        finally:
            worker.stop()
    assert told.read_text().split()[:3] == ["0", "0", "1"]


def test_it_does_not_start_without_a_token_where_one_is_needed(tmp_path, monkeypatch):
    monkeypatch.delenv("ROTSCOPE_TOKEN", raising=False)
    monkeypatch.setattr(access, "is_loopback", lambda _: False)
    http_port, grpc_port = free_ports(2)
    server = ServerSettings(db=tmp_path / "s.duckdb", http_port=http_port, grpc_port=grpc_port)
    with (
        pytest.raises(RotscopeError, match="a token is required"),
        run_collector(server, AnalysisSettings(), dashboard=False),
    ):
        pass


@pytest.mark.skipif(sys.platform != "linux", reason="limits another process's file size")
def test_a_full_disk_asks_for_a_retry_and_retention_runs_by_itself(tmp_path):
    large = request([span("large", 0, {"text": os.urandom(2**20).hex()})])
    with serve(tmp_path, settings="[server]\nretention_days = 0.00004") as server:
        collector = psutil.Process(server.process.pid)
        unlimited = collector.rlimit(psutil.RLIMIT_FSIZE)
        collector.rlimit(psutil.RLIMIT_FSIZE, (2**20, unlimited[1]))
        assert [server.post(large).status_code for _ in range(2)] == [503, 503]
        assert server.client.stats().spans == 0
        assert server.http.get("/healthz").status_code == 503
        collector.rlimit(psutil.RLIMIT_FSIZE, unlimited)
        assert server.post(large).status_code == 200
        assert server.http.get("/healthz").status_code == 200
        assert server.client.stats().spans == 1
        eventually(lambda: server.client.stats().spans == 0)


def refusal(folder, *options):
    argv = [sys.executable, "-m", "rotscope", "serve", "--no-dashboard", *map(str, options)]
    result = subprocess.run(
        argv, env=environment(folder), capture_output=True, text=True, timeout=60
    )
    assert result.returncode == 2
    (line,) = result.stderr.splitlines()
    return line


def test_a_port_or_a_store_in_use_gets_one_line(tmp_path):
    free, other = free_ports(2)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        line = refusal(tmp_path, "--http-port", free, "--grpc-port", port)
    assert f"port {port} is in use" in line and "--grpc-port" in line
    assert not list(tmp_path.rglob("*.duckdb"))
    with serve(tmp_path) as server:
        line = refusal(tmp_path, "--db", server.db, "--http-port", free, "--grpc-port", other)
        assert "store.duckdb is in use by another process" in line
        assert server.post(request(conversation("still served"))).status_code == 200
