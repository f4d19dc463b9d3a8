"""The rot timeline. Four lanes share the turn axis: findings, the window, events and purity."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import plotly.graph_objects as go

from rotscope_analyzers.model import Category
from rotscope_analyzers.report import EventKind, RunReport, TimelineEvent, TurnReport
from rotscope_dashboard import wording
from rotscope_dashboard.figures import marks
from rotscope_dashboard.figures.base import GRID, LINE, MUTED, colour, figure, plain
from rotscope_dashboard.links import RunLinks

MAX_BARS = 120  # past this, bars are thinner than their gaps and the window is drawn as an area
MAX_POINTS = 2500
EVENT_SLOTS = 70  # marks that fit side by side
MAX_LIMIT_OVER_PEAK = 2  # a higher limit is not drawn, since it would flatten the window
LANE_HEIGHTS = {"purity": 36, "events": 24, "window": 216, "findings": 62}  # bottom first, in px
LANE_GAP = 8
MARGIN = {"l": 60, "r": 16, "t": 4, "b": 26}

# Plotly's symbol, and the character that stands for it in the legend.
EVENT_SYMBOLS: dict[EventKind, tuple[str, str]] = {
    "compaction": ("diamond", "◆"),
    "eviction": ("triangle-down", "▼"),
    "rewind": ("triangle-left", "◀"),
    "error": ("x", "✖"),
    "skill_load": ("star", "★"),
    "memory_write": ("square", "■"),
    "memory_read": ("square-open", "□"),
    "retrieval": ("circle", "●"),
}
_EVENT_CATEGORIES: dict[EventKind, Category] = {
    "skill_load": "skills",
    "memory_read": "memory",
    "memory_write": "memory",
    "retrieval": "retrieved",
}


def event_colour(kind: EventKind) -> str:
    return colour(_EVENT_CATEGORIES.get(kind, "poisoned" if kind == "error" else "ink"))


def categories(turns: Sequence[TurnReport]) -> list[Category]:
    present = {name for turn in turns for name, count in turn.composition.items() if count}
    return [name for name in wording.CATEGORIES if name in present]


def timeline(report: RunReport, links: RunLinks) -> go.Figure:
    turns = _thinned(report.turns)
    peak = max(max(turn.input_tokens for turn in turns), 1)
    limits = [turn.window_limit for turn in turns if turn.window_limit]
    limit = limits[-1] if limits and limits[-1] <= peak * MAX_LIMIT_OVER_PEAK else None
    has_data = {
        "purity": report.verdict != "unknown" and any(turn.purity is not None for turn in turns),
        "events": bool(report.events),
        "window": True,
        "findings": bool(marks.shown_findings(report)),
    }
    domains, height = _lane_domains([lane for lane in LANE_HEIGHTS if has_data[lane]])
    traces = [*_category_traces(turns), _turn_hover(turns)]
    axes: dict[str, Any] = {
        "yaxis": GRID
        | {
            "domain": domains["window"],
            "range": [0, max(peak, limit or 0) * 1.12],
            "tickformat": "~s",
            "nticks": 5,
        }
    }
    labels = marks.band_labels(report)
    if has_data["purity"]:
        traces += _purity_traces(turns)
        axes["yaxis2"] = _lane_axis(domains["purity"], (0, 1.05), "Purity")
        labels.append(marks.purity_label(turns))
    if has_data["events"]:
        traces.append(_event_trace(report))
        axes["yaxis3"] = _lane_axis(domains["events"], (0, 1), "Events")
    if has_data["findings"]:
        traces += marks.arcs(report, links)
        axes["yaxis4"] = _lane_axis(domains["findings"], (-0.2, 1.3), "Findings")
        labels += marks.onset_label(report) + marks.finding_labels(report)
    shapes = marks.shapes(report)
    if limit:
        shapes.append(marks.limit_line(limit))
        labels.append(marks.limit_label(report, limit))
    return figure(
        height + MARGIN["t"] + MARGIN["b"],
        traces,
        margin=MARGIN,
        barmode="stack",
        bargap=0.14,
        hovermode="x",
        dragmode="zoom",
        shapes=shapes,
        annotations=labels,
        xaxis=_turn_axis(len(report.turns)),
        **axes,
    )


def _thinned(turns: list[TurnReport]) -> list[TurnReport]:
    """Every turn, or in a very long run the largest of each stretch."""
    step = -(-len(turns) // MAX_POINTS)
    stretches = (turns[start : start + step] for start in range(0, len(turns), step))
    return [max(stretch, key=lambda turn: turn.input_tokens) for stretch in stretches]


def _lane_domains(lanes: list[str]) -> tuple[dict[str, tuple[float, float]], int]:
    """Each lane's bottom and top as shares of the height, and that height in pixels."""
    height = sum(LANE_HEIGHTS[lane] + LANE_GAP for lane in lanes)
    domains, bottom = {}, 0
    for lane in lanes:
        domains[lane] = (bottom / height, (bottom + LANE_HEIGHTS[lane]) / height)
        bottom += LANE_HEIGHTS[lane] + LANE_GAP
    return domains, height


def _lane_axis(domain: tuple[float, float], span: tuple[float, float], name: str) -> dict[str, Any]:
    return GRID | {
        "domain": domain,
        "range": span,
        "showgrid": False,
        "tickvals": [0.5 if span[0] == 0 else 0.1],
        "ticktext": [name],
    }


