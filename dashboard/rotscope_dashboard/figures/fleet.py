"""The Fleet page's figures."""

from __future__ import annotations

from collections.abc import Callable
from datetime import date

import plotly.graph_objects as go

from rotscope_analyzers import statistics
from rotscope_analyzers.report import Verdict
from rotscope_analyzers.views.drift import RunGroup
from rotscope_analyzers.views.fleet import STILL_OPEN, OnsetPoint
from rotscope_dashboard import links, wording
from rotscope_dashboard.figures.base import CARD, GRID, LINE, MUTED, colour, figure, plain

HEIGHT = 250
MAX_DAY_LABELS = 7
AXIS = {"showgrid": False, "zeroline": False, "showline": True, "linecolor": LINE}
# Shapes as well as colours tell the verdicts apart.
VERDICT_SYMBOLS: dict[Verdict, tuple[str, str]] = {
    "poisoned": ("circle", "●"),
    "stuck": ("square", "■"),
    "diluted": ("diamond", "◆"),
    "recovered": ("triangle-up", "▲"),
}


def rate_by_day(
    days: list[RunGroup], kind: str, runs_link: Callable[..., str], change_days: list[str]
) -> go.Figure:
    """Each day's rate of a kind of finding, with a line before each of `change_days`.

    `runs_link` gives the link to the runs behind a point.
    """
    dates = [day.name for day in days]
    rates = [statistics.rate(*day.count(kind)) for day in days]
    hovers = [
        f"<b>{day.name}</b><br>{day.count(kind)[0]:,} of {wording.counted(day.runs, 'run')}, "
        f"{rate.estimate:.0%}<br>95% interval {rate.low:.0%} to {rate.high:.0%}"
        for day, rate in zip(days, rates, strict=True)
    ]
    points = go.Scatter(
        x=dates,
        y=[rate.estimate for rate in rates],
        mode="markers",
        cliponaxis=False,
        marker={
            "color": colour("accent"),
            "size": 9,
            "opacity": [0.45 if day.runs < statistics.MIN_RUNS else 1 for day in days],
            "line": {"width": 0},
        },
        error_y={
            "array": [rate.high - rate.estimate for rate in rates],
            "arrayminus": [rate.estimate - rate.low for rate in rates],
            "color": colour("interval"),
            "thickness": 5,
            "width": 0,
        },
        hovertext=hovers,
        hoverinfo="text",
        customdata=[runs_link("judged", f"day:{day}", f"finding:{kind}") for day in dates],
    )
    dashed = {"color": MUTED, "width": 1, "dash": "dash"}
    places = [dates.index(day) - 0.5 for day in change_days]
    # Days stand side by side, since an old import would squeeze the recent ones together.
    named = dates[:: -1 - len(dates) // MAX_DAY_LABELS]
    pattern = "%b" if dates[0][:4] == dates[-1][:4] else "%b<br>%Y"
    labels = [f"{day.day} {day:{pattern}}" for day in map(date.fromisoformat, named)]
    ticks = {"type": "category", "tickvals": named, "ticktext": labels, "tickangle": 0}
    top = min(1, max(rate.high for rate in rates) * 1.1)
    return figure(
        HEIGHT + 20,
        [points],
        margin={"l": 44, "r": 16, "t": 10, "b": 44},
        hovermode="x",
        shapes=[
            {"type": "line", "x0": x, "x1": x, "yref": "paper", "y0": 0, "y1": 1, "line": dashed}
            for x in places
        ],
        xaxis=AXIS | ticks | {"fixedrange": True, "showline": False, "ticklabelstandoff": 4},
        yaxis=GRID | {"tickformat": ".0%", "range": [-top / 30, top], "nticks": 5},
    )


def onset_against_window(onsets: list[OnsetPoint]) -> go.Figure:
    traces = [
        go.Scatter(
            x=[point.tokens for point in points],
            y=[point.turn for point in points],
            mode="markers",
            cliponaxis=False,
            marker={
                "color": colour(verdict),
                "symbol": symbol,
                "size": 9,
                "opacity": 0.8,
                "line": {"color": CARD, "width": 0.5},
            },
            hovertext=[
                f"<b>{verdict.capitalize()}</b>, turn {point.turn:,}, "
                f"{wording.tokens(point.tokens)} tokens<br>{plain(point.task, 110)}"
                for point in points
            ],
            hoverinfo="text",
            customdata=[links.page("run", id=point.run_id) for point in points],
        )
        for verdict, (symbol, _) in reversed(VERDICT_SYMBOLS.items())
        if (points := [point for point in onsets if point.verdict == verdict])
    ]
    steps = [digit * 10**power for power in range(8) for digit in (1, 3)]
    scale = GRID | {"type": "log", "tickvals": steps, "tickformat": "~s"}
    return figure(
        HEIGHT,
        traces,
        xaxis=scale | {"title": _title("Tokens in the window at the onset")},
        yaxis=scale | {"title": _title("Onset turn")},
    )


def turns_to_recover(
    buckets: dict[str, int], still_open: int, runs_link: Callable[..., str]
) -> go.Figure:
    counts = [*buckets.values(), still_open]
    bars = go.Bar(
        x=[*buckets, "Still open"],
        y=counts,
        text=[f"{count:,}" if count else "" for count in counts],
        textposition="outside",
        cliponaxis=False,
        marker={"color": [colour("recovered")] * len(buckets) + [colour("poisoned")]},
        hoverinfo="none",
        customdata=[runs_link("judged", f"recovery:{name}") for name in (*buckets, STILL_OPEN)],
    )
    return figure(
        HEIGHT,
        [bars],
        bargap=0.25,
        margin={"l": 8, "r": 8, "t": 20, "b": 40},
        xaxis=AXIS | {"type": "category", "fixedrange": True, "title": _title("Turns to recover")},
        yaxis={"visible": False, "fixedrange": True},
    )


def _title(text: str) -> dict[str, object]:
    return {"text": text, "font": {"size": 12, "color": MUTED}, "standoff": 6}
