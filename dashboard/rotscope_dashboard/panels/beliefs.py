"""The ledger: each belief's life as a lane, the state at one turn, and what compactions did."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from itertools import groupby

from htpy import Element, Node, a, details, div, h3, li, section, span, summary, ul

from rotscope_analyzers.language.phrasing import quoted
from rotscope_analyzers.report import Belief, BeliefKind, CompactionAudit, RunReport
from rotscope_dashboard import links, wording
from rotscope_dashboard.links import RunLinks
from rotscope_dashboard.panels import parts

LANES_PER_PAGE = 16
MAX_MARKS = 60  # in one lane
OPEN_ITEMS = 5  # of a list, before the rest are folded
MAX_ITEMS = 60
MAX_COMPACTIONS = 10

KINDS: dict[BeliefKind, str] = {
    "goal": "Goal",
    "rule": "Rule",
    "value": "Value",
    "claim": "Claim",
    "requirement": "Requirement",
    "fact": "Fact",
    "dead_end": "Dead end",
}
# By colour: what it means, the states that take it, and their weight for a reader's attention.
_STATE_GROUPS: dict[str, tuple[str, tuple[str, ...], int]] = {
    "accent": ("Held", ("stated", "introduced", "reused", "asserted"), 0),
    "clean": ("Backed by a tool", ("confirmed", "observed"), 0),
    "loop": ("Unchecked or failing", ("assumed", "hardened", "tried", "tried again"), 2),
    "critical": ("Refuted or broken", ("refuted", "broken"), 4),
    "diluted": ("Out of the window", ("evicted",), 3),
    "unknown": ("Let go", ("superseded", "lifted", "retracted", "invalidated", "overcome"), 1),
}
TROUBLE_WEIGHT = 3  # from this weight up, a belief is listed first
_COLOURS = {state: colour for colour, (_, states, _) in _STATE_GROUPS.items() for state in states}
_SECTIONS: dict[str, tuple[BeliefKind, ...]] = {
    "Goal and requirements": ("goal", "requirement"),
    "Rules": ("rule",),
    "Claims and assumptions": ("claim",),
    "Values": ("value",),
    "Facts": ("fact",),
    "Dead ends": ("dead_end",),
}


def _colour(state: str) -> str:
    return _COLOURS.get(state, "accent")


def _text_colour(state: str) -> str:
    """The state's colour for text. The amber of the lanes is too pale for text on white."""
    return "loop-ink" if _colour(state) == "loop" else _colour(state)


def _weight(state: str) -> int:
    return _STATE_GROUPS[_colour(state)][2]


def _state_chip(state: str | None) -> Element:
    return (
        parts.chip(state.capitalize(), _text_colour(state)) if state else span(".quiet")["not yet"]
    )


def lanes_card(report: RunReport, number: int, kind: str | None, offset: int) -> Element:
    run_links, count = RunLinks(report.id), len(report.turns)
    counts = Counter(belief.kind for belief in report.beliefs)
    kinds = [(None, f"All {counts.total():,}")] + [
        (name, f"{label}s {counts[name]:,}") for name, label in KINDS.items() if counts[name]
    ]
    beliefs = sorted(
        ((n, b) for n, b in enumerate(report.beliefs) if b.history and kind in (None, b.kind)),
        key=lambda pair: _lane_order(pair[1]),
    )
    offset = parts.clamp_offset(offset, LANES_PER_PAGE, len(beliefs))
    shown = beliefs[offset : offset + LANES_PER_PAGE]
    used = {_colour(change.state) for _, belief in shown for change in belief.history}
    compaction_turns = [audit.turn for audit in report.compactions][:MAX_MARKS]
    query: dict[str, object] = {"id": report.id, "turn": number, "kind": kind}
    return parts.card(
        "The life of each belief",
        parts.choices(
            (label, links.page("beliefs", **query | {"kind": name}), name == kind)
            for name, label in kinds
        ),
        div(".lanes")[
            div(".lane.axis")[
                span,
                div(".track")[
                    (
                        a(href=run_links.beliefs(tick), style=_left_style(tick, count))[f"{tick:,}"]
                        for tick in _ticks(count)
                    )
                ],
                span(".quiet")[f"At turn {number:,}"],
            ],
            (_lane(*pair, number, count, compaction_turns, run_links) for pair in shown),
        ],
        div(".legend")[
            div[
                (
                    parts.legend_entry(
                        parts.glyph("◆" if colour == "critical" else "●", f"var(--{colour})"),
                        meaning,
                    )
                    for colour, (meaning, _, _) in _STATE_GROUPS.items()
                    if colour in used
                ),
                compaction_turns
                and parts.legend_entry(parts.glyph("┊", "var(--ink)"), "Compaction"),
            ],
            parts.pager(offset, LANES_PER_PAGE, len(beliefs), "beliefs", query, "beliefs"),
        ],
        aside="Those in trouble first. Click one to follow it through the conversation",
    )


