"""What a turn's window holds: the strip, where the rules sit, and its notable blocks."""

from __future__ import annotations

from htpy import Element, Node, a, button, details, div, li, ol, span, summary

from rotscope_analyzers.model import Category
from rotscope_analyzers.report import BlockState, TurnReport
from rotscope_analyzers.views.turn import Blocks, BlockView, RulePlace, Segment, TurnView
from rotscope_dashboard import links, wording
from rotscope_dashboard.links import RunLinks
from rotscope_dashboard.panels import parts

OPEN_RULES = 4  # before the rest are folded
PIN_ROOM = 0.02  # pins nearer than this share of the strip are merged
LABEL_ROOM = 0.25  # the share of the strip that the unattributed part needs for its label
DEAD_STATES: dict[BlockState, str] = {
    "duplicate": "The same text is elsewhere in the window",
    "superseded": "It was read again or edited since",
    "junk": "It carries next to no information",
    "refuted": "It holds a belief that was refuted",
}


def turn_facts(turn: TurnReport) -> Element:
    size = f"{wording.tokens(turn.input_tokens, turn.tokens_estimated)} tokens in"
    if turn.window_limit:
        size += f", {wording.percent(turn.input_tokens / turn.window_limit)} of the limit"
    return parts.facts(
        turn.abandoned and parts.chip("Abandoned by a rewind"),
        turn.error and parts.chip(f"Failed: {wording.clip(turn.error, 80)}", "critical"),
        size,
        turn.cache_read_tokens and f"{wording.tokens(turn.cache_read_tokens)} cached",
        f"{wording.tokens(turn.output_tokens, turn.output_estimated)} out",
        turn.cost_usd is not None
        and wording.dollars(turn.cost_usd, turn.tokens_estimated or turn.output_estimated),
        turn.purity is not None and f"{wording.percent(turn.purity)} purity",
        turn.model,
        wording.format_time(turn.started_at),
        _locator(turn.locator),
    )


def _locator(locator: str) -> Node:
    """Where the turn is in its trace: a line number as text, a span's id as a button to copy it."""
    if not locator.startswith("span "):
        return locator
    return [
        span("#span-id", hidden=True)[locator.removeprefix("span ")],
        button(".button.bare", type="button", data_copy="span-id")["Copy the span's id"],
    ]


def window_card(view: TurnView, run_links: RunLinks) -> Element:
    composition = view.turn.composition
    unattributed_share = composition.get("unattributed", 0) / max(view.turn.input_tokens, 1)
    shown = sum(segment.tokens for segment in view.strip) or 1
    return parts.card(
        "The window, in order",
        _pins(view.rules, unattributed_share),
        div(".strip")[
            span(".unseen", style=f"{parts.tone('unattributed')};flex:{unattributed_share:.5f}")[
                unattributed_share > LABEL_ROOM and "Counted by the provider, but not in the trace"
            ]
            if unattributed_share
            else None,
            (
                _segment(s, s.tokens / shown * (1 - unattributed_share), view, run_links)
                for s in view.strip
            ),
        ],
        div(".legend")[
            div[
                (
                    parts.legend_entry(
                        parts.swatch(name),
                        label,
                        span(".quiet")[wording.tokens(composition[name], estimated=True)],
                    )
                    for name, label in wording.CATEGORIES.items()
                    if composition.get(name)
                ),
                view.dead.count > 0 and parts.legend_entry(span(".swatch.dead"), "Dead"),
            ]
        ],
        _rules(view, run_links),
        aside="Oldest on the left. Click a block to read it" if view.strip else None,
    )


def block_name(category: Category, name: str | None, subject: str = "") -> str:
    if subject:
        return f"{block_name(category, name)}: {subject}"
    if name and category in ("tool_calls", "tool_results"):
        return f"{'Call to' if category == 'tool_calls' else 'Result of'} {name}"
    return f"{wording.CATEGORIES[category]}: {name}" if name else wording.CATEGORIES[category]


def state_chip(state: BlockState) -> Element | None:
    if state == "live":
        return None
    colour = "critical" if state == "refuted" else "warning"
    return parts.chip(state.capitalize(), colour, DEAD_STATES[state])


