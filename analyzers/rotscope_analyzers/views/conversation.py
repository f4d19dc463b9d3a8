"""A page of a run as a chat, with the words that the reader is looking for marked."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from msgspec import Struct

from rotscope_analyzers.language.quotes import shorten
from rotscope_analyzers.model import Block, Category, Run
from rotscope_analyzers.report import (
    Belief,
    BeliefKind,
    BeliefState,
    CompactionAudit,
    Finding,
    RunReport,
    TimelineEvent,
    TurnReport,
)
from rotscope_analyzers.views.block_text import (
    Span,
    calls_by_result,
    find_phrase,
    find_quote,
    readable,
    subject,
)
from rotscope_analyzers.views.summary import thinned

PAGE_TURNS = 40
MESSAGE_CHARS = 8000
FOLDED_CHARS = 3000
PAGE_CHARS = 400_000  # shared out, when a page has very many blocks
LEAD_CHARS = 600  # shown before a mark that lies deep in a block
MAP_POINTS = 250
MAX_BELIEFS = 60
MAX_FINDINGS = 200
MESSAGE_CATEGORIES: tuple[Category, ...] = ("user", "assistant", "summary")
_TROUBLE_STATES: tuple[BeliefState, ...] = ("refuted", "broken", "retracted", "evicted", "hardened")
_OFFERED_KINDS: tuple[BeliefKind, ...] = ("goal", "rule", "claim", "value")


class SearchTarget(Struct, frozen=True):
    """What the reader asked for. With nothing, the page starts at the first turn."""

    turn: int | None = None
    phrase: str = ""
    belief: int | None = None  # an index into the run's beliefs
    stop: int | None = None  # which of the phrase's or the belief's stops, counting from 1
    block: int | None = None
    quote: str = ""


class Stop(Struct, frozen=True):
    """A turn that has the phrase, or at which the belief's state changed."""

    turn: int
    block_id: int | None  # None if no words of that turn can be pointed at
    label: str = ""


class ConversationEntry(Struct, frozen=True):
    id: int
    turn: int
    category: Category
    name: str | None
    subject: str  # of a call
    call: int | None  # the entry that a result answers
    tokens: int  # an estimate
    text: str  # the stretch that begins at `start`
    start: int
    chars: int  # the length of the whole text
    marks: list[Span]  # in `text`
    is_error: bool
    rejected: bool
    injected: bool
    hidden: bool


class BeliefChoice(Struct, frozen=True):
    index: int
    kind: BeliefKind
    text: str
    state: BeliefState


class ConversationView(Struct, kw_only=True):
    turns: list[TurnReport]  # of this page
    entries: list[ConversationEntry]
    findings: list[Finding]  # that begin, show or close on this page
    events: list[TimelineEvent]
    compactions: list[CompactionAudit]
    windows: list[int]  # these three cover the whole run, for its map
    alarm_turns: list[int]
    compaction_turns: list[int]
    beliefs: list[BeliefChoice]
    stops: list[Stop]
    stop: int | None  # the one shown, counting from 1
    focus: Stop | None  # what to bring into view


