"""Commands that the output suggests. They work when pasted in the same folder."""

from __future__ import annotations

import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

from rotscope.batch.results import Analyzed
from rotscope.output.terminal import command_line

MAX_FILES = 3


def brief_command(
    paths: Sequence[str],
    config: Path | None,
    result: Analyzed,
    is_alone: bool,
    options: Mapping[str, object] | None = None,
) -> str:
    files = list(result.files)
    if len(files) > MAX_FILES and not paths:
        files = [result.report.source]
    elif len(files) > MAX_FILES:  # the folders that the user named are shorter to write
        holders = {str(place) for file in files for place in (Path(file), *Path(file).parents)}
        files = [path for path in dict.fromkeys(paths) if str(Path(path)) in holders]
    words = ["rotscope", "brief"]
    words += [f"./{file}" if file.startswith("-") and file != "-" else file for file in files]
    if not result.files:  # a stored run
        words.append(result.report.id)
    elif not is_alone:
        words += ["--run", result.report.id]
    for option, value in {"--config": config, **(options or {})}.items():
        words += [option, str(value)] if value else []
    is_unicode = (sys.stdout.encoding or "utf-8").lower().startswith("utf")
    command = command_line(words, ascii_only=not is_unicode)
    return f"{command}  # with the same standard input" if "-" in files else command
