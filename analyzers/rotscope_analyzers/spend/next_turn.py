"""A run's spending so far, and the outlook for its next turn."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from itertools import pairwise

from msgspec.structs import replace

from rotscope_analyzers.coding_agents import DEFAULT_WINDOWS, is_coding_agent
from rotscope_analyzers.extractors.requests import new_task_turns
from rotscope_analyzers.ledger.trackers.history import History
from rotscope_analyzers.model import Run
from rotscope_analyzers.outlook import LARGE_WINDOW, Outlook, with_window_limit
from rotscope_analyzers.report import Remedy, Verdict
from rotscope_analyzers.spend.slices import SpendSlice
from rotscope_analyzers.spend.split import Spending
from rotscope_analyzers.spend.window_summaries import LONG_LIFETIME, WindowSummary
from rotscope_analyzers.tokens.meter import Meter
from rotscope_analyzers.tokens.metered_call import MeteredCall

_RECENT_TURNS = 20
_NEW_TASK_TURNS = 5  # after these, clearing would throw away work on the new task too
_REASONS_TO_RESTART: dict[Verdict, str] = {
    "poisoned": "a wrong belief is still in the window",
    "stuck": "the agent is going round in a loop",
}


def spend_and_outlook(
    run: Run, meter: Meter, history: History, spending: Spending, verdict: Verdict
) -> tuple[list[SpendSlice], Outlook | None]:
    messages = (passage.message for passage in history.passages if passage.message)
    new_tasks = new_task_turns(messages) if is_coding_agent(run.agent) else set()
    spend, last = spending.slices(run, new_tasks), spending.last_summary
    return spend, _outlook(run, meter, last, verdict, new_tasks) if last else None


def _outlook(
    run: Run, meter: Meter, last: WindowSummary, verdict: Verdict, new_tasks: Collection[int]
) -> Outlook:
    call = last.call
    tokens, dead = sum(meter.window.estimator.guess(block.part) for block in run.tail), 0.0
    if any(block.part.category == "summary" for block in run.tail):  # compacted since that call
        tokens += round(last.prompt_tokens)
    else:
        tokens += call.input_tokens + call.output_tokens
        dead = last.dead_tokens
    outlook = Outlook(
        tokens=tokens, dead_share=round(dead / max(tokens, 1), 4), growth=_mean_growth(meter.calls)
    )
    if rates := call.rates:
        writes_cache = any(earlier.cache_write_tokens for earlier in meter.calls)
        refill = rates.cache_write_1h if last.cache_lifetime == LONG_LIFETIME else rates.cache_write
        outlook.cold_usd = tokens * (refill if writes_cache else rates.input)
        outlook.warm_usd = tokens * (rates.cache_read if last.is_cached else rates.input)
        if writes_cache and call.turn.info.started_at:
            outlook.cache_expires_at = call.turn.info.started_at + last.cache_lifetime
    reason = _REASONS_TO_RESTART.get(verdict)
    for turn in new_tasks:
        inherited = meter.input_tokens(min(turn, len(meter.calls)))
        if len(meter.calls) - turn < _NEW_TASK_TURNS and min(inherited, tokens) >= LARGE_WINDOW:
            reason = reason or f"a new task began on {inherited // 1000:,}k tokens of the old one"
    if reason:
        outlook = replace(outlook, action="restart", reason=reason)
    limit = meter.window_limit(call.number) or DEFAULT_WINDOWS.get(run.agent)
    return with_window_limit(outlook, limit, run.agent)


def with_outlook(remedy: Remedy, outlook: Outlook | None, run: Run) -> Remedy:
    """The remedy; or where the findings call for none, what the window calls for."""
    can_act = is_coding_agent(run.agent) and run.kind == "main"
    if remedy.action != "none" or not (can_act and outlook) or outlook.action == "carry_on":
        return remedy
    return Remedy(action=outlook.action, advice=outlook.advice, from_outlook=True)


def _mean_growth(calls: Sequence[MeteredCall]) -> int:
    """The mean tokens that a recent turn added. Turns that shrank the window do not count."""
    sizes = [call.input_tokens for call in calls[-_RECENT_TURNS - 1 :] if call.billed]
    rises = [after - before for before, after in pairwise(sizes) if after >= before]
    return sum(rises) // len(rises) if rises else 0
