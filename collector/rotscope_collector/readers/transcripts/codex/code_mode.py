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
    as_dicts,
    as_list,
    as_text,
    dig,
    from_json,
    to_json,
)
from rotscope_collector.readers.transcripts.codex.scripts import literal_calls

_RESULT_HEADER = re.compile(r"Script (\w+)[^\n]*\n(?:Wall time[^\n]*\n)?(?:Output:\n*)?")
_SHELL, _PATCH = "exec_command", "apply_patch"
_MAX_OWN_OUTPUT = 400  # characters beyond its calls' output; with more, a script is a call too


@dataclass(slots=True)
class _ScriptCall:
    tool: str
    argument: Any
    output: str | None = None  # None if no event tells it
    failed: bool | None = None


def is_script(call: Part, result: Part) -> bool:
    return call.name in ("exec", "wait") and bool(_RESULT_HEADER.match(result.text))


def unwrap(script: Part, result: Part, output: Any, events: list[Json]) -> list[tuple[Part, Part]]:
    """Each call that the script made, with its result. `events` are the items that it completed."""
    header = _RESULT_HEADER.match(result.text)
    printed, crashed = result.text[header.end() if header else 0 :], bool(result.is_error)
    calls = _script_calls(as_text(dig(from_json(script.text), "input")), events, crashed)
    if not calls:
        return [(script, result)]
    without_output = [call for call in calls if call.output is None]
    pieces = [as_text(piece.get("text")) for piece in as_dicts(output)[1:]]
    if len(without_output) == 1 and (crashed or len(calls) == 1):
        without_output[0].output, without_output[0].failed = printed, crashed or None
    elif len(pieces) == len(calls) == len(without_output):
        for call, piece in zip(calls, pieces, strict=True):
            call.output = piece
    rest, pairs = printed, []
    for number, call in enumerate(calls):
        call_id = f"{script.call_id}-{number}"
        text = call.output or ""
        forms = (text, text.strip(), to_json(text)[1:-1])
        seen = next((form for form in forms if form in rest), None)
        rest = rest.replace(seen or "", "", 1)
        answer = Part("tool_results", text, call.tool, call_id, call.failed)
        if call.output is None:
            answer = replace(answer, hidden=True)
        elif seen is None:  # the model was shown a part of it, or none
            is_only = len(calls) == 1
            answer = replace(answer, tokens=round(estimate(printed)) if is_only else 0)
            rest = "" if is_only else rest
        pairs.append((call_part(call.tool, call.argument, call_id), answer))
    if len(rest) > _MAX_OWN_OUTPUT or (crashed and not any(call.failed for call in calls)):
        pairs.append((script, replace(result, text=rest.strip())))
    return pairs


def _script_calls(source: str, events: list[Json], crashed: bool) -> list[_ScriptCall]:
    """The calls that the events report, then those that only the script's text shows."""
    in_source = [
        _ScriptCall(tool, {"input": argument} if isinstance(argument, str) else argument)
        for tool, argument in literal_calls(source)
        if argument is not None
    ]
    calls = []
    for call in filter(None, map(_call_from_event, events)):
        if same := next((each for each in in_source if _is_same(each, call)), None):
            in_source.remove(same)
            call.tool, call.argument = same.tool, same.argument
        calls.append(call)
    # A script stops at the call that throws. With a condition in it, a call may never have run.
    may_skip = bool(events) and bool(re.search(r"\bif ?\(", source))
    return calls + ([] if may_skip else in_source[:1] if crashed else in_source)


def _is_same(in_source: _ScriptCall, from_event: _ScriptCall) -> bool:
    if from_event.tool == _SHELL:
        return (
            in_source.tool == _SHELL
            and dig(in_source.argument, "cmd") == from_event.argument["cmd"]
        )
    return in_source.tool.endswith(from_event.tool)


def _call_from_event(item: Json) -> _ScriptCall | None:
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
                _PATCH, {"input": _patch_text(as_dict(item.get("changes")))}, output, failed
            )
        case "McpToolCall":
            content = dig(item, "result", "content") or dig(item, "error", "message")
            return _ScriptCall(
                as_text(item.get("tool")), item.get("arguments"), flatten(content)[0], failed
            )
    return None


def _patch_text(changes: Json) -> str:
    lines = ["*** Begin Patch"]
    for path, change in changes.items():
        lines.append(f"*** {as_text(dig(change, 'type')).capitalize()} File: {path}")
        added = as_text(dig(change, "content")) if dig(change, "type") == "add" else ""
        lines += as_text(dig(change, "unified_diff")).splitlines()
        lines += (f"+{line}" for line in added.splitlines())
    return "\n".join([*lines, "*** End Patch"])
