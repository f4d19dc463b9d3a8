"""One turn laid open: its window in order, what changed in it, and a page of its messages."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from itertools import accumulate, groupby

from msgspec import Struct

from rotscope_analyzers.model import Block, Category, Run
from rotscope_analyzers.report import (
    SEVERITIES,
    BlockState,
    Finding,
    Onset,
    RunReport,
    TimelineEvent,
    TurnReport,
    Verdict,
)
from rotscope_analyzers.views.attempts import AttemptDiff, previous_attempt
from rotscope_analyzers.views.block_text import calls_by_result, subject

PAGE = 20  # messages
MAX_PAGE = 100
MAX_ROWS = 8
MAX_WHOLE_ROWS = 5000
MAX_RULES = 20
MAX_SEGMENTS = 300
MESSAGE_CHARS = 6000
PREVIEW_CHARS = 160


class BlockView(Struct, frozen=True):
    id: int
    turn: int
    category: Category
    name: str | None
    state: BlockState
    tokens: int  # an estimate
    text: str  # its beginning
    chars: int  # the length of the whole text
    is_error: bool
    injected: bool
    hidden: bool
    subject: str = ""  # of a call or its result: the command, the file or the arguments


class Blocks(Struct, frozen=True):
    """The largest few of a set of blocks, and the size of the whole set."""

    top: list[BlockView]
    count: int
    tokens: int


class Segment(Struct, frozen=True):
    """A stretch of the window, named after its largest block."""

    block_id: int
    turn: int
    category: Category
    name: str | None
    state: BlockState
    tokens: int
    blocks: int
    subject: str = ""


class RulePlace(Struct, frozen=True):
    """A rule, and where it stands in a turn's window."""

    text: str
    state: str
    stated_turn: int
    block_id: int | None
    position: float | None  # 0 at the start of the window, 1 at its end; None if not in it
    depth: int | None  # the tokens that follow it


class TurnView(Struct, kw_only=True):
    run_id: str
    task: str
    verdict: Verdict
    onset: Onset | None
    turn_count: int
    turn: TurnReport
    findings: list[Finding]  # those that begin, show or are quoted here, and loops under way
    events: list[TimelineEvent]
    strip: list[Segment]  # the whole window, in order
    rules: list[RulePlace]
    largest: Blocks
    dead: Blocks
    entered: Blocks
    left: Blocks
    messages: list[BlockView]  # newest first: this turn's results and output, then its window
    message_count: int
    offset: int
    attempt: AttemptDiff | None


def turn_view(
    run: Run,
    report: RunReport,
    number: int,
    offset: int = 0,
    limit: int = PAGE,
    whole: str | None = None,
) -> TurnView:
    """The view of a turn; IndexError if there is none. `whole` names a list to give in full."""
    count = min(len(run.turns), len(report.turns))
    if not 1 <= number <= count:
        raise IndexError(f"there is no turn {number}: the run has {count}")
    turn, window, blocks_at = (
        run.turns[number - 1],
        run.window(number),
        _BlocksAtTurn(run, report, number),
    )
    moved = {block.id for block in turn.removed} & {block.id for _, block in turn.added}
    messages = [*window, *turn.output, *_results(run, number)][::-1]
    if offset >= len(messages):
        offset = max(len(messages) - 1, 0) // max(limit, 1) * limit
    page = messages[offset : offset + max(0, min(limit, MAX_PAGE))]
    return TurnView(
        run_id=report.id,
        task=report.task,
        verdict=report.verdict,
        onset=report.onset,
        turn_count=count,
        turn=report.turns[number - 1],
        findings=_findings_at(report, number),
        events=[event for event in report.events if event.turn == number][:MAX_ROWS],
        strip=_segments(window, blocks_at),
        rules=_rule_places(report, number, window, blocks_at),
        largest=blocks_at.top(window, whole == "largest"),
        dead=blocks_at.top((b for b in window if blocks_at.state(b) != "live"), whole == "dead"),
        entered=blocks_at.top((b for _, b in turn.added if b.id not in moved), whole == "entered"),
        left=blocks_at.top((b for b in turn.removed if b.id not in moved), whole == "left"),
        messages=[blocks_at.view(block, MESSAGE_CHARS) for block in page],
        message_count=len(messages),
        offset=offset,
        attempt=previous_attempt(run, report, number),
    )


