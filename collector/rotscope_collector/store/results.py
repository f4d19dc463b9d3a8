"""What the worker hands back, ready to store, and how runs and reports are packed in it."""

from __future__ import annotations

import zlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from rotscope_analyzers.model import Run, Turn
from rotscope_analyzers.problems.occurrences import occurrences
from rotscope_analyzers.report import RunReport
from rotscope_analyzers.selection import labels
from rotscope_analyzers.views.summary import RunSummary, summarize

# A run is stored in pages of turns, and its report in slices of each field's JSON, so that one
# that grows rewrites only their ends. The pages count up from 0, and the slices down.
PAGE_TURNS = 32
SLICE_BYTES = 32 << 10
REPORT_PART, HEAD_PART = -2, -1
_SLICES_PER_FIELD = 1 << 20
# Small parts are left to DuckDB, which compresses across runs and so keeps their shared system
# prompt once. To read one row it expands its neighbours too, so large ones are compressed here.
LARGEST_PLAIN_PART = 32 << 10
_PLAIN, _ZIPPED = b"p", b"z"
SEARCHED_USER_CHARS = SEARCHED_FINDING_CHARS = 4000
MOST_WARNINGS = 20
NEEDS_REANALYSIS = 0  # as a partition's `made_by`: its reports lack a review or a dismissal
OVERUSED = 0  # in place of a partition, for a link that too many chats share to join anything

_decode_fields = msgspec.json.Decoder(dict[str, msgspec.Raw]).decode


class Stale(Exception):
    """The store has changed other than by the worker, so the worker's state is out of date."""


class RunRow(NamedTuple):
    """A row of the table `runs`, in the order of its columns."""

    id: str
    partition: int
    locator: str  # of its first call: how to tell which run took over a lost id
    parent_id: str | None
    verdict: str
    rank: int
    wasted_tokens: int
    wasted_usd: float | None
    cost_usd: float | None
    turn_count: int
    updated_at: float | None
    model: str | None
    agent: str | None
    kinds: list[str]
    warnings: list[str]
    search: str
    summary: bytes
    conversation_id: str | None
    kind: str
    source: str
    started_at: float | None
    labels: list[str]  # each as KEY=VALUE
    fingerprints: list[str]  # of its findings, the dismissed ones too
    problems: list[str]  # the fingerprints of its occurrences
    occurrences: bytes


class PackedRun(NamedTuple):
    row: RunRow
    unchanged_parts: list[int]  # the numbers of those that the store already has
    parts: dict[int, bytes]  # the others, by number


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
    dissolved: set[int] = field(default_factory=set)  # partitions whose records were placed anew
    members: dict[int, list[int]] = field(default_factory=dict)  # a partition's new records
    links: list[tuple[int, int]] = field(default_factory=list)  # link, partition
    merged: dict[int, int] = field(default_factory=dict)  # a partition, and the one that took it in
    runs: list[PackedRun] = field(default_factory=list)
    # A lost run, and its successor.
    replaced_by: dict[str, str | None] = field(default_factory=dict)
    alerts: list[Alert] = field(default_factory=list)
    exports: list[Alert] = field(default_factory=list)


class StoredRun(NamedTuple):
    """The version of a run that the store holds."""

    run: Run
    slices: dict[int, bytes]  # of its report; none if that is small


def pack_run(
    run: Run, report: RunReport, partition: int, before: StoredRun | None
) -> tuple[PackedRun, StoredRun]:
    """The parts that differ from `before`, and the version that the store will then hold."""
    pages, slices = _pages(run.turns), _slices(msgspec.json.encode(report))
    old_pages, old_slices = (_pages(before.run.turns), before.slices) if before else ([], {})
    unchanged_parts = {n for n, (a, b) in enumerate(zip(pages, old_pages, strict=False)) if a == b}
    unchanged_parts |= {number for number, data in slices.items() if old_slices.get(number) == data}
    parts = {
        **{number: data for number, data in slices.items() if number not in unchanged_parts},
        HEAD_PART: msgspec.msgpack.encode(replace(run, turns=())),
        **{
            n: msgspec.msgpack.encode(page)
            for n, page in enumerate(pages)
            if n not in unchanged_parts
        },
    }
    packed = {number: _compress(part) for number, part in parts.items()}
    stored = StoredRun(run, slices if len(slices) > 1 else {})
    return PackedRun(_row(run, report, partition), list(unchanged_parts), packed), stored


