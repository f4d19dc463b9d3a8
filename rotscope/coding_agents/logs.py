"""Find the conversations that coding agents keep on this machine."""

from __future__ import annotations

import gzip
import hashlib
import json
import os
import re
import zlib
from collections.abc import Iterator
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from rotscope_collector.errors import RotscopeError

_HEAD_BYTES = 1 << 18  # a long first prompt may come before the line that names the folder
_FOLDER_FIELD = re.compile(rb'"(cwd|projectHash)"\s*:\s*("(?:[^"\\]|\\.)*")')
_SUB_AGENT = re.compile(
    rb'"isSidechain"\s*:\s*true|"source"\s*:\s*\{\s*"subagent"|"kind"\s*:\s*"subagent"'
)
_COMPRESSION_SUFFIXES = ("", ".gz", ".zst")


class LogLocation(NamedTuple):
    folder: Path
    pattern: str


def agent_home(agent: str) -> Path:
    """The folder in which Claude Code, Codex or Gemini CLI keeps its settings and its logs."""
    if agent == "gemini":
        return _folder_from_env("GEMINI_CLI_HOME", "") / ".gemini"
    if agent == "codex":
        return _folder_from_env("CODEX_HOME", ".codex")
    return _folder_from_env("CLAUDE_CONFIG_DIR", ".claude")


def log_locations() -> list[LogLocation]:
    """Where each agent's maker says that its conversations are."""
    qwen = _folder_from_env("QWEN_RUNTIME_DIR", _folder_from_env("QWEN_HOME", ".qwen"))
    pi = _folder_from_env("PI_CODING_AGENT_DIR", ".pi/agent") / "sessions"
    return [
        LogLocation(agent_home("claude-code") / "projects", "**/*.jsonl"),
        LogLocation(agent_home("codex") / "sessions", "**/*.jsonl"),
        LogLocation(agent_home("codex") / "archived_sessions", "**/*.jsonl"),
        LogLocation(agent_home("gemini") / "tmp", "*/chats/**/*.json"),
        LogLocation(agent_home("gemini") / "tmp", "*/chats/**/*.jsonl"),
        LogLocation(
            _folder_from_env("COPILOT_HOME", ".copilot") / "session-state", "*/events.jsonl"
        ),
        LogLocation(Path.home() / ".cursor/projects", "*/agent-transcripts/**/*.jsonl"),
        LogLocation(qwen / "projects", "*/chats/**/*.jsonl"),
        LogLocation(_folder_from_env("PI_CODING_AGENT_SESSION_DIR", pi), "**/*.jsonl"),
    ]


def find_logs() -> list[Path]:
    """Every log of a coding agent on this machine, in the order of their paths."""
    found: set[Path] = set()
    for folder, pattern in log_locations():
        endings = tuple(Path(pattern).suffix + suffix for suffix in _COMPRESSION_SUFFIXES)
        found.update(path for path in folder.glob(f"{pattern}*") if path.name.endswith(endings))
    return sorted(filter(os.path.isfile, found), key=str)


def require_logs() -> list[Path]:
    """As `find_logs`, but none is an error that says where they were looked for."""
    if logs := find_logs():
        return logs
    folders = ", ".join(dict.fromkeys(str(location.folder) for location in log_locations()))
    raise RotscopeError(f"found no coding agent's logs in {folders}: give a PATH")


def conversations_in(folder: Path) -> Iterator[Path]:
    """The logs of the conversations held in a folder, newest first; then those of its parents."""
    folders = [folder, *folder.parents]
    above: list[tuple[int, Path]] = []
    for log in sorted(require_logs(), key=_modified, reverse=True):
        depth = _depth(log, folders)
        if depth == 0:
            yield log
        elif depth:
            above.append((depth, log))
    yield from (log for _, log in sorted(above, key=lambda found: found[0]))


def no_conversation_error(folder: Path) -> RotscopeError:
    return RotscopeError(f"found no conversation of a coding agent in {folder}: give a PATH")


def _depth(log: Path, folders: list[Path]) -> int | None:
    """The index of the folder that the conversation was held in; else None, as for a sub-agent."""
    if "subagents" in log.parts[-3:]:
        return None
    head = _head(log)
    named = _FOLDER_FIELD.search(head)
    if named is None:  # Cursor has it only in the log's path
        projects = [name for parent, name in pairwise(log.parts) if parent == "projects"][-1:]
        return next((n for n, folder in enumerate(folders) if _slug(folder) in projects), None)
    if _SUB_AGENT.search(head[: named.end()] + head[named.end() :].partition(b"\n")[0]):
        return None
    names = [str(folder) for folder in folders]
    if named[1] == b"projectHash":
        names = [hashlib.sha256(os.fsencode(name)).hexdigest() for name in names]
    with suppress(ValueError):
        return names.index(json.loads(named[2]))
    return None


def _head(log: Path) -> bytes:
    with (
        suppress(OSError, EOFError, zlib.error),
        gzip.open(log) if log.suffix == ".gz" else log.open("rb") as file,
    ):
        return file.read(_HEAD_BYTES)
    return b""


def _slug(folder: Path) -> str:
    return re.sub(r"[^A-Za-z0-9]+", "-", str(folder)).strip("-")


def _modified(log: Path) -> float:
    with suppress(OSError):
        return log.stat().st_mtime
    return 0.0


def _folder_from_env(variable: str, default: str | Path) -> Path:
    named = os.environ.get(variable)
    return Path(named).expanduser().absolute() if named else Path.home() / default
