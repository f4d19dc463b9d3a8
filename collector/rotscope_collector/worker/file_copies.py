"""Merge the runs of several files: a file grows, is copied, or replays another's history."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator

from msgspec.structs import replace

from rotscope_analyzers.builder import run_id
from rotscope_analyzers.model import Run
from rotscope_collector.worker.replayed_calls import billed_once, call_key


def relation_keys(run: Run) -> Iterator[str]:
    """The run's ids and its calls' keys. Runs that share one must be merged together."""
    yield from filter(None, (run.id, run.parent_id, run.forked_from))
    yield from (call_key(turn) for turn in run.turns if turn.info.message_id)


def latest_versions(runs: Iterable[Run]) -> list[Run]:
    """Of the copies of one run the longest, and each call in one run only.

    `runs` are in the order that they were read.
    """
    kept: dict[str, Run] = {}
    for read in runs:
        run = with_unique_id(read, kept.get)
        if run.id not in kept or _length(run) >= _length(kept[run.id]):
            kept[run.id] = run
    return billed_once(list(kept.values()))


def with_unique_id(run: Run, find: Callable[[str], Run | None]) -> Run:
    """The run, under a new id if `find` gives a different run for the one that it has."""
    while (other := find(run.id)) and _diverge(run, other):
        run = replace(run, id=run_id(run.id, "another"))
    return run


def _diverge(one: Run, other: Run) -> bool:
    """Whether neither is a copy of the other. A copy may lack some calls, or some of their text."""
    mine, theirs = ({turn.info.message_id for turn in run.turns} for run in (one, other))
    if None not in mine | theirs:
        return not (mine <= theirs or theirs <= mine)
    # Only as far as both go: the shorter's last reply may have been half written.
    return any(
        x.part != y.part
        for a, b in zip(one.turns, other.turns, strict=False)
        for x, y in zip(a.output, b.output, strict=False)
    )


def _length(run: Run) -> tuple[int, int]:
    return len(run.turns), sum(1 for _ in run.blocks())