def report_json(parts: Iterable[tuple[int, bytes]]) -> bytes:
    """A report's JSON, from its run's parts with their numbers, in any order."""
    return b"".join(
        _decompress(data) for n, data in sorted(parts, reverse=True) if n <= REPORT_PART
    )


def unpack_run(head: bytes, pages: Iterable[bytes]) -> Run:
    decode = msgspec.msgpack.Decoder(list[Turn]).decode
    turns = tuple(turn for page in pages for turn in decode(_decompress(page)))
    return replace(msgspec.msgpack.decode(_decompress(head), type=Run), turns=turns)


def _slices(report: bytes) -> dict[int, bytes]:
    """A report's JSON in slices, by part number. Joined in descending order, they give it back."""
    if len(report) <= SLICE_BYTES:
        return {REPORT_PART: report}
    slices, opening, part = {}, b"{", REPORT_PART
    for index, (name, value) in enumerate(_decode_fields(report).items()):
        opening += b'%s"%s":' % (b"," * bool(index), name.encode())
        if len(value) < SLICE_BYTES // 8:
            opening += value
            continue
        slices[part], view = opening, memoryview(value)
        for number, start in enumerate(range(0, len(view), SLICE_BYTES), 1):
            slices[part - number] = bytes(view[start : start + SLICE_BYTES])
        opening, part = b"", REPORT_PART - (index + 1) * _SLICES_PER_FIELD
    return slices | {part: opening + b"}"}


def _compress(part: bytes) -> bytes:
    return _ZIPPED + zlib.compress(part, 1) if len(part) > LARGEST_PLAIN_PART else _PLAIN + part


def _decompress(part: bytes) -> bytes:
    return zlib.decompress(part[1:]) if part.startswith(_ZIPPED) else part[1:]


def _pages(turns: Sequence[Turn]) -> list[Sequence[Turn]]:
    return [turns[start : start + PAGE_TURNS] for start in range(0, len(turns), PAGE_TURNS)]


def _row(run: Run, report: RunReport, partition: int) -> RunRow:
    summary, found = summarize(report), occurrences(report)
    return RunRow(
        id=run.id,
        partition=partition,
        locator=run.turns[0].info.locator if run.turns else "",
        parent_id=report.parent_id,
        verdict=report.verdict,
        rank=summary.rank,
        wasted_tokens=min(report.totals.wasted_tokens, 2**63 - 1),
        wasted_usd=report.totals.wasted_usd,
        cost_usd=report.totals.cost_usd,
        turn_count=summary.turn_count,
        updated_at=summary.updated_at,
        model=report.model,
        agent=report.agent,
        kinds=list(summary.findings),
        warnings=list(dict.fromkeys(report.warnings))[:MOST_WARNINGS],
        search=_search_text(run, report),
        summary=msgspec.msgpack.encode(summary),
        conversation_id=report.conversation_id,
        kind=report.kind,
        source=report.source,
        started_at=report.started_at,
        labels=label_texts(summary),
        fingerprints=sorted({each.fingerprint for each in (*report.findings, *report.dismissed)}),
        problems=[each.fingerprint for each in found],
        occurrences=msgspec.msgpack.encode(found),
    )


def label_texts(summary: RunSummary) -> list[str]:
    return [f"{key}={value}" for key, value in labels(summary) if "=" not in key]


def _search_text(run: Run, report: RunReport) -> str:
    user_text = ""
    for block in (block for turn in run.turns for _, block in turn.added):
        if block.part.category == "user" and not block.part.injected:
            user_text += block.part.text[: SEARCHED_USER_CHARS - len(user_text)] + "\n"
            if len(user_text) >= SEARCHED_USER_CHARS:
                break
    names = (report.id, report.conversation_id, report.source, report.model, report.agent)
    found = [f"{f.kind} {f.detector} {f.fingerprint} {f.summary}" for f in report.findings]
    found += (f"{each.fingerprint} {each.evidence.quote}" for each in report.incidents)
    found += (each.quote for finding in report.findings for each in finding.evidence)
    about = (report.agent_version, *report.attributes.values(), report.task, report.headline)
    problems = "\n".join(dict.fromkeys(found))[:SEARCHED_FINDING_CHARS]
    return "\n".join(filter(None, (*names, report.verdict, *about, user_text, problems))).casefold()