def _lane_order(belief: Belief) -> tuple[int, int, int, int]:
    # Facts go stale and attempts fail in every healthy run, so they come last.
    routine = belief.kind in ("fact", "dead_end")
    weight = max(_weight(change.state) for change in belief.history)
    return (
        routine,
        -weight * (weight >= TROUBLE_WEIGHT),
        list(KINDS).index(belief.kind),
        -len(belief.history),
    )


def _ticks(count: int) -> list[int]:
    steps = (digit * 10**power for power in range(9) for digit in (1, 2, 5))
    step = next(step for step in steps if count / step <= 12)
    return sorted({1, *range(step, count + 1, step)})


def _left_style(turn: float, count: int) -> str:
    return f"left:{(min(max(turn, 0.5), count + 0.5) - 0.5) / count:.2%}"


def _lane(
    index: int,
    belief: Belief,
    number: int,
    count: int,
    compaction_turns: list[int],
    run_links: RunLinks,
) -> Element:
    history = belief.history
    stops = {change: stop for stop, change in enumerate(history, 1)}
    if len(history) > MAX_MARKS:  # keep where the state changes, not each repeat of it
        history = [next(same) for _, same in groupby(history, lambda c: c.state)][:MAX_MARKS]
    ends = [*(change.turn for change in history[1:]), count + 0.5]
    return div(".lane")[
        div(".row", title=belief.text)[
            span(".kind")[KINDS[belief.kind]],
            a(".line", href=run_links.follow_belief(index))[belief.text],
        ],
        div(".track")[
            (span(".cut", style=_left_style(turn - 0.5, count)) for turn in compaction_turns),
            span(".cursor", style=_left_style(number, count)),
            (
                span(
                    class_=["stretch", {"faint": _colour(change.state) in ("diluted", "unknown")}],
                    style=f"{parts.tone(_colour(change.state))};{_left_style(change.turn, count)};"
                    f"width:{(end - max(change.turn, 0.5)) / count:.2%}",
                )
                for change, end in zip(history, ends, strict=True)
            ),
            (
                a(
                    class_=["dot", {"wrong": _colour(change.state) == "critical"}],
                    href=run_links.follow_belief(index, stops[change]),
                    style=f"{parts.tone(_colour(change.state))};{_left_style(change.turn, count)}",
                    title=f"{change.state.capitalize()} at turn {change.turn:,}",
                )
                for change in history
            ),
        ],
        div[_state_chip(belief.state_at(number))],
    ]


