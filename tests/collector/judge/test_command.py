import json
import sys
from pathlib import Path

import psutil
import pytest

from rotscope_analyzers.settings import JudgeSettings
from rotscope_collector.judge.command import CommandModel
from rotscope_collector.judge.model import JudgeError, TimedOut
from support.serving import eventually

ECHO = """
import json, os, sys
files = {str(p): p.read_text() for p in __import__("pathlib").Path().rglob("*.json")}
print(json.dumps([sys.stdin.buffer.read().decode(), os.getcwd(), files, sys.argv[1:]]))
"""


def python(code, **fields):
    return CommandModel(JudgeSettings(command=(sys.executable, "-c", code), **fields))


def test_it_gets_the_prompt_in_an_empty_folder_with_no_file_to_attach():
    prompt, folder, files, _ = json.loads(python(ECHO).ask("看 @notes.txt, a@b.example").text)
    assert (prompt, files) == ("看 \\@notes.txt, a@b.example", {})
    assert not Path(folder).exists()


@pytest.mark.parametrize(
    ("preset", "program", "expected"),
    [
        ("claude-code", "claude", ["--tools  --no-session-persistence", '"disableAllHooks": true']),
        ("claude", "claude", ["--safe-mode"]),
        ("codex", "codex", ["--ephemeral", "features.hooks=false", '{"my.db"={enabled=false}}']),
        ("gemini", "gemini", ['"core": []', '"hooksConfig": {"enabled": false}']),
    ],
)
def test_a_preset_has_its_tools_and_hooks_off(tmp_path, monkeypatch, preset, program, expected):
    (tmp_path / program).write_text(f"#!{sys.executable}{ECHO}")
    (tmp_path / program).chmod(0o700)
    (tmp_path / "config.toml").write_text('[mcp_servers."my.db"]\ncommand = "db"')
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("CODEX_HOME", str(tmp_path))
    reply = CommandModel(JudgeSettings(command=preset, model="big")).ask("q")
    _, _, files, arguments = json.loads(reply.text)
    given = " ".join([*arguments, *files.values()])
    assert [words for words in [*expected, "--model=big"] if words not in given] == []


def test_a_failure_names_its_cause():
    with pytest.raises(JudgeError, match="exited with 1: Please log in"):
        python("raise SystemExit('Starting\\nPlease log in')").ask("q" * 500_000)
    with pytest.raises(JudgeError, match="no-such-program was not found"):
        CommandModel(JudgeSettings(command="no-such-program --fast")).ask("q")


def test_one_that_hangs_is_ended_with_its_children(tmp_path):
    script = f"sleep 60 & echo $! > '{tmp_path}/pid'; wait"
    with pytest.raises(TimedOut):
        CommandModel(JudgeSettings(command=("sh", "-c", script), timeout=1)).ask("q")
    pid = int((tmp_path / "pid").read_text())
    eventually(lambda: not psutil.pid_exists(pid) or psutil.Process(pid).status() == "zombie")
