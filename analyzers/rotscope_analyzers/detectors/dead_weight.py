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
_QUOTED = 3

_FAIR_TRIAL = 4  # turns before a tool can be called unused
_CATALOGUE = 30  # unused tools; a general-purpose agent carries a couple of dozen as a rule


class DeadWeight(Detector):
    id = kind = "dead_weight"

    def start(self) -> None:
        self._read = 0
        self._defined: list[WindowBlock] = []
        self._first_calls: dict[str | None, Block] = {}

    def alarms(self) -> Iterator[Alarm]:
        for step in self.meter.steps[self._read :]:
            self._defined += (t for t in step.new if t.block.part.category == "tool_definitions")
            for block in step.turn.output:
                if block.part.category == "tool_calls":
                    self._first_calls.setdefault(block.part.name, block)
        self._read = len(self.meter.steps)

        # Blocks that died the same way and left together, if they have left, are one episode.
        groups: dict[tuple[BlockState, int], list[WindowBlock]] = defaultdict(list)
        for window_block in self.meter.window.dead.values():
            if window_block.turn_ranges and window_block.state in _ADVICE:
                end = min(window_block.turn_ranges[-1].stop, window_block.dead.stop)
                if window_block.dead.start < min(end, self._read + 1):
                    groups[window_block.state, end].append(window_block)
        for (state, end), window_blocks in groups.items():
            if alarm := self._dead_blocks(state, window_blocks, None if end == NEVER else end):
                yield alarm
        if alarm := self._unused_tools():
            yield alarm

    def _dead_blocks(
        self, state: BlockState, window_blocks: list[WindowBlock], closed: int | None
    ) -> Alarm | None:
        last = self.meter.steps[closed - 2 if closed else -1]
        tokens = round(sum(window_block.tokens for window_block in window_blocks) * last.scale)
        share = tokens / max(last.input_tokens, 1)
        many, much = self.settings.thresholds.dead_tokens, self.settings.thresholds.dead_share
        if state == "superseded":
            many, much = many * _STALE_TOKENS, much * _STALE_SHARE
        if tokens < many / 2 or share < much / 4:
            return None

        window_blocks.sort(key=lambda window_block: (_died(window_block), window_block.block.id))
        # It first shows where the pile became too large to ignore, not at its first scrap.
        piles = zip(
            window_blocks,
            accumulate(window_block.tokens for window_block in window_blocks),
            strict=True,
        )
        tipping = next(t for t, pile in piles if pile >= min(many, tokens / 2))
        largest = nlargest(_QUOTED, window_blocks, key=lambda window_block: window_block.tokens)
        evidence = _quotes(state, largest)
        origin = evidence[0].turn
        weighty = [window_block for window_block in largest if window_block.tokens >= tokens / 10]
        # A file that was edited but not read again is still the agent's only view of it.
        useless = sum(t.tokens for t in window_blocks if t.read_again or state != "superseded")
        if state != "superseded" and largest[0].tokens * last.scale < many:
            much *= 2  # small copies pile up in any long run
        # What a person pasted is what they are asking about.
        pasted = state == "junk" and largest[0].block.part.category == "user"
        heavy = not pasted and useless * last.scale >= max(many, much * last.input_tokens)
        return Alarm(
            kind="dead_weight",
            severity="warning" if heavy else "info",
            origin_turn=origin,
            turn=max(_died(tipping), origin),
            last_turn=last.number,
            closed_turn=closed,
            summary=f"{tokens:,} tokens, {share:.0%} of the window, are "
            f"{_what(state, largest[0], len(window_blocks))}, sent again on every call.",
            advice=_ADVICE[state],
            evidence=evidence,
            tool=tool_of(largest[0].block),
            waste=Waste(
                blocks={
                    window_block.block.id: window_block.dead.start for window_block in window_blocks
                }
            ),
            links={("block", t.block.id) for big in weighty for t in (big, big.original) if t},
        )

    def _unused_tools(self) -> Alarm | None:
        if self._read < _FAIR_TRIAL:
            return None
        unused = [
            window_block
            for window_block in self._defined
            if window_block.left is None
            and window_block.block.part.name
            and window_block.block.part.name not in self._first_calls
            and self._read - window_block.entered + 1 >= _FAIR_TRIAL
        ]
        last, limits = self.meter.steps[-1], self.settings.thresholds
        tokens = round(sum(window_block.tokens for window_block in unused) * last.scale)
        share = tokens / max(last.input_tokens, 1)
        if tokens < limits.dead_tokens or share < limits.dead_share / 4:
            return None
        largest = nlargest(_QUOTED, unused, key=lambda window_block: window_block.tokens)
        names = ", ".join((window_block.block.part.name or "")[:60] for window_block in largest)
        used = list(self._first_calls.values())[:_QUOTED]
        note = f"one of the {len(self._first_calls)} tools that were called"
        entered = min(window_block.entered for window_block in unused)
        crowding = len(unused) >= _CATALOGUE and share >= limits.dead_share * _STALE_SHARE
        return Alarm(
            kind="dead_weight",
            severity="warning" if crowding else "info",
            origin_turn=entered,
            turn=entered,
            last_turn=last.number,
            summary=f"{tokens:,} tokens, {share:.0%} of the window, define tools that were never "
            f"called: {len(unused)} of them, led by {names}.",
            advice="Offer only the tools that the task needs, or load their definitions on demand.",
            evidence=[cite(call, "used", note) for call in used]
            or [cite(window_block.block, "never called") for window_block in largest],
            waste=Waste(
                blocks={window_block.block.id: window_block.entered for window_block in unused}
            ),
        )


def _died(window_block: WindowBlock) -> int:
    """A copy or junk is dead from the turn that fetched it."""
    return (
        window_block.dead.start if window_block.state == "superseded" else window_block.block.turn
    )


def _what(state: BlockState, largest: WindowBlock, count: int) -> str:
    source = describe(largest.block)
    if state == "junk":
        return f"{largest.junk} in {source}" + (f" and {count - 1} more" if count > 1 else "")
    if state == "duplicate":
        return f"a second copy of {source}" if count == 1 else f"{count} copies of earlier text"
    return (
        f"{source} that is out of date" if count == 1 else f"{count} results that are out of date"
    )


def _quotes(state: BlockState, largest: list[WindowBlock]) -> list[Evidence]:
    lead = largest[0]
    quotes = [
        cite(window_block.block, state, f"{window_block.tokens:,} tokens")
        for window_block in largest
    ]
    if lead.original:
        quotes.insert(0, cite(lead.original.block, "first read"))
    elif lead.call:
        quotes.insert(0, cite(lead.call, "asked"))
    return sorted(quotes, key=lambda quote: quote.turn)
