"""Choose the statements to check, and for each the earlier passages that bear on it.

A question depends only on what came before its statement, so it stays the same while a run grows
and its cached answer stays good.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence

from rotscope_analyzers.judge.question import Passage, Question
from rotscope_analyzers.language.normalize import normalize
from rotscope_analyzers.language.terms import terms
from rotscope_analyzers.model import Block, Run, turn_blocks

_EVIDENCE = frozenset(
    {"user", "assistant", "tool_calls", "tool_results", "retrieved", "memory", "summary"}
)
_SHORTEST_STATEMENT = 20  # bytes of UTF-8
_PASSAGE = 500  # characters
_PASSAGES_PER_BLOCK = 40
_PASSAGE_FRAME = 50  # characters that name a passage's turn and speaker
_LATEST = 2  # passages that are always included
_COMMON = 50  # a term in more passages than this relates none of them


def statements(run: Run) -> list[Block]:
    """The agent's replies: its answers to the user first, then its remarks between tool calls."""
    answers: list[Block] = []
    remarks: list[Block] = []
    for turn in (turn for turn in run.turns if not turn.abandoned):
        working = any(block.part.category == "tool_calls" for block in turn.output)
        for block in turn.output:
            size = len(block.part.text.strip().encode("utf-8", "replace"))
            if block.part.category == "assistant" and size >= _SHORTEST_STATEMENT:
                (remarks if working else answers).append(block)
    return answers + remarks


def questions(run: Run, chosen: Sequence[Block], length: int) -> Iterator[Question]:
    """In the order of the run, each of at most about `length` characters."""
    waiting = {block.id for block in chosen}
    past, seen = _Past(), set()
    for turn in (turn for turn in run.turns if not turn.abandoned):
        for block in turn_blocks(turn):
            if not waiting:
                return
            if block.id in waiting:
                waiting.remove(block.id)
                statement = Passage(block, block.part.text[: length // 3])
                if passages := past.bearing_on(statement.text, length - len(statement.text)):
                    yield Question(statement, passages)
            if block.id not in seen and block.part.category in _EVIDENCE:
                seen.add(block.id)
                past.add(block)


class _Past:
    def __init__(self) -> None:
        self._passages: list[Passage] = []
        self._holders: dict[str, list[int]] = defaultdict(list)

    def add(self, block: Block) -> None:
        pieces = list(_pieces(block.part.text))
        if len(pieces) > _PASSAGES_PER_BLOCK:  # a long output has its point at one end
            pieces = pieces[: _PASSAGES_PER_BLOCK // 2] + pieces[-_PASSAGES_PER_BLOCK // 2 :]
        for piece in pieces:
            for term in terms(normalize(piece)):
                self._holders[term].append(len(self._passages))
            self._passages.append(Passage(block, piece))

    def bearing_on(self, text: str, room: int) -> tuple[Passage, ...]:
        """The latest passages, then those that share the rarest terms with the text."""
        scores: dict[int, float] = defaultdict(float)
        for term in sorted(terms(normalize(text))):
            holders = self._holders.get(term, [])
            for index in holders if len(holders) <= _COMMON else ():
                scores[index] += 1 / len(holders)
        newest_first = range(len(self._passages))[::-1]
        related = sorted(scores, key=lambda index: (-scores[index], -index))
        picked = []
        for index in dict.fromkeys([*newest_first[:_LATEST], *related]):
            room -= len(self._passages[index].text) + _PASSAGE_FRAME
            if room < 0:
                break
            picked.append(index)
        return tuple(self._passages[index] for index in sorted(picked))


def _pieces(text: str) -> Iterator[str]:
    """Cut at the end of a line or a sentence where there is one."""
    start = 0
    while start < len(text):
        end = start + _PASSAGE
        if end < len(text):
            stop = max(text.rfind(mark, start + _PASSAGE // 2, end) for mark in ("\n", ". ", "。"))
            end = stop + 1 if stop >= 0 else end
        if piece := text[start:end].strip():
            yield piece
        start = end
