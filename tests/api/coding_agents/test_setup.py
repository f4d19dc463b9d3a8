import json
import shlex
import subprocess
from pathlib import Path

import pytest

FILES = {
    "claude-code": ".claude/settings.json",
    "codex": ".codex/hooks.json",
    "gemini": ".gemini/settings.json",
}
OWN = {
    "model": "模型",
    "env": {"API_KEY": "sk-secret"},
    "hooks": {
        "Stop": [{"hooks": [{"type": "command", "command": "tee log | rotscope hook"}]}],
        "disabled": ["slow"],
    },
    "statusLine": {"type": "command", "command": "git status"},
    "theme": "dark",
}


def write(agent, text):
    path = Path.home() / FILES[agent]
    path.parent.mkdir(parents=True)
    path.write_bytes(text.encode())
    return path


@pytest.mark.parametrize("agent", FILES)
def test_setup_keeps_what_is_there_and_remove_undoes_it(cli, agent):
    before = json.dumps(OWN, indent="\t", ensure_ascii=False).replace("\n", "\r\n")
    path = write(agent, before)
    path.chmod(0o600)
    shown = cli("setup", agent, "--dry-run").out
    assert "rotscope hook" in shown and "sk-secret" not in shown
    assert path.read_bytes() == before.encode()
    assert cli("setup", agent).out == shown
    installed = path.read_bytes()
    settings = json.loads(installed)
    assert settings | {"hooks": None} == OWN | {"hooks": None}
    assert settings["hooks"]["Stop"][0] == OWN["hooks"]["Stop"][0]
    assert "already set up" in cli("setup", agent).err and path.read_bytes() == installed
    cli("setup", agent, "--remove")
    assert (path.read_bytes(), path.stat().st_mode & 0o777) == (before.encode(), 0o600)
    assert "nothing of rotscope's" in cli("setup", agent, "--remove").err


def test_the_installed_command_runs_and_a_new_file_goes_again(cli):
    cli("setup", "claude-code")
    path = Path.home() / FILES["claude-code"]
    settings = json.loads(path.read_text())
    assert list(settings["hooks"]) == ["PostToolBatch", "Stop", "PreCompact", "SessionStart"]
    words = shlex.split(settings["statusLine"]["command"])
    assert subprocess.run(words, input=b"{}", capture_output=True).stdout.startswith(b"carry on")
    cli("setup", "claude-code", "--remove")
    assert not path.exists()


def test_each_agent_gets_its_own_terms(cli):
    assert "/hooks" in cli("setup", "codex").err
    assert [path.name for path in (Path.home() / ".codex").iterdir()] == ["hooks.json"]
    assert '"timeout": 30000' in cli("setup", "gemini").out


def test_a_moved_installation_is_replaced_and_a_link_stays_a_link(cli):
    old = {"hooks": [{"type": "command", "command": "'/old place/bin/rotscope' hook"}]}
    real = write("codex", json.dumps({"hooks": {"Stop": [old]}})).rename("dotfiles.json").absolute()
    (Path.home() / FILES["codex"]).symlink_to(real)
    cli("setup", "codex")
    assert len(json.loads(real.read_text())["hooks"]["Stop"]) == 1
    assert "old place" not in real.read_text()


@pytest.mark.parametrize(
    "text",
    [
        '{"a": 1,}',
        '// mine\n{"a": 1}',
        "[]",
        '{"hooks": []}',
        '{"hooks": {"Stop": "x"}}',
        '{"a": 1, "a": 2}',
    ],
)
def test_a_file_that_cannot_be_parsed_is_left_alone(cli, text):
    path = write("claude-code", text)
    done = cli("setup", "claude-code")
    assert (done.code, path.read_text()) == (2, text)
    assert f"{path} cannot be read" in done.err
