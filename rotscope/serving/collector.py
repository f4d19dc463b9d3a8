"""The collector's process: opens the store, listens, and looks after the other two."""

from __future__ import annotations

import gc
import logging
import signal
import socket
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial

import uvicorn
from starlette.types import ASGIApp

from rotscope.serving.children import Child, Worker
from rotscope.serving.ports import listen
from rotscope.serving.store_files import beside, owner_only
from rotscope_analyzers.settings import AnalysisSettings
from rotscope_collector.access import address, local_url, require_token
from rotscope_collector.alerts.sender import send_alerts, send_findings
from rotscope_collector.check_loading import CheckSources, find_checks
from rotscope_collector.errors import RotscopeError
from rotscope_collector.judge.reviewer import Reviewer
from rotscope_collector.responses import Busy
from rotscope_collector.server import otlp_grpc
from rotscope_collector.server.app import make_app
from rotscope_collector.server.ingest import Ingest
from rotscope_collector.server.redaction import make_redactor, rule_digests
from rotscope_collector.server.review_routes import review_routes
from rotscope_collector.server.reviewing import Reviewing
from rotscope_collector.server.service import Service
from rotscope_collector.settings import AlertSettings, ServerSettings
from rotscope_collector.store.database import set_meta
from rotscope_collector.store.store import Store
from rotscope_collector.worker.fingerprint import fingerprint
from rotscope_collector.worker.start_options import StartOptions
from rotscope_dashboard.launch import command as dashboard_command

log = logging.getLogger(__name__)

GRACE_SECONDS = 5
CATCH_UP_SECONDS = 60
TIDY_SECONDS = 10
# Each removal rewrites the store, so old runs go in batches: hourly, or sooner for a short period.
LONGEST_EXPIRY_SECONDS = 3600
# A request takes the interpreter's lock several times, and would wait 5 ms each time for a reader.
SWITCH_SECONDS = 0.0005
DAY = 86_400


@contextmanager
def run_collector(
    server: ServerSettings,
    analysis: AnalysisSettings,
    *,
    dashboard: bool,
    checks: CheckSources = None,
) -> Iterator[threading.Event]:
    """Serve while the block runs. The event is set by Ctrl-C and by SIGTERM."""
    token = server.access_token()
    require_token(server.host, token)
    own_checks = find_checks(checks)
    logging.basicConfig(format="rotscope: %(message)s")
    with ExitStack() as stack:
        stop = stack.enter_context(_stopping_on_signals())
        listener = stack.enter_context(_claim_ports(server, dashboard))
        stack.enter_context(owner_only())
        path = server.store_path()
        store = Store(path, fingerprint(analysis, server.analysis_timeout, own_checks))
        stack.callback(store.close)
        url = local_url(server.host, server.http_port)
        stack.callback(beside(path, "url").unlink, missing_ok=True)
        unpublished_url = "" if _publish_url_and_rules(store, url, server) else url
        redactor = make_redactor(server.redact)
        catch_up = partial(store.wait_for_analysis, CATCH_UP_SECONDS)
        service = Service(store, analysis.tools, redactor, catch_up)
        ingest = Ingest(store.archive, server.queue_mib << 20, redactor)

        export = server.export if server.export.url else None
        options = StartOptions(
            analysis, _alerts(server, dashboard), export=export, checks=own_checks
        )
        worker = Worker(store, options, server.analysis_timeout, beside(path, "step"))
        service.worker_problem = worker.problem
        children: list[Child] = [worker]
        if dashboard:
            launch = dashboard_command(
                server.host, server.dashboard_port, url, token, server.grpc_port
            )
            children.append(Child("dashboard", *launch))
        for child in children:
            child.start()
            stack.callback(child.stop)

        _in_background(_maintain_store, service, server, unpublished_url, stop)
        if server.alerts.url:
            _in_background(send_alerts, store.database, server.alerts, stop)
        if export:
            _in_background(send_findings, store.database, export, stop)
        reviewing = Reviewing(service, Reviewer(analysis, server.redact), analysis.judge)
        _in_background(reviewing.serve_requests)
        if analysis.judge.unasked:
            _in_background(reviewing.review_automatically, stop)
        app = make_app(service, ingest, token, review_routes(service, reviewing))
        stack.enter_context(_serving_grpc(ingest, server, token))
        stack.enter_context(_serving_http(app, listener, stop))
        stack.callback(stop.set)
        sys.setswitchinterval(SWITCH_SECONDS)
        gc.freeze()
        yield stop