def _segment(segment: Segment, share: float, view: TurnView, run_links: RunLinks) -> Element:
    hint = [
        block_name(segment.category, segment.name, segment.subject),
        f"turn {segment.turn:,}",
        f"{wording.tokens(segment.tokens, estimated=True)} tokens",
        *([f"with {segment.blocks - 1:,} smaller blocks"] if segment.blocks > 1 else []),
        *([segment.state] if segment.state != "live" else []),
    ]
    return a(
        href=run_links.turn(view.turn.number, segment.block_id),
        class_={"dead": segment.state != "live"},
        style=f"{parts.tone(segment.category)};flex:{share:.5f}",
        title=", ".join(hint),
        tabindex=-1,
    )


def _pins(rules: list[RulePlace], unattributed_share: float) -> Element | None:
    """Markers above the strip, where the rules stand in the window."""
    placed = sorted(
        (unattributed_share + rule.position * (1 - unattributed_share), number)
        for number, rule in enumerate(rules, 1)
        if rule.position is not None
    )
    pins: list[tuple[float, list[int]]] = []
    for position, number in placed:
        if pins and position - pins[-1][0] < PIN_ROOM * min(len(pins[-1][1]) + 1, 3):
            pins[-1][1].append(number)
        else:
            pins.append((position, [number]))
    if not pins:
        return None
    return div(".pins")[
        (
            span(
                class_=["pin", {"flipped": position > 0.9}],
                style=f"left:{position:.2%};{_rule_style(rules[min(numbers) - 1])}",
            )[_pin_label(sorted(numbers))]
            for position, numbers in pins
        )
    ]


def _pin_label(numbers: list[int]) -> str:
    if len(numbers) > 3:
        return f"{len(numbers)} rules"
    return f"Rule{'s' if numbers[1:] else ''} {', '.join(map(str, numbers))}"


def _rule_style(rule: RulePlace) -> str:
    return parts.tone("muted" if rule.state == "stated" else "critical")


def _rules(view: TurnView, run_links: RunLinks) -> Node:
    rows = [
        li(style=_rule_style(rule))[
            span(".number")[f"Rule {number}"],
            parts.link(
                run_links.conversation(rule.stated_turn, rule.block_id, rule.text),
                rule.text,
                class_="line",
            ),
            rule.state != "stated" and parts.chip(rule.state.capitalize(), "critical"),
            span(".quiet")[_rule_place(rule)],
        ]
        for number, rule in enumerate(view.rules, 1)
    ]
    more = rows[OPEN_RULES:]
    return [
        rows and ol(".rules")[rows[:OPEN_RULES]],
        more
        and details(".more")[summary[wording.counted(len(more), "more rule")], ol(".rules")[more]],
    ]


def _rule_place(rule: RulePlace) -> str:
    if rule.depth is None:
        return "not in the window"
    return f"{wording.tokens(rule.depth, estimated=True)} tokens from the end"


def block_lists(view: TurnView, run_links: RunLinks) -> list[Element]:
    since = " since the last turn" if view.turn.number > 1 else ""
    lists = [
        ("entered", f"Entered{since}", view.entered, "Nothing entered."),
        ("left", "Left the window", view.left, "Nothing left."),
        ("dead", "Dead blocks", view.dead, "No duplicate, superseded, junk or refuted block."),
        ("largest", "Largest blocks", view.largest, "The trace holds none of this window."),
    ]
    return [_block_list(*each, view, run_links) for each in lists]


def _block_list(
    name: str, title: str, blocks: Blocks, empty_text: str, view: TurnView, run_links: RunLinks
) -> Element:
    if not blocks.count:
        return parts.card(title, aside=empty_text)
    size = wording.tokens(blocks.tokens, estimated=True)
    whole = links.page("turn", id=view.run_id, turn=view.turn.number, all=name)
    return parts.card(
        title,
        div(".blocks")[(_block_row(block, view, run_links) for block in blocks.top)],
        len(blocks.top) < blocks.count
        and a(".show-all", href=f"{whole}#{name}")[f"Show all {blocks.count:,}"],
        aside=f"{wording.counted(blocks.count, 'block')}, {size} tokens",
        id=name,
    )


def _block_row(block: BlockView, view: TurnView, run_links: RunLinks) -> Element:
    return a(href=run_links.turn(view.turn.number, block.id))[
        div(".row")[
            parts.swatch(block.category),
            span(".line.name")[block_name(block.category, block.name, block.subject)],
            state_chip(block.state),
            span(".quiet")[f"turn {block.turn:,} · {wording.tokens(block.tokens, True)}"],
        ],
        div(".line.preview")[block.text],
    ]
