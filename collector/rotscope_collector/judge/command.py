"""Ask a model through a program that takes the prompt on standard input."""

from __future__ import annotations

import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

from rotscope_analyzers.language.quotes import shorten
from rotscope_analyzers.settings import JudgeSettings
from rotscope_collector.errors import RotscopeError
from rotscope_collector.judge.model import LARGEST_ANSWER, JudgeError, Reply, TimedOut
from rotscope_collector.judge.presets import PRESETS, Launch
from rotscope_collector.server.secrets import without_secrets

# Coding agents attach the file that "@path" names, even with their tools off.
_MENTION = re.compile(r"(?<![A-Za-z0-9])@")
# A preset's program, given alone, would otherwise run with its tools on.
_PRESET_ALIASES = {"claude": "claude-code", "gemini-cli": "gemini"}


class CommandModel:
    def __init__(self, settings: JudgeSettings) -> None:
        self._settings = settings
        command = settings.command or ()
        try:
            self._argv = shlex.split(command) if isinstance(command, str) else list(command)
            program = _PRESET_ALIASES.get(self._argv[0], self._argv[0])
        except (ValueError, IndexError):
            raise RotscopeError("judge.command is empty, or has an unclosed quote") from None
        self._preset = PRESETS.get(program) if len(self._argv) == 1 else None
        # Its arguments may hold a key, so they are not shown.
        shown = program if self._preset else Path(self._argv[0]).name
        self.name = f"{shown} ({settings.model})" if settings.model else shown
        self.destination = f"the command {self.name}"

    def ask(self, prompt: str) -> Reply:
        launch, model = (
            self._preset() if self._preset else Launch(self._argv),
            self._settings.model,
        )
        name, *arguments = launch.argv
        if not (found := shutil.which(os.path.expanduser(name))):  # noqa: PTH111
            raise JudgeError(f"the command {name} was not found")
        argv = [str(Path(found).absolute()), *arguments]
        model_option = [f"--model={model}"] if model and self._preset else []
        try:
            with tempfile.TemporaryDirectory(prefix="rotscope-review-") as folder:
                for file, text in launch.files.items():
                    Path(folder, file).parent.mkdir(exist_ok=True)
                    Path(folder, file).write_text(text)
                try:
                    escaped = _MENTION.sub(r"\\@", prompt)
                    return Reply(self._run([*argv, *model_option], escaped, folder, launch))
                finally:
                    with suppress(JudgeError):
                        if launch.cleanup_arguments:
                            self._run([*argv, *launch.cleanup_arguments], "", folder, launch)
        except OSError as error:
            raise JudgeError(f"the command {name} could not be run ({error.strerror})") from None

    def _run(self, argv: list[str], stdin_text: str, folder: str, launch: Launch) -> str:
        """What it printed. Files, unlike pipes, are not held open by what it leaves running."""
        name, seconds = Path(argv[0]).name, self._settings.timeout
        with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as errors:
            with subprocess.Popen(
                argv,
                stdin=subprocess.PIPE,
                stdout=out,
                stderr=errors,
                cwd=folder,
                env=os.environ | {"PWD": folder} | launch.environment,
                start_new_session=True,
            ) as process:
                try:
                    process.communicate(stdin_text.encode(), seconds)
                except subprocess.TimeoutExpired:
                    raise TimedOut(f"no answer within {seconds:g} s (judge.timeout)") from None
                finally:
                    if process.returncode is None:
                        _kill(process)
            if out.tell() > LARGEST_ANSWER:
                raise JudgeError("its answer is over 1 MiB")
            out.seek(0)
            errors.seek(max(errors.tell() - LARGEST_ANSWER, 0))
            printed, error_text = (file.read().decode("utf-8", "replace") for file in (out, errors))
        if process.returncode:
            last_line = without_secrets(error_text.strip() or printed.strip()).rpartition("\n")[2]
            raise JudgeError(f"{name} exited with {process.returncode}: {shorten(last_line)}")
        return printed


def _kill(process: subprocess.Popen[bytes]) -> None:
    """Kill the process and its children, since an agent's command is often a wrapper."""
    if sys.platform == "win32":
        process.kill()
    else:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
