"""Read a tool call's arguments into an `Action`."""

from __future__ import annotations

import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from functools import lru_cache
from typing import Any

import msgspec

from rotscope_analyzers.actions import shell
from rotscope_analyzers.actions.action import EFFECTS, Action, Effect, Step
from rotscope_analyzers.actions.verbs import effect_of
from rotscope_analyzers.language.terms import name_words, term
from rotscope_analyzers.model import Block
from rotscope_analyzers.settings import ToolSettings

# An argument's role, by the words of its name. The first that fits wins.
_ROLES = {
    "remark": {"description", "thought", "reason", "explanation", "justification", "timeout"},
    "removed": {"old", "search", "find", "original", "was", "before"},
    "added": {
        "new",
        "replace",
        "replacement",
        "content",
        "contents",
        "text",
        "code",
        "patch",
        "body",
    },
    "path": set("path paths file files filename filepath dir directory destination".split()),  # noqa: SIM905
    "command": {"command", "cmd", "script", "commands", "keystrokes", "commandline"},
}
_SQL = re.compile(
    r"\s*(?:(select\s|with\s+\w+\s+as|explain\s|pragma\s)|insert\s+into|update\s+\S+\s+set"
    r"|delete\s+from|(?:drop|alter|create)\s+(?:or\s+replace\s+|unique\s+|materialized\s+)?"
    r"(?:table|index|view|database|schema)|truncate\s)",
    re.I,
)
_SQL_TARGET = re.compile(
    r"\b(?:(drop\s+\w+|truncate(?:\s+table)?|delete\s+from)|insert\s+into|update|alter\s+table)"
    r"\s+(?:if\s+exists\s+)?[\"`]?([\w.]+)",
    re.I,
)
_PATCHED_FILE = re.compile(r"^(?:\*\*\* (Add|Update|Delete) File:|\+\+\+) (?:b/)?(\S+)", re.M)
_DIFF_DELETION = re.compile(r"^--- (?:a/)?(\S+).*\n\+\+\+ /dev/null", re.M)
_FILE = re.compile(r"(?!\w+://)(?:[\w.~-]*/)*[\w.-]*[\w-]\.(?!com$|org$|net$)[a-zA-Z]\w{0,4}")
_SHELL_WORDS = {"shell", "bash", "sh", "terminal"}
_DRY_RUN_FLAGS = ("dry run", "dryrun", "preview", "simulate", "validate only", "check mode")
_SHORT_ARGUMENT = 120  # characters
_MAX_DEPTH = 6


def read_call(block: Block, settings: ToolSettings) -> Action:
    tool, arguments = block.part.name or "tool", _decode_arguments(block.part.text)
    leaves = list(_leaves(arguments))
    by_role: dict[str, list[str]] = {role: [] for role in (*_ROLES, "")}
    for name, value in leaves:
        by_role[_role(name)].append(value)
    _infer_roles(tool, by_role)
    significant = [leaf for leaf in leaves if _role(leaf[0]) != "remark"] or leaves
    action = Action(
        call=block,
        tool=tool,
        arguments=arguments,
        text="\n".join(value for _, value in leaves),
        signature=hash((tool, *sorted(significant))),
        steps=[],
        effect="run",
        added="\n".join(by_role["added"]),
        removed="\n".join(by_role["removed"]),
    )
    action.steps = _steps(action, by_role)
    action.effect = max((step.effect for step in action.steps), key=EFFECTS.index, default="run")
    overrides: dict[Effect, tuple[str, ...]]
    overrides = {"read": settings.reads, "write": settings.writes, "wait": settings.waits}
    for effect, patterns in overrides.items():
        if any(fnmatchcase(tool, pattern) for pattern in patterns):
            action.effect = effect
            action.steps = [_single_step(action, by_role, effect)]
    return action


def _decode_arguments(text: str) -> dict[str, Any]:
    try:
        value = msgspec.json.decode(text)
    except (ValueError, RecursionError):
        value = text
    if isinstance(value, dict):
        return value
    return {"input": value} if value not in ("", None) else {}


def _leaves(value: Any, name: str = "", depth: int = 0) -> Iterator[tuple[str, str]]:
    """The name and text of each scalar in nested arguments. A command's list is one scalar."""
    if depth > _MAX_DEPTH:
        return
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _leaves(item, key, depth + 1)
    elif isinstance(value, list):
        if _role(name) == "command" and value and all(isinstance(item, str) for item in value):
            yield (
                name,
                value[2] if len(value) == 3 and value[1] in ("-c", "-lc") else " ".join(value),
            )
            return
        for item in value:
            yield from _leaves(item, name, depth + 1)
    elif value is not None:
        yield name, str(value)


@lru_cache(maxsize=4096)
def _role(name: str) -> str:
    words = set(name_words(name).split())
    if words & {"path", "filename"}:
        return "path"
    return next((role for role, names in _ROLES.items() if words & names), "")


