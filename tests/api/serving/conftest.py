import pytest

from rotscope.cli import main
from support.serving import environment


@pytest.fixture
def rotscope(tmp_path, monkeypatch, capsys):
    for name in ("HOME", "XDG_DATA_HOME", "ROTSCOPE_CONFIG", "ROTSCOPE_TOKEN"):
        monkeypatch.setenv(name, environment(tmp_path)[name])
    monkeypatch.chdir(tmp_path)

    def run(command):
        with pytest.raises(SystemExit) as exit:
            main(command.split())
        return (exit.value.code, *capsys.readouterr())

    return run
