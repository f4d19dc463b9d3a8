"""Give every dollar of a run one cause, and each measure its saving."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterator
from typing import TypeVar

from msgspec.structs import replace

from rotscope_analyzers.coding_agents import is_coding_agent
from rotscope_analyzers.ledger.trackers.history import History
from rotscope_analyzers.model import Run
from rotscope_analyzers.spend.replay import Opening, Replays
from rotscope_analyzers.spend.slices import SLICE_SECONDS, Measure, SpendSlice
from rotscope_analyzers.spend.window_summaries import (
    Holding,
    WindowSummarizer,
    WindowSummary,
    server_of,
)
from rotscope_analyzers.tokens.meter import Meter
from rotscope_analyzers.tokens.window import WindowBlock

K = TypeVar("K")

_LAST_MOMENT = 2**37  # Unix seconds; a later time is no date


class Spending:
    """A fold over a meter's calls. It starts again if a turn changes what an earlier meant."""

    _calls: WindowSummarizer
    _start: int | None  # of the latest slice

    def __init__(self, meter: Meter, history: History) -> None:
        self._meter, self._history = meter, history
        self._read = 0
        self._premises: object = None

    @property
    def last_call(self) -> WindowSummary | None:
        return self._calls.last

    def slices(self, run: Run, new_tasks: Collection[int]) -> list[SpendSlice]:
        meter = self._meter
        servers = set(map(server_of, {action.tool for action in self._history.actions}))
        if self._premises != self._premises_of(run, servers):
            self._read, self._start = 0, None
            self._calls = WindowSummarizer(servers, run.missing_history)
            self._replays = Replays(_measures(run))
            self._slices: dict[tuple[int | None, str | None], SpendSlice] = {}
        turning: dict[int, list[WindowBlock]] = defaultdict(list)
        for window_block in meter.window.dead.values():
            turning[window_block.dead.start].append(window_block)
            turning[window_block.dead.stop].append(window_block)
        # A person can act only between the agent's turns; a harness can before any call.
        requests = {request.turn for request in self._history.user_messages}
        for step in meter.steps[self._read :]:
            number = step.number
            came = (meter.window.window_blocks[block.id] for _, block in step.turn.added)
            if call := self._calls.read(step, (*came, *step.left, *turning[number])):
                can_act = number in requests or not is_coding_agent(run.agent)
                opening = Opening(meter.window_limit(number), number in new_tasks)
                self._add(call, opening if can_act else None)
        self._read = len(meter.steps)
        self._premises = self._premises_of(run, servers)
        return [_copy(part) for part in self._slices.values()]

    def _premises_of(self, run: Run, servers: set[str | None]) -> object:
        """All that later turns can change about the turns that were read."""
        read, meter = self._read, self._meter
        deaths = {
            (block_id, window_block.dead.start, min(window_block.dead.stop, read + 1))
            for block_id, window_block in meter.window.dead.items()
            if window_block.dead.start <= read
        }
        return run.agent, servers, deaths, read and meter.window_limit(read)

    def _add(self, call: WindowSummary, opening: Opening | None) -> None:
        step = call.step
        if (moment := step.turn.info.started_at) is not None and 0 < moment < _LAST_MOMENT:
            self._start = int(moment // SLICE_SECONDS * SLICE_SECONDS)
        key = self._start, step.model
        part = self._slices.setdefault(key, SpendSlice(*key))
        part.unpriced_tokens += step.input_tokens if step.rates is None else 0
        for (cause, tool), usd in _costs(call):
            _increase(part.causes, cause, usd)
            if tool:
                _increase(part.dead_by_tool if cause == "dead" else part.live_by_tool, tool, usd)
        for measure, usd in self._replays.savings(call, opening).items():
            _increase(part.savings, measure, usd)


def _copy(part: SpendSlice) -> SpendSlice:
    return replace(
        part,
        causes=dict(part.causes),
        live_by_tool=dict(part.live_by_tool),
        dead_by_tool=dict(part.dead_by_tool),
        savings=dict(part.savings),
    )


def _measures(run: Run) -> tuple[Measure, ...]:
    """What the run's owner can change. The dearer cache comes last: it may well be a loss."""
    if not is_coding_agent(run.agent):
        return "unused_servers", "steady_prefix", "compact", "hour_cache"
    if run.kind != "main":
        return "unused_servers", "hour_cache"
    return "unused_servers", "clear_break", "clear_task", "compact", "hour_cache"


def _costs(call: WindowSummary) -> Iterator[tuple[Holding, float]]:
    """A miss is charged what it cost over a hit. The rest of the input goes to what was sent."""
    step = call.step
    rates = step.rates
    if rates is None or step.cost is None:
        return
    sent = step.cache_read_tokens * rates.cache_read + rates.uncached_cost(step.usage)
    yield ("output", ""), step.cost - sent
    premium = call.missed * max(step.fresh_rate - rates.cache_read, 0.0)
    yield (call.miss, ""), premium
    old_rate = rates.cache_read if step.cache_read_tokens or call.missed else step.fresh_rate
    weights = {
        holding: tokens * old_rate + call.new.get(holding, 0) * (step.fresh_rate - old_rate)
        for holding, tokens in call.held.items()
    }
    if (whole := sum(weights.values())) <= 0:
        weights, whole = call.held, step.input_tokens or 1
    for holding, weight in weights.items():
        yield holding, (sent - premium) * weight / whole


def _increase(amounts: dict[K, float], key: K, usd: float) -> None:
    if abs(usd) > 1e-12:
        amounts[key] = amounts.get(key, 0.0) + usd