def _infer_roles(tool: str, by_role: dict[str, list[str]]) -> None:
    """Give roles to arguments whose names say nothing, by what their values look like."""
    others = by_role[""]
    if not others or by_role["command"] or effect_of(name_words(tool).split()) == "think":
        return
    effect = effect_of(name_words(tool).split())
    if len(others) == 1 and not by_role["added"] and effect is None:
        is_shell = not _SHELL_WORDS.isdisjoint(name_words(tool).split())
        if is_shell or shell.looks_like_command(_command_line(tool, others[0])):
            by_role["command"].append(others.pop())
            return
    if not by_role["path"] and _FILE.fullmatch(others[0]):
        by_role["path"].append(others.pop(0))
    is_text = len(others) == 1 and (by_role["removed"] or (effect == "write" and " " in others[0]))
    if by_role["path"] and is_text and not by_role["added"]:
        by_role["added"].append(others.pop())


def _command_line(tool: str, command: str) -> str:
    """The command, after the tool's name if that is a program and was given only arguments."""
    whole = f"{tool} {command}"
    named = shell.looks_like_command(whole) and not shell.looks_like_command(command)
    return whole if named and "\n" not in command else command


def _steps(action: Action, by_role: dict[str, list[str]]) -> list[Step]:
    commands, by_name = by_role["command"], effect_of(name_words(action.tool).split())
    if by_name == "think" or "todo" in action.tool.lower():
        return [Step("think", [])]
    if ("\n+++ " in action.text or "*** Begin Patch" in action.text) and (steps := _patch(action)):
        return steps
    if commands and by_role["path"] and (mode := effect_of(name_words(commands[0]).split()[:2])):
        if " " not in commands[0]:  # one tool with several modes: view, create, replace
            return [_single_step(action, by_role, mode)]
    for text in (*commands, *by_role[""], *by_role["added"]):
        if (statement := _SQL.match(text)) and not by_role["path"]:
            action.command = text
            saves = statement[1] and by_name == "write"
            if saves:
                return [_single_step(action, by_role, "write")]
            # Its other arguments say where it runs.
            places = [value for value in by_role[""] if " " not in value]
            return [*_sql(text), Step("read", ["query", *places])]
    stores = by_name == "write" and len(action.arguments) > 1 and not shell.is_shell(action.tool)
    if commands and not stores:
        action.command = "\n".join(commands)
        steps, heredocs = shell.parse(_command_line(action.tool, action.command))
        inline = [word for step in steps if step.writes for word in step.words[1:] if " " in word]
        action.added = "\n".join(filter(None, (heredocs, *inline)))
        return steps + [
            step for s in steps for word in s.words[1:] if _SQL.match(word) for step in _sql(word)
        ]
    edits = by_role["path"] and by_role["added"]
    return [_single_step(action, by_role, by_name or ("write" if edits else "run"))]


def _single_step(action: Action, by_role: dict[str, list[str]], effect: Effect) -> Step:
    name, paths = name_words(action.tool), by_role["path"]
    short = [value for value in by_role[""] if len(value) <= _SHORT_ARGUMENT]
    flags = [key for key, value in action.arguments.items() if value is True]
    if any(name_words(flag) in _DRY_RUN_FLAGS for flag in flags):
        effect = "read"
    step = Step(effect, [*name.split(), *by_role["command"], *paths, *short, *flags])
    if effect != "write":
        step.shown_paths, step.named_paths = (paths, []) if effect == "read" else ([], paths)
    elif term("delete") in map(term, [*name.split(), *by_role["command"]]):
        step.deletes = paths or short
    else:
        step.writes, step.appends = paths, bool(action.removed) and action.removed in action.added
    return step


def _sql(text: str) -> list[Step]:
    steps = []
    for statement in filter(str.strip, text.split(";")):
        start = _SQL.match(statement)
        step = Step("read" if start and start[1] else "write", statement.split()[:60])
        if step.effect == "write":
            for deletes, table in _SQL_TARGET.findall(statement):
                (step.deletes if deletes else step.writes).append(table)
        steps.append(step)
    return steps


def _patch(action: Action) -> list[Step]:
    """The step of a patch, if it names a file. Also sets the action's `added` and `removed`."""
    step = Step("write", ["edit"])
    for verb, path in _PATCHED_FILE.findall(action.text):
        if path != "/dev/null":
            (step.deletes if verb == "Delete" else step.writes).append(path)
    step.deletes += _DIFF_DELETION.findall(action.text)
    lines = [line for line in action.text.splitlines() if not line.startswith(("+++", "---"))]
    action.added = "\n".join(line[1:] for line in lines if line.startswith("+"))
    action.removed = "\n".join(line[1:] for line in lines if line.startswith("-"))
    return [step] if step.writes or step.deletes else []
