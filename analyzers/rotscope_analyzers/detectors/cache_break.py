"""Calls that paid again for a prefix that the provider had cached. This is cost, not rot."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field

from rapidfuzz.distance import Prefix

from rotscope_analyzers.alarm import Alarm, Waste
from rotscope_analyzers.detectors.base import Detector
from rotscope_analyzers.report import Evidence
from rotscope_analyzers.tokens.block_names import cite, describe
from rotscope_analyzers.tokens.metered_call import MeteredCall
from rotscope_analyzers.tokens.window import Edit

_SMALLEST_MISS = 1_500  # tokens; providers cache in pages, and nothing under about a thousand
_LIFETIME = 300  # seconds that a cache outlives its last use, unless more is paid for
_LONG_LIFETIME = 3_600
_PREAMBLE = ("system", "tool_definitions", "skills", "memory")

_ADVICE = {
    "system": "Keep the system prompt the same to the byte; put what varies in the last message.",
    "tool_definitions": "Send the same tools in the same order on every call.",
    "skills": "Append a skill to the conversation; do not splice it into the prefix.",
    "memory": "Append changes to memory after the history; do not rewrite it in the prefix.",
    "history": "Leave earlier messages as they are, or trim them rarely and in large steps.",
    "idle": "If such pauses are usual, ask the provider for a longer cache lifetime.",
    "unseen": "Compare two consecutive raw requests: something ahead of the messages differs.",
}


@dataclass(slots=True)
class _Misses:
    """The misses that have one cause."""

    first: MeteredCall
    tokens: dict[int, int] = field(default_factory=dict)  # by turn
    closed_turn: int | None = None


class CacheBreak(Detector):
    id = kind = "cache_break"

    def init_state(self) -> None:
        self._calls_seen = 0
        self._was_warm = False  # some call has read or written the cache
        self._lifetime = _LIFETIME
        self._misses: dict[str, _Misses] = {}

    def alarms(self) -> Iterator[Alarm]:
        calls = self.meter.calls
        for index in range(max(self._calls_seen, 1), len(calls)):
            self._check_for_miss(calls[index - 1], calls[index])
        self._calls_seen = len(calls)
        for cause, misses in self._misses.items():
            if alarm := self._alarm(cause, misses):
                yield alarm

    def _check_for_miss(self, before: MeteredCall, call: MeteredCall) -> None:
        self._was_warm |= bool(before.cache_read_tokens or before.cache_write_tokens)
        if before.cache_write_tokens:
            self._lifetime = _LONG_LIFETIME if before.usage.hour_write_tokens else _LIFETIME
        turn = call.turn
        if turn.compacted or turn.rewound_to is not None or not call.is_comparable_with(before):
            return
        # Some libraries leave the count out when it is zero.
        if turn.info.usage.cache_read_tokens is None and not self._was_warm:
            return
        rewritten = call.edit.new if call.edit else None
        appended = sum(
            window_block.tokens
            for window_block in call.new_blocks
            if window_block.block is not rewritten
        )
        reusable = min(before.input_tokens, call.input_tokens - appended)
        missed = reusable - call.cache_read_tokens
        if missed < max(_SMALLEST_MISS, reusable / 5):
            if call.cache_read_tokens:
                for misses in self._misses.values():
                    misses.closed_turn = misses.closed_turn or call.number
        elif cause := self._cause(before, call, missed):
            misses = self._misses.setdefault(cause, _Misses(call))
            misses.tokens[call.number], misses.closed_turn = missed, None

    def _cause(self, before: MeteredCall, call: MeteredCall, missed: int) -> str | None:
        """The key of `_ADVICE` that explains a miss; None if it is not worth an alarm."""
        start, end = before.turn.info.started_at, call.turn.info.started_at
        if start is not None and end is not None and end - start > self._lifetime:
            return "idle" if self._was_warm else None
        if edit := call.edit:
            blocks = (edit.new, edit.old)
            if part := next((b.part for b in blocks if b and b.part.category in _PREAMBLE), None):
                return part.category
            if call.input_tokens < before.input_tokens / 2 or edit.old.part.category == "reasoning":
                return None  # a compaction in all but name, or the provider's own housekeeping
            if edit.tokens_after >= missed / 2:
                return "history"
        # With the whole prefix in view and unchanged, the miss is the provider's own.
        unseen = before.input_tokens - before.visible_tokens
        may_differ = unseen >= max(_SMALLEST_MISS, before.input_tokens / 10, call.cache_read_tokens)
        # History that left unrecorded explains a miss, but a scrap of it not the loss of it all.
        drop = before.input_tokens - call.input_tokens
        shrank = drop > (0 if call.cache_read_tokens else before.input_tokens / 10)
        return "unseen" if self._was_warm and may_differ and not shrank else None

    def _alarm(self, cause: str, misses: _Misses) -> Alarm | None:
        total, count = sum(misses.tokens.values()), len(misses.tokens)
        costly = total >= self.settings.thresholds.cache_miss_tokens
        first = misses.first
        edit = None if cause in ("idle", "unseen") else first.edit
        if edit:
            why, evidence = _explain(edit)
        elif not costly:
            return None
        else:
            why = "the cache had expired in a pause"
            if cause == "unseen":
                why = "a part of the prefix that the trace does not hold may have changed"
            said = [
                window_block.block
                for window_block in first.new_blocks
                if window_block.block.part.text
            ]
            evidence = [cite(block, "sent uncached") for block in said[-1:]]
        return Alarm(
            kind="cache_break",
            severity="warning" if edit and costly else "info",
            origin_turn=first.number,
            turn=first.number,
            last_turn=next(reversed(misses.tokens)),
            closed_turn=misses.closed_turn,
            summary=f"{total:,} tokens missed the cache in {count} call{'s' * (count > 1)}: {why}.",
            advice=_ADVICE[cause],
            evidence=evidence,
            waste=Waste(uncached=dict(misses.tokens)),
        )


def _explain(edit: Edit) -> tuple[str, list[Evidence]]:
    old, new = edit.old, edit.new
    if new is None:
        return f"{describe(old)} was taken out of the prefix", [cite(old, "removed")]
    if (new.part.category, new.part.name) != (old.part.category, old.part.name):
        return f"{describe(new)} was put into the prefix", [cite(new, "inserted")]
    at = Prefix.similarity(old.part.text, new.part.text)
    return f"{describe(old)} changed", [cite(old, "was", around=at), cite(new, "became", around=at)]
