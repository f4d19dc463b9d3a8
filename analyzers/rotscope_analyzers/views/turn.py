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

PAGE = 20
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
    strip: list[Segment]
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
    """`whole` names a list of blocks to give in full. Raises IndexError for no such turn."""
    count = min(len(run.turns), len(report.turns))
    if not 1 <= number <= count:
        raise IndexError(f"there is no turn {number}: the run has {count}")
    turn, window, lens = run.turns[number - 1], run.window(number), _TurnReader(run, report, number)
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
        strip=_strip(window, lens),
        rules=_rule_places(report, number, window, lens),
        largest=lens.top(window, whole == "largest"),
        dead=lens.top((b for b in window if lens.state(b) != "live"), whole == "dead"),
        entered=lens.top((b for _, b in turn.added if b.id not in moved), whole == "entered"),
        left=lens.top((b for b in turn.removed if b.id not in moved), whole == "left"),
        messages=[lens.view(block, MESSAGE_CHARS) for block in page],
        message_count=len(messages),
        offset=offset,
        attempt=previous_attempt(run, report, number),
    )


class _TurnReader:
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


def _strip(window: list[Block], lens: _TurnReader) -> list[Segment]:
    """A segment for each block; in a crowded window, small neighbours share one."""
    if len(window) <= MAX_SEGMENTS:
        return [_segment([block], lens) for block in window]
    ends = list(accumulate(map(lens.tokens, window)))
    step = ends[-1] // (MAX_SEGMENTS // 2) + 1
    # Blocks that lie wholly inside one step are merged; one that crosses steps stands alone.
    spans = groupby(
        zip(window, [0, *ends], ends, strict=False), key=lambda b: (b[1] // step, b[2] // step)
    )
    return [_segment([block for block, _, _ in span], lens) for _, span in spans]


def _segment(blocks: list[Block], lens: _TurnReader) -> Segment:
    shares = Counter[tuple[Category, BlockState]]()
    for block in blocks:
        shares[block.part.category, lens.state(block)] += lens.tokens(block)
    category, state = shares.most_common(1)[0][0]
    lead = max(
        (b for b in blocks if (b.part.category, lens.state(b)) == (category, state)),
        key=lens.tokens,
    )
    return Segment(
        lead.id,
        lead.turn,
        category,
        _name(lead),
        state,
        shares.total(),
        len(blocks),
        lens.subject(lead),
    )


def _rule_places(
    report: RunReport, number: int, window: list[Block], lens: _TurnReader
) -> list[RulePlace]:
    ends = list(accumulate(map(lens.tokens, window)))
    total = ends[-1] if ends else 0
    index_of = {block.id: index for index, block in enumerate(window)}
    places = []
    for belief in report.beliefs:
        state = belief.state_at(number) if belief.kind == "rule" else None
        if state is None or state == "lifted":
            continue
        index = None if belief.block_id is None else index_of.get(belief.block_id)
        if index is None:  # stated again later, or carried over by a summary
            holders = (
                i
                for i in reversed(range(len(window)))
                if window[i].part.category in ("system", "user", "summary", "memory", "skills")
                and belief.text in window[i].part.text
            )
            index = next(holders, None)
        block_id, position, depth = belief.block_id, None, None
        if index is not None and total:
            block = window[index]
            after = 1 - max(block.part.text.find(belief.text), 0) / max(len(block.part.text), 1)
            depth = total - ends[index] + round(lens.tokens(block) * after)
            block_id, position = block.id, 1 - depth / total
        places.append(
            RulePlace(belief.text, state, belief.history[0].turn, block_id, position, depth)
        )
    return sorted(places, key=lambda place: place.state == "stated")[:MAX_RULES]
