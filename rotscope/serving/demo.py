"""What `rotscope demo` does once its collector is up."""

from __future__ import annotations

import socket
import threading
import time
import webbrowser
from pathlib import Path

import httpx

import rotscope
from rotscope_analyzers.settings import AnalysisSettings
from rotscope_collector.access import local_url
from rotscope_collector.client import Client
from rotscope_collector.errors import RotscopeError
from rotscope_collector.judge.reviewer import Reviewer, recorded_review
from rotscope_collector.settings import RedactSettings, ServerSettings

TIMEOUT_SECONDS = 60
REVIEWED_SAMPLE = "misread-return-policy.pb.gz"
FLEET = Path(__file__).with_name("returns-desk.pb.gz")  # many short chats, over days


def samples() -> list[Path]:
    """The sample files, whose folder has one name in a wheel and another in a checkout."""
    root = Path(rotscope.__file__).parent.parent
    for folder in ("rotscope_samples", "sample_traces"):
        if files := sorted((root / folder).glob("*.pb.gz")):
            return files
    raise RotscopeError("the sample traces are missing from this installation")


def send_samples(server: ServerSettings) -> int:
    """Send the samples over OTLP, and return the number of runs that they made."""
    url, token = local_url(server.host, server.http_port), server.access_token()
    headers = {"Content-Type": "application/x-protobuf", "Content-Encoding": "gzip"}
    headers |= {"Authorization": f"Bearer {token}"} if token else {}
    with httpx.Client(headers=headers, timeout=TIMEOUT_SECONDS, trust_env=False) as http:
        for sample in (*samples(), FLEET):
            try:
                http.post(f"{url}/v1/traces", content=sample.read_bytes()).raise_for_status()
            except httpx.HTTPError as error:
                raise RotscopeError(f"could not send {sample.name}: {error}") from None
    with Client(url, token) as client:
        runs = client.wait_for_analysis(TIMEOUT_SECONDS).runs
        _add_recorded_review(client)
        return runs


def _add_recorded_review(client: Client) -> None:
    path = next(sample for sample in samples() if sample.name == REVIEWED_SAMPLE)
    run = client.content(rotscope.analyze(path, config={}).runs[0].id).run
    plan = Reviewer(AnalysisSettings(), RedactSettings()).plan(run, None)
    answer = Path(__file__).with_name("recorded_answer.json").read_text("utf-8")
    client.save_review(run.id, recorded_review(plan, answer, "a large model"), len(run.turns))


def open_dashboard(server: ServerSettings, stop: threading.Event, *, in_browser: bool) -> None:
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not _is_listening(server.host, server.dashboard_port):
        if stop.wait(0.1) or time.monotonic() > deadline:
            return
    if in_browser:
        url = local_url(server.host, server.dashboard_port)
        # A text-mode browser would block until it is closed.
        threading.Thread(target=webbrowser.open, args=(url,), daemon=True).start()


def _is_listening(host: str, port: int) -> bool:
    try:
        socket.create_connection((host, port), timeout=1).close()
    except OSError:
        return False
    return True
