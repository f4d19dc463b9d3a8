"""Codex's default model calls its tools from JavaScript. This gives those calls as plain ones."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Any

from msgspec.structs import replace

from rotscope_analyzers.model import Part
from rotscope_analyzers.tokens.estimate import estimate
from rotscope_collector.messages.parts import call_part, flatten
from rotscope_collector.messages.values import (
    Json,
    as_dict,
    as_list,
    as_text,
    dicts,
    dig,
    from_json,
    to_json,
)
from rotscope_collector.readers.transcripts.codex.scripts import literal_calls

_HEADER = re.compile(r"Script (\w+)[^\n]*\n(?:Wall time[^\n]*\n)?(?:Output:\n*)?")
_SHELL, _PATCH = "exec_command", "apply_patch"
_OWN_OUTPUT = 400  # characters; with more than its steps printed, a script is a call as well


@dataclass(slots=True)
class _ScriptCall:
    tool: str
    argument: Any
    output: str | None = None  # None if no event tells it
    failed: bool | None = None


def is_script(call: Part, result: Part) -> bool:
    return call.name in ("exec", "wait") and bool(_HEADER.match(result.text))


def unwrap(script: Part, result: Part, output: Any, events: list[Json]) -> list[tuple[Part, Part]]:
    """Each call that the script made, with its result. `events` are the items that it completed."""
    header = _HEADER.match(result.text)
    printed, crashed = result.text[header.end() if header else 0 :], bool(result.is_error)
    steps = _steps(as_text(dig(from_json(script.text), "input")), events, crashed)
    if not steps:
        return [(script, result)]
    untold = [step for step in steps if step.output is None]
    pieces = [as_text(piece.get("text")) for piece in dicts(output)[1:]]
    if len(untold) == 1 and (crashed or len(steps) == 1):
        untold[0].output, untold[0].failed = printed, crashed or None
    elif len(pieces) == len(steps) == len(untold):
        for step, piece in zip(steps, pieces, strict=True):
            step.output = piece
    rest, pairs = printed, []
    for number, step in enumerate(steps):
        call_id = f"{script.call_id}-{number}"
        text = step.output or ""
        forms = (text, text.strip(), to_json(text)[1:-1])
        seen = next((form for form in forms if form in rest), None)
        rest = rest.replace(seen or "", "", 1)
        answer = Part("tool_results", text, step.tool, call_id, step.failed)
        if step.output is None:
            answer = replace(answer, hidden=True)
        elif seen is None:  # the model was shown a part of it, or none
            is_only = len(steps) == 1
            answer = replace(answer, tokens=round(estimate(printed)) if is_only else 0)
            rest = "" if is_only else rest
        pairs.append((call_part(step.tool, step.argument, call_id), answer))
    if len(rest) > _OWN_OUTPUT or (crashed and not any(step.failed for step in steps)):
        pairs.append((script, replace(result, text=rest.strip())))
    return pairs


def _steps(source: str, events: list[Json], crashed: bool) -> list[_ScriptCall]:
    """What the events tell, then the calls that only the script's text does."""
    written = [
        _ScriptCall(tool, {"input": argument} if isinstance(argument, str) else argument)
        for tool, argument in literal_calls(source)
        if argument is not None
    ]
    steps = []
    for step in filter(None, map(_told, events)):
        if same := next((each for each in written if _is_same(each, step)), None):
            written.remove(same)
            step.tool, step.argument = same.tool, same.argument
        steps.append(step)
    # A script stops at the call that throws. With a condition in it, a call may never have run.
    may_skip = bool(events) and bool(re.search(r"\bif ?\(", source))
    return steps + ([] if may_skip else written[:1] if crashed else written)


def _is_same(written: _ScriptCall, told: _ScriptCall) -> bool:
    if told.tool == _SHELL:
        return written.tool == _SHELL and dig(written.argument, "cmd") == told.argument["cmd"]
    return written.tool.endswith(told.tool)


def _told(item: Json) -> _ScriptCall | None:
    failed = item.get("status") in ("failed", "declined")
    match item.get("type"):
        case "CommandExecution":
            words = [
                as_text(word) for word in as_list(item.get("command")) or [item.get("command")]
            ]
            is_wrapped = len(words) > 2 and words[-2].lower() in ("-c", "-lc", "-command")
            command = words[-1] if is_wrapped else " ".join(words)
            failed = failed or item.get("exit_code") not in (None, 0, "0")
            return _ScriptCall(
                _SHELL, {"cmd": command}, as_text(item.get("aggregated_output")), failed
            )
        case "FileChange":
            output = as_text(item.get("stdout")) + as_text(item.get("stderr"))
            return _ScriptCall(
                _PATCH, {"input": _patch(as_dict(item.get("changes")))}, output, failed
            )
        case "McpToolCall":
            content = dig(item, "result", "content") or dig(item, "error", "message")
            return _ScriptCall(
                as_text(item.get("tool")), item.get("arguments"), flatten(content)[0], failed
            )
    return None


def _patch(changes: Json) -> str:
    lines = ["*** Begin Patch"]
    for path, change in changes.items():
        lines.append(f"*** {as_text(dig(change, 'type')).capitalize()} File: {path}")
        added = as_text(dig(change, "content")) if dig(change, "type") == "add" else ""
        lines += as_text(dig(change, "unified_diff")).splitlines()
        lines += (f"+{line}" for line in added.splitlines())
    return "\n".join([*lines, "*** End Patch"])
