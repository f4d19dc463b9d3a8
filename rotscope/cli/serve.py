"""`rotscope serve` and `rotscope demo`."""

from __future__ import annotations

import tempfile
from pathlib import Path
from typing import Annotated, Any

import typer

from rotscope.cli.messages import note
from rotscope.cli.options import Checks, Config
from rotscope.cli.store import Db
from rotscope.settings import load
from rotscope_analyzers.views.number_formats import counted
from rotscope_collector.access import address, local_url
from rotscope_collector.settings import ServerSettings


def _port(help: str) -> Any:
    return typer.Option(min=1, max=65535, metavar="PORT", help=help)


HttpPort = Annotated[int | None, _port("For OTLP over HTTP, and the API. By default 4318.")]
GrpcPort = Annotated[int | None, _port("For OTLP over gRPC. By default 4317.")]
DashboardPort = Annotated[int | None, _port("For the dashboard. By default 8501.")]


def serve(
    db: Db = None,
    host: Annotated[
        str | None,
        typer.Option(
            metavar="ADDRESS",
            help="Where to listen; by default 127.0.0.1. Any other network needs ROTSCOPE_TOKEN.",
        ),
    ] = None,
    http_port: HttpPort = None,
    grpc_port: GrpcPort = None,
    dashboard_port: DashboardPort = None,
    no_dashboard: Annotated[
        bool, typer.Option("--no-dashboard", help="Run the collector alone.")
    ] = False,
    watch: Annotated[
        bool, typer.Option("--watch", help="Also follow this machine's coding-agent logs.")
    ] = False,
    checks: Checks = None,
    config: Config = None,
) -> None:
    """Receive traces over OTLP, analyse them as they come, and serve the dashboard."""
    from rotscope.serving.collector import run_collector, wait_for

    settings = load(config)
    ports = {"http_port": http_port, "grpc_port": grpc_port, "dashboard_port": dashboard_port}
    given = {name: value for name, value in {"db": db, "host": host, **ports}.items() if value}
    server = settings.server.model_copy(update=given)
    with run_collector(
        server, settings.analysis, dashboard=not no_dashboard, checks=checks
    ) as stop:
        if watch:
            from rotscope.serving.watching import start_watching

            note(f"Watching {counted(start_watching(server, stop), 'log')} of coding agents.")
        _announce(server, not no_dashboard)
        wait_for(stop)


def demo(
    http_port: HttpPort = None,
    grpc_port: GrpcPort = None,
    dashboard_port: DashboardPort = None,
    no_browser: Annotated[bool, typer.Option("--no-browser", help="Open no browser.")] = False,
) -> None:
    """Show the dashboard on sample runs, in a store that is thrown away afterwards."""
    from rotscope.serving.collector import run_collector, wait_for
    from rotscope.serving.demo import open_dashboard, send_samples
    from rotscope.serving.ports import free_port
    from rotscope_analyzers.settings import AnalysisSettings

    usual = ServerSettings()
    with tempfile.TemporaryDirectory(prefix="rotscope-demo-") as folder:
        server = ServerSettings(
            db=Path(folder, "store.duckdb"),
            http_port=http_port or free_port(usual.host, usual.http_port),
            grpc_port=grpc_port or free_port(usual.host, usual.grpc_port),
            dashboard_port=dashboard_port or free_port(usual.host, usual.dashboard_port),
        )
        with run_collector(server, AnalysisSettings(), dashboard=True) as stop:
            runs = send_samples(server)
            note(f"Sent the samples over OTLP: {runs} runs.")
            open_dashboard(server, stop, in_browser=not no_browser)
            url = local_url(server.host, server.http_port)
            note(f"To add runs of your own: rotscope import PATH --url {url}")
            _announce(server, True)
            wait_for(stop)


def _announce(server: ServerSettings, dashboard: bool) -> None:
    lines = {
        "Dashboard": dashboard and local_url(server.host, server.dashboard_port),
        "OTLP/HTTP": local_url(server.host, server.http_port),
        "OTLP/gRPC": address(server.host, server.grpc_port),
        "Store": server.store_path(),
    }
    note("\n".join(f"{name:<10} {value}" for name, value in lines.items() if value))
    note("Press Ctrl-C to stop.")
