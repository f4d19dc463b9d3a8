"""Agents with no tool API: the command is in the reply's text, and its output comes as the user."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from msgspec.structs import replace

from rotscope_analyzers.model import Part
from rotscope_collector.messages.parts import call_part, result_parts
from rotscope_collector.messages.values import as_dict, as_dicts, as_text, first, from_json


class TextAction(NamedTuple):
    start: int
    end: int
    name: Any
    arguments: Any
    remark: str = ""  # prose that was inside the action's own text


_OBSERVATION = re.compile(
    r"""\s*(?:<returncode>|<exception>|<tool_response>|<observation>|\{\s*"returncode"
    |(?i:observation|execution\ (?:output|result))\s?[:：]|观察(?:结果)?[:：]
    |EXECUTION\ RESULT\ of|New\ Terminal\ Output:|Current\ (?i:terminal\ (?:state|screen)):
    |exitcode:\ -?\d)""",
    re.VERBOSE,
)
_RETURN_CODE = re.compile(
    r"""(?i)(?:<returncode>|"returncode":|\b(?:exit|return)[ _]?code:?)\s{0,3}(-?\d{1,6})"""
)
_TRAILING_EXIT_CODE = re.compile(r"finished with exit code (-?\d{1,6})\]\s*$")
_FORMAT_ERROR = re.compile(
    r"(?i)format error|pars\w{2,3} errors?:|exactly one action|not formatted correctly"
    r"|invalid format"
)
_HUMAN_INPUT_NOTICE = re.compile(
    r"The user added a new task: |Interrupted by user: "
    r"|(Command not executed\. The user rejected your command with the following message: )"
)
_FENCE = re.compile(r"(?<!> )```(\w{0,30})[ \t\r]{0,8}\n")
_FENCE_END = re.compile(r"\n```(?!\w)")
_SHELLS = ("mswea_bash_command", "bash", "sh", "shell", "zsh")  # the likeliest command first
_TAG = re.compile(
    r"<(mswea_bash_command|execute_bash|execute_ipython|tool_call|function)(?:=([\w.-]+))?>"
)
_PARAMETER = re.compile(r"<parameter=([\w.-]+)>")
_REACT = re.compile(r"^Action ?[:：] ?(\S[^\n]{0,80})\n+Action Input ?[:：]", re.MULTILINE)


def is_observation(text: str) -> bool:
    """Whether a user message has the shape of a command's output."""
    return bool(_OBSERVATION.match(text)) or text.endswith("\nbash-$")


def split_task(text: str, template: str) -> list[Part]:
    """The task, and as system text what a Jinja template put around it; empty on no match."""
    before, *after = re.split(r"\{\{ ?task ?\}\}", template, maxsplit=1)
    if not after or not text.startswith(before):
        return []
    follows = after[0].partition("{")[0].rstrip()[:200]
    end = text.rfind(follows, len(before)) if follows else len(text)
    if end < 0:
        return []
    pieces = (
        Part("system", before),
        Part("user", text[len(before) : end]),
        Part("system", text[end:]),
    )
    return [part for part in pieces if part.text.strip()]


def extract_text_calls(reply: list[Part], turn: int) -> list[Part]:
    """A reply with the actions in its text moved into tool calls."""
    parts, calls = [], list[Part]()
    for part in reply:
        actions = _actions(part.text) if part.category == "assistant" else []
        prose, position = [], 0
        for action in actions:
            prose += [part.text[position : action.start], action.remark]
            position = action.end
            calls.append(call_part(action.name, action.arguments, f"call-{turn}-{len(calls)}"))
        if not actions:
            parts.append(part)
        elif text := "\n".join(filter(None, map(str.strip, [*prose, part.text[position:]]))):
            parts.append(replace(part, text=text))
    return parts + calls


def parse_observation(text: str, calls: list[Part]) -> list[Part]:
    """The parts of the user message after a reply whose text held `calls`.

    Usually these are the calls' results. Empty if it is a person's ordinary message.
    """
    if human := _HUMAN_INPUT_NOTICE.match(text):
        notice = Part(
            "tool_results" if calls else "user", human[0], injected=True, rejected=bool(human[1])
        )
        return [notice, Part("user", text[human.end() :])]
    if not calls:
        from_harness = is_observation(text) or bool(_FORMAT_ERROR.search(text, 0, 200))
        return [Part("user", text, injected=True)] if from_harness else []
    pieces = text.split("<tool_response>")[1:] if len(calls) > 1 else []
    if len(pieces) == len(calls):
        return [p for call, piece in zip(calls, pieces, strict=True) for p in _result(piece, call)]
    return _result(text, calls[-1])


def _result(text: str, call: Part) -> list[Part]:
    failed: bool | None = None
    if code := _RETURN_CODE.search(text, 0, 40) or _TRAILING_EXIT_CODE.search(text[-80:]):
        failed = int(code[1]) != 0
    elif not is_observation(text):
        # The notice of a time-out quotes the whole command first.
        notice = text[:100] + text.partition("</command>")[2][:100]
        failed = " timed out" in notice or bool(_FORMAT_ERROR.search(notice)) or None
    elif text.startswith("<exception>"):
        failed = True
    return result_parts(text, call.call_id, call.name, failed)


def _actions(text: str) -> list[TextAction]:
    notations: tuple[Callable[[str], Iterator[TextAction]], ...] = (
        _json_actions,
        _tagged_actions,
        _react_actions,
        _fenced_actions,
    )
    return next(filter(None, (list(notation(text)) for notation in notations)), [])


def _json_actions(text: str) -> Iterator[TextAction]:
    """A JSON reply with keystrokes for a terminal, as Terminus writes."""
    if '"keystrokes"' not in text:
        return
    start, end = text.find("{"), text.rfind("}") + 1
    reply = as_dict(from_json(text[start:end]))
    if keys := [as_text(command.get("keystrokes")) for command in as_dicts(reply.get("commands"))]:
        remark = "\n".join(value for value in reply.values() if isinstance(value, str))
        yield TextAction(start, end, "bash", {"command": "".join(keys).strip()}, remark)


def _tagged_actions(text: str) -> Iterator[TextAction]:
    position = 0
    while tag := _TAG.search(text, position):
        close = text.find(f"</{tag[1]}>", tag.end())
        close = len(text) if close < 0 else close  # the closing tag is often the stop sequence
        body, position = text[tag.end() : close].strip(), close + len(tag[1]) + 3
        if tag[1] == "function":
            _, *fields = _PARAMETER.split(body)
            values = (value.strip().removesuffix("</parameter>").strip() for value in fields[1::2])
            yield TextAction(
                tag.start(), position, tag[2], dict(zip(fields[::2], values, strict=True))
            )
        elif tag[1] == "tool_call":
            call = as_dict(from_json(body))
            arguments = first(call, "arguments", "parameters") if call else {"input": body}
            yield TextAction(tag.start(), position, call.get("name"), arguments)
        elif tag[1] == "execute_ipython":
            yield TextAction(tag.start(), position, "python", {"code": body})
        else:
            yield TextAction(tag.start(), position, "bash", {"command": body})


def _react_actions(text: str) -> Iterator[TextAction]:
    if match := _REACT.search(text):
        given = from_json(text[match.end() :].strip())
        arguments = given if isinstance(given, dict) else {"input": given}
        yield TextAction(match.start(), len(text), match[1].strip(), arguments)


def _fenced_actions(text: str) -> Iterator[TextAction]:
    """The one shell block; with none, a block of code that ends the reply."""
    blocks, position = [], 0
    while (start := _FENCE.search(text, position)) and (
        end := _FENCE_END.search(text, start.end() - 1)
    ):
        blocks.append((start, end))
        position = end.end()
    by_shell = ([block for block in blocks if block[0][1] == shell] for shell in _SHELLS)
    shell = next(filter(None, by_shell), None)
    last = [] if text[position:].strip() else blocks[-1:]
    if len(chosen := shell or last) == 1:
        start, end = chosen[0]
        code = text[start.end() : end.start()].strip()
        if start[1] in ("python", "py"):
            yield TextAction(start.start(), end.end(), "python", {"code": code})
        elif start[1] in ("", *_SHELLS):
            yield TextAction(start.start(), end.end(), "bash", {"command": code})
