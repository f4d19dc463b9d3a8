"""`rotscope setup`."""

from __future__ import annotations

from difflib import unified_diff
from enum import StrEnum
from typing import Annotated

import typer

from rotscope.cli.messages import note
from rotscope.coding_agents import installation
from rotscope.coding_agents.hook_log import log_path
from rotscope.coding_agents.installation import Json, SettingsFile
from rotscope.output import destination
from rotscope.output.terminal import printable


class Agent(StrEnum):
    claude_code = "claude-code"
    codex = "codex"
    gemini = "gemini"


def setup(
    agent: Annotated[Agent, typer.Argument(metavar="AGENT", help="claude-code, codex or gemini.")],
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Show the change, and do not make it.")
    ] = False,
    remove: Annotated[bool, typer.Option("--remove", help="Take out what setup put in.")] = False,
) -> None:
    """Install the hooks and the status line in a coding agent's settings."""
    file = SettingsFile(agent)
    before = file.settings
    after = installation.removed(before) if remove else installation.installed(before, agent)
    if after == before:
        state = "holds nothing of rotscope's" if remove else "is already set up"
        note(f"{file.path} {state}. Nothing was changed.")
        return
    _show_change(file, after)
    if dry_run:
        note("Nothing was changed: this was a dry run.")
        return
    _write(file, after)
    if remove:
        note(f"Removed rotscope from {file.path}.")
        return
    note(f"Wrote {file.path}. It applies to new conversations; --remove undoes it.")
    note(f"If a hook meets trouble it stays silent, and writes the cause to {log_path()}.")
    if agent is Agent.codex:
        note("Codex skips a new hook until you trust it: start Codex, and type /hooks.")
    if agent is not Agent.claude_code:
        note("It has no status line for a command to fill: run `rotscope status` in the project.")
    elif installation.has_users_status_line(before):
        command = installation.rotscope_command("status")
        note(f"Your status line was kept. To add rotscope's, pipe its input to: {command}")


def _show_change(file: SettingsFile, after: Json) -> None:
    old, new = (file.text_of(each).splitlines() if each else [] for each in (file.settings, after))
    name = str(file.path)
    with destination.text(None, "utf-8") as out:
        # No lines of context: the settings may hold keys.
        for line in unified_diff(old, new, name, name, n=0, lineterm=""):
            print(printable(line, keep_lines=True), file=out)


def _write(file: SettingsFile, settings: Json) -> None:
    with destination.writing_to(file.path):
        if settings or file.path.is_symlink():
            with destination.text(file.path) as out:
                out.write(file.text_of(settings))
        else:
            file.path.unlink()
