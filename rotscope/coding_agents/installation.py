"""Add rotscope's hooks and status line to a coding agent's settings, or take them out."""

from __future__ import annotations

import json
import re
import sys
from copy import deepcopy
from pathlib import Path
from typing import Any

from rotscope.coding_agents.logs import agent_home
from rotscope.output.terminal import command_line
from rotscope_collector.errors import RotscopeError

Json = dict[str, Any]

# By agent: each event, with its matcher.
_EVENTS: dict[str, dict[str, str | None]] = {
    "claude-code": {
        "PostToolBatch": None,
        "Stop": None,
        "PreCompact": None,
        "SessionStart": "compact",
    },
    "codex": {"PostToolUse": None, "Stop": None, "SessionStart": "compact"},
    "gemini": {"AfterTool": None, "AfterAgent": None},
}
_TIMEOUT_SECONDS = 30
# Ours alone, wherever it was installed; not a command of the user's that calls it among others.
_PROGRAM = r"""(?:'[^']*'|"[^"]*"|[^\s'"|;&]*)"""
_OUR_COMMAND = re.compile(rf"{_PROGRAM}(?: -P -m rotscope)? (?:hook|status)")
_NAMES_ROTSCOPE = re.compile(r"""(?:^|[\s/\\'"])rotscope(?:\.exe)?['"]? \w+$""")
_INDENT = re.compile(r"^[ \t]+(?=\")", re.M)


class SettingsFile:
    def __init__(self, agent: str) -> None:
        self.path = agent_home(agent) / ("hooks.json" if agent == "codex" else "settings.json")
        self._text = ""
        try:
            self._text = self.path.read_bytes().decode("utf-8-sig")
            self.settings: Json = json.loads(
                self._text.strip() or "{}", object_pairs_hook=_dict_without_duplicates
            )
            _check_shape(self.settings)
        except FileNotFoundError:
            self.settings = {}
        except (OSError, ValueError, RecursionError) as error:
            cause = getattr(error, "strerror", None) or error
            raise RotscopeError(
                f"{self.path} cannot be read as plain JSON settings, and is left as it is: {cause}"
            ) from None

    def text_of(self, settings: Json) -> str:
        """The settings as JSON, with the file's own indentation and line endings."""
        indent = _INDENT.search(self._text)
        text = json.dumps(settings, indent=indent[0] if indent else 2, ensure_ascii=False)
        text += "\n" * (self._text.endswith("\n") or not self._text)
        return text.replace("\n", "\r\n") if "\r\n" in self._text else text


def installed(settings: Json, agent: str) -> Json:
    """The settings with our hooks; and our status line, unless the user has one."""
    changed = deepcopy(settings)
    timeout = _TIMEOUT_SECONDS * (1000 if agent == "gemini" else 1)
    for event, matcher in _EVENTS[agent].items():
        groups = changed.setdefault("hooks", {}).setdefault(event, [])
        ours = [hook for group in groups for hook in group.get("hooks", []) if _is_ours(hook)]
        for hook in ours:
            hook["command"] = rotscope_command("hook")
        if not ours:
            hook = {"type": "command", "command": rotscope_command("hook"), "timeout": timeout}
            groups.append({**({"matcher": matcher} if matcher else {}), "hooks": [hook]})
    if agent == "claude-code" and not has_users_status_line(settings):
        line = changed["statusLine"] = changed.get("statusLine") or {}
        line.update(type="command", command=rotscope_command("status"))
    return changed


def removed(settings: Json) -> Json:
    """The settings without anything of ours, or any list or table that held only that."""
    changed = deepcopy(settings)
    if _is_ours(changed.get("statusLine")):
        del changed["statusLine"]
    events = changed.get("hooks", {})
    for event, groups in list(events.items()):
        for group in _groups(groups):
            if any(map(_is_ours, group.get("hooks", []))):
                group["hooks"] = [hook for hook in group["hooks"] if not _is_ours(hook)]
                if not group["hooks"]:
                    groups.remove(group)
                if not groups:
                    del events[event]
    if settings.get("hooks") and not events:
        del changed["hooks"]
    return changed


def has_users_status_line(settings: Json) -> bool:
    return bool(settings.get("statusLine")) and not _is_ours(settings["statusLine"])


def rotscope_command(name: str) -> str:
    """A rotscope command by its whole path: an agent's shell may not have it on its PATH."""
    script = Path(sys.executable).with_name("rotscope")
    program = [str(script)] if script.is_file() else [sys.executable, "-P", "-m", "rotscope"]
    return command_line([*program, name])


def _is_ours(entry: object) -> bool:
    command = entry.get("command") if isinstance(entry, dict) else None
    return isinstance(command, str) and bool(
        _OUR_COMMAND.fullmatch(command) and _NAMES_ROTSCOPE.search(command)
    )


def _groups(value: object) -> list[Json]:
    """The groups of hooks in a value of `hooks`. Gemini CLI also keeps switches and names there."""
    return [group for group in value if isinstance(group, dict)] if isinstance(value, list) else []


def _check_shape(settings: object) -> None:
    if not isinstance(settings, dict) or not isinstance(settings.get("hooks", {}), dict):
        raise ValueError('it should be an object, and so should its "hooks"')
    ours = {event for events in _EVENTS.values() for event in events}
    for event, groups in settings.get("hooks", {}).items():
        is_whole = event not in ours or _groups(groups) == groups
        if not is_whole or not all(isinstance(g.get("hooks", []), list) for g in _groups(groups)):
            raise ValueError(f'hooks.{event} should be a list of objects, each with a "hooks" list')


def _dict_without_duplicates(pairs: list[tuple[str, Any]]) -> Json:
    """The pairs as a dict. Raises for a repeated key, since writing it back would lose a value."""
    keys = [key for key, _ in pairs]
    if repeated := next((key for key in keys if keys.count(key) > 1), None):
        raise ValueError(f"it has the key {repeated!r} twice")
    return dict(pairs)
