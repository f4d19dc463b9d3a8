"""`rotscope blame` and `rotscope brief`, for a run in files or in the store."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Annotated, Protocol

import typer

from rotscope import settings
from rotscope.batch.job import make_job
from rotscope.batch.results import Analyzed
from rotscope.cli import EXIT_ERROR
from rotscope.cli.inputs import Inputs
from rotscope.cli.messages import note
from rotscope.cli.options import Answers, Config, Style, TextOrJson
from rotscope.cli.store import Db, Url
from rotscope.coding_agents import logs
from rotscope.output import destination, json_report
from rotscope.output.terminal import printable
from rotscope.reviewing import FileReviews
from rotscope_analyzers.remedies.blame import blame as find_origins
from rotscope_analyzers.remedies.brief import brief as write_brief
from rotscope_analyzers.report import Candidate
from rotscope_analyzers.settings import ToolSettings
from rotscope_analyzers.views.number_formats import counted
from rotscope_collector.errors import InputError, RotscopeError
from rotscope_collector.readers import Source, read

MAX_IDS_SHOWN = 10
_RUN_ID = re.compile(r"[0-9a-f]{6,64}")

Targets = Annotated[
    list[str],
    typer.Argument(metavar="PATH_OR_RUN", help="Trace files or folders, or a stored run's id."),
]
RunId = Annotated[
    str | None,
    typer.Option("--run", metavar="ID", help="Which run in the files. By default, the longest."),
]


class Runs(Protocol):
    def blame(self, run_id: str, turn: int, text: str | None, /) -> list[Candidate]: ...

    def brief(self, run_id: str, turn: int | None, /) -> str: ...


def blame(
    targets: Targets,
    turn: Annotated[int, typer.Option(min=1, metavar="N", help="The turn that is wrong.")],
    text: Annotated[
        str | None, typer.Option(metavar="PHRASE", help="The words that are wrong.")
    ] = None,
    run: RunId = None,
    style: TextOrJson = Style.text,
    answers: Answers = None,
    db: Db = None,
    url: Url = None,
    config: Config = None,
) -> None:
    """Trace a wrong belief back to the turns that it came from."""
    with _open(targets, run, config, db, url, answers) as (runs, run_id):
        candidates = runs.blame(run_id, turn, text)
        if style is Style.json:
            with destination.binary(None) as file:
                file.write(json_report.encode({"candidates": candidates}) + b"\n")
        else:
            _show_candidates(candidates, turn, text)


def brief(
    targets: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[PATH_OR_RUN]...",
            help="Trace files or folders, or a stored run's id. By default, the newest conversation"
            " of a coding agent in this folder.",
        ),
    ] = None,
    turn: Annotated[
        int | None,
        typer.Option(min=0, metavar="N", help="Keep only the requests and facts up to this turn."),
    ] = None,
    run: RunId = None,
    answers: Answers = None,
    db: Db = None,
    url: Url = None,
    config: Config = None,
) -> None:
    """Write a prompt to restart with: the task, what is done and open, and what was wrong."""
    targets = targets or [run if run and (db or url) else _newest_conversation()]
    with (
        _open(targets, run, config, db, url, answers) as (runs, run_id),
        destination.text(None) as file,
    ):
        text = printable(runs.brief(run_id, turn), keep_lines=True).rstrip()
        print(text.encode(file.encoding, "backslashreplace").decode(file.encoding), file=file)


def _newest_conversation() -> str:
    """The newest log with a model call. One that was just cleared has none, and is passed over."""
    for log in logs.conversations_in(Path.cwd()):
        with suppress(InputError):
            if read(Source(str(log))).runs:
                note(f"Using {log}.")
                return str(log)
    raise logs.no_conversation_error(Path.cwd())


def is_stored_run_id(target: str, db: Path | None, url: str | None) -> bool:
    """True if a target is a stored run's id, and no path."""
    is_path = target == "-" or os.path.lexists(target)
    return not is_path and bool(db or url or _RUN_ID.fullmatch(target))