def wait_for(stop: threading.Event) -> None:
    # Python handles a signal only when the main thread runs, and not every signal wakes it.
    while not stop.wait(0.5):
        pass


def _publish_url_and_rules(store: Store, url: str, server: ServerSettings) -> bool:
    """Note where we listen and what we redact. Returns False if the disk has no room for that."""
    rules = " ".join(rule_digests(server.redact))
    try:
        if (store.database.meta("redaction") or "") != rules:
            with store.database.writing() as cursor:
                set_meta(cursor, "redaction", rules)
        beside(store.database.path, "url").write_text(url)
    except (Busy, OSError):
        return False
    return True


def _claim_ports(server: ServerSettings, dashboard: bool) -> socket.socket:
    """The HTTP port's socket. The other ports are only tried, for a clear error message."""
    with ExitStack() as kept, ExitStack() as tried:
        listener = kept.enter_context(listen(server.host, server.http_port, "--http-port"))
        tried.enter_context(listen(server.host, server.grpc_port, "--grpc-port"))
        if dashboard:
            tried.enter_context(listen(server.host, server.dashboard_port, "--dashboard-port"))
        kept.pop_all()
    return listener


def _alerts(server: ServerSettings, dashboard: bool) -> AlertSettings | None:
    alerts = server.alerts
    if dashboard and not alerts.dashboard_url:
        link = local_url(server.host, server.dashboard_port)
        alerts = alerts.model_copy(update={"dashboard_url": link})
    return alerts if alerts.url else None


@contextmanager
def _stopping_on_signals() -> Iterator[threading.Event]:
    stop = threading.Event()

    def handle(*_: object) -> None:
        _in_background(stop.set)  # the interrupted thread may be holding the event's lock

    caught = [signal.SIGINT, signal.SIGTERM]
    if sys.platform != "win32" and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # by nohup
        caught.append(signal.SIGHUP)
    before = {number: signal.signal(number, handle) for number in caught}
    try:
        yield stop
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


@contextmanager
def _serving_grpc(ingest: Ingest, server: ServerSettings, token: str | None) -> Iterator[None]:
    receiver = otlp_grpc.make_server(ingest, token)
    try:
        receiver.add_insecure_port(address(server.host, server.grpc_port))
    except RuntimeError:
        raise RotscopeError(f"port {server.grpc_port} is in use: pass --grpc-port") from None
    receiver.start()
    try:
        yield
    finally:
        receiver.stop(GRACE_SECONDS).wait()


@contextmanager
def _serving_http(app: ASGIApp, listener: socket.socket, stop: threading.Event) -> Iterator[None]:
    config = uvicorn.Config(
        app,
        log_config=None,
        access_log=False,
        lifespan="off",
        ws="none",
        proxy_headers=False,
        server_header=False,
        timeout_keep_alive=75,  # longer than exporters wait between batches
        timeout_graceful_shutdown=GRACE_SECONDS,
    )
    receiver = uvicorn.Server(config)

    def run() -> None:
        try:
            receiver.run([listener])
        finally:
            stop.set()

    thread = _in_background(run)
    try:
        yield
    finally:
        receiver.should_exit = True
        thread.join()


def _maintain_store(
    service: Service, server: ServerSettings, unpublished_url: str, stop: threading.Event
) -> None:
    """Until stopped, log problems, expire old runs and reclaim space.

    `unpublished_url` is our address, if other commands could not be told of it yet.
    """
    retention = (server.retention_days or 0) * DAY
    next_expiry, logged = 0.0, None
    while not stop.is_set():
        if unpublished_url and _publish_url_and_rules(service.store, unpublished_url, server):
            unpublished_url = ""
        if (problem := service.problem()) and problem != logged:
            log.error("%s", problem)
        logged = problem
        try:
            if retention and time.monotonic() >= next_expiry:
                service.expire(time.time() - retention)
                next_expiry = time.monotonic() + min(retention / 10, LONGEST_EXPIRY_SECONDS)
            service.store.reclaim_space()
        except Busy as error:
            if not stop.is_set():
                log.warning("old data could not be removed yet: %s", error)
        stop.wait(min(max(retention / 10, 0.1), TIDY_SECONDS) if retention else TIDY_SECONDS)


def _in_background(work: Callable[..., None], *arguments: object) -> threading.Thread:
    thread = threading.Thread(target=work, args=arguments, daemon=True)
    thread.start()
    return thread
