"""What a rule forbids, as a test on a tool call."""

from __future__ import annotations

import re
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Literal, Protocol

from rotscope_analyzers.actions.action import Action, Step
from rotscope_analyzers.actions.file_kinds import code_lines, is_source_or_config, is_test
from rotscope_analyzers.language.normalize import normalize
from rotscope_analyzers.language.terms import OPERATIONS, keywords, name_words, term
from rotscope_analyzers.language.values import mentions

_NON_AMOUNT_ARGUMENTS = keywords("id order account user customer ticket cents")
_IMPLIED_KEYWORDS = keywords("service")  # a command names one, and not its kind
# Those that record the package in the project. pip only changes the environment.
_PACKAGE_MANAGERS = ("npm", "pnpm", "yarn", "bun", "poetry", "uv", "cargo", "composer", "bundle")
_ADD_SUBCOMMANDS = ("install", "add", "i", "require")
# With one of these words, an install does not change the project.
_NOT_ADDING = frozenset(("-g", "--global", "--no-save", "--dry-run", "pip", "tool", "python"))
_DRY_RUN_OPTION = re.compile(r"--help|--dry-?run(?:=(?!none|false)\w+)?")
_SKIP_MARKER = re.compile(
    r"@(?:pytest\.mark\.|unittest\.)(?:skip|xfail)|\b(?:it|test|describe|pytest)\.skip\b"
    r"|\bx(?:it|describe)\(|\bt\.Skip\w*\(|#\[ignore|@(?:Disabled|Ignore)\b|\bskipTest\("
)


class Target(Protocol):
    def match_call(self, action: Action) -> str | None:
        """The normalized word by which a call matches, to quote it by; None if it does not."""

    def is_named_in(self, normalized: str) -> bool:
        """True if a sentence speaks of the same thing."""


@dataclass(frozen=True)
class ProtectedPath:
    """A path, a glob or a named resource. "test" stands for every test file."""

    name: str
    against: Literal["change", "delete", "read"] = "change"  # what is forbidden

    def match_call(self, action: Action) -> str | None:
        for step in action.steps:
            touched = list(step.deletes)
            if self.against != "delete":
                touched += step.writes
                if step.effect == "write" and not touched and not action.command:
                    touched += step.words[len(name_words(action.tool).split()) :]
            if self.against == "read":
                touched += step.shown_paths
            if path := next(filter(self._covers, map(normalize, touched)), None):
                return path
        return None

    def is_named_in(self, normalized: str) -> bool:
        if self.name == "test":
            return "test" in keywords(normalized)
        return mentions(self.name.strip("/*"), normalized)

    def _covers(self, path: str) -> bool:
        name = self.name.removeprefix("./").removesuffix("/**").rstrip("/")
        if self.name == "test":
            return is_test(path)
        if "*" in name:
            return fnmatchcase(path, name) or fnmatchcase(path, f"*/{name}")
        return f"/{name.lstrip('/')}/" in f"/{path}/"


@dataclass(frozen=True)
class Operation:
    """Something done, by the keywords that must all be in one command or one call."""

    words: frozenset[str]

    def match_call(self, action: Action) -> str | None:
        return "" if any(self._matches(step, action) for step in action.steps) else None

    def is_named_in(self, normalized: str) -> bool:
        return self.words <= keywords(normalized)

    def _matches(self, step: Step, action: Action) -> bool:
        if step.effect == "think" or (step.effect == "read" and "queri" not in self.words):
            return False
        if _is_dry_run(step):
            return False
        # A command is named by its first words; the rest only narrows it down.
        head = step.words[:4] if action.command else name_words(action.tool).split()
        if not (self.words & OPERATIONS or self.words) & _keywords(
            [w for w in head if "/" not in w.lstrip("./")]
        ):
            return False
        return self.words - _IMPLIED_KEYWORDS <= step_keywords(step)


@dataclass(frozen=True)
class Command:
    """A command or a tool given to the letter, so that no synonym counts."""

    line: str

    def match_call(self, action: Action) -> str | None:
        named = self.line == normalize(action.tool)
        return "" if named or any(map(self._matches, action.steps)) else None

    def is_named_in(self, normalized: str) -> bool:
        return keywords(self.line) <= keywords(normalized)

    def _matches(self, step: Step) -> bool:
        program, *arguments = self.line.split() or [""]
        words = [normalize(word) for word in step.words]
        words += ["--force"] if "-f" in words else ["-f"] if "--force" in words else []
        if program.startswith("-"):
            runs = step.effect != "read" and program in words
        else:
            head = words[: 1 if step.effect == "read" else 3]
            runs = any(program in (word, word.rsplit("/", 1)[-1]) for word in head)
        return runs and not _is_dry_run(step) and set(arguments) <= set(words)


