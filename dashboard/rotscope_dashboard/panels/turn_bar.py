"""Moving from turn to turn, on the Turn and Beliefs pages."""

from __future__ import annotations

from collections.abc import Callable

from htpy import Element, Node, div, h2, input, section, span

from rotscope_analyzers.report import Onset, Verdict
from rotscope_analyzers.views.summary import ROTTEN
from rotscope_dashboard.panels import parts


def turn_bar(
    number: int,
    count: int,
    verdict: Verdict,
    onset: Onset | None,
    href: Callable[[int | str], str | None],
    details: Node = None,
) -> Element:
    """A slider and buttons to move from turn `number` of `count`. `href` gives a turn's link."""
    start = (onset.turn - 1) / max(count - 1, 1) if onset and verdict in ROTTEN else 1
    jumps = {onset.symptom_turn: "First visible", onset.turn: "Onset"} if onset else {}
    return section(".card.turn-bar", style=f"{parts.tone(verdict)};--onset:{start:.2%}")[
        div(".controls")[
            h2["Turn ", span(".scrubbed")[f"{number:,}"], span(".quiet")[f" of {count:,}"]],
            parts.link(href(number - 1) if number > 1 else None, "Previous", class_="button"),
            parts.link(href(number + 1) if number < count else None, "Next", class_="button"),
            input(
                type="range",
                min=1,
                max=count,
                value=number,
                aria_label="Turn",
                data_turn_link=href("TURN"),
            ),
            (
                parts.link(href(turn), f"{name}: {turn:,}", class_="button")
                for turn, name in sorted(jumps.items())
            ),
        ],
        details,
    ]
