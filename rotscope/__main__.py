"""The `rotscope` program."""

import sys
from pathlib import Path


def main() -> None:
    """Run a command. `hook` and `status` run at every step of an agent, so they skip slow typer."""
    match sys.argv[1:]:
        case ["hook"]:
            from rotscope.coding_agents.hooks import answer_standard_input

            answer_standard_input()
        case ["status"]:
            _status(None)
        case ["status", path] if not path.startswith("-"):
            _status(Path(path))
        case _:
            from rotscope.cli import main as run_command

            run_command()


def _status(path: Path | None) -> None:
    from rotscope.coding_agents.status import print_status
    from rotscope_collector.errors import RotscopeError

    try:
        print_status(path)
    except RotscopeError as error:
        from rotscope.cli import EXIT_ERROR
        from rotscope.cli.messages import print_error

        print_error(str(error))
        sys.exit(EXIT_ERROR)
    except KeyboardInterrupt:
        sys.exit(130)


if __name__ == "__main__":
    main()