def state_card(report: RunReport, number: int) -> Element:
    run_links = RunLinks(report.id)
    sections = []
    for title, kinds in _SECTIONS.items():
        held = [
            (belief, change, index)
            for index, belief in enumerate(report.beliefs)
            if belief.kind in kinds
            and (change := next((c for c in reversed(belief.history) if c.turn <= number), None))
        ]
        held.sort(
            key=lambda pair: (pair[0].kind != "goal", _state_order(pair[1].state), -pair[1].turn)
        )
        rows = [
            li(class_={"let-go": _colour(change.state) == "unknown"})[
                parts.link(
                    run_links.follow_belief(index, belief.history.index(change) + 1),
                    belief.text,
                    class_="two-lines",
                ),
                div(".quiet")[
                    belief.speaker and f"{wording.clip(belief.speaker, 40)} · ",
                    belief.by_judge and "in the judge's words · ",
                    span(".state", style=parts.tone(_text_colour(change.state)))[change.state],
                    f" at turn {change.turn:,}" if change.turn else " from the start",
                ],
            ]
            for belief, change, index in held[:MAX_ITEMS]
        ]
        if rows:
            sections.append(_folded_list(title, rows, len(held)))
    return parts.card(
        f"What the agent was working from at turn {number:,}",
        div(".columns")[sections] if sections else parts.empty("Nothing had come up yet."),
    )


def _state_order(state: str) -> int:
    """A sort key: trouble first, and what was let go last."""
    return 1 if _colour(state) == "unknown" else -_weight(state)


def _folded_list(title: str, rows: Sequence[Node], total: int, colour: str = "ink") -> Element:
    more = rows[OPEN_ITEMS:]
    label = f"{len(more):,} more" if total == len(rows) else f"The next {len(more):,}"
    return section[
        h3(style=f"color:var(--{colour})")[title, span(".quiet")[f" {total:,}"]],
        ul(".items")[rows[:OPEN_ITEMS]] if rows else parts.empty("None"),
        more and details(".more")[summary[label], ul(".items")[more]],
    ]


def compactions_card(report: RunReport, number: int) -> Element | None:
    if not report.compactions:
        return None
    nearest = sorted(report.compactions, key=lambda audit: abs(audit.turn - number))
    shown = sorted(nearest[:MAX_COMPACTIONS], key=lambda audit: audit.turn)
    return parts.card(
        "What compaction kept and lost",
        [_compaction_details(audit, report, audit is nearest[0]) for audit in shown],
        aside=len(nearest) > len(shown) and f"The nearest {len(shown)} of {len(nearest):,}",
        id="compactions",
    )


def _compaction_details(audit: CompactionAudit, report: RunReport, unfolded: bool) -> Element:
    def listed(title: str, indexes: list[int], colour: str) -> Element:
        ranked = sorted(indexes, key=lambda index: list(KINDS).index(report.beliefs[index].kind))
        return _folded_list(title, list(map(row, ranked[:MAX_ITEMS])), len(indexes), colour)

    def row(index: int) -> Element:
        belief, quote = report.beliefs[index], quotes.get(index)
        return li[
            a(".two-lines", href=run_links.follow_belief(index))[belief.text],
            div(".quiet")[
                KINDS[belief.kind],
                quote
                and [
                    " · the summary says ",
                    a(".kept", href=run_links.conversation(audit.turn, quote=quote))[
                        quoted(quote.strip('"'))
                    ],
                ],
            ],
        ]

    run_links, quotes = RunLinks(report.id), dict(zip(audit.kept, audit.quotes, strict=False))
    counts = {"lost": audit.dropped, "kept": audit.kept, "unknown": audit.unknown}
    tally = ", ".join(f"{len(items):,} {name}" for name, items in counts.items() if items)
    is_judged = bool(audit.dropped or audit.kept)
    before, after = wording.tokens(audit.tokens_before), wording.tokens(audit.tokens_after)
    return details(".fold", open=unfolded)[
        summary[
            span(".name")[f"Turn {audit.turn:,}"],
            span(".line")[f"The window went from {before} to {after} tokens"],
            span(".quiet")[tally or "nothing to check"],
        ],
        div(".columns")[
            is_judged and listed("Lost", audit.dropped, "critical"),
            is_judged and listed("Kept", audit.kept, "clean"),
            audit.unknown and listed("The trace does not tell", audit.unknown, "unknown"),
            audit.hardened and listed("Turned from a guess into a fact", audit.hardened, "warning"),
        ],
    ]
