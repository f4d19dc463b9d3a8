"""What the worker hands back, ready to store, and how runs and reports are packed in it."""

from __future__ import annotations

import zlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from rotscope_analyzers.model import Run, Turn
from rotscope_analyzers.report import RunReport
from rotscope_analyzers.views.summary import summarize

# A run is stored in pages of turns, so that one that grows rewrites only its last page.
PAGE_TURNS = 32
REPORT_PART, HEAD_PART = -2, -1  # the pages count from 0
# Small parts are left to DuckDB, which compresses across runs and so keeps their shared system
# prompt once. To read one row it expands its neighbours too, so large ones are compressed here.
LARGEST_PLAIN_PART = 32 << 10
_PLAIN, _ZIPPED = b"p", b"z"
SEARCHED_USER_CHARS = 4000
MOST_WARNINGS = 20
CROWDED = 0  # in place of a bundle, for a link that too many chats share to join anything


class Stale(Exception):
    """The store changed behind the worker's back, so what it remembers is wrong."""


class RunRow(NamedTuple):
    id: str
    bundle: int
    locator: str  # of its first call: how to tell which run took over a lost id
    parent_id: str | None
    verdict: str
    rank: int
    wasted_tokens: int
    cost_usd: float | None
    turn_count: int
    updated_at: float | None
    model: str | None
    agent: str | None
    kinds: list[str]
    warnings: list[str]
    search: str
    summary: bytes


class PackedRun(NamedTuple):
    row: RunRow
    kept_pages: int  # the leading pages that the store already has
    parts: dict[int, bytes]


class Alert(NamedTuple):
    keys: list[int]  # it is sent only if none of these has been seen
    run_id: str
    payload: bytes


class Position(NamedTuple):
    """How far the two queues have been analysed, as sequence numbers."""

    live: int = 0  # spans and logs that were sent
    backlog: int = 0  # imports, and all that was stored when the derived tables were last emptied


@dataclass
class Results:
    """The outcome of analysing every record up to a position."""

    position: Position
    dissolved: set[int] = field(default_factory=set)  # bundles whose records were placed anew
    members: dict[int, list[int]] = field(default_factory=dict)  # a bundle's new records
    links: list[tuple[int, int]] = field(default_factory=list)  # link, bundle
    merged: dict[int, int] = field(default_factory=dict)  # a bundle, and the one that took it in
    runs: list[PackedRun] = field(default_factory=list)
    gone: dict[str, str | None] = field(default_factory=dict)  # a run, and the one that took over
    alerts: list[Alert] = field(default_factory=list)


def pack_run(run: Run, report: RunReport, bundle: int, stored: Run | None) -> PackedRun:
    """`stored` is the version of this run that the store holds, if that is known."""
    pages = _pages(run.turns)
    kept = 0
    for page, before in zip(pages, _pages(stored.turns if stored else ()), strict=False):
        if page != before:
            break
        kept += 1
    parts = {
        REPORT_PART: msgspec.json.encode(report),
        HEAD_PART: msgspec.msgpack.encode(replace(run, turns=())),
        **{n: msgspec.msgpack.encode(pages[n]) for n in range(kept, len(pages))},
    }
    packed = {number: _squeeze(part) for number, part in parts.items()}
    return PackedRun(_row(run, report, bundle), kept, packed)


def report_json(part: bytes) -> bytes:
    return _expand(part)


def unpack_run(head: bytes, pages: Iterable[bytes]) -> Run:
    decode = msgspec.msgpack.Decoder(list[Turn]).decode
    turns = tuple(turn for page in pages for turn in decode(_expand(page)))
    return replace(msgspec.msgpack.decode(_expand(head), type=Run), turns=turns)


def _squeeze(part: bytes) -> bytes:
    return _ZIPPED + zlib.compress(part, 1) if len(part) > LARGEST_PLAIN_PART else _PLAIN + part


def _expand(part: bytes) -> bytes:
    return zlib.decompress(part[1:]) if part.startswith(_ZIPPED) else part[1:]


def _pages(turns: Sequence[Turn]) -> list[Sequence[Turn]]:
    return [turns[start : start + PAGE_TURNS] for start in range(0, len(turns), PAGE_TURNS)]


def _row(run: Run, report: RunReport, bundle: int) -> RunRow:
    summary = summarize(report)
    return RunRow(
        id=run.id,
        bundle=bundle,
        locator=run.turns[0].info.locator if run.turns else "",
        parent_id=report.parent_id,
        verdict=report.verdict,
        rank=summary.rank,
        wasted_tokens=min(report.totals.wasted_tokens, 2**63 - 1),
        cost_usd=report.totals.cost_usd,
        turn_count=summary.turn_count,
        updated_at=summary.updated_at,
        model=report.model,
        agent=report.agent,
        kinds=list(summary.findings),
        warnings=list(dict.fromkeys(report.warnings))[:MOST_WARNINGS],
        search=_searched(run, report),
        summary=msgspec.msgpack.encode(summary),
    )


def _searched(run: Run, report: RunReport) -> str:
    said = ""
    for block in (block for turn in run.turns for _, block in turn.added):
        if block.part.category == "user" and not block.part.injected:
            said += block.part.text[: SEARCHED_USER_CHARS - len(said)] + "\n"
            if len(said) >= SEARCHED_USER_CHARS:
                break
    names = (report.id, report.conversation_id, report.source, report.model, report.agent)
    return "\n".join(filter(None, (*names, report.task, report.headline, said))).casefold()
