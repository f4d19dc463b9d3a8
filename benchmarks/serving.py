"""Start `rotscope serve` on a throwaway store, and read what it costs. Linux only."""

import os
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from rotscope_collector.client import Client, CollectorDown


@dataclass
class Server:
    process: subprocess.Popen
    port: int
    client: Client
    folder: Path

    def processes(self):
        collector = psutil.Process(self.process.pid)
        return [collector, *collector.children(recursive=True)]

    def cpu(self):
        """Seconds so far, for each process."""
        return [sum(process.cpu_times()[:4]) for process in self.processes()]

    def mib(self, measure="VmHWM"):
        """For each process; its peak by default."""
        statuses = (Path(f"/proc/{p.pid}/status").read_text() for p in self.processes())
        return [int(status.split(f"{measure}:")[1].split()[0]) / 1024 for status in statuses]

    def wait_for_analysis(self):
        """Asks seldom, since asking costs the collector time too."""
        while (stats := self.client.stats()).pending:
            time.sleep(0.2)
        return stats

    def stop(self):
        """Returns the megabytes left on disk."""
        self.process.terminate()
        self.process.wait()
        return sum(file.stat().st_size for file in self.folder.iterdir()) / 1e6


@contextmanager
def serve():
    with ExitStack() as stack:
        probes = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(2)]
        port, grpc_port = (probe.getsockname()[1] for probe in probes)
    with tempfile.TemporaryDirectory() as folder, Client(f"http://127.0.0.1:{port}") as client:
        options = f"--no-dashboard --http-port {port} --grpc-port {grpc_port} --config {os.devnull}"
        argv = [sys.executable, "-m", "rotscope", "serve", "--db", f"{folder}/store.duckdb"]
        environment = os.environ | {"ROTSCOPE_TOKEN": ""}
        process = subprocess.Popen(
            [*argv, *options.split()], stderr=subprocess.DEVNULL, env=environment
        )
        server = Server(process, port, client, Path(folder))
        try:
            _wait_until_idle(server)
            yield server
        finally:
            server.stop()


def _wait_until_idle(server):
    """Starting up is no part of what is measured."""
    before = None
    while server.process.poll() is None:
        time.sleep(0.5)
        with suppress(CollectorDown):
            server.client.stats()
            if before is not None and sum(server.cpu()) - before < 0.03:
                return
            before = sum(server.cpu())
    raise RuntimeError("rotscope serve did not start")
