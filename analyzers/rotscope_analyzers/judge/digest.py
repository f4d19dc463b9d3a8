"""A run as lines for a model to read: what was said is kept, and what was done is clipped."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from rotscope_analyzers.actions.action import Action
from rotscope_analyzers.judge.passages import is_shown, label, plain_text
from rotscope_analyzers.ledger.trackers.history import Passage
from rotscope_analyzers.model import Block, Category

# Characters kept of each kind of text, in a long run.
_BY_CATEGORY: dict[Category, int] = {
    "system": 16_000,  # a policy is often what was misread
    "memory": 6_000,
    "summary": 2_000,
    "retrieved": 1_000,
    "skills": 400,
    "reasoning": 240,
}
_TASK = 5_000  # a plan or a command that was handed over in place of a request
_MESSAGE = 2_400
_REMARK = 700  # between tool calls
_NOTE = 240  # of the harness
_CALL, _EDIT = 220, 600
_OUTPUT, _FILE, _ERROR = 180, 80, 600
_RECORD = 1_500  # what a service or a sub-agent answered
_CHECK = 160
# A short run is given in more detail: the largest factor that keeps it within this size.
_DETAILS, _SHORT_RUN = (16, 8, 4, 2), 60_000


class Line(NamedTuple):
    block: Block
    text: str


def digest(passages: Iterable[Passage], room: int) -> list[Line]:
    """A line for each passage, of which none takes more than half of a request's `room`."""
    entries = list(_entries(passages))
    for detail in (*_DETAILS, 1):
        lines = [
            Line(block, lead + clip(text, min(length * detail, room // 2)))
            for block, lead, text, length in entries
        ]
        if sum(len(line.text) for line in lines) <= min(room, _SHORT_RUN):
            break
    return lines


def with_turns(lines: Iterable[Line]) -> str:
    """The lines under the numbers of their turns."""
    text, turn = [], None
    for line in lines:
        if line.block.turn != turn:
            text.append(f"# Turn {(turn := line.block.turn)}")
        text.append(line.text)
    return "\n".join(text)


def clip(text: str, length: int) -> str:
    """Both ends are kept, since a conclusion or a cause comes last."""
    if len(text) <= length:
        return text
    return f"{text[: length * 3 // 5]} … {text[-(length * 2 // 5) :]}"


def _entries(passages: Iterable[Passage]) -> Iterator[tuple[Block, str, str, int]]:
    boilerplate: set[str] = set()
    in_code = False
    for passage in filter(is_shown, passages):
        action, text = passage.action, plain_text(passage)
        if passage.party == "system":
            if text in boilerplate:
                continue
            boilerplate.add(text)
        if action is None:
            if text:
                yield passage.block, f"{label(passage)}: ", text, _prose_length(passage)
        elif passage.is_call:
            in_code |= action.is_code
            is_edit = action.effect == "write" or not (in_code or action.effect == "read")
            yield passage.block, f"{label(passage)}: ", text, _EDIT if is_edit else _CALL
        else:
            length = _result_length(action, in_code)
            yield passage.block, f"{label(passage)}: ", text, length
            if action.result and len(text) > length:
                for check in action.result.checks:
                    result = "passed" if check.passed else "failed"
                    line = " ".join(check.line.split())
                    yield passage.block, f"{check.kind} {result}: ", line, _CHECK


def _prose_length(passage: Passage) -> int:
    category = passage.block.part.category
    if passage.message and passage.party == "system" and category in ("user", "skills"):
        return _TASK
    if category in _BY_CATEGORY:
        return _BY_CATEGORY[category]
    if passage.party == "user":
        return _TASK if passage.turn == 1 else _MESSAGE
    if category == "assistant":
        return _REMARK if passage.message and not passage.message.final else _MESSAGE
    return _RECORD if category == "tool_results" else _NOTE


def _result_length(action: Action, in_code: bool) -> int:
    if action.failed:
        return _ERROR
    if action.command:
        return _OUTPUT
    if action.effect == "think" or action.changed_paths or any(s.shown_paths for s in action.steps):
        return _FILE
    return _OUTPUT if in_code and action.effect == "read" else _RECORD
