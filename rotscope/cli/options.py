"""Options that several commands share."""

from __future__ import annotations

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer


class Style(StrEnum):
    text = "text"
    json = "json"


TextOrJson = Annotated[Style, typer.Option("--format", "-f", help="How to write the answer.")]
Config = Annotated[
    Path | None,
    typer.Option(
        "--config",
        metavar="FILE",
        help="The settings file. By default $ROTSCOPE_CONFIG, else rotscope.toml here or in the"
        " user's config folder.",
    ),
]
Jobs = Annotated[
    int | None,
    typer.Option(
        "--jobs",
        "-j",
        min=1,
        max=1024,
        metavar="N",
        help="Processes to use. By default, all cores.",
    ),
]
Scheduler = Annotated[
    str | None,
    typer.Option(metavar="ADDRESS", help="Run on this Dask cluster, whose workers read the files."),
]
Since = Annotated[
    str | None,
    typer.Option(
        metavar="WHEN",
        help="Only runs active since a date, a time, today, yesterday, or an age such as 7d.",
    ),
]
Until = Annotated[
    str | None,
    typer.Option(metavar="WHEN", help="Only runs begun by then. A date includes its whole day."),
]
Where = Annotated[
    list[str] | None,
    typer.Option(
        metavar="KEY=VALUE",
        help="Only runs with this attribute, model, agent, version, verdict or outcome. May be"
        " repeated.",
    ),
]
Outcomes = Annotated[
    list[Path] | None,
    typer.Option(
        metavar="FILE",
        help="JSON Lines or CSV that says, by file or run_id, which runs passed. May be repeated.",
    ),
]
Checks = Annotated[
    list[str] | None,
    typer.Option(
        "--checks",
        metavar="FILE_OR_MODULE",
        help="Run your own checks, from a Python file or a module. May be repeated.",
    ),
]
DismissalsFrom = Annotated[
    Path | None,
    typer.Option(
        "--dismissals",
        metavar="FILE",
        help="What `rotscope dismissed -f json` wrote. By default, what the store has.",
    ),
]
DismissalsDb = Annotated[
    Path | None,
    typer.Option("--db", metavar="FILE", help="The store whose dismissals hold."),
]
Answers = Annotated[
    Path | None,
    typer.Option(metavar="DIR", help="Take the judge's answers from DIR/NAME.json."),
]
