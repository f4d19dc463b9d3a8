"""A window that jumps in size, nears the model's limit, or overflows it."""

from __future__ import annotations

import re
from bisect import insort
from collections.abc import Iterator
from dataclasses import dataclass
from heapq import nlargest
from itertools import pairwise

from rotscope_analyzers.alarm import Alarm, Waste
from rotscope_analyzers.detectors.base import Detector
from rotscope_analyzers.language.quotes import shorten
from rotscope_analyzers.model import Block
from rotscope_analyzers.report import Evidence
from rotscope_analyzers.tokens.block_names import cite, describe, tool_of
from rotscope_analyzers.tokens.metered_call import MeteredCall
from rotscope_analyzers.tokens.window import WindowBlock

# How providers word the refusal. Limits on tokens per minute are another matter.
_OVERFLOW = re.compile(
    r"context.?(?:length|window|size|limit).{0,40}(?:exceed|overflow|too)"
    r"|(?:exceed|than|maximum|out of).{0,40}context.?(?:length|window|size|limit)"
    r"|(?:prompt|input).{0,12}too.long|input token count.{0,30}exceeds"
    r"|exceeded model token limit|(?:上下文|输入|輸入).{0,12}(?:超过|超出|超過|过长|過長)",
    re.IGNORECASE,
)
_TIMES_USUAL = 5  # a spike is this many times the run's usual growth
_INFO_FACTOR = 0.85  # of the warning's share: where a full window starts to be worth knowing
_FEWEST_TURNS_LEFT = 3
_RECENT_TURNS = 5  # turns that give the rate of growth


@dataclass(slots=True)
class _NearLimitSpan:
    """A stretch of turns close to the limit."""

    first: MeteredCall
    last: MeteredCall
    limit: int
    largest: list[WindowBlock]
    first_too_close: MeteredCall | None = None  # closer than the settings allow
    closed_turn: int | None = None


@dataclass(slots=True)
class _Overflow:
    refused: list[MeteredCall]
    largest: list[WindowBlock]
    closed_turn: int | None = None


