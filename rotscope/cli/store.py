"""`rotscope import`, `export` and `delete`. Each works whether or not a collector runs."""

from __future__ import annotations

import gzip
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Annotated

import typer

from rotscope.cli import EXIT_ERROR
from rotscope.cli.messages import note, print_error
from rotscope.cli.options import Config, Outcomes
from rotscope.output import destination
from rotscope.settings import load
from rotscope_analyzers.views.number_formats import counted
from rotscope_collector.errors import InputError, RotscopeError

Db = Annotated[
    Path | None,
    typer.Option("--db", metavar="FILE", help="The store. By default in the user's data folder."),
]
Url = Annotated[
    str | None,
    typer.Option("--url", metavar="URL", help="Use the collector at this address, not a file."),
]


def import_files(
    paths: Annotated[
        list[str] | None,
        typer.Argument(metavar="[PATH]...", help="Files, folders, or - for standard input."),
    ] = None,
    outcomes: Outcomes = None,
    db: Db = None,
    url: Url = None,
    config: Config = None,
) -> None:
    """Put files in the store, for the dashboard.

    What the store already holds is not added again. With only --outcomes, gives stored runs theirs.
    """
    from rotscope.cli.stored_outcomes import set_stored_outcomes
    from rotscope.serving.connect import open_store
    from rotscope_collector.client import Client
    from rotscope_collector.readers import NotATrace, discover
    from rotscope_collector.readers.outcomes import OutcomeTable
    from rotscope_collector.responses import TooLarge

    if not paths and not outcomes:
        raise RotscopeError("give a PATH to import, or --outcomes")
    table = OutcomeTable(outcomes or ())
    added = known = failed = 0
    with open_store(load(config), db, url, create=True) as store:
        for source in discover(paths or ()):
            try:
                imported = store.import_bytes(source.load(), source.name)
            except (InputError, TooLarge) as error:
                if isinstance(error, NotATrace) and not source.is_explicit:
                    note(f"Skipped {source.name}, which is not a trace.")
                else:
                    print_error(f"{source.name}: {error}")
                    failed += 1
                continue
            for warning in imported.warnings:
                note(f"{source.name}: {warning}")
            added += imported.added
            known += not imported.added
        runs = store.wait_for_analysis().runs
        if outcomes:
            set_stored_outcomes(store, table)
    if not paths:
        return
    nothing_new = f" ({known} more had nothing new)" if known else ""
    held = counted(runs, "run")
    note(f"Imported {counted(added, 'file')}{nothing_new}. The store holds {held}.")
    if added and db is None and not isinstance(store, Client):
        note("Start `rotscope serve` to see it in the dashboard.")
    if failed or not added + known:
        raise typer.Exit(EXIT_ERROR)


def export(
    run: Annotated[
        str | None, typer.Argument(metavar="RUN", help="Only the traces of this run.")
    ] = None,
    output: Annotated[
        Path | None,
        typer.Option(
            "--output", "-o", metavar="FILE", help="Write here; gzipped if it ends in .gz."
        ),
    ] = None,
    db: Db = None,
    url: Url = None,
    config: Config = None,
) -> None:
    """Write the stored spans and logs as OTLP JSON Lines."""
    from rotscope.serving.connect import open_store

    lines = 0

    def count_lines(chunks: Iterable[bytes]) -> Iterator[bytes]:
        nonlocal lines
        for chunk in chunks:
            lines += chunk.count(b"\n")
            yield chunk

    with open_store(load(config), db, url, read_only=True, reports=run is not None) as store:
        chunks = count_lines(store.export(run))
        if output and output != Path("-"):
            _write(chunks, output)
        else:
            with destination.binary(None) as file:
                file.writelines(chunks)
        stats = store.stats()
    if stats.files:
        note(f"Left out {counted(stats.files, 'imported transcript')}: only OTLP is exported.")
    if stats.damaged:
        raise RotscopeError(
            f"the store is damaged. Saved all that can be read: {lines:,} of its"
            f" {stats.spans + stats.logs:,} spans and logs, some perhaps without all their"
            " attributes. Move the store away, and import those"
        )


def delete(
    runs: Annotated[list[str], typer.Argument(metavar="RUN", help="The ids of the runs.")],
    with_related: Annotated[
        bool,
        typer.Option("--with-related", help="Also delete runs that share their traces or file."),
    ] = False,
    db: Db = None,
    url: Url = None,
    config: Config = None,
) -> None:
    """Remove runs and their sub-agents from the store, leaving none of their text."""
    from rotscope.serving.connect import open_store

    gone: list[str] = []
    with open_store(load(config), db, url) as store:
        for run in runs:
            if run not in gone:
                deleted = store.delete(run, with_related).runs
                note(f"Deleted {', '.join(deleted)}.")
                gone += deleted


def _write(chunks: Iterable[bytes], output: Path) -> None:
    """Write the export. A file that was there stays as it was unless all of it succeeds."""
    if output.is_file() and output.suffix == ".duckdb":
        raise RotscopeError(f"{output} is a store, and would be overwritten: pass it as --db")
    with (
        destination.writing_to(output),
        destination.replacing(output, private=True) as partial,
        partial.open("wb") as plain,
        gzip.GzipFile("", "wb", 3, plain) if output.suffix == ".gz" else plain as file,
    ):
        file.writelines(chunks)