def conversation(run: Run, report: RunReport, target: SearchTarget) -> ConversationView:
    count = min(len(run.turns), len(report.turns))
    by_turn: dict[int, list[Block]] = defaultdict(list)
    for block in run.blocks():
        by_turn[min(max(block.turn, 1), count)].append(block)
    marks: dict[int, list[Span]] = {}
    stops = []
    if target.phrase.strip():
        stops = list(_phrase_stops(by_turn, target.phrase, marks))
    elif target.belief is not None and target.belief < len(report.beliefs):
        stops = list(_belief_stops(by_turn, report, report.beliefs[target.belief], marks))
    stop = min(target.stop or 1, len(stops)) if stops and (target.stop or not target.turn) else None
    focus = stops[stop - 1] if stop else _quote_stop(by_turn, target, count, marks)
    first = ((focus.turn if focus else 1) - 1) // PAGE_TURNS * PAGE_TURNS + 1
    page = range(first, min(first + PAGE_TURNS, count + 1))
    placed = [(number, block) for number in page for block in by_turn[number]]
    calls = calls_by_result(block for _, block in placed)
    chars_per_block = max(PAGE_CHARS // max(len(placed), 1), 200)
    alarms = [finding for finding in report.findings if finding.severity != "info"]
    notes = [finding for finding in report.findings if finding.severity == "info"]
    findings = [f for f in alarms if any(n in page for n in (f.origin_turn, f.turn, f.closed_turn))]
    findings += (finding for finding in notes if finding.turn in page)
    return ConversationView(
        turns=report.turns[page.start - 1 : page.stop - 1],
        entries=[
            _entry(
                block,
                number,
                report,
                calls.get(block.id),
                marks.get(block.id, []),
                MESSAGE_CHARS if focus and focus.block_id == block.id else chars_per_block,
            )
            for number, block in placed
        ],
        findings=findings[:MAX_FINDINGS],
        events=[event for event in report.events if event.turn in page],
        compactions=[audit for audit in report.compactions if audit.turn in page],
        windows=thinned([turn.input_tokens for turn in report.turns], MAP_POINTS),
        alarm_turns=sorted({finding.turn for finding in alarms}),
        compaction_turns=[event.turn for event in report.events if event.kind == "compaction"],
        beliefs=_belief_choices(report, target.belief),
        stops=stops,
        stop=stop,
        focus=focus,
    )


def _phrase_stops(
    by_turn: dict[int, list[Block]], phrase: str, marks: dict[int, list[Span]]
) -> Iterator[Stop]:
    """A stop for each turn with the phrase, or a call to a tool so named. Adds to `marks`."""
    for number, blocks in sorted(by_turn.items()):
        matching_ids = []
        for block in blocks:
            name = block.part.name or "" if block.part.category == "tool_calls" else ""
            if (spans := find_phrase(readable(block), phrase)) or find_phrase(name, phrase):
                marks[block.id] = spans
                matching_ids.append(block.id)
        if matching_ids:
            yield Stop(number, matching_ids[0])


def _belief_stops(
    by_turn: dict[int, list[Block]],
    report: RunReport,
    belief: Belief,
    marks: dict[int, list[Span]],
) -> Iterator[Stop]:
    """A stop for each change of the belief's state. Adds to `marks`."""
    own = (f for f in report.findings if f.belief and _is_about(f.belief, belief))
    evidence = [each for finding in own for each in finding.evidence]
    for change in belief.history:
        number = min(max(change.turn, 1), max(by_turn, default=1))
        quoted = [each.quote for each in evidence if each.turn == number]
        if change.state in ("refuted", "retracted", "broken"):
            quotes = [belief.refuted_by, *reversed(quoted), belief.text]
        else:
            quotes = [belief.text, *quoted]
        blocks = sorted(by_turn[number], key=lambda block: block.id != belief.block_id)
        found = (
            (block.id, spans)
            for quote in quotes
            for block in blocks
            if (spans := find_quote(readable(block), quote))
        )
        block_id, spans = next(found, (None, []))
        if block_id is not None:
            marks[block_id] = sorted({*marks.get(block_id, []), *spans})
        yield Stop(number, block_id, change.state)


def _is_about(believed: str, belief: Belief) -> bool:
    words = believed.strip("…")
    return words in belief.text or belief.text in words


def _quote_stop(
    by_turn: dict[int, list[Block]], target: SearchTarget, count: int, marks: dict[int, list[Span]]
) -> Stop | None:
    """The named block, or else the one of that turn that has the quote. Adds to `marks`."""
    named = [(n, b) for n, blocks in by_turn.items() for b in blocks if b.id == target.block]
    if not (named or target.turn) or not count:
        return None
    asked = min(target.turn or 1, count)
    for number, block in (*named, *((asked, block) for block in by_turn[asked])):
        if spans := find_quote(readable(block), target.quote):
            marks[block.id] = spans
            return Stop(number, block.id)
    return Stop(named[0][0], target.block) if named else Stop(asked, None)


def _entry(
    block: Block,
    turn: int,
    report: RunReport,
    call: Block | None,
    marks: list[Span],
    max_chars: int,
) -> ConversationEntry:
    part, text = block.part, readable(block)
    size = min(
        max_chars, MESSAGE_CHARS if part.category in MESSAGE_CATEGORIES or marks else FOLDED_CHARS
    )
    is_deep = marks and marks[0][1] > size
    start = max(marks[0][0] - min(LEAD_CHARS, size // 4), 0) if is_deep else 0
    return ConversationEntry(
        id=block.id,
        turn=turn,
        category=part.category,
        name=part.name and shorten(part.name),
        subject=subject(block) if part.category == "tool_calls" else "",
        call=call.id if call else None,
        tokens=report.block_tokens[block.id] if block.id < len(report.block_tokens) else 0,
        text=text[start : start + size],
        start=start,
        chars=len(text),
        marks=[(a - start, b - start) for a, b in marks if start <= a < start + size],
        is_error=bool(part.is_error),
        rejected=part.rejected,
        injected=part.injected,
        hidden=part.hidden,
    )


def _belief_choices(report: RunReport, chosen: int | None) -> list[BeliefChoice]:
    """The beliefs to offer: the chosen one, then those in trouble, then the longest-lived."""
    offered = [
        (index, belief)
        for index, belief in enumerate(report.beliefs)
        if belief.history and (belief.kind in _OFFERED_KINDS or index == chosen)
    ]
    offered.sort(
        key=lambda pair: (
            pair[0] != chosen,
            not any(change.state in _TROUBLE_STATES for change in pair[1].history),
            -len(pair[1].history),
        )
    )
    return [
        BeliefChoice(index, belief.kind, shorten(belief.text), belief.state)
        for index, belief in offered[:MAX_BELIEFS]
    ]
