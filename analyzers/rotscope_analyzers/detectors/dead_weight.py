"""Tokens that are sent on every call and can no longer help: copies, stale reads, junk."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from heapq import nlargest
from itertools import accumulate

from rotscope_analyzers.alarm import Alarm, Waste
from rotscope_analyzers.detectors.base import Detector
from rotscope_analyzers.model import Block
from rotscope_analyzers.report import BlockState, Evidence
from rotscope_analyzers.tokens.block_names import cite, describe, tool_of
from rotscope_analyzers.tokens.window import NEVER, WindowBlock

_ADVICE: dict[BlockState, str] = {
    "duplicate": "Answer a repeated read with a pointer to the copy that is already in the window.",
    "superseded": "Mask a result once a later read or an edit has replaced it.",
    "junk": "Have the tool extract the text, or return a path, in place of the raw data.",
}
# Reading, editing and reading again is how work gets done, so stale reads are allowed more.
_STALE_TOKENS, _STALE_SHARE = 10, 2.5  # times the thresholds
_MOST_QUOTED = 3

_TURNS_UNTIL_UNUSED = 4
_MANY_UNUSED_TOOLS = 30  # a general-purpose agent carries a couple of dozen as a rule


class DeadWeight(Detector):
    id = kind = "dead_weight"

    def init_state(self) -> None:
        self._calls_seen = 0
        self._tool_definitions: list[WindowBlock] = []
        self._first_calls: dict[str | None, Block] = {}

    def alarms(self) -> Iterator[Alarm]:
        for call in self.meter.calls[self._calls_seen :]:
            self._tool_definitions += (
                each for each in call.new_blocks if each.block.part.category == "tool_definitions"
            )
            for block in call.turn.output:
                if block.part.category == "tool_calls":
                    self._first_calls.setdefault(block.part.name, block)
        self._calls_seen = len(self.meter.calls)

        # Blocks that died the same way and left together, if they have left, are one episode.
        groups: dict[tuple[BlockState, int], list[WindowBlock]] = defaultdict(list)
        for window_block in self.meter.window.dead.values():
            if window_block.turn_ranges and window_block.state in _ADVICE:
                end = min(window_block.turn_ranges[-1].stop, window_block.dead_turns.stop)
                if window_block.dead_turns.start < min(end, self._calls_seen + 1):
                    groups[window_block.state, end].append(window_block)
        for (state, end), window_blocks in groups.items():
            if alarm := self._dead_blocks_alarm(
                state, window_blocks, None if end == NEVER else end
            ):
                yield alarm
        if alarm := self._unused_tools_alarm():
            yield alarm

    def _dead_blocks_alarm(
        self, state: BlockState, window_blocks: list[WindowBlock], closed_turn: int | None
    ) -> Alarm | None:
        last = self.meter.calls[closed_turn - 2 if closed_turn else -1]
        tokens = round(sum(window_block.tokens for window_block in window_blocks) * last.scale)
        share = tokens / max(last.input_tokens, 1)
        min_tokens, min_share = (
            self.settings.thresholds.dead_tokens,
            self.settings.thresholds.dead_share,
        )
        if state == "superseded":
            min_tokens, min_share = min_tokens * _STALE_TOKENS, min_share * _STALE_SHARE
        if tokens < min_tokens / 2 or share < min_share / 4:
            return None

        window_blocks.sort(
            key=lambda window_block: (_dead_since(window_block), window_block.block.id)
        )
        # It first shows where the total became too large to ignore, not at its first block.
        running_totals = zip(
            window_blocks,
            accumulate(window_block.tokens for window_block in window_blocks),
            strict=True,
        )
        first_over = next(
            each for each, total in running_totals if total >= min(min_tokens, tokens / 2)
        )
        largest = nlargest(
            _MOST_QUOTED, window_blocks, key=lambda window_block: window_block.tokens
        )
        evidence = _quotes(state, largest)
        origin = evidence[0].turn
        significant = [
            window_block for window_block in largest if window_block.tokens >= tokens / 10
        ]
        # A file that was edited but not read again is still the agent's only view of it.
        useless = sum(
            each.tokens for each in window_blocks if each.read_again or state != "superseded"
        )
        if state != "superseded" and largest[0].tokens * last.scale < min_tokens:
            min_share *= 2  # small copies pile up in any long run
        # What a person pasted is what they are asking about.
        pasted = state == "junk" and largest[0].block.part.category == "user"
        is_warning = not pasted and useless * last.scale >= max(
            min_tokens, min_share * last.input_tokens
        )
        return Alarm(
            kind="dead_weight",
            severity="warning" if is_warning else "info",
            origin_turn=origin,
            turn=max(_dead_since(first_over), origin),
            last_turn=last.number,
            closed_turn=closed_turn,
            summary=f"{tokens:,} tokens, {share:.0%} of the window, are "
            f"{_describe_dead(state, largest[0], len(window_blocks))}, sent again on every call.",
            advice=_ADVICE[state],
            evidence=evidence,
            tool=tool_of(largest[0].block),
            waste=Waste(
                blocks={
                    window_block.block.id: window_block.dead_turns.start
                    for window_block in window_blocks
                }
            ),
            links={
                ("block", each.block.id)
                for big in significant
                for each in (big, big.original)
                if each
            },
        )

    def _unused_tools_alarm(self) -> Alarm | None:
        if self._calls_seen < _TURNS_UNTIL_UNUSED:
            return None
        unused = [
            window_block
            for window_block in self._tool_definitions
            if window_block.left_turn is None
            and window_block.block.part.name
            and window_block.block.part.name not in self._first_calls
            and self._calls_seen - window_block.entered_turn + 1 >= _TURNS_UNTIL_UNUSED
        ]
        last, limits = self.meter.calls[-1], self.settings.thresholds
        tokens = round(sum(window_block.tokens for window_block in unused) * last.scale)
        share = tokens / max(last.input_tokens, 1)
        if tokens < limits.dead_tokens or share < limits.dead_share / 4:
            return None
        largest = nlargest(_MOST_QUOTED, unused, key=lambda window_block: window_block.tokens)
        names = ", ".join((window_block.block.part.name or "")[:60] for window_block in largest)
        used = list(self._first_calls.values())[:_MOST_QUOTED]
        note = f"one of the {len(self._first_calls)} tools that were called"
        entered = min(window_block.entered_turn for window_block in unused)
        is_warning = len(unused) >= _MANY_UNUSED_TOOLS and share >= limits.dead_share * _STALE_SHARE
        return Alarm(
            kind="dead_weight",
            severity="warning" if is_warning else "info",
            origin_turn=entered,
            turn=entered,
            last_turn=last.number,
            summary=f"{tokens:,} tokens, {share:.0%} of the window, define tools that were never "
            f"called: {len(unused)} of them, led by {names}.",
            advice="Offer only the tools that the task needs, or load their definitions on demand.",
            evidence=[cite(call, "used", note) for call in used]
            or [cite(window_block.block, "never called") for window_block in largest],
            waste=Waste(
                blocks={window_block.block.id: window_block.entered_turn for window_block in unused}
            ),
        )


def _dead_since(window_block: WindowBlock) -> int:
    """The turn from which it is dead: for a copy or junk, the one that fetched it."""
    return (
        window_block.dead_turns.start
        if window_block.state == "superseded"
        else window_block.block.turn
    )


def _describe_dead(state: BlockState, largest: WindowBlock, count: int) -> str:
    source = describe(largest.block)
    if state == "junk":
        return f"{largest.junk} in {source}" + (f" and {count - 1} more" if count > 1 else "")
    if state == "duplicate":
        return f"a second copy of {source}" if count == 1 else f"{count} copies of earlier text"
    return (
        f"{source} that is out of date" if count == 1 else f"{count} results that are out of date"
    )


def _quotes(state: BlockState, largest: list[WindowBlock]) -> list[Evidence]:
    first = largest[0]
    quotes = [
        cite(window_block.block, state, f"{window_block.tokens:,} tokens")
        for window_block in largest
    ]
    if first.original:
        quotes.insert(0, cite(first.original.block, "first read"))
    elif first.call:
        quotes.insert(0, cite(first.call, "asked"))
    return sorted(quotes, key=lambda quote: quote.turn)