class TokenGrowth(Detector):
    id = kind = "token_growth"

    def init_state(self) -> None:
        self._calls_seen = 0
        self._growths: list[int] = []  # ascending
        self._jumps: list[tuple[MeteredCall, MeteredCall]] = []
        self._near_limit_spans: list[_NearLimitSpan] = []
        self._overflows: list[_Overflow] = []

    def alarms(self) -> Iterator[Alarm]:
        for call in self.meter.calls[self._calls_seen :]:
            self._track_growth(call)
            self._track_limit(call)
            self._track_refusals(call)
        self._calls_seen = len(self.meter.calls)
        usual = self._growths[(len(self._growths) - 1) // 2] if self._growths else 0
        for before, call in self._jumps:
            yield self._spike_alarm(before, call, usual)
        for span in self._near_limit_spans:
            # A run that outgrew the listed limit has shown that it was not the limit.
            if self.meter.window_limit(span.first.number):
                yield self._near_limit_alarm(span)
        yield from map(self._overflow_alarm, self._overflows)

    def _track_growth(self, call: MeteredCall) -> None:
        if call.number == 1 or call.turn.rewound_to is not None or call.turn.compacted:
            return
        before = self.meter.calls[call.number - 2]
        # The first count after estimates also holds all that the trace had not shown.
        if (before.estimated and not call.estimated) or before.model != call.model:
            return
        growth = call.input_tokens - before.input_tokens
        insort(self._growths, growth)
        if growth >= max(self.settings.thresholds.spike_tokens / 2, before.input_tokens):
            self._jumps.append((before, call))

    def _track_limit(self, call: MeteredCall) -> None:
        if not (limit := self.meter.window_limit(call.number)):
            return
        share, allowed = call.input_tokens / limit, self.settings.thresholds.window_share
        current = (
            self._near_limit_spans[-1]
            if self._near_limit_spans and not self._near_limit_spans[-1].closed_turn
            else None
        )
        if share < allowed * _INFO_FACTOR:
            if current:
                current.closed_turn = call.number
            return
        if current is None:
            current = _NearLimitSpan(call, call, limit, self._largest_blocks(call))
            self._near_limit_spans.append(current)
        current.last = call
        left = self._turns_left(call, limit)
        if not current.first_too_close and (
            share >= allowed or (left is not None and left < _FEWEST_TURNS_LEFT)
        ):
            current.first_too_close = call

    def _track_refusals(self, call: MeteredCall) -> None:
        last = (
            self._overflows[-1] if self._overflows and not self._overflows[-1].closed_turn else None
        )
        error = call.turn.info.error
        if error and _OVERFLOW.search(error[:1_000]):
            if last:
                last.refused.append(call)
            else:
                self._overflows.append(_Overflow([call], self._largest_blocks(call)))
        elif last and not error:
            last.closed_turn = call.number

    def _spike_alarm(self, before: MeteredCall, call: MeteredCall, usual: int) -> Alarm:
        growth = call.input_tokens - before.input_tokens
        largest = max(call.new_blocks, key=lambda window_block: window_block.tokens, default=None)
        cause = largest if largest and largest.tokens >= growth / 4 else None
        # A person who pastes a document means to; a tool that returns one rarely does.
        is_intended = cause is not None and cause.block.part.category in ("user", "media")
        harmful = (
            growth >= max(self.settings.thresholds.spike_tokens, _TIMES_USUAL * usual)
            and growth >= 2 * before.input_tokens
            and not is_intended
            and not self.ledger.history.is_subagent  # it exists to keep bulk out of its parent
        )
        summary = f"The window jumped from {before.input_tokens:,} to {call.input_tokens:,} tokens"
        alarm = Alarm(
            kind="token_growth",
            severity="warning" if harmful else "info",
            origin_turn=before.number,
            turn=call.number,
            last_turn=call.number,
            summary=f"{summary} in one turn.",
            advice=f"Look at what was added after turn {before.number}, and cap or page it.",
            evidence=[],
        )
        if cause is None:
            after = self.meter.calls[call.number :]
            shrunk = (s.number for s in after if s.input_tokens < call.input_tokens - growth / 2)
            alarm.closed_turn = next(shrunk, None)
            return alarm
        block = cause.block
        alarm.summary = f"{summary}; {describe(block)} brought {cause.tokens:,} of them."
        alarm.origin_turn, alarm.tool = min(block.turn, call.number), tool_of(block)
        alarm.evidence = [cite(cause.call, "asked")] if cause.call else []
        alarm.evidence.append(cite(block, "entered", f"{cause.tokens:,} tokens"))
        alarm.closed_turn = cause.left_turn
        alarm.last_turn = cause.left_turn - 1 if cause.left_turn else len(self.meter.calls)
        alarm.links = {("block", block.id)}
        alarm.advice = _how_to_shrink(block)
        if harmful:
            alarm.waste = Waste(blocks={block.id: call.number + 1})  # one reading may be needed
        return alarm

    def _near_limit_alarm(self, span: _NearLimitSpan) -> Alarm:
        last, limit = span.last, span.limit
        shown = span.first_too_close or span.first
        summary = f"The window reached {last.input_tokens / limit:.0%} of its {limit:,} tokens"
        if not span.closed_turn and (left := self._turns_left(last, limit)) is not None:
            room = f"{left} more turn{'s' * (left != 1)}" if left else "no further turn"
            summary += f", with room for {room} at this rate"
        return Alarm(
            kind="token_growth",
            # Filling up and compacting in time is how a long run is meant to work.
            severity="warning" if span.first_too_close and not span.closed_turn else "info",
            origin_turn=span.first.number,
            turn=shown.number,
            last_turn=last.number,
            closed_turn=span.closed_turn,
            summary=f"{summary}.",
            advice="Compact, or mask old tool results, before the window is this full.",
            evidence=_cite_largest(span.largest),
            links={("full_window", last.number)},
        )

    def _overflow_alarm(self, overflow: _Overflow) -> Alarm:
        first, last = overflow.refused[0], overflow.refused[-1]
        quote = shorten(first.turn.info.error or "")
        times = f" {len(overflow.refused)} times" if first is not last else ""
        return Alarm(
            kind="token_growth",
            severity="warning" if overflow.closed_turn else "critical",
            origin_turn=first.number,
            turn=first.number,
            last_turn=last.number,
            closed_turn=overflow.closed_turn,
            summary=f"The provider refused the call{times}: the window had overflowed.",
            advice="Compact or trim the history before it reaches the limit; a retry cannot help.",
            evidence=[
                *_cite_largest(overflow.largest),
                Evidence(first.number, quote, "refused", "provider"),
            ],
            waste=Waste(turns={call.number for call in overflow.refused}),
            links={("full_window", number) for number in range(first.number - 1, last.number + 1)},
        )

    def _turns_left(self, call: MeteredCall, limit: int) -> int | None:
        """Turns until the limit at the median recent growth, which one large result cannot sway."""
        recent = self.meter.calls[max(call.number - 1 - _RECENT_TURNS, 0) : call.number]
        rates = sorted(b.input_tokens - a.input_tokens for a, b in pairwise(recent))
        rate = rates[(len(rates) - 1) // 2] if rates else 0
        return max(limit - call.input_tokens, 0) // rate if rate > 0 else None

    def _largest_blocks(self, call: MeteredCall) -> list[WindowBlock]:
        present = (
            each for each in self.meter.window.window_blocks.values() if each.is_in(call.number)
        )
        return nlargest(
            2, (each for each in present if each.block.part.text), key=lambda each: each.tokens
        )


def _how_to_shrink(block: Block) -> str:
    match block.part.category:
        case "tool_results" | "retrieved":
            return f"Cap or page what {(tool_of(block) or 'the source')[:60]} returns."
        case "assistant" | "reasoning" | "tool_calls":
            return "Limit the model's output tokens, and keep a runaway reply out of the history."
        case _:
            return "If only part of it is needed, send that part or offer it through a tool."


def _cite_largest(window_blocks: list[WindowBlock]) -> list[Evidence]:
    in_order = sorted(window_blocks, key=lambda window_block: window_block.block.turn)
    return [cite(each.block, "among the largest", f"{each.tokens:,} tokens") for each in in_order]
