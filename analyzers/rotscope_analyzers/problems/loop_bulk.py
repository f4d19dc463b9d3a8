"""Findings about tokens that a loop's own results cause. They are part of the loop's problem."""

from __future__ import annotations

from collections.abc import Iterable

from rotscope_analyzers.alarm import Alarm
from rotscope_analyzers.report import Finding


def follows_from_loop(found: Alarm | Finding, others: Iterable[Alarm | Finding]) -> bool:
    """True for dead weight or token growth that a loop among `others` made with the same tool."""
    return found.kind in ("dead_weight", "token_growth") and any(
        loop.kind == "loop"
        and loop.severity != "info"
        and loop.tool == found.tool
        and loop.origin_turn <= found.turn <= loop.last_turn + 1
        for loop in others
    )
