"""`rotscope status` and `rotscope hook`. `__main__` runs their plain forms without this module."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from rotscope.cli.options import Config
from rotscope.coding_agents.hooks import answer_standard_input
from rotscope.coding_agents.status import print_status


def status(
    path: Annotated[
        Path | None,
        typer.Argument(
            metavar="[PATH]",
            help="A conversation's log. By default the one that a status line's JSON names on"
            " standard input, else the newest of this folder.",
        ),
    ] = None,
    config: Config = None,
) -> None:
    """Say in one line how full a conversation is, and whether to carry on, compact or clear."""
    print_status(path, config)


def hook() -> None:
    """Answer a hook of Claude Code, Codex or Gemini CLI, whose JSON is on standard input.

    It always exits with 0. Trouble goes to hook.log in the user's log folder.
    """
    answer_standard_input()
