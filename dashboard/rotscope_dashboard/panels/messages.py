"""The text of a turn: its messages, one block in full, the diff and the answer to blame."""

from __future__ import annotations

from collections.abc import Sequence

from htpy import Element, Node, a, del_, details, div, ins, li, ol, p, pre, span, summary

from rotscope_analyzers.report import Candidate
from rotscope_analyzers.views.attempts import AttemptDiff, Change
from rotscope_analyzers.views.block_text import find_quote, unpacked
from rotscope_analyzers.views.summary import RunSummary
from rotscope_analyzers.views.turn import PAGE, BlockView, TurnView
from rotscope_collector.responses import BlockPage
from rotscope_dashboard import links, wording
from rotscope_dashboard.links import RunLinks
from rotscope_dashboard.panels import chains, parts, window

FOLD_CHARS = 700
FOLD_LINES = 12
MIN_MARK_CHARS = 8  # a shorter piece of a quote would match by chance


def findings_and_events(
    view: TurnView, run_links: RunLinks, children: Sequence[RunSummary]
) -> Element | None:
    """The findings, events and sub-agents of this turn, a line each until opened."""
    number = view.turn.number
    rows = [
        details(".fold")[
            summary[
                parts.chip(wording.term(finding.kind), finding.severity),
                span(".line")[finding.summary],
                span(".quiet")[
                    "shows here"
                    if finding.turn == number
                    else "begins here"
                    if finding.origin_turn == number
                    else wording.turn_span(finding.origin_turn, finding.last_turn)
                ],
            ],
            chains.finding_chain(finding, run_links, current_turn=number),
        ]
        for finding in view.findings
    ]
    rows += [
        details(".fold")[
            summary[parts.chip(wording.term(event.kind)), span(".line")[event.summary]],
            div(".trigger")[
                div[event.summary],
                event.trigger is not None
                and chains.quotation(
                    event.trigger.speaker,
                    event.trigger.quote,
                    [
                        "Brought about in ",
                        parts.turn_link(
                            run_links,
                            event.trigger.turn,
                            event.trigger.block_id,
                            event.trigger.quote,
                        ),
                    ],
                ),
                event.kind == "compaction"
                and parts.link(f"{run_links.beliefs(number)}#compactions", "What it kept and lost"),
            ],
        ]
        for event in view.events
    ]
    rows += [
        div(".fold.row.child")[
            parts.chip(
                f"{wording.RUN_KINDS.get(child.kind, 'Part')}: {child.verdict}", child.verdict
            ),
            a(".line", href=run_links.run(child.id))[wording.title(child.task)],
        ]
        for child in children
        if child.parent_turn == number
    ]
    return div(".card.flush")[rows] if rows else None


def no_text_notice() -> Element:
    return parts.notice(
        "The trace holds no message of this turn",
        p[
            "Only its token counts were recorded. ",
            a(href=links.page("connect"))["Capture content"],
        ],
    )


def message_list(view: TurnView, run_links: RunLinks, focus: int | None) -> Element:
    quotes = [evidence.quote for finding in view.findings for evidence in finding.evidence]
    query: dict[str, object] = {"id": view.run_id, "turn": view.turn.number}
    return parts.card(
        "Messages",
        [_message(block, view, run_links, quotes, block.id == focus) for block in view.messages],
        parts.pager(view.offset, PAGE, view.message_count, "turn", query, "messages"),
        aside="Newest first. Select words to trace them back",
    )