@contextmanager
def _open(
    targets: list[str],
    wanted: str | None,
    config: Path | None,
    db: Path | None,
    url: str | None,
    answers: Path | None,
) -> Iterator[tuple[Runs, str]]:
    loaded = settings.load(config)
    first, *others = targets
    if not others and is_stored_run_id(first, db, url):
        from rotscope.serving.connect import open_store
        from rotscope_collector.responses import NotFound

        with ExitStack() as stack:
            try:
                store = stack.enter_context(open_store(loaded, db, url, read_only=True))
            except NotFound as error:  # `analyze` prints ids, but stores nothing
                raise RotscopeError(f"{error}: for a run in a file, give the file") from None
            yield store, wanted or first
        return
    inputs = Inputs(targets, make_job(loaded, db=db, keep_runs=True))
    chosen = FileReviews(loaded, note, answers).apply(_choose(inputs, wanted))
    yield _RunInFiles(chosen, loaded.analysis.tools), chosen.report.id
    if inputs.errors:
        raise typer.Exit(EXIT_ERROR)


def _choose(inputs: Inputs, wanted: str | None) -> Analyzed:
    ids: list[str] = []
    chosen: Analyzed | None = None
    for result in inputs.results():
        ids.append(result.report.id)
        is_longer = chosen is None or _preference(result) > _preference(chosen)
        if is_longer and result.report.id.startswith(wanted or ""):
            chosen = result
    if not ids:
        raise typer.Exit(EXIT_ERROR)  # `inputs` has said why
    if chosen is None:
        known = ", ".join(ids[:MAX_IDS_SHOWN]) + (", ..." if len(ids) > MAX_IDS_SHOWN else "")
        raise RotscopeError(f"these files hold no run {wanted}; they hold {known}")
    matches = {run_id for run_id in ids if run_id.startswith(wanted or "")}
    if wanted and len(matches) > 1:
        raise RotscopeError(f"--run {wanted} fits {len(matches):,} runs: give more of the id")
    if not wanted and len(ids) > 1:
        note(f"Using {chosen.report.id}, the longest of {len(ids):,} runs. --run picks another.")
    return chosen


def _preference(result: Analyzed) -> tuple[bool, int]:
    """A sort key: a conversation ranks above its sub-agents, and then the longer run."""
    return result.report.kind == "main", len(result.report.turns)


class _RunInFiles:
    def __init__(self, result: Analyzed, tools: ToolSettings) -> None:
        assert result.run is not None
        self._run, self._report, self._tools = result.run, result.report, tools

    def blame(self, run_id: str, turn: int, text: str | None, /) -> list[Candidate]:
        self._check_turn(turn)
        return find_origins(self._run, self._report, self._tools, turn, text)

    def brief(self, run_id: str, turn: int | None, /) -> str:
        self._check_turn(turn or 0)
        return write_brief(self._run, self._report, self._tools, turn)

    def _check_turn(self, turn: int) -> None:
        if turn > (turns := len(self._report.turns)):
            raise RotscopeError(f"there is no turn {turn}: the run has {counted(turns, 'turn')}")


def _show_candidates(candidates: list[Candidate], turn: int, text: str | None) -> None:
    from rotscope.output.run_text import quoted
    from rotscope.output.screen import Screen

    with destination.text(None) as file:
        screen = Screen(file)
        if not candidates and text:
            screen.line(f"These words do not occur up to turn {turn}.")
            return
        if not candidates:
            screen.line(f"Nothing earlier leads to turn {turn}. Name the wrong words with --text.")
            return
        screen.line((f"Where the belief at turn {turn} may have come from, best first:", "bold"))
        digits = max(len(str(candidate.turn)) for candidate in candidates)
        for candidate in candidates:
            lead = f"  turn {candidate.turn:>{digits}}  "
            speaker = f"{candidate.speaker}: " if candidate.speaker else ""
            screen.line()
            screen.paragraph([(lead, "cyan")], (speaker, "dim"), quoted(candidate.quote))
            screen.paragraph([" " * len(lead)], (candidate.reason, "dim"))
