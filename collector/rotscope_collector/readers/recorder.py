"""The run builder, with what every transcript needs on top."""

from __future__ import annotations

from collections.abc import Callable, Container, Iterable, Sequence
from itertools import pairwise
from pathlib import PureWindowsPath

from msgspec.structs import replace

from rotscope_analyzers.builder import RunBuilder, run_id
from rotscope_analyzers.matching import find_call
from rotscope_analyzers.model import Block, Part, Run, Turn, TurnInfo
from rotscope_collector.messages.parts import is_from_person
from rotscope_collector.messages.result_category import recategorized
from rotscope_collector.readers.base import numbered

MISSING_HISTORY = (
    "The file starts in mid-conversation, so the earlier messages count as unattributed."
)
_LARGE_DROP = 10_000  # tokens; stripped reasoning and reworded reminders explain smaller ones


class Recorder(RunBuilder):
    """Pairs each result with its call, and drops old reasoning when the provider did."""

    def __init__(self) -> None:
        super().__init__()
        self._calls: dict[str | None, Part] = {}
        self._unanswered: dict[str | None, Part] = {}  # of the last reply's calls
        self._first_unsent_id = 0  # blocks from this id on were not yet given to the model
        self._user_spoke = False  # since the last turn
        self._holds_reasoning = False

    def add(self, parts: Iterable[Part]) -> None:
        super().add(map(self.pair_with_call, parts))

    def sync(self, parts: Sequence[Part]) -> None:
        super().sync([self._recategorized(part) for part in parts])

    def sync_except_new_tail(self, window: list[Part]) -> list[Part]:
        """Sync all but the new parts at the end; hand those back, as no call may ever see them."""
        in_window = {(block.part.text, block.part.call_id) for block in self.window}
        seen = len(window)
        while seen and (window[seen - 1].text, window[seen - 1].call_id) not in in_window:
            seen -= 1
        self.sync(window[:seen])
        return window[seen:]

    def evict(self, gone: Callable[[Block], bool]) -> None:
        """Take blocks out, except those not yet given to the model: the run would lose them."""
        super().evict(lambda block: block.id < self._first_unsent_id and gone(block))

    def replace_history(self, parts: Sequence[Part]) -> None:
        """Compact the window to its preamble and these parts, such as a summary.

        Results and user's words that the model was never given stay as evidence, with no size.
        """
        kept = set(parts)
        preamble = [b.part for b in self.window if is_preamble(b) and b.part not in kept]
        unsent = [
            b.part for b in self.window if b.id >= self._first_unsent_id and b.part not in kept
        ]
        self.mark_compaction()
        self.sync([*preamble, *parts])
        self.add(kept_as_evidence(unsent))

    def record_turn(self, output: Iterable[Part], info: TurnInfo) -> Turn:
        # Providers strip old reasoning at a new user message, and only the count shows it.
        if self._user_spoke and self._holds_reasoning and self.window_shrank(info):
            self.evict(lambda block: block.part.category == "reasoning")
            self._holds_reasoning = False
        self._unanswered, self._user_spoke = {}, False
        turn = super().record_turn(output, info)
        self._first_unsent_id = self._next_id
        return turn

    def id_from_first_turn(self, file_name: str) -> str:
        """A hash of the first turn, to make the id of a run whose file gives it none."""
        if not self.turns:
            return ""
        first = self.turns[0]
        parts = [*(block.part for _, block in first.added), *(b.part for b in first.output[:1])]
        return opening_id(parts, first.info, file_name)

    def window_shrank(self, info: TurnInfo) -> bool:
        """Whether a call's window is known to be smaller than the last call's."""
        before = self.turns[-1].info.usage.input_tokens if self.turns else None
        return bool(before and info.usage.input_tokens and info.usage.input_tokens < before)

    def clear_results(self, call_ids: Container[str | None]) -> None:
        """Mark a compaction that takes only these calls' results."""
        self.compact(lambda b: b.part.category == "tool_calls" or b.part.call_id not in call_ids)

    def shrinkage_warnings(self) -> list[str]:
        """A warning, if the window shrank where the file records nothing leaving it."""
        turns = [
            turn.number
            for before, turn in pairwise(self.turns)
            if not turn.compacted
            and turn.rewound_to is None
            and (now := turn.info.usage.input_tokens)
            if (before.info.usage.input_tokens or 0) - now
            > _LARGE_DROP + _token_estimate(turn.removed)
        ]
        if not turns:
            return []
        return [
            f"The window shrank at {numbered('turn', turns)}, and the file does not say "
            "what left it. Older blocks are shown as if they had stayed."
        ]

    def pair_with_call(self, part: Part) -> Part:
        """Note a call or pair a result; return it with a call id, even if the file has none."""
        if part.category == "tool_calls":
            if not part.call_id:
                part = replace(part, call_id=f"call-{len(self.turns) + 1}-{len(self._unanswered)}")
            self._unanswered[part.call_id] = self._calls[part.call_id] = part
        elif part.category == "tool_results":
            if not part.call_id:
                call = find_call(part, list(self._unanswered.values()), lambda each: each)
                part = replace(part, call_id=call.call_id) if call else part
            self._unanswered.pop(part.call_id, None)
            part = self._recategorized(part)
        self._user_spoke |= is_from_person(part)
        self._holds_reasoning |= part.category == "reasoning"
        return part

    def _recategorized(self, part: Part) -> Part:
        call = self._calls.get(part.call_id)
        return recategorized(part, call) if call else part


def side_run(parent: Run, info: TurnInfo, output: Iterable[Part]) -> Run:
    """The run of a call that the program made for itself; the file holds only its reply."""
    builder = RunBuilder()
    builder.record_turn(output, info)
    return builder.build(
        run_id(parent.id, info.message_id or info.locator),
        kind="side",
        conversation_id=parent.conversation_id,
        parent_id=parent.id,
        agent=parent.agent,
        agent_version=parent.agent_version,
        attributes=parent.attributes,
        missing_history=True,
    )


def opening_id(parts: Iterable[Part], first_call: TurnInfo, file_name: str) -> str:
    """An id from the opening parts and, as chats can open alike, the time or else the file's name.

    The folder and all later calls are left out, so that a file can move and grow.
    """
    name = PureWindowsPath(file_name).name  # splits at either kind of slash
    name = name.removesuffix(".gz").removesuffix(".zst")
    return run_id(first_call.started_at or name, *(part.text for part in parts))


def _token_estimate(blocks: Iterable[Block]) -> int:
    return sum(block.part.tokens or len(block.part.text) // 4 for block in blocks)


def kept_as_evidence(parts: Iterable[Part]) -> list[Part]:
    """What to keep of parts that were summarised before any recorded call saw them.

    The last results and the user's last words are evidence, though they take no room.
    """
    kept = (p for p in parts if p.category in ("tool_results", "user") and not p.injected)
    return [replace(part, tokens=0) for part in kept]


def is_preamble(block: Block) -> bool:
    """True for what the harness sends ahead of the history, and again after a compaction."""
    part = block.part
    return part.category in ("system", "tool_definitions", "memory") and not part.call_id
