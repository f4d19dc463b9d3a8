"""`rotscope dismiss`, `mute` and `dismissed`."""

from __future__ import annotations

import os
from dataclasses import replace
from typing import Annotated

import typer

from rotscope import settings
from rotscope.batch.job import make_job
from rotscope.cli import EXIT_ERROR
from rotscope.cli.inputs import Inputs
from rotscope.cli.messages import note
from rotscope.cli.options import Checks, Config, Style, TextOrJson
from rotscope.cli.store import Db, Url
from rotscope.gate import names_of
from rotscope.output import destination, json_report
from rotscope.reviewing import FileReviews
from rotscope.serving.connect import open_store
from rotscope_analyzers.dismissals import Dismissal, dismissal_of
from rotscope_analyzers.report import Finding, RunReport
from rotscope_collector.dismissal_files import DismissalList
from rotscope_collector.errors import RotscopeError
from rotscope_collector.responses import NotFound

MOST_CHOICES_SHOWN = 20

Reason = Annotated[str, typer.Option(metavar="TEXT", help="Why, for whoever reads the list.")]
Undo = Annotated[bool, typer.Option("--undo", help="Bring it back.")]


def dismiss(
    target: Annotated[
        str, typer.Argument(metavar="PATH_OR_RUN", help="A trace file, or a stored run's id.")
    ],
    turn: Annotated[
        int | None,
        typer.Option(min=1, metavar="N", help="The finding's turn, if there are several."),
    ] = None,
    kind: Annotated[
        str | None, typer.Option(metavar="NAME", help="Its kind, detector or fingerprint.")
    ] = None,
    reason: Reason = "",
    undo: Undo = False,
    checks: Checks = None,
    db: Db = None,
    url: Url = None,
    config: Config = None,
) -> None:
    """Dismiss one finding as a false alarm, in verdicts, alerts and gates.

    With --undo, the id that `rotscope dismissed` shows will also do.
    """
    loaded, is_file = settings.load(config), os.path.lexists(target)
    with open_store(loaded, db, url, create=is_file and not undo, imports=False) as store:
        stored = store.dismissals()
        if undo and not is_file and any(each.id == target for each in stored):
            chosen = next(each for each in stored if each.id == target)
        else:
            runs = _reports_in_files(target, loaded, checks) if is_file else [store.run(target)]
            if undo:
                chosen = _choose_dismissal(stored, runs, turn, kind)
            else:
                chosen = dismissal_of(*_choose_finding(runs, turn, kind), reason)
        if undo:
            store.restore(chosen.id)
        else:
            store.dismiss(chosen)
        store.wait_for_analysis()
    how = "" if undo else f"\nTo undo: rotscope dismiss --undo {chosen.id}"
    done = "Brought back" if undo else "Dismissed"
    note(f"{done} the {chosen.kind} at turn {chosen.turn}:\n  {chosen.title}{how}")


def mute(
    fingerprint: Annotated[
        str, typer.Argument(metavar="ID", help="A problem's id, as `rotscope problems` shows it.")
    ],
    reason: Reason = "",
    undo: Undo = False,
    db: Db = None,
    url: Url = None,
    config: Config = None,
) -> None:
    """Mute a problem in every run, past and future: in verdicts, alerts and gates."""
    with open_store(settings.load(config), db, url, create=not undo, imports=False) as store:
        if undo:
            store.restore(fingerprint)
        else:
            titles = (p.title for p in store.problems().problems if fingerprint in p.fingerprints)
            store.dismiss(Dismissal(fingerprint=fingerprint, title=next(titles, ""), reason=reason))
        store.wait_for_analysis()
    how = f"Muted {fingerprint}. To undo: rotscope mute --undo {fingerprint}"
    note(f"Brought back {fingerprint}." if undo else how)


def dismissed(
    style: TextOrJson = Style.text, db: Db = None, url: Url = None, config: Config = None
) -> None:
    """List the dismissed findings and the muted problems."""
    try:
        with open_store(settings.load(config), db, url, read_only=True, reports=False) as store:
            found = store.dismissals()
    except NotFound:
        if db or url:
            raise
        found = []
    if style is Style.json:
        with destination.binary(None) as binary:
            binary.write(json_report.encode(DismissalList(found)) + b"\n")
        return
    from rotscope.output.screen import Screen

    with destination.text(None) as file:
        screen = Screen(file)
        if not found:
            screen.line("Nothing is dismissed or muted.")
        for each in found:
            what = f"dismissed in run {each.run_id}, turn {each.turn}" if each.run_id else "muted"
            words = (what, each.title, each.reason and f"({each.reason})")
            screen.paragraph([(f"{each.id}  ", "cyan")], "  ".join(filter(None, words)))


def _reports_in_files(
    path: str, loaded: settings.Settings, checks: list[str] | None
) -> list[RunReport]:
    """The reports, with no dismissal applied: the open store may not be the default one."""
    inputs = Inputs(
        [path], replace(make_job(loaded, checks), dismissals=()), reviews=FileReviews(loaded)
    )
    if not (runs := [result.report for result in inputs.results()]):
        raise typer.Exit(EXIT_ERROR)  # `inputs` has said why
    return runs


def _choose_finding(
    runs: list[RunReport], turn: int | None, kind: str | None
) -> tuple[RunReport, Finding]:
    every = [(run, finding) for run in runs for finding in run.findings]
    found = [
        (run, f) for run, f in every if turn in (None, f.turn) and kind in (None, *names_of(f))
    ]
    found = [(run, f) for run, f in found if f.severity != "info"] or found
    if len({dismissal_of(*each).id for each in found}) == 1:
        return found[0]
    raise _choice_error([dismissal_of(*each) for each in found or every], bool(found), "finding")


def _choose_dismissal(
    stored: list[Dismissal], runs: list[RunReport], turn: int | None, kind: str | None
) -> Dismissal:
    every = [each for each in stored if each.run_id in {run.id for run in runs}]
    found = [d for d in every if turn in (None, d.turn) and kind in (None, d.kind, d.fingerprint)]
    if len(found) == 1:
        return found[0]
    raise _choice_error(found or every, bool(found), "dismissed finding")


def _choice_error(choices: list[Dismissal], are_several: bool, noun: str) -> RotscopeError:
    if not choices:
        return RotscopeError(f"there is no {noun} in it")
    lines = (f"  --turn {d.turn} --kind {d.fingerprint}  {d.kind}: {d.title}" for d in choices)
    problem = f"several {noun}s fit" if are_several else f"no {noun} fits"
    return RotscopeError("\n".join([f"{problem}; choose one:", *list(lines)[:MOST_CHOICES_SHOWN]]))
