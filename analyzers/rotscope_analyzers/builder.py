"""Build a run call by call, from messages as they are appended or from whole windows."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from msgspec.structs import replace

from rotscope_analyzers.matching import match_from_end, shared_prefix_length
from rotscope_analyzers.model import Block, Part, Run, Turn, TurnInfo, apply_turn


def run_id(*identity: object) -> str:
    """A short, stable id from whatever identifies a run's first call."""
    text = "\0".join(map(str, identity))
    return hashlib.sha256(text.encode("utf-8", "replace")).hexdigest()[:16]


class RunBuilder:
    """Edit the next turn's window with `add`, `sync`, `evict`, `compact` or `rewind`.

    Then call `record_turn`. Appending costs nothing for the history that is already there.
    """

    def __init__(self) -> None:
        self.turns: list[Turn] = []
        self._window: list[Block] = []
        self._parts: list[Part] = []  # as given, to compare whole windows quickly
        self._sent_length = 0  # length of the last call's window
        self._sent_window: list[Block] | None = None  # that window, once more than appends happen
        self._interned_texts: dict[str, str] = {}
        self._calls_by_id: dict[str, Block] = {}
        self._next_id = 0
        self._parent_turn = 0  # the turn that the next one continues from
        self._compacted = False

    @property
    def window(self) -> Sequence[Block]:
        return self._window

    def add(self, parts: Iterable[Part]) -> None:
        """Append to the window."""
        for part in parts:
            self._window.append(self._new_block(part))
            self._parts.append(part)

    def sync(self, parts: Sequence[Part]) -> None:
        """Make the window exactly these parts, keeping the blocks that it already holds."""
        given = list(parts)
        length = len(self._parts)
        if given[:length] == self._parts:
            self.add(given[length:])
            return
        shared = shared_prefix_length(given, self._parts)
        old = ((_identity(block.part), block) for block in self._window[shared:])
        kept = match_from_end(old, [_identity(part) for part in given[shared:]])
        fresh = [b or self._new_block(p) for b, p in zip(kept, given[shared:], strict=True)]
        self._replace_window([*self._window[:shared], *fresh], given)

    def evict(self, gone: Callable[[Block], bool]) -> None:
        """Take blocks out of the window."""
        self._replace_window([block for block in self._window if not gone(block)])

    def mark_compaction(self) -> None:
        """Note that a compaction came before the next turn. This takes nothing out."""
        self._compacted = True

    def compact(self, keep: Callable[[Block], bool]) -> None:
        """Mark a compaction, and evict the blocks that are not kept."""
        self.mark_compaction()
        self.evict(lambda block: not keep(block))

    def rewind(self, number: int) -> None:
        """Go back to just after a turn's reply; its results must be added again."""
        window: list[Block] = []
        for turn in self.turns[:number]:
            apply_turn(window, turn)
        self._replace_window([*window, *(self.turns[number - 1].output if number else ())])
        self._parent_turn = number

    def record_turn(self, output: Iterable[Part], info: TurnInfo) -> Turn:
        """Record a model call on the window as it stands, then append its output."""
        number = len(self.turns) + 1
        added, removed = self._added_and_removed()
        rewound_to = self._parent_turn if self._parent_turn != number - 1 else None
        self._sent_length, self._sent_window = len(self._window), None
        self.add(output)
        blocks = tuple(self._window[self._sent_length :])
        turn = Turn(number, info, added, removed, blocks, self._compacted, rewound_to)
        self.turns.append(turn)
        self._parent_turn, self._compacted = number, False
        return turn

    def build(self, id: str, **fields: Any) -> Run:
        """The run so far; `fields` are those of `Run`. The builder can go on afterwards."""
        added, _ = self._added_and_removed()
        known = self.turns[-1].output if self.turns else ()
        tail = sorted((block for _, block in added if block not in known), key=lambda b: b.id)
        return Run(id, self._turns_with_abandoned_marked(), tuple(tail), **fields)

    def _new_block(self, part: Part) -> Block:
        text = self._interned_texts.setdefault(part.text, part.text)
        if text is not part.text:
            part = replace(part, text=text)
        turn = len(self.turns) + 1
        if part.category != "user" and part.category != "tool_calls":
            if caller := self._calls_by_id.get(part.call_id or ""):
                turn = caller.turn
                part = part if part.name else replace(part, name=caller.part.name)
            elif part.category == "tool_results":
                turn = self._parent_turn or turn
        block = Block(self._next_id, turn, part)
        self._next_id += 1
        if part.category == "tool_calls" and part.call_id:
            self._calls_by_id[part.call_id] = block
        return block

    def _replace_window(self, window: list[Block], parts: list[Part] | None = None) -> None:
        if self._sent_window is None:
            self._sent_window = self._window[: self._sent_length]
        self._window = window
        self._parts = [block.part for block in window] if parts is None else parts

    def _added_and_removed(self) -> tuple[tuple[tuple[int, Block], ...], tuple[Block, ...]]:
        if self._sent_window is None:
            return tuple(enumerate(self._window[self._sent_length :], self._sent_length)), ()
        was_at = {block.id: position for position, block in enumerate(self._sent_window)}
        added, stayed, last = [], set(), -1
        for position, block in enumerate(self._window):
            # A block that moved is both removed and added.
            if was_at.get(block.id, -1) > last:
                last = was_at[block.id]
                stayed.add(block.id)
            else:
                added.append((position, block))
        return tuple(added), tuple(b for b in self._sent_window if b.id not in stayed)

    def _turns_with_abandoned_marked(self) -> tuple[Turn, ...]:
        turns = list(self.turns)
        next_kept = len(turns)
        for turn in reversed(self.turns):
            if turn.number == next_kept:
                next_kept = next_kept - 1 if turn.rewound_to is None else turn.rewound_to
            else:
                turns[turn.number - 1] = replace(turn, abandoned=True)
        return tuple(turns)


def _identity(part: Part) -> object:
    """A key equal for parts that are one block, such as a reply and its echo, however spelt."""
    if part.category == "tool_calls" and part.call_id:
        return part.category, part.call_id
    return part.category, part.text.strip(), part.call_id
