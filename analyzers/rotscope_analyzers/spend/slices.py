"""What a report holds of a run's spending."""

from __future__ import annotations

from typing import Literal

from msgspec import Struct, field

Cause = Literal["prompt", "history", "dead", "pause", "cache_break", "output"]
# A change of habit or of settings that may save money.
Measure = Literal[
    "unused_servers", "steady_prefix", "clear_break", "clear_task", "compact", "hour_cache"
]

SLICE_SECONDS = 900  # every time zone's midnight falls on a quarter of an hour
# What a replay takes it to cost to get back to work after clearing or compacting.
REREAD_TOKENS = 20_000
REREAD_CALLS = 5
SUMMARY_TOKENS = 4_000


class SpendSlice(Struct, omit_defaults=True):
    """The calls to one model in one quarter of an hour. Amounts are dollars."""

    start: int | None  # Unix seconds
    model: str | None
    causes: dict[Cause, float] = field(default_factory=dict)  # they sum to the calls' cost
    live_by_tool: dict[str, float] = field(default_factory=dict)  # part of "history"
    dead_by_tool: dict[str, float] = field(default_factory=dict)  # part of "dead"
    savings: dict[Measure, float] = field(default_factory=dict)  # negative for a loss
    unpriced_tokens: int = 0  # the input of the calls whose price is unknown
