"""The files that a command reads: those that it is given, or else this machine's logs."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated

import typer

from rotscope.coding_agents.logs import require_logs
from rotscope_collector.readers import Source, discover

PathsOrLogs = Annotated[
    list[str] | None,
    typer.Argument(
        metavar="[PATH]...",
        help="Trace files, folders, or - for standard input. By default, this machine's"
        " coding-agent logs.",
    ),
]


def sources_of(paths: Sequence[str]) -> list[Source]:
    if paths:
        return list(discover(paths))
    return [replace(source, is_explicit=False) for source in discover(require_logs())]
