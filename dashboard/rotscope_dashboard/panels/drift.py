"""The Fleet page's card of what changed, and of what was compared to find out."""

from __future__ import annotations

from collections.abc import Callable
from itertools import groupby

from htpy import Element, Node, a, div, li, span, strong, ul

from rotscope_analyzers.statistics import MIN_RUNS
from rotscope_analyzers.views.drift import SIDE_DAYS, Dimension, RateChange, RunGroup
from rotscope_analyzers.views.fleet import FleetView
from rotscope_dashboard import wording
from rotscope_dashboard.panels import parts

RunsLink = Callable[..., str]  # from the terms of a figure to the list of its runs

_DIMENSIONS: dict[Dimension, str] = {"version": "Versions", "day": "Days", "model": "Models"}


def card(view: FleetView, runs_link: RunsLink) -> Element:
    order = list(dict.fromkeys(map(_comparison_key, view.changes)))
    ranked = sorted(view.changes, key=lambda change: order.index(_comparison_key(change)))
    return parts.card(
        "What changed",
        ul(".changes")[
            (
                _comparison_item(list(same), runs_link)
                for _, same in groupby(ranked, _comparison_key)
            )
        ],
        div(".compared")[
            (
                [span(".label")[name], span[_what_was_compared(view, dimension)]]
                for dimension, name in _DIMENSIONS.items()
            )
        ],
        aside="At 95% confidence, taking all the comparisons together",
    )


def headline(change: RateChange) -> str:
    way = "rose" if change.difference.estimate > 0 else "fell"
    return f"{wording.term(change.kind)} {way} {_where(change)}"


def _where(change: RateChange) -> str:
    return f"on {wording.days(change.day)}" if change.day else f"with {change.after.name}"


def _comparison_key(change: RateChange) -> tuple[object, ...]:
    return change.dimension, change.before.name, change.after.name, change.difference.estimate > 0


def _comparison_item(changes: list[RateChange], runs_link: RunsLink) -> Element:
    """One list item for the changes between the same two groups, in the same direction."""
    first = changes[0]
    worse = first.difference.estimate > 0
    after, before = first.after.name, first.before.name
    if first.day:
        title = f"A step {_where(first)}: {wording.days(after)} against {wording.days(before)}"
    else:
        title = f"{after} against {before}"
    return li[
        parts.chip("Worse" if worse else "Better", "critical" if worse else "clean"),
        div[strong[title], (_rates(change, runs_link) for change in changes)],
    ]


def _rates(change: RateChange, runs_link: RunsLink) -> Element:
    def side(group: RunGroup) -> Node:
        hits, total = group.count(change.kind)
        terms = "judged", f"{change.dimension}:{group.name}"
        return [
            strong[wording.percent(hits / total)],
            " (",
            a(href=runs_link(*terms, f"finding:{change.kind}"))[f"{hits:,}"],
            " of ",
            a(href=runs_link(*terms))[wording.counted(total, "run")],
            ")",
        ]

    low, high = sorted(abs(100 * end) for end in (change.difference.low, change.difference.high))
    way = "Up" if change.difference.estimate > 0 else "Down"
    return div[
        f"{wording.term(change.kind)}: ",
        side(change.after),
        " against ",
        side(change.before),
        span(".quiet")[f". {way} by {low:.0f} to {high:.0f} points."],
    ]


def _what_was_compared(view: FleetView, dimension: Dimension) -> str:
    if dimension not in view.compared:
        return f"Not compared: too little data. It takes {MIN_RUNS} runs on each side."
    if dimension == "day":
        days = view.groups["day"]
        span_text = wording.days(f"{days[0].name} to {days[-1].name}")
        what = f"Each day of {span_text} as a step, with up to {SIDE_DAYS} days on each side"
    else:
        pairs = [pair for pair in view.comparisons if pair.dimension == dimension]
        what = "; ".join(f"{pair.after.name} against {pair.before.name}" for pair in pairs)
        if dimension == "model" and len(pairs) > 2:
            what = f"Each of {len(pairs)} others against the commonest, {pairs[0].before.name}"
    if not any(change.dimension == dimension for change in view.changes):
        return f"{what}. No rate differs by more than chance allows."
    caveat = " Runs that had different tasks can differ for that reason alone."
    return f"{what}.{caveat * (dimension != 'version')}"
