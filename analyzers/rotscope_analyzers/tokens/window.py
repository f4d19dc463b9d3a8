"""Which blocks the window holds, how large each is, and which of them are dead."""

from __future__ import annotations

import re
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from rotscope_analyzers.model import Block, Category, Turn, apply_turn
from rotscope_analyzers.report import BlockState
from rotscope_analyzers.tokens.estimate import TokenEstimator
from rotscope_analyzers.tokens.junk import junk_kind

NEVER = sys.maxsize  # the end of a range of turns that has not ended

# What the agent is handed, as opposed to what it writes.
_INPUT_CATEGORIES = frozenset({"tool_results", "retrieved", "memory", "skills", "user"})
_SMALLEST_DUPLICATE = 50  # tokens; a second "OK" is a new answer, not a copy
_EDGE_CHARS = 300  # at each end of a long text, where a tool adds times and ids
_STAMP = re.compile(
    r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d[\d:.]*|[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
    r"|\b\d{1,6}(?:\.\d{1,9})? ?(?:ms|s|seconds)\b"
)


@dataclass(slots=True, eq=False)
class WindowBlock:
    """A block and its time in the window."""

    block: Block
    tokens: int
    turn_ranges: list[range] = field(default_factory=list)  # the turns whose window held it
    state: BlockState = "live"
    dead_turns: range = range(0)  # the turns on which `state` holds
    call: Block | None = None  # the tool call that asked for it
    read_again: bool = False  # the same call was made later
    junk: str | None = None  # what sort of junk it is, if any
    original: WindowBlock | None = None  # of a duplicate

    @property
    def entered_turn(self) -> int:
        """The first turn whose window held it."""
        return self.turn_ranges[0].start

    @property
    def left_turn(self) -> int | None:
        """The first turn without it, unless it is still there."""
        return (
            None
            if not self.turn_ranges or self.turn_ranges[-1].stop == NEVER
            else self.turn_ranges[-1].stop
        )

    def is_in(self, number: int) -> bool:
        return any(number in turns_in for turns_in in self.turn_ranges)

    def turn_ranges_within(self, first: int, stop: int) -> Iterator[range]:
        for turns_in in self.turn_ranges:
            if overlap := range(max(turns_in.start, first), min(turns_in.stop, stop)):
                yield overlap


@dataclass(frozen=True, slots=True)
class Edit:
    """The first place where a window stops continuing the one before it."""

    old: Block
    new: Block | None  # what stands there now
    tokens_after: int  # tokens from there to the end of the old window


class Window:
    """A run's current window, updated turn by turn from the changes alone."""

    def __init__(self) -> None:
        self.blocks: list[Block] = []
        self.window_blocks: dict[int, WindowBlock] = {}  # all so far, by id
        self.dead: dict[int, WindowBlock] = {}  # in the order that they died
        self.change_log: list[WindowBlock] = []  # a block each time that it came, left or died
        self.tokens: Counter[Category] = Counter()
        self.estimator = TokenEstimator()
        self._calls_by_id: dict[str, Block] = {}
        self._latest_results: dict[tuple[str | None, str], WindowBlock] = {}  # by call
        self._copies_by_text: dict[str, list[WindowBlock]] = defaultdict(list)

    def apply(self, turn: Turn, growth: int | None) -> tuple[list[WindowBlock], list[WindowBlock]]:
        """Go to the next turn, whose count grew by `growth`. Returns the new and removed blocks."""
        apply_turn(self.blocks, turn)
        added = {block.id: block for _, block in turn.added}
        left = [self.window_blocks[b.id] for b in turn.removed if b.id not in added]
        for window_block in left:
            self._record_exit(window_block, turn.number)
        arriving = [self.window_block(block) for block in added.values()]
        new = [window_block for window_block in arriving if not window_block.turn_ranges]
        returning = [
            window_block for window_block in arriving if window_block.left_turn is not None
        ]
        only_grew = not left and not returning
        sizes = self.estimator.fit(
            [new_block.block.part for new_block in new], growth if only_grew else None
        )
        for window_block, size in zip(new, sizes, strict=True):
            window_block.tokens = size
        for window_block in (*returning, *new):
            self._record_entry(window_block, turn.number)
        return new, left

    def first_edit(self, turn: Turn) -> Edit | None:
        """How the next turn disturbs the window as it stands. None if it only appends."""
        inserted = position = turn.added[0][0] if turn.added else NEVER
        if turn.removed:
            gone = {block.id for block in turn.removed}
            position = min(inserted, next(i for i, b in enumerate(self.blocks) if b.id in gone))
        if position >= len(self.blocks):
            return None
        behind = sum(self.window_blocks[block.id].tokens for block in self.blocks[position:])
        new = turn.added[0][1] if position == inserted else None
        return Edit(self.blocks[position], new, behind)

    def window_block(self, block: Block) -> WindowBlock:
        """The block's record, which is made on first use."""
        if (window_block := self.window_blocks.get(block.id)) is None:
            window_block = self.window_blocks[block.id] = WindowBlock(
                block, self.estimator.guess(block.part)
            )
            if block.part.category != "tool_calls":
                window_block.call = self._calls_by_id.get(block.part.call_id or "")
            elif block.part.call_id:
                self._calls_by_id[block.part.call_id] = block
        return window_block

    def mark(self, window_block: WindowBlock, state: BlockState, since: int) -> None:
        """Mark a block as dead since a turn. Only `refuted` replaces an earlier dead state."""
        if window_block.state != "live":
            if state not in ("refuted", window_block.state):
                return
            since = min(since, window_block.dead_turns.start)
        window_block.state, window_block.dead_turns = state, range(since, NEVER)
        self.dead[window_block.block.id] = window_block
        self.change_log.append(window_block)

    def _record_entry(self, window_block: WindowBlock, number: int) -> None:
        """Count a block into the window on turn `number`, and mark it if junk or a duplicate."""
        part = window_block.block.part
        window_block.turn_ranges.append(range(number, NEVER))
        self.change_log.append(window_block)
        self.tokens[part.category] += window_block.tokens
        if not _can_be_duplicate_or_junk(window_block):
            return
        if window_block.call:
            request = window_block.call.part.name, window_block.call.part.text
            earlier = self._latest_results.get(request)
            if earlier and earlier.call is not window_block.call:
                earlier.read_again = True
            self._latest_results[request] = window_block
        copies = self._copies_by_text[_without_stamps(part.text)]
        window_block.junk = junk_kind(part.text) if not copies else copies[0].junk
        if window_block.junk:
            self.mark(window_block, "junk", number)
        elif copies:
            window_block.original = copies[0]
            self.mark(window_block, "duplicate", number)
        copies.append(window_block)

    def _record_exit(self, window_block: WindowBlock, number: int) -> None:
        """Count a block out of the window. The oldest copy that remains stops being dead."""
        window_block.turn_ranges[-1] = range(window_block.turn_ranges[-1].start, number)
        self.change_log.append(window_block)
        self.tokens[window_block.block.part.category] -= window_block.tokens
        if not _can_be_duplicate_or_junk(window_block):
            return
        copies = self._copies_by_text[_without_stamps(window_block.block.part.text)]
        copies.remove(window_block)
        if copies and (next_copy := copies[0]).state == "duplicate":
            next_copy.dead_turns = range(
                next_copy.dead_turns.start, min(next_copy.dead_turns.stop, number)
            )
            self.change_log.append(next_copy)


def _can_be_duplicate_or_junk(window_block: WindowBlock) -> bool:
    part = window_block.block.part
    return (
        part.category in _INPUT_CATEGORIES
        and window_block.tokens >= _SMALLEST_DUPLICATE
        and not part.hidden
    )


def _without_stamps(text: str) -> str:
    """A long text without the times and request ids in its header and footer."""
    if len(text) < 10 * _EDGE_CHARS:
        return text
    head, tail = text[:_EDGE_CHARS], text[-_EDGE_CHARS:]
    if not _STAMP.search(head) and not _STAMP.search(tail):
        return text  # the same object, so that it is neither copied nor hashed again
    return _STAMP.sub("", head) + text[_EDGE_CHARS:-_EDGE_CHARS] + _STAMP.sub("", tail)
