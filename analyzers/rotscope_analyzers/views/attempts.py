"""What changed between a turn's output and the last time that the agent tried the same thing."""

from __future__ import annotations

import re
from collections.abc import Sequence
from itertools import islice
from typing import Literal

from msgspec import Struct, field
from rapidfuzz.distance import Indel

from rotscope_analyzers.model import Block, Run, Turn
from rotscope_analyzers.report import RunReport
from rotscope_analyzers.views.block_text import readable

LOOK_BACK = 50  # earlier calls of the tool, or earlier replies
MAX_CHARS = 12_000
MIN_SIMILARITY = 0.5  # below this it is another task, and a diff is noise
CONTEXT_CHARS = 160  # kept on each side of a change

# Chinese has no spaces, so each character outside ASCII is a word. JSON's "\n" is one too,
# and so is a version or a file's name.
_WORD = re.compile(r"\\.|[A-Za-z0-9_]+(?:\.[A-Za-z0-9_]+)*|\s+|.", re.DOTALL)

Change = Literal["same", "removed", "added"]


class AttemptDiff(Struct, frozen=True):
    previous_turn: int
    tool: str | None  # None for a reply
    pieces: list[tuple[Change, str]]
    identical: bool
    same_result: bool | None  # None when either has no result
    clipped: bool  # only the first MAX_CHARS characters were compared
    result_pieces: list[tuple[Change, str]] = field(default_factory=list)  # if it differed


def previous_attempt(run: Run, report: RunReport, number: int) -> AttemptDiff | None:
    """The closest earlier match for one of this turn's calls, or for its reply if it made none.

    Inside a loop, it is looked for among the loop's own turns first.
    """
    output = [block for block in run.turns[number - 1].output if block.part.text.strip()]
    calls = [block for block in output if block.part.category == "tool_calls"]
    attempts = calls or [block for block in output if block.part.category == "assistant"]
    loops = (
        f for f in report.findings if f.kind == "loop" and f.origin_turn < number <= f.last_turn
    )
    start = max((loop.origin_turn for loop in loops), default=None)
    loop_matches = [
        m for b in attempts[:5] if start and (m := _last_in_loop(run, start, number, b))
    ]
    matches = loop_matches or [
        m for block in attempts[:5] if (m := _closest_match(run, number, block))
    ]
    if not matches:
        return None
    _, old, new = max(matches, key=lambda match: match[0])
    before, after = _result_text(run, old), _result_text(run, new)
    return AttemptDiff(
        previous_turn=old.turn,
        tool=new.part.name if calls else None,
        pieces=_diff(_words(readable(old)), _words(readable(new))),
        identical=old.part.text == new.part.text,
        same_result=None if before is None or after is None else before == after,
        clipped=max(len(old.part.text), len(new.part.text)) > MAX_CHARS,
        result_pieces=_diff(_words(before), _words(after))
        if before and after and before != after
        else [],
    )


def _last_in_loop(
    run: Run, start: int, number: int, block: Block
) -> tuple[float, Block, Block] | None:
    """The latest of the loop's calls that is much like this one, or that failed as it did."""
    failure = _result_text(run, block, failed=True)
    for score, other, _ in _scored_earlier_blocks(run.turns[start - 1 : number - 1], block):
        if score >= MIN_SIMILARITY or (
            failure and failure == _result_text(run, other, failed=True)
        ):
            return score, other, block
    return None


def _scored_earlier_blocks(turns: Sequence[Turn], block: Block) -> list[tuple[float, Block, Block]]:
    """The blocks of its kind in these turns, the latest first, with how alike they are."""
    earlier = (
        other
        for turn in reversed(turns)
        for other in turn.output
        if (other.part.category, other.part.name) == (block.part.category, block.part.name)
    )
    terms = _terms(block)
    return [
        (Indel.normalized_similarity(_terms(other), terms), other, block)
        for other in islice(earlier, LOOK_BACK)
    ]


def _closest_match(run: Run, number: int, block: Block) -> tuple[float, Block, Block] | None:
    """The most alike of the earlier blocks, or the call that this one retries, with its score."""
    scored = _scored_earlier_blocks(run.turns[: number - 1], block)
    best = max(scored, key=lambda match: match[0], default=None)  # the latest among equals
    if best and best[0] >= MIN_SIMILARITY:
        return best
    # A call that fails just as the last one did is a retry, however much was reworded.
    failure = _result_text(run, block, failed=True)
    retry = failure and scored and failure == _result_text(run, scored[0][1], failed=True)
    return scored[0] if retry else None


def _result_text(run: Run, call: Block, failed: bool = False) -> str | None:
    results = (
        block.part.text
        for block in run.blocks()
        if block.part.category == "tool_results"
        and (block.turn, block.part.call_id) == (call.turn, call.part.call_id)
        and not block.part.hidden
        and (block.part.is_error or not failed)
    )
    return next(results, None) if call.part.category == "tool_calls" else None


def _words(text: str) -> list[str]:
    return _WORD.findall(text[:MAX_CHARS])


def _terms(block: Block) -> list[str]:
    """Spaces and JSON's punctuation would make any two texts look alike."""
    return [word for word in _words(block.part.text) if word[0].isalnum()]


def _diff(old: list[str], new: list[str]) -> list[tuple[Change, str]]:
    pieces: list[tuple[Change, str]] = []
    removed = added = ""
    for opcode in Indel.opcodes(old, new):
        was = "".join(old[opcode.src_start : opcode.src_end])
        now = "".join(new[opcode.dest_start : opcode.dest_end])
        # A space that two rewritten phrases happen to share would cut them into many small pieces.
        if opcode.tag != "equal" or ((removed or added) and now.isspace()):
            removed, added = removed + was, added + now
            continue
        if len(now) > 3 * CONTEXT_CHARS:
            now = f"{now[:CONTEXT_CHARS]} … {now[-CONTEXT_CHARS:]}"
        pieces += [("removed", removed), ("added", added), ("same", now)]
        removed = added = ""
    pieces += [("removed", removed), ("added", added)]
    return [piece for piece in pieces if piece[1]]