def _message(
    block: BlockView, view: TurnView, run_links: RunLinks, quotes: list[str], focused: bool
) -> Element:
    is_this_turn = block.turn == view.turn.number
    text = unpacked(block.text) if block.category == "tool_calls" else block.text
    content = _marked(text, quotes)
    long = len(text) > FOLD_CHARS or text.count("\n") > FOLD_LINES
    blame = links.page("turn", id=view.run_id, turn=max(block.turn, view.turn.number))
    return details(
        class_=["message", {"own": is_this_turn, "focus": focused}],
        id=f"block-{block.id}",
        style=parts.tone(block.category),
        open=focused or not long or (is_this_turn and len(content) > 1),
    )[
        summary[
            div(".row")[
                span(".line.name")[window.block_name(block.category, block.name, block.subject)],
                block.is_error and parts.chip("Error", "critical"),
                block.injected and parts.chip("Injected", hint="Written by the framework"),
                window.state_chip(block.state),
                span(".quiet")[
                    "this turn" if is_this_turn else f"turn {block.turn:,}",
                    f" · {wording.tokens(block.tokens, estimated=True)} tokens",
                ],
            ],
            div(".preview")[text[:FOLD_CHARS]],
        ],
        pre(".text", data_blame=blame)[content]
        if text.strip()
        else div(".quiet")["Its text was not captured." if block.hidden else "Empty"],
        block.chars > len(block.text)
        and a(href=run_links.turn(view.turn.number, block.id))[
            f"Read all {block.chars:,} characters"
        ],
    ]


def _marked(text: str, quotes: Sequence[str]) -> list[Node]:
    """The text, with the words that findings quote highlighted."""
    pieces = {piece.strip() for quote in quotes for piece in quote.split("…")}
    spans = (span for p in pieces if len(p) >= MIN_MARK_CHARS for span in find_quote(text, p))
    return parts.marked(text, spans)


def block_card(block: BlockPage, view: TurnView) -> Element:
    def from_character(start: int | None) -> str:
        return links.page(
            "turn", id=view.run_id, turn=view.turn.number, block=block.id, start=start
        )

    end = block.offset + len(block.text)
    blame = links.page("turn", id=view.run_id, turn=max(block.turn, view.turn.number))
    return div(".focus")[
        parts.card(
            window.block_name(block.category, block.name),
            pre(".text.tall", data_blame=blame)[block.text]
            if block.chars
            else parts.empty("It holds no text."),
            len(block.text) < block.chars
            and div(".pager")[
                span[f"Characters {block.offset + 1:,}–{end:,} of {block.chars:,}"],
                parts.link(from_character(None) if block.offset else None, "Top", class_="button"),
                parts.link(
                    from_character(end) if end < block.chars else None, "Next", class_="button"
                ),
            ],
            aside=[
                parts.turn_link(RunLinks(view.run_id), block.turn),
                a(".button.small", href=RunLinks(view.run_id).turn(view.turn.number))["Close"],
            ],
        )
    ]


def attempt_card(attempt: AttemptDiff | None, run_links: RunLinks) -> Element:
    title = "Previous attempt"
    if attempt is None:
        return parts.card(title, aside="No earlier turn tried anything like this.")
    what = f"call to {attempt.tool}" if attempt.tool else "reply"
    result = {True: " The result was the same.", False: " The result differed.", None: ""}
    return parts.card(
        title,
        div[
            f"The same {what}, word for word." if attempt.identical else f"A similar {what}.",
            result[attempt.same_result],
            attempt.clipped and " Only the beginnings are compared.",
        ],
        not attempt.identical and _diff(attempt.pieces),
        attempt.result_pieces and [div(".label.diff")["Result"], _diff(attempt.result_pieces)],
        aside=parts.link(
            run_links.turn(attempt.previous_turn), f"Turn {attempt.previous_turn:,}", class_="turn"
        ),
    )


def _diff(pieces: Sequence[tuple[Change, str]]) -> Element:
    tags = {"same": span, "removed": del_, "added": ins}
    return pre(".text.diff")[(tags[change][text] for change, text in pieces)]


def blame_answer(candidates: Sequence[Candidate], run_links: RunLinks, phrase: str) -> Element:
    if not candidates and phrase:
        return parts.empty("These words do not occur up to this turn. Try a value or a name.")
    if not candidates:
        return parts.empty("Nothing earlier in the run leads to this. Try a value or a name in it.")
    return ol(".chain.candidates.focus", style=parts.tone("accent"))[
        (
            li[
                div(".step")[
                    parts.turn_link(run_links, candidate.turn, candidate.block_id, candidate.quote),
                    span(".role")["most likely" if index == 0 else None],
                ],
                chains.quotation(candidate.speaker, candidate.quote, candidate.reason),
            ]
            for index, candidate in enumerate(candidates)
        )
    ]
