"""Give every dollar of a run one cause, and each measure its saving."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterator
from typing import TypeVar

from msgspec.structs import replace

from rotscope_analyzers.coding_agents import is_coding_agent
from rotscope_analyzers.ledger.trackers.history import History
from rotscope_analyzers.model import Run
from rotscope_analyzers.spend.replay import Replays, ResetPoint
from rotscope_analyzers.spend.slices import SLICE_SECONDS, Measure, SpendSlice
from rotscope_analyzers.spend.window_summaries import (
    TokenSource,
    WindowSummarizer,
    WindowSummary,
    server_of,
)
from rotscope_analyzers.tokens.meter import Meter
from rotscope_analyzers.tokens.window import WindowBlock

K = TypeVar("K")

_MAX_TIMESTAMP = 2**37  # Unix seconds; a later time is no date


class Spending:
    """Sums a meter's calls into slices. It starts again if a later turn changes earlier ones."""

    _summarizer: WindowSummarizer
    _slice_start: int | None  # of the latest slice, in Unix seconds

    def __init__(self, meter: Meter, history: History) -> None:
        self._meter, self._history = meter, history
        self._calls_read = 0
        self._assumptions: object = None

    @property
    def last_summary(self) -> WindowSummary | None:
        return self._summarizer.last

    def slices(self, run: Run, new_tasks: Collection[int]) -> list[SpendSlice]:
        meter = self._meter
        servers = set(map(server_of, {action.tool for action in self._history.actions}))
        if self._assumptions != self._current_assumptions(run, servers):
            self._calls_read, self._slice_start = 0, None
            self._summarizer = WindowSummarizer(servers, run.missing_history)
            self._replays = Replays(_measures(run))
            self._slices: dict[tuple[int | None, str | None], SpendSlice] = {}
        state_changes: dict[int, list[WindowBlock]] = defaultdict(list)
        for window_block in meter.window.dead.values():
            state_changes[window_block.dead_turns.start].append(window_block)
            state_changes[window_block.dead_turns.stop].append(window_block)
        # A person can act only between the agent's turns; a harness can before any call.
        user_turns = {request.turn for request in self._history.user_messages}
        for call in meter.calls[self._calls_read :]:
            number = call.number
            added = (meter.window.window_blocks[block.id] for _, block in call.turn.added)
            if summary := self._summarizer.summarize(
                call, (*added, *call.removed_blocks, *state_changes[number])
            ):
                can_act = number in user_turns or not is_coding_agent(run.agent)
                reset = ResetPoint(meter.window_limit(number), number in new_tasks)
                self._add(summary, reset if can_act else None)
        self._calls_read = len(meter.calls)
        self._assumptions = self._current_assumptions(run, servers)
        return [_copy(spend_slice) for spend_slice in self._slices.values()]

    def _current_assumptions(self, run: Run, servers: set[str | None]) -> object:
        """What the slices so far depend on, and later turns can still change."""
        calls_read, meter = self._calls_read, self._meter
        dead_ranges = {
            (
                block_id,
                window_block.dead_turns.start,
                min(window_block.dead_turns.stop, calls_read + 1),
            )
            for block_id, window_block in meter.window.dead.items()
            if window_block.dead_turns.start <= calls_read
        }
        return run.agent, servers, dead_ranges, calls_read and meter.window_limit(calls_read)

    def _add(self, summary: WindowSummary, reset: ResetPoint | None) -> None:
        call = summary.call
        if (moment := call.turn.info.started_at) is not None and 0 < moment < _MAX_TIMESTAMP:
            self._slice_start = int(moment // SLICE_SECONDS * SLICE_SECONDS)
        key = self._slice_start, call.model
        spend_slice = self._slices.setdefault(key, SpendSlice(*key))
        spend_slice.unpriced_tokens += call.input_tokens if call.rates is None else 0
        for (cause, tool), usd in _costs_by_source(summary):
            _increase(spend_slice.causes, cause, usd)
            if tool:
                _increase(
                    spend_slice.dead_by_tool if cause == "dead" else spend_slice.live_by_tool,
                    tool,
                    usd,
                )
        for measure, usd in self._replays.savings(summary, reset).items():
            _increase(spend_slice.savings, measure, usd)


def _copy(spend_slice: SpendSlice) -> SpendSlice:
    return replace(
        spend_slice,
        causes=dict(spend_slice.causes),
        live_by_tool=dict(spend_slice.live_by_tool),
        dead_by_tool=dict(spend_slice.dead_by_tool),
        savings=dict(spend_slice.savings),
    )


def _measures(run: Run) -> tuple[Measure, ...]:
    """What the run's owner can change. The dearer cache comes last: it may well be a loss."""
    if not is_coding_agent(run.agent):
        return "unused_servers", "steady_prefix", "compact", "hour_cache"
    if run.kind != "main":
        return "unused_servers", "hour_cache"
    return "unused_servers", "clear_break", "clear_task", "compact", "hour_cache"


def _costs_by_source(summary: WindowSummary) -> Iterator[tuple[TokenSource, float]]:
    """Dollars by source. A miss gets its cost over a hit; the other input goes to what was sent."""
    call = summary.call
    rates = call.rates
    if rates is None or call.cost is None:
        return
    input_usd = call.cache_read_tokens * rates.cache_read + rates.uncached_cost(call.usage)
    yield ("output", ""), call.cost - input_usd
    miss_premium = summary.missed_tokens * max(call.fresh_rate - rates.cache_read, 0.0)
    yield (summary.miss_cause, ""), miss_premium
    old_rate = (
        rates.cache_read if call.cache_read_tokens or summary.missed_tokens else call.fresh_rate
    )
    weights = {
        source: tokens * old_rate
        + summary.new_by_source.get(source, 0) * (call.fresh_rate - old_rate)
        for source, tokens in summary.by_source.items()
    }
    if (total_weight := sum(weights.values())) <= 0:
        weights, total_weight = summary.by_source, call.input_tokens or 1
    for source, weight in weights.items():
        yield source, (input_usd - miss_premium) * weight / total_weight


def _increase(amounts: dict[K, float], key: K, usd: float) -> None:
    if abs(usd) > 1e-12:
        amounts[key] = amounts.get(key, 0.0) + usd