def _turn_axis(count: int) -> dict[str, Any]:
    return {
        "range": [0.5, count + 0.5],
        "minallowed": 0.5,
        "maxallowed": count + 0.5,
        "anchor": "free",
        "position": 0,
        "tickformat": ",d",
        "tickangle": 0,
        "ticklabelstandoff": 4,
        "showgrid": False,
        "zeroline": False,
        "showline": True,
        "linecolor": LINE,
        "showspikes": True,
        "spikemode": "across",
        "spikedash": "solid",
        "spikethickness": -1,
        "spikecolor": MUTED,
    }


def _category_traces(turns: list[TurnReport]) -> list[Any]:
    numbers = [turn.number for turn in turns]
    traces: list[Any] = []
    for name in categories(turns):
        sizes = [turn.composition.get(name, 0) for turn in turns]
        shared = {"x": numbers, "y": sizes, "name": wording.CATEGORIES[name], "hoverinfo": "skip"}
        if len(turns) <= MAX_BARS:
            fade = [0.35 if turn.abandoned else 1 for turn in turns]
            marker = {"color": colour(name), "opacity": fade, "line": {"width": 0}}
            traces.append(go.Bar(marker=marker, **shared))
        else:
            line = {"width": 0, "shape": "hvh"}
            traces.append(
                go.Scatter(
                    stackgroup="window", mode="lines", line=line, fillcolor=colour(name), **shared
                )
            )
    return traces


def _turn_hover(turns: list[TurnReport]) -> go.Scatter:
    """An unseen line along the top of the stack, so that a whole column answers the pointer."""
    return go.Scatter(
        x=[turn.number for turn in turns],
        y=[turn.input_tokens for turn in turns],
        meta="height",  # view.js fits the axis to it on zooming
        hovertext=[_describe(turn) for turn in turns],
        hoverinfo="text",
        mode="lines",
        line={"width": 0},
    )


def _describe(turn: TurnReport) -> str:
    size = wording.spend(turn.input_tokens, turn.cost_usd, turn.tokens_estimated)
    lines = [f"<b>Turn {turn.number:,}</b> · {size}"]
    if turn.tools:
        lines.append(f"Calls {plain(', '.join(dict.fromkeys(turn.tools)), 60)}")
    if turn.error:
        lines.append(f"Failed: {plain(turn.error, 80)}")
    if turn.abandoned:
        lines.append("Abandoned by a rewind")
    largest = sorted(turn.composition.items(), key=lambda item: -item[1])[:4]
    lines += [
        f"<span style='color:{colour(name)}'>■</span> "
        f"{wording.CATEGORIES[name]} {wording.tokens(count, estimated=True)}"
        for name, count in largest
        if count
    ]
    return "<br>".join(lines)


def _purity_traces(turns: list[TurnReport]) -> list[go.Scatter]:
    """The live share as a line; the dead share above it is shaded."""
    known = [(turn.number, turn.purity) for turn in turns if turn.purity is not None]
    numbers = [known[0][0] - 0.5, *(number for number, _ in known), known[-1][0] + 0.5]
    shares = [round(share, 3) for _, share in (known[0], *known, known[-1])]
    shared = {"yaxis": "y2", "mode": "lines", "hoverinfo": "skip"}
    ends = [numbers[0], numbers[-1]]
    return [
        go.Scatter(
            x=ends, y=[1, 1], line={"width": 0}, fill="tozeroy", fillcolor=colour("live"), **shared
        ),
        go.Scatter(
            x=numbers,
            y=shares,
            line={"width": 1.5, "color": MUTED},
            fill="tonexty",
            fillcolor=colour("dead"),
            **shared,
        ),
        go.Scatter(
            x=numbers[1:-1],
            y=shares[1:-1],
            yaxis="y2",
            mode="lines",
            line={"width": 0},
            hovertemplate="%{y:.0%} of the window is live<extra></extra>",
        ),
    ]


def _event_trace(report: RunReport) -> go.Scatter:
    """One mark for each place on the axis: the weightiest event there, with the rest on hover."""
    order = list(EVENT_SYMBOLS)
    slots: dict[int, list[TimelineEvent]] = defaultdict(list)
    for event in sorted(report.events, key=lambda event: order.index(event.kind)):
        slots[(event.turn - 1) * EVENT_SLOTS // len(report.turns)].append(event)
    leads = [events[0] for events in slots.values()]
    return go.Scatter(
        x=[event.turn for event in leads],
        y=[0.5] * len(leads),
        yaxis="y3",
        mode="markers",
        cliponaxis=False,
        marker={
            "symbol": [EVENT_SYMBOLS[event.kind][0] for event in leads],
            "color": [event_colour(event.kind) for event in leads],
            "size": 9,
            "line": {"width": 0},
        },
        hovertext=[_describe_events(events) for events in slots.values()],
        hoverinfo="text",
    )


def _describe_events(events: list[TimelineEvent]) -> str:
    lines = [
        f"<b>{wording.term(event.kind)}</b>, turn {event.turn:,}<br>{plain(event.summary, 110)}"
        for event in events[:3]
    ]
    return "<br>".join([*lines, *([f"and {len(events) - 3:,} more"] if events[3:] else [])])
