"""Regroup pieces of telemetry into conversations. Only their keys come to this process."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any

from rotscope.batch import telemetry
from rotscope.batch.job import Job
from rotscope.batch.results import Outcome, Progress
from rotscope.batch.telemetry import Piece
from rotscope.batch.workers import Workers, blobs_of, chunks, in_order
from rotscope_analyzers.relations import components

Kept = tuple[Any, Piece]  # with the handle of the blobs that it indexes


def analyze_pieces(
    pieces: list[Kept], job: Job, workers: Workers, progress: Progress
) -> Iterator[Sequence[Outcome]]:
    conversations = _conversations(pieces, workers)
    tasks = list(chunks(conversations, _size))
    started = (workers.submit(telemetry.analyze, job, blobs_of(task, workers)) for task in tasks)
    done = 0
    for task, outcomes in zip(tasks, in_order(started, workers), strict=True):
        done += len(task)
        progress("conversations", done, len(conversations))
        yield outcomes


def _conversations(pieces: list[Kept], workers: Workers) -> list[list[Kept]]:
    """Join the pieces that hold parts of one trace, then those that share a link."""
    traces = [[pieces[i] for i in found] for found in components(p.groups for _, p in pieces)]
    split = chunks([trace for trace in traces if len(trace) > 1], _size)
    started = (workers.submit(telemetry.relink, blobs_of(task, workers)) for task in split)
    relinked = chain.from_iterable(in_order(started, workers))
    links = (next(relinked) if len(trace) > 1 else trace[0][1].links for trace in traces)
    return [[kept for i in found for kept in traces[i]] for found in components(links)]


def _size(pieces: list[Kept]) -> int:
    return sum(piece.size for _, piece in pieces)
