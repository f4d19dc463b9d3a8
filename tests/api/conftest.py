import json
import os
import socket
from typing import NamedTuple

import pytest

from rotscope.cli import main

SETTINGS_VARIABLES = (
    *("ROTSCOPE_", "XDG_", "OTEL_"),
    *("CLAUDE_CONFIG", "CODEX_", "GEMINI_", "COPILOT_", "QWEN_", "PI_CODING_"),
)


class Done(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    """Work in an empty folder with an empty home, where no collector answers."""
    for name in [name for name in os.environ if name.startswith(SETTINGS_VARIABLES)]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.chdir(tmp_path)
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        monkeypatch.setenv("ROTSCOPE_URL", f"http://127.0.0.1:{reserved.getsockname()[1]}")
        yield


@pytest.fixture
def cli(capsys):
    """Run the command line in this process."""

    def run(*arguments):
        with pytest.raises(SystemExit) as stop:
            main(map(str, arguments))
        return Done(stop.value.code, *capsys.readouterr())

    return run