class _BlocksAtTurn:
    """The sizes and states of blocks as of one turn."""

    def __init__(self, run: Run, report: RunReport, number: int) -> None:
        self._calls = calls_by_result(run.blocks())
        self._tokens = report.block_tokens
        self._states = {d.block_id: d.state for d in report.dead_blocks if d.since_turn <= number}

    def tokens(self, block: Block) -> int:
        return self._tokens[block.id] if block.id < len(self._tokens) else 0

    def state(self, block: Block) -> BlockState:
        return self._states.get(block.id, "live")

    def subject(self, block: Block) -> str:
        call = block if block.part.category == "tool_calls" else self._calls.get(block.id)
        return subject(call) if call else ""

    def view(self, block: Block, chars: int) -> BlockView:
        part = block.part
        return BlockView(
            id=block.id,
            turn=block.turn,
            category=part.category,
            name=_name(block),
            state=self.state(block),
            tokens=self.tokens(block),
            text=part.text[:chars],
            chars=len(part.text),
            is_error=bool(part.is_error),
            injected=part.injected,
            hidden=part.hidden,
            subject=self.subject(block),
        )

    def top(self, blocks: Iterable[Block], whole: bool) -> Blocks:
        ranked = sorted(blocks, key=self.tokens, reverse=True)
        views = [
            self.view(b, PREVIEW_CHARS) for b in ranked[: MAX_WHOLE_ROWS if whole else MAX_ROWS]
        ]
        return Blocks(views, len(ranked), sum(map(self.tokens, ranked)))


def _name(block: Block) -> str | None:
    return block.part.name and block.part.name[:PREVIEW_CHARS]


def _results(run: Run, number: int) -> list[Block]:
    """What this turn's calls returned. It enters a later window, but belongs here."""
    last_written = max((block.id for block in run.turns[number - 1].output), default=None)
    if last_written is None:
        return []
    return [block for block in run.blocks() if block.turn == number and block.id > last_written]


def _findings_at(report: RunReport, number: int) -> list[Finding]:
    here = [
        finding
        for finding in report.findings
        if number in (finding.origin_turn, finding.turn, *(e.turn for e in finding.evidence))
        or (finding.kind == "loop" and finding.origin_turn <= number <= finding.last_turn)
    ]
    return sorted(here, key=lambda finding: -SEVERITIES.index(finding.severity))[:MAX_ROWS]


def _segments(window: list[Block], blocks_at: _BlocksAtTurn) -> list[Segment]:
    """A segment for each block; in a crowded window, small neighbours share one."""
    if len(window) <= MAX_SEGMENTS:
        return [_segment([block], blocks_at) for block in window]
    ends = list(accumulate(map(blocks_at.tokens, window)))
    step = ends[-1] // (MAX_SEGMENTS // 2) + 1
    # Blocks that lie wholly inside one step are merged; one that crosses steps stands alone.
    spans = groupby(
        zip(window, [0, *ends], ends, strict=False), key=lambda b: (b[1] // step, b[2] // step)
    )
    return [_segment([block for block, _, _ in span], blocks_at) for _, span in spans]


def _segment(blocks: list[Block], blocks_at: _BlocksAtTurn) -> Segment:
    shares = Counter[tuple[Category, BlockState]]()
    for block in blocks:
        shares[block.part.category, blocks_at.state(block)] += blocks_at.tokens(block)
    category, state = shares.most_common(1)[0][0]
    largest = max(
        (b for b in blocks if (b.part.category, blocks_at.state(b)) == (category, state)),
        key=blocks_at.tokens,
    )
    return Segment(
        largest.id,
        largest.turn,
        category,
        _name(largest),
        state,
        shares.total(),
        len(blocks),
        blocks_at.subject(largest),
    )


def _rule_places(
    report: RunReport, number: int, window: list[Block], blocks_at: _BlocksAtTurn
) -> list[RulePlace]:
    ends = list(accumulate(map(blocks_at.tokens, window)))
    total = ends[-1] if ends else 0
    index_of = {block.id: index for index, block in enumerate(window)}
    places = []
    for belief in report.beliefs:
        state = belief.state_at(number) if belief.kind == "rule" else None
        if state is None or state == "lifted":
            continue
        index = None if belief.block_id is None else index_of.get(belief.block_id)
        if index is None:  # stated again later, or carried over by a summary
            matches = (
                i
                for i in reversed(range(len(window)))
                if window[i].part.category in ("system", "user", "summary", "memory", "skills")
                and belief.text in window[i].part.text
            )
            index = next(matches, None)
        block_id, position, depth = belief.block_id, None, None
        if index is not None and total:
            block = window[index]
            after = 1 - max(block.part.text.find(belief.text), 0) / max(len(block.part.text), 1)
            depth = total - ends[index] + round(blocks_at.tokens(block) * after)
            block_id, position = block.id, 1 - depth / total
        places.append(
            RulePlace(belief.text, state, belief.history[0].turn, block_id, position, depth)
        )
    return sorted(places, key=lambda place: place.state == "stated")[:MAX_RULES]
