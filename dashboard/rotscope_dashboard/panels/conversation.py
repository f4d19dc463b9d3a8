"""A run as a chat: what was said in full, calls and context folded, and notes in the margin."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby

from htpy import Element, Node, a, details, div, nav, p, pre, section, span, summary

from rotscope_analyzers.report import Finding, TimelineEvent, TurnReport
from rotscope_analyzers.views.conversation import PAGE_TURNS, ConversationEntry, ConversationView
from rotscope_analyzers.views.summary import RunSummary
from rotscope_dashboard import links, wording
from rotscope_dashboard.links import RunLinks
from rotscope_dashboard.panels import parts

OPEN_CHARS = 2500  # a longer message is folded
OPEN_LINES = 40
MOST_NOTES = 4  # in the margin of one turn, before the rest are folded
_SPEAKERS = {"user": "User", "assistant": "Agent"}
_DIVIDERS = ("compaction", "rewind")


def transcript(
    view: ConversationView, run_links: RunLinks, children: Sequence[RunSummary]
) -> Element:
    entries: dict[int, list[ConversationEntry]] = defaultdict(list)
    for entry in view.entries:
        entries[entry.turn].append(entry)
    return section(".card.chat")[
        (
            [
                (_divider(e, view, run_links) for e in view.events if _is_divider_before(e, turn)),
                _turn_row(turn, entries[turn.number], view, run_links, children),
            ]
            for turn in view.turns
        )
    ]


def page_links(view: ConversationView, count: int, query: dict[str, object]) -> tuple[Node, Node]:
    """The links to the page before and the page after."""
    first, last = view.turns[0].number, view.turns[-1].number

    def to(turn: int, label: str) -> Element:
        href = links.page("conversation", **query, turn=turn)
        return nav(".onward")[a(".button", href=href)[label]]

    earlier = f"Earlier: {wording.turn_span(max(first - PAGE_TURNS, 1), first - 1)}"
    later = f"Read on: {wording.turn_span(last + 1, min(last + PAGE_TURNS, count))}"
    end = p(".onward.quiet")["The end of the run"]
    return first > 1 and to(first - 1, earlier), to(last + 1, later) if last < count else end


def _is_divider_before(event: TimelineEvent, turn: TurnReport) -> bool:
    return event.turn == turn.number and event.kind in _DIVIDERS


def _divider(event: TimelineEvent, view: ConversationView, run_links: RunLinks) -> Element:
    audited = event.kind == "compaction" and any(c.turn == event.turn for c in view.compactions)
    return div(".divider")[
        span[
            event.summary,
            audited
            and [
                " ",
                a(href=f"{run_links.beliefs(event.turn)}#compactions")["What it kept and lost"],
            ],
        ]
    ]


def _turn_row(
    turn: TurnReport,
    entries: list[ConversationEntry],
    view: ConversationView,
    run_links: RunLinks,
    children: Sequence[RunSummary],
) -> Element:
    number, focus = turn.number, view.focus
    is_target = focus is not None and focus.turn == number
    block = focus.block_id if focus and is_target else None
    notes = list(_margin_notes(number, view, run_links, children))
    more = notes[MOST_NOTES:]
    hint = f"Open the window of turn {number:,}: {wording.tokens(turn.input_tokens)} tokens"
    return div(
        class_=[
            "exchange",
            {"sought": is_target, "focus": is_target and block is None, "faded": turn.abandoned},
        ],
        id=f"turn-{number}",
        data_turn=number,
    )[
        a(".count", href=run_links.turn(number), title=hint)[f"{number:,}"],
        div(".said", data_blame=run_links.turn(number))[
            turn.abandoned and div(".quiet")["Abandoned by a rewind"],
            _entries(entries, run_links, block),
            not entries and div(".quiet")["The trace holds no message of this turn"],
            turn.error and div(".failure")[f"The call failed: {wording.clip(turn.error, 300)}"],
        ],
        div(".margin")[
            notes[:MOST_NOTES], more and details(".more")[summary[f"{len(more):,} more"], more]
        ],
    ]


def _entries(
    entries: list[ConversationEntry], run_links: RunLinks, focus: int | None
) -> Iterator[Element]:
    results: dict[int | None, list[ConversationEntry]] = defaultdict(list)
    for entry in entries:
        results[entry.call].append(entry)
    for kind, group in groupby(results.pop(None, []), _kind):
        if kind == "context":
            yield _context(list(group), run_links, focus)
        elif kind == "call":
            yield from (_call(call, results[call.id], run_links, focus) for call in group)
        else:
            yield from (
                _message(entry, run_links, focus) for entry in group if entry.chars or entry.hidden
            )


def _kind(entry: ConversationEntry) -> str:
    if entry.category in _SPEAKERS and not entry.injected:
        return "speech"
    return "call" if entry.category == "tool_calls" else "context"


def _message(entry: ConversationEntry, run_links: RunLinks, focus: int | None) -> Element:
    name, text = span(".label")[_SPEAKERS[entry.category]], _text(entry, run_links, focus, "prose")
    style = parts.tone(entry.category)
    if entry.chars <= OPEN_CHARS and entry.text.count("\n") <= OPEN_LINES:
        return div(class_=["speech", entry.category], style=style)[name, text]
    return details(class_=["speech", entry.category], style=style, **_fold_attributes([entry]))[
        summary[
            name,
            div(".opening")[entry.text[:OPEN_CHARS].strip()],
            span(".unfold")[f"Unfold {wording.tokens(entry.tokens, estimated=True)} tokens"],
        ],
        text,
    ]


def _call(
    call: ConversationEntry,
    results: list[ConversationEntry],
    run_links: RunLinks,
    focus: int | None,
) -> Element:
    rejected = any(result.rejected for result in results)
    failed = not rejected and any(result.is_error for result in results)
    return _folded(
        [call, *results],
        [span(".name")[call.name or "Call"], " ", span(".subject")[call.subject]],
        [
            failed and parts.chip("Failed", "critical"),
            rejected and parts.chip("Refused", "warning"),
            not results and span(".quiet")["no result"],
        ],
        [
            _text(call, run_links, focus),
            [(div(".label")["Result"], _text(result, run_links, focus)) for result in results],
        ],
    )


def _context(entries: list[ConversationEntry], run_links: RunLinks, focus: int | None) -> Element:
    """One fold for adjacent entries that nobody said: prompts, tools, reasoning and the like."""
    names = dict.fromkeys(_category(entry) for entry in entries)
    lone = entries[0] if len(entries) == 1 else None
    last = entries[-1]
    about = (
        wording.clip(last.name or last.text, 160) if lone or last.category == "reasoning" else ""
    )
    return _folded(
        entries,
        [span(".kind")[", ".join(names)], " ", span(".about")[about]],
        None,
        [
            (
                not lone and div(".label")[_category(entry), entry.name and f": {entry.name}"],
                _text(entry, run_links, focus),
            )
            for entry in entries
        ],
    )


def _category(entry: ConversationEntry) -> str:
    is_framework = entry.injected and entry.category in _SPEAKERS
    return "From the framework" if is_framework else wording.CATEGORIES[entry.category]


def _folded(entries: list[ConversationEntry], title: Node, chips: Node, content: Node) -> Element:
    size = sum(entry.tokens for entry in entries)
    return details(".fold.folded", **_fold_attributes(entries))[
        summary[
            span(".line")[title],
            chips,
            size > 0 and span(".quiet")[f"{wording.tokens(size, estimated=True)} tokens"],
        ],
        content,
    ]


def _fold_attributes(entries: list[ConversationEntry]) -> dict[str, str | bool]:
    return {"id": f"fold-{entries[0].id}", "data-marked": any(entry.marks for entry in entries)}


def _text(
    entry: ConversationEntry, run_links: RunLinks, focus: int | None, css_class: str = "text"
) -> Element:
    cut_before, cut_after = entry.start > 0, entry.start + len(entry.text) < entry.chars
    words = parts.marked(entry.text, entry.marks)
    return div(class_=["entry", {"focus": entry.id == focus}], id=f"block-{entry.id}")[
        pre(class_=css_class)["… " * cut_before, words, " …" * cut_after]
        if entry.text.strip()
        else div(".quiet")["Its text was not captured." if entry.hidden else "Empty"],
        (cut_before or cut_after)
        and a(href=run_links.turn(entry.turn, entry.id))[f"Read all {entry.chars:,} characters"],
    ]


def _margin_notes(
    number: int, view: ConversationView, run_links: RunLinks, children: Sequence[RunSummary]
) -> Iterator[Element]:
    for finding in view.findings:
        if finding.turn == number:
            yield _finding(finding, run_links)
        elif finding.severity != "info" and finding.origin_turn == number:
            shows = ["It shows at ", parts.turn_link(run_links, finding.turn)]
            yield _note(finding.severity, f"{wording.term(finding.kind)} begins here", shows)
        elif finding.severity != "info" and finding.closed_turn == number:
            what = [f"{wording.term(finding.kind)} of ", parts.turn_link(run_links, finding.turn)]
            yield _note("recovered", "Got past it", what)
    for child in children:
        if child.parent_turn == number:
            task = a(".two-lines", href=RunLinks(child.id).conversation())[
                wording.title(child.task)
            ]
            role = wording.RUN_KINDS.get(child.kind, "Part")
            colour = "info" if child.verdict == "clean" else child.verdict
            yield _note(colour, f"{role}: {child.verdict}", task)


def _finding(finding: Finding, run_links: RunLinks) -> Element:
    steps = [
        a(href=run_links.conversation(each.turn, each.block_id, each.quote))[
            f"{each.label or 'turn'} {each.turn:,}".capitalize()
        ]
        for each in finding.evidence
    ]
    is_note = finding.severity == "info"
    return _note(
        finding.severity,
        wording.term(finding.kind),
        [
            div(class_={"two-lines": is_note}, title=is_note and finding.summary)[finding.summary],
            None if is_note else parts.facts(*steps),
        ],
    )


def _note(colour: str, title: str, content: Node) -> Element:
    return div(".note", style=parts.tone(colour))[div(".name")[title], content]
