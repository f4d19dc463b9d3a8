"""What a coding agent's calls say of its working copy: the branch, the files, the last test."""

from __future__ import annotations

import re
from collections.abc import Sequence
from pathlib import PurePosixPath
from typing import NamedTuple

from rotscope_analyzers.actions.action import Action, CheckResult
from rotscope_analyzers.actions.file_kinds import is_project_source, is_prose, is_source_or_config
from rotscope_analyzers.model import Run

_COMMIT = re.compile(r"^\[[^\]\n]*?([0-9a-f]{7,12})\] (.+)", re.M)
_NEW_BRANCH = re.compile(r"^Switched to (?:a new )?branch '(.+)'|^On branch (\S+)", re.M)
_SCRATCH = re.compile(
    r"^/(?:private/)?(?:tmp|var|dev)/|/\.(?:claude|codex|gemini|git(?!/hooks))/|[$*]"
)
# A command that only shows a log of tests, or another terminal, did not run them.
_RUNS_TESTS = re.compile(r"test|spec|check|verify|\b(?:ci|tox|nox|jest|mocha|make)\b", re.I)
_FOLDER_ARGUMENTS = ("workdir", "cwd", "dir_path", "directory")


class TestRun(NamedTuple):
    action: Action
    check: CheckResult
    is_outdated: bool  # code was edited after it


class Workspace:
    def __init__(self, run: Run, actions: Sequence[Action], turn: int | None) -> None:
        self.folder = _latest_folder(run, turn)
        self._actions = actions
        self._stated_branch = next(
            filter(None, (each.info.branch for each in reversed(run.turns[:turn]))), None
        )
        self._first_branch = run.attributes.get("branch")

    def branch(self) -> str | None:
        """The branch that the log states; else that git last named here; else the first one."""
        shown = (
            found[1] or found[2]
            for action in reversed(self._actions)
            if action.result and self._runs_git(action) and self._runs_in_folder(action)
            for found in reversed(list(_NEW_BRANCH.finditer(action.result.text)))
        )
        branch = self._stated_branch or next(shown, self._first_branch)
        return None if branch == "HEAD" else branch

    def changed_files(self) -> dict[str, bool]:
        """Each file and whether it was deleted, the latest last."""
        files: dict[str, bool] = {}
        for action in self._actions:
            for path, is_deleted in self._changes(action):
                was_written = files.pop(path, None) is not None
                if was_written or not (is_deleted and action.command) or is_project_source(path):
                    files[path] = is_deleted
        return files

    def commits(self) -> list[tuple[Action, str]]:
        """Each commit in this folder: its call, and its short id and subject."""
        return [
            (action, f"{found[1]} {found[2].strip()}")
            for action in self._actions
            if action.result and self._runs_git(action, "commit") and self._runs_in_folder(action)
            for found in _COMMIT.finditer(action.result.text)
        ]

    def tried_to_commit(self) -> bool:
        return any("commit" in action.command for action in self._actions)

    def last_test(self) -> TestRun | None:
        for action in reversed(self._actions):
            if action.result:
                for check in action.result.checks:
                    if check.kind == "tests" and _RUNS_TESTS.search(_run_command_words(action)):
                        return TestRun(
                            action, check, any(map(is_source_or_config, self.changed_after(action)))
                        )
        return None

    def changed_after(self, action: Action) -> list[str]:
        later = self._actions[self._actions.index(action) + 1 :]
        paths = dict.fromkeys(path for each in later for path, _ in self._changes(each))
        return list(filter(self.changed_files().__contains__, paths))

    def _changes(self, action: Action) -> list[tuple[str, bool]]:
        """Each file that the call changed, except scratch files, and whether it was deleted."""
        if not action.succeeded:
            return []
        changes = []
        for step in action.steps:
            for path in (*step.writes, *step.deletes):
                inside = path.removeprefix(f"{self.folder}/") if self.folder else path
                # A shell's relative path may be from anywhere, and may name a folder or a branch.
                is_known = not action.command or (
                    (is_source_or_config(path) or is_prose(path))
                    and (path.startswith("/") or self._runs_in_folder(action))
                )
                if is_known and not _SCRATCH.search(inside):
                    changes.append((self._display_path(inside), path in step.deletes))
        return changes

    def _display_path(self, path: str) -> str:
        parent = PurePosixPath(self.folder).parent
        if parent.name and PurePosixPath(path).is_relative_to(parent):
            return f"../{PurePosixPath(path).relative_to(parent)}"
        return str(PurePosixPath(path))

    def _runs_in_folder(self, action: Action) -> bool:
        """True unless the call may have run in another folder."""
        folders = [action.arguments.get(name) for name in _FOLDER_ARGUMENTS]
        for words in (step.words for step in action.steps):
            folders += words[1:2] if words[:1] in (["cd"], ["pushd"]) else []
            folders += words[2:3] if words[:2] == ["git", "-C"] else []
        return all(folder in (None, "", ".", self.folder) for folder in folders)

    @staticmethod
    def _runs_git(action: Action, command: str = "git") -> bool:
        return any(step.words[:1] == ["git"] and command in step.words for step in action.steps)


def _latest_folder(run: Run, turn: int | None) -> str:
    """The working copy that the agent was last in. A step into a subfolder is no move."""
    current = run.attributes.get("folder", "")
    for folder in filter(None, (each.info.folder for each in run.turns[:turn])):
        if not (current and f"{folder}/".startswith(f"{current}/")):
            current = folder if not _SCRATCH.search(f"{folder}/") else current
    return current


def _run_command_words(action: Action) -> str:
    return " ".join(
        word for step in action.steps if step.effect == "run" for word in step.words[:5]
    )
