import io
import json
import sys

import pytest

from rotscope.coding_agents import snapshot, worker


@pytest.fixture
def analyses(monkeypatch):
    """Makes snapshots in this process, which is quicker, and lists the requests for them."""
    requests = []

    def in_this_process(request):
        requests.append(request)
        return worker.make_snapshot(request)

    monkeypatch.setattr(snapshot, "snapshot_in_subprocess", in_this_process)
    return requests


@pytest.fixture
def piped(cli, monkeypatch, analyses):
    """Run a command with bytes, or a value as JSON, on standard input."""

    def run(given, *arguments):
        data = given if isinstance(given, bytes) else json.dumps(given).encode()
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(data)))
        return cli(*arguments)

    return run
