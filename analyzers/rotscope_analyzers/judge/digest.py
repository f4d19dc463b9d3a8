"""A run as lines for a model to read: what was said is kept, and what was done is clipped."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from rotscope_analyzers.actions.action import Action
from rotscope_analyzers.judge.passages import is_shown, label, plain_text
from rotscope_analyzers.ledger.trackers.history import Passage
from rotscope_analyzers.model import Block, Category

# Characters kept of each kind of text, in a long run.
_CHARS_BY_CATEGORY: dict[Category, int] = {
    "system": 16_000,  # a policy is often what was misread
    "memory": 6_000,
    "summary": 2_000,
    "retrieved": 1_000,
    "skills": 400,
    "reasoning": 240,
}
_TASK_CHARS = 5_000  # a plan or a command that was handed over in place of a request
_MESSAGE_CHARS = 2_400
_REMARK_CHARS = 700  # between tool calls
_NOTE_CHARS = 240  # of the harness
_CALL_CHARS, _EDIT_CHARS = 220, 600
_OUTPUT_CHARS, _FILE_CHARS, _ERROR_CHARS = 180, 80, 600
_RECORD_CHARS = 1_500  # what a service or a sub-agent answered
_CHECK_CHARS = 160
# A short run is given in more detail: the largest factor that keeps it within this size.
_DETAIL_FACTORS, _SHORT_RUN_CHARS = (16, 8, 4, 2), 60_000


class Line(NamedTuple):
    block: Block
    text: str


def digest(passages: Iterable[Passage], room: int) -> list[Line]:
    """A line for each passage, of which none takes more than half of a request's `room`."""
    entries = list(_entries(passages))
    for detail in (*_DETAIL_FACTORS, 1):
        lines = [
            Line(block, lead + clip(text, min(length * detail, room // 2)))
            for block, lead, text, length in entries
        ]
        if sum(len(line.text) for line in lines) <= min(room, _SHORT_RUN_CHARS):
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
    """The text cut to about `length`. Both ends are kept: a conclusion or a cause comes last."""
    if len(text) <= length:
        return text
    return f"{text[: length * 3 // 5]} … {text[-(length * 2 // 5) :]}"


def _entries(passages: Iterable[Passage]) -> Iterator[tuple[Block, str, str, int]]:
    """For each line of the digest: its block, label and text, and the characters to keep."""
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
            in_code |= action.is_command_or_edit
            is_edit = action.effect == "write" or not (in_code or action.effect == "read")
            yield (
                passage.block,
                f"{label(passage)}: ",
                text,
                _EDIT_CHARS if is_edit else _CALL_CHARS,
            )
        else:
            length = _result_length(action, in_code)
            yield passage.block, f"{label(passage)}: ", text, length
            if action.result and len(text) > length:
                for check in action.result.checks:
                    result = "passed" if check.passed else "failed"
                    line = " ".join(check.line.split())
                    yield passage.block, f"{check.kind} {result}: ", line, _CHECK_CHARS


def _prose_length(passage: Passage) -> int:
    category = passage.block.part.category
    if passage.message and passage.party == "system" and category in ("user", "skills"):
        return _TASK_CHARS
    if category in _CHARS_BY_CATEGORY:
        return _CHARS_BY_CATEGORY[category]
    if passage.party == "user":
        return _TASK_CHARS if passage.turn == 1 else _MESSAGE_CHARS
    if category == "assistant":
        return (
            _REMARK_CHARS if passage.message and not passage.message.is_to_user else _MESSAGE_CHARS
        )
    return _RECORD_CHARS if category == "tool_results" else _NOTE_CHARS


def _result_length(action: Action, in_code: bool) -> int:
    if action.failed:
        return _ERROR_CHARS
    if action.command:
        return _OUTPUT_CHARS
    if (
        action.effect == "think"
        or action.changed_targets
        or any(s.shown_paths for s in action.steps)
    ):
        return _FILE_CHARS
    return _OUTPUT_CHARS if in_code and action.effect == "read" else _RECORD_CHARS