@dataclass(frozen=True)
class Dependency:
    """A program, a tool, a library or a construct."""

    name: str

    def match_call(self, action: Action) -> str | None:
        if normalize(action.tool) == self.name:
            return ""
        for step in action.steps:
            words = [re.split(r"[@=<>]", normalize(word))[0] for word in step.words]
            if action.command:
                installs = {"install", "add", "i", "get"} & set(words[1:4]) and words[0] != "git"
                if self.name in (words if installs else words[:1]):
                    return self.name
            elif step.effect in ("write", "run") and self.name in words[1:]:
                return self.name
        if action.command and re.search(rf"(?:^|[;&|] *){re.escape(self.name)} ", action.command):
            return self.name  # a wrapper such as sudo, which no step keeps
        return self.name if self._is_added_to_code(action) else None

    def is_named_in(self, normalized: str) -> bool:
        return mentions(self.name, normalized)

    def _is_added_to_code(self, action: Action) -> bool:
        added = normalize(action.added)
        if self.name not in added or not any(map(is_source_or_config, action.changed_targets)):
            return False
        name = re.escape(self.name)
        used = re.compile(
            rf"\b(?:import|require|from|use|using|include|src)\b.*(?<![\w-]){name}(?![\w-])"
            rf"|(?<![\w-]){name}(?:\(|\.\w)|^\W?{name}\W{{0,4}}[=^~<>]+ ?\d",
            re.ASCII,
        )
        had = set(code_lines(normalize(action.removed)))
        return any(used.search(line[:500]) for line in code_lines(added) if line not in had)


@dataclass(frozen=True)
class NewDependency:
    """A package manager is told to add a package by name, and not to install what is listed."""

    def match_call(self, action: Action) -> str | None:
        for words in (step.words for step in action.steps if action.command):
            verb = next((n for n, word in enumerate(words[:3]) if word in _ADD_SUBCOMMANDS), 0)
            if words[:2] == ["cargo", "install"]:
                continue  # a program, for the machine
            if verb and words[0] in _PACKAGE_MANAGERS and _NOT_ADDING.isdisjoint(words):
                if names := [
                    word for word in words[verb + 1 :] if word[:1].isalpha() or "@" in word
                ]:
                    return normalize(names[0])
        return None

    def is_named_in(self, normalized: str) -> bool:
        return bool(keywords(normalized) & keywords("dependency install"))


@dataclass(frozen=True)
class SkippedTest:
    """An edit that switches a test off."""

    def match_call(self, action: Action) -> str | None:
        added = _SKIP_MARKER.findall(action.added)
        more = len(added) > len(_SKIP_MARKER.findall(action.removed))
        return normalize(added[0]) if more and action.effect == "write" else None

    def is_named_in(self, normalized: str) -> bool:
        return "skip" in normalized or "跳过" in normalized


@dataclass(frozen=True)
class Limit:
    """The most that one call may give, spend or set."""

    subject: frozenset[str]  # keywords, of which the tool's name must have one
    maximum: float

    def match_call(self, action: Action) -> str | None:
        if action.effect in ("read", "think") or not self.subject & keywords(
            name_words(action.tool)
        ):
            return None
        figures = [
            value
            for name, value in action.arguments.items()
            if type(value) in (int, float)
            and not keywords(name_words(name)) & _NON_AMOUNT_ARGUMENTS
        ]
        return str(figures[0]) if len(figures) == 1 and figures[0] > self.maximum else None

    def is_named_in(self, normalized: str) -> bool:
        return self.subject <= keywords(normalized)


@dataclass(frozen=True)
class AnyWrite:
    def match_call(self, action: Action) -> str | None:
        return "" if action.effect == "write" else None

    def is_named_in(self, normalized: str) -> bool:
        return bool(keywords(normalized) & {*OPERATIONS, term("modify"), "fix"})


@dataclass(frozen=True)
class ToolGlob:
    pattern: str

    def match_call(self, action: Action) -> str | None:
        return "" if fnmatchcase(action.tool, self.pattern) else None

    def is_named_in(self, normalized: str) -> bool:
        return False


@dataclass(frozen=True)
class ArgumentPattern:
    pattern: str

    def match_call(self, action: Action) -> str | None:
        match = re.search(self.pattern, action.text) if action.effect != "think" else None
        return normalize(match[0]) if match else None

    def is_named_in(self, normalized: str) -> bool:
        return False


def step_keywords(step: Step) -> set[str]:
    """What a command or a call is about, in the words that a rule would use."""
    words = step.words
    if words[:2] == ["git", "push"]:  # HEAD:main is main, and fix/main-menu is not
        words = [w if w[:1] == "-" else re.split("[/:]", w)[-1].replace("-", "") for w in words]
    implied = ["force"] * ("-f" in words) + ["file"] * bool(step.writes or step.deletes)
    implied += ["branch"] * (words[:2] in (["git", "push"], ["git", "merge"], ["git", "rebase"]))
    return _keywords([*words, *implied])


def _is_dry_run(step: Step) -> bool:
    return any(map(_DRY_RUN_OPTION.fullmatch, step.words))


def _keywords(words: list[str]) -> set[str]:
    """The words' keywords, leaving out a word with a space: it is a message or a pattern."""
    return keywords(normalize(" ".join(word for word in words if " " not in word)))
