"""How to run each coding agent as a plain model: no tools, no hooks, no telemetry and no log."""

from __future__ import annotations

import json
import os
import tomllib
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from rotscope_collector.judge.model import JudgeError

_CODEX_FEATURES = (
    "hooks shell_tool code_mode_host apps plugins multi_agent view_image image_generation"
    " browser_use computer_use goals sleep_tool memories"
)


@dataclass(frozen=True, slots=True)
class Launch:
    """A command line, and what else it takes to run it."""

    argv: list[str]
    environment: dict[str, str] = field(default_factory=dict)
    files: dict[str, str] = field(default_factory=dict)  # to put in its working folder
    cleanup_arguments: list[str] = field(default_factory=list)  # for a second run, after the first


def _claude_code() -> Launch:
    quiet = {"CLAUDE_CODE_ENABLE_TELEMETRY": "0"}
    settings = json.dumps({"disableAllHooks": True, "env": quiet})
    off = ["--safe-mode", "--strict-mcp-config", "--disable-slash-commands", "--tools", ""]
    return Launch(["claude", "-p", *off, "--no-session-persistence", "--settings", settings], quiet)


def _codex() -> Launch:
    # An empty table would be merged with the user's, so each server is switched off by name.
    servers = ", ".join(f"{json.dumps(name)}={{enabled=false}}" for name in _codex_servers())
    overrides = [
        *(f"features.{name}=false" for name in _CODEX_FEATURES.split()),
        f"mcp_servers={{{servers}}}",
        "agents.enabled=false",
        "web_search=disabled",
        "notify=[]",
        "otel.exporter=none",
        "otel.trace_exporter=none",
    ]
    argv = ["codex", "exec", "--ephemeral", "--skip-git-repo-check", "--sandbox", "read-only"]
    return Launch([*argv, *(word for override in overrides for word in ("-c", override))])


def _codex_servers() -> list[str]:
    path = Path(os.environ.get("CODEX_HOME") or Path.home() / ".codex", "config.toml")
    try:
        return list(tomllib.loads(path.read_text("utf-8-sig")).get("mcp_servers", ()))
    except FileNotFoundError:
        return []
    except (OSError, ValueError):
        raise JudgeError(f"{path} cannot be read, so its MCP servers would stay on") from None


def _gemini() -> Launch:
    settings = {
        "tools": {"core": [], "discoveryCommand": ""},
        "hooksConfig": {"enabled": False},
        "skills": {"enabled": False},
        "experimental": {"enableAgents": False},
    }
    return Launch(
        ["gemini", "--extensions", "none", "--allowed-mcp-server-names", "none"],
        # It reads the folder's settings only if it trusts the folder.
        {"GEMINI_CLI_TRUST_WORKSPACE": "true", "GEMINI_TELEMETRY_ENABLED": "false"},
        {".gemini/settings.json": json.dumps(settings)},
        ["--delete-session", "1"],  # sessions belong to a folder, and this folder has had one
    )


PRESETS: dict[str, Callable[[], Launch]] = {
    "claude-code": _claude_code,
    "codex": _codex,
    "gemini": _gemini,
}
