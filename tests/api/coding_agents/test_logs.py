import gzip
import hashlib
import os
from pathlib import Path

import pytest

from rotscope import RotscopeError
from rotscope.coding_agents.logs import conversations_in, find_logs, require_logs
from support.transcripts import jsonl

LOGS = [
    ".claude/projects/-work-shop/a.jsonl",
    ".claude/projects/-work-shop/a/subagents/agent-1.jsonl",
    ".codex/archived_sessions/rollout-2.jsonl.zst",
    ".codex/sessions/2026/03/01/rollout-1.jsonl",
    ".copilot/session-state/s/events.jsonl",
    ".cursor/projects/work-shop/agent-transcripts/c/c.jsonl",
    ".gemini/tmp/shop/chats/s/sub.jsonl",
    ".gemini/tmp/shop/chats/session-1.json",
    ".pi/agent/sessions/--work-shop--/1.jsonl",
    ".qwen/projects/-work-shop/chats/q.jsonl",
]
OTHERS = [
    ".claude/history.jsonl",
    ".claude/projects/-work-shop/a/subagents/agent-1.meta.json",
    ".claude/projects/-work-shop/a.jsonl.bak",
    ".codex/auth.json",
    ".gemini/tmp/shop/logs.json",
]


def write(name, *records, age=0):
    path = Path.home() / name
    path.parent.mkdir(parents=True, exist_ok=True)
    data = jsonl(records)
    path.write_bytes(gzip.compress(data) if path.suffix == ".gz" else data)
    os.utime(path, (1_770_000_000 - age,) * 2)
    return path


def test_finds_each_agents_logs_and_nothing_else():
    for name in (*LOGS, *OTHERS):
        write(name)
    assert find_logs() == [Path.home() / name for name in LOGS]


@pytest.mark.parametrize(
    ("variable", "log"),
    [
        ("CLAUDE_CONFIG_DIR", "projects/p/a.jsonl"),
        ("CODEX_HOME", "sessions/a.jsonl"),
        ("GEMINI_CLI_HOME", ".gemini/tmp/p/chats/a.jsonl"),
        ("COPILOT_HOME", "session-state/s/events.jsonl"),
        ("QWEN_HOME", "projects/p/chats/a.jsonl"),
        ("PI_CODING_AGENT_DIR", "sessions/p/a.jsonl"),
    ],
)
def test_follows_an_agents_own_variable(monkeypatch, variable, log):
    monkeypatch.setenv(variable, "~/else[where]")
    moved = write(f"else[where]/{log}")
    assert find_logs() == [moved]


def test_no_logs_is_an_error_that_names_the_places():
    with pytest.raises(RotscopeError, match=r"\.claude/projects, .*\.codex/sessions.*give a PATH"):
        require_logs()


def test_a_folders_conversations_come_newest_first_then_its_parents():
    here = "/work/商店/api"
    write(".claude/projects/p/other.jsonl", {"cwd": "/work/blog"})
    write(".claude/projects/p/a/subagents/agent-1.jsonl", {"cwd": here})
    write(".codex/sessions/sub.jsonl", {"payload": {"cwd": here, "source": {"subagent": {}}}})
    hashed = hashlib.sha256(here.encode()).hexdigest()
    expected = [
        write(".codex/sessions/new.jsonl", {"payload": {"cwd": here}}, age=2),
        write(".gemini/tmp/api/chats/s.jsonl", {"projectHash": hashed}, age=3),
        write(".claude/projects/p/old.jsonl.gz", {"type": "summary"}, {"cwd": here}, age=4),
        write(".claude/projects/p/above.jsonl", {"cwd": "/work/商店"}, age=1),
    ]
    assert list(conversations_in(Path(here))) == expected


def test_a_log_that_names_no_folder_belongs_only_to_its_own_project():
    log = write(".cursor/projects/work-shop/agent-transcripts/c/c.jsonl", {"role": "user"})
    assert list(conversations_in(Path("/work/shop"))) == [log]
    # The log's own path begins with the same folder as this one.
    assert list(conversations_in(Path.home() / "elsewhere")) == []
