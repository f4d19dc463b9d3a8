"""The command line."""

from __future__ import annotations

import atexit
import gc
import os
import signal
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from pkgutil import resolve_name
from typing import Annotated

import typer

from rotscope.batch import GC_THRESHOLDS
from rotscope.cli.messages import print_error
from rotscope_collector.errors import RotscopeError

# Only the command that runs is imported, so none pays for the libraries of another.
COMMANDS = {
    "demo": "rotscope.cli.serve:demo",
    "serve": "rotscope.cli.serve:serve",
    "analyze": "rotscope.cli.analyze:analyze",
    "review": "rotscope.cli.review:review",
    "spend": "rotscope.cli.spend:spend",
    "status": "rotscope.cli.live:status",
    "hook": "rotscope.cli.live:hook",
    "setup": "rotscope.cli.setup:setup",
    "blame": "rotscope.cli.remedies:blame",
    "brief": "rotscope.cli.remedies:brief",
    "problems": "rotscope.cli.problems:problems",
    "dismiss": "rotscope.cli.dismissing:dismiss",
    "mute": "rotscope.cli.dismissing:mute",
    "dismissed": "rotscope.cli.dismissing:dismissed",
    "compare": "rotscope.cli.compare:compare",
    "import": "rotscope.cli.store:import_files",
    "export": "rotscope.cli.store:export",
    "delete": "rotscope.cli.store:delete",
}

EXIT_FAILED = 1  # --fail-on was met
EXIT_ERROR = 2  # bad usage, or an input that cannot be read


def main(arguments: Sequence[str] | None = None) -> None:
    """Run a command, and exit with its status."""
    if arguments is None:
        arguments = sys.argv[1:]
        _configure_process()
    arguments = list(arguments)
    try:
        app = build_app([name for name in arguments[:1] if name in COMMANDS] or COMMANDS)
        app(arguments, prog_name="rotscope")
    except RotscopeError as error:
        print_error(str(error))
        sys.exit(EXIT_ERROR)
    except KeyboardInterrupt:  # while the command loads; later, typer does the same
        sys.exit(128 + signal.SIGINT)


def _configure_process() -> None:
    gc.set_threshold(*GC_THRESHOLDS)
    atexit.register(gc.freeze)  # spares a last walk over every object
    # Unwind, so that temporary files with the text of traces are removed.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    for name in ("stdout", "stderr"):
        if getattr(sys, name) is None:  # closed by the caller
            setattr(sys, name, Path(os.devnull).open("w"))  # noqa: SIM115


def build_app(commands: Iterable[str]) -> typer.Typer:
    app = typer.Typer(
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    app.callback()(_root)
    for name in commands:
        command = resolve_name(COMMANDS[name])
        summary = (command.__doc__ or "").partition("\n")[0]  # whole, where typer would cut it
        app.command(name, short_help=summary)(command)
    return app


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"rotscope {version('rotscope')}")
        raise typer.Exit


def _root(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Find the turn where an agent's context started to rot, what it cost, and what to do."""
