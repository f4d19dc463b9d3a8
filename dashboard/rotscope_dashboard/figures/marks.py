"""What the diagnosis draws over the timeline: the tint, loop bands, and an arc for each finding."""

from __future__ import annotations

import math
from typing import Any

import plotly.graph_objects as go

from rotscope_analyzers.report import SEVERITIES, Finding, RunReport, TurnReport
from rotscope_analyzers.views.summary import recovered_turn
from rotscope_dashboard import wording
from rotscope_dashboard.figures.base import CARD, INK, MUTED, colour, plain
from rotscope_dashboard.links import RunLinks

MAX_FINDINGS = 40
MAX_COMPACTION_LINES = 30
ARC_STEPS = 32
LABEL_ROOM = 0.06  # the share of the axis that a band's label needs
LETTER_ROOM = 0.0055  # and that one letter needs, at laptop width


def shown_findings(report: RunReport) -> list[Finding]:
    """The findings to draw: the onset's first, then the worst."""
    root = _onset_finding(report)
    ranked = sorted(
        report.findings,
        key=lambda f: (f is not root, -SEVERITIES.index(f.severity), -f.wasted_tokens),
    )
    return ranked[:MAX_FINDINGS]


def loops(report: RunReport) -> list[Finding]:
    return [f for f in shown_findings(report) if f.kind == "loop" and f.severity != "info"]


def _onset_finding(report: RunReport) -> Finding | None:
    if report.onset is None or report.onset.episode >= len(report.episodes):
        return None
    return report.findings[report.episodes[report.onset.episode].findings[0]]


def shapes(report: RunReport) -> list[dict[str, Any]]:
    """The tint and line of the onset, a band for each loop, and a line for each compaction."""
    drawn = []
    if onset := report.onset:
        ink = colour(report.verdict)
        drawn.append(
            _band(onset.turn, recovered_turn(report) or len(report.turns), "paper", ink, 0.075)
        )
        drawn.append(_vertical_line(onset.turn - 0.5, "paper", {"color": ink, "width": 1.5}))
    for loop in loops(report):
        is_narrow = loop.last_turn - loop.origin_turn < 0.01 * len(report.turns)
        opacity = 0.55 if is_narrow else 0.15
        band = _band(loop.origin_turn, loop.last_turn, "y domain", colour("loop"), opacity)
        drawn += [band, band | {"y0": 0.985, "opacity": 1}]
    compactions = [event.turn for event in report.events if event.kind == "compaction"]
    if len(compactions) <= MAX_COMPACTION_LINES:
        dotted = {"color": MUTED, "width": 1, "dash": "dot"}
        drawn += [
            _vertical_line(turn - 0.5, "y domain", dotted) | {"name": "compaction"}
            for turn in compactions
        ]
    return drawn


def _band(first: int, last: int, lane: str, fill: str, opacity: float) -> dict[str, Any]:
    return {
        "type": "rect",
        "x0": first - 0.5,
        "x1": last + 0.5,
        "yref": lane,
        "y0": 0,
        "y1": 1,
        "fillcolor": fill,
        "opacity": opacity,
        "line": {"width": 0},
        "layer": "below",
    }


def _vertical_line(x: float, lane: str, line: dict[str, Any]) -> dict[str, Any]:
    return {"type": "line", "x0": x, "x1": x, "yref": lane, "y0": 0, "y1": 1, "line": line}


def limit_line(limit: int) -> dict[str, Any]:
    line = {"color": MUTED, "width": 1, "dash": "dash"}
    across = {"xref": "paper", "x0": 0, "x1": 1}
    return {"type": "line", **across, "y0": limit, "y1": limit, "line": line}


def limit_label(report: RunReport, limit: int) -> dict[str, Any]:
    """The label of the window's limit, at the end of its line that is clear of the onset's."""
    early = report.onset is not None and report.onset.turn < 0.2 * len(report.turns)
    place = {"xref": "paper", "x": int(early), "xanchor": "right" if early else "left"}
    text = f"Model's limit, {wording.tokens(limit)}"
    return _label(text, MUTED, y=limit, yanchor="bottom", **place)


def purity_label(turns: list[TurnReport]) -> dict[str, Any]:
    """The last live share. It is tied to the last turn, so a zoom on earlier ones hides it."""
    last = next(turn.purity for turn in reversed(turns) if turn.purity is not None)
    place = {
        "x": turns[-1].number + 0.49,
        "xshift": -4,
        "yref": "y2 domain",
        "y": float(last < 0.5),
    }
    return _label(f"{wording.percent(last)} live", INK, xanchor="right", **place)


def _label(text: str, ink: str, size: int = 12, /, **place: Any) -> dict[str, Any]:
    return {"text": text, "showarrow": False, "font": {"color": ink, "size": size}, **place}


def band_labels(report: RunReport) -> list[dict[str, Any]]:
    room = LABEL_ROOM * len(report.turns)
    middles: list[float] = []
    for loop in loops(report):
        middle = (loop.origin_turn + loop.last_turn) / 2
        wide = loop.last_turn - loop.origin_turn + 1 >= room / 2
        if wide and all(abs(middle - other) >= room for other in middles):
            middles.append(middle)
    place = {"yref": "y domain", "y": 0.985, "yanchor": "top"}
    return [
        _label("<b>Loop</b>", colour("loop-ink"), x=middle, name="wide", **place)
        for middle in middles
    ]


def onset_label(report: RunReport) -> list[dict[str, Any]]:
    if not (onset := report.onset):
        return []
    root = _onset_finding(report)
    text = f"<b>{wording.term(root.kind) if root else 'Rot'}</b> began at turn {onset.turn:,}"
    if onset.symptom_turn != onset.turn:
        text += f", showed at turn {onset.symptom_turn:,}"
    # Beside the onset's line, on whichever side has room.
    side = "left" if onset.turn - 0.5 < 0.5 * len(report.turns) else "right"
    place = {"x": onset.turn - 0.5, "xanchor": side, "xshift": 5 if side == "left" else -5}
    top = {"yref": "y4 domain", "y": 1, "yanchor": "top"}
    return [_label(text, colour(report.verdict), 13, name="onset", **place, **top)]


def finding_labels(report: RunReport) -> list[dict[str, Any]]:
    """Each finding's kind, after its dot, where no other mark or label is in the way.

    view.js leaves labels named "wide" out of a narrow figure.
    """
    findings, count = shown_findings(report), len(report.turns)
    serious = [finding for finding in findings if finding.severity != "info"]
    dots = [turn for finding in serious for turn in _origin_and_symptom(report, finding)]
    labelled = [_onset_finding(report), *loops(report)]  # by the onset's label, or by a band's
    taken: list[tuple[float, float]] = []
    labels = []
    for finding in serious:
        name, start = wording.term(finding.kind), finding.turn
        end = start + (len(name) + 3) * LETTER_ROOM * count
        blocked = any(start < turn <= end for turn in dots) or any(
            start < last and first < end for first, last in taken
        )
        if not blocked and end <= count + 0.5 and finding not in labelled:
            taken.append((start, end))
            place = {"x": start, "xanchor": "left", "xshift": 7, "yref": "y4", "y": 0}
            labels.append(_label(name, _finding_colour(report, finding), name="wide", **place))
    return labels


def _origin_and_symptom(report: RunReport, finding: Finding) -> tuple[int, int]:
    """Origin and symptom. The onset's may lie in two findings of its episode."""
    if report.onset and finding is _onset_finding(report):
        return report.onset.turn, report.onset.symptom_turn
    return finding.origin_turn, finding.turn


def _finding_colour(report: RunReport, finding: Finding) -> str:
    return colour(report.verdict if finding is _onset_finding(report) else finding.severity)


def arcs(report: RunReport, links: RunLinks) -> list[go.Scatter]:
    """An arc from a ring at each origin to a dot at its symptom. The onset's is drawn on top."""
    root = _onset_finding(report)
    lines, points = [], []
    for finding in reversed(shown_findings(report)):
        is_onset = finding is root
        ink = _finding_colour(report, finding)
        size = 10 if is_onset else 2 if finding.severity == "info" else 7
        origin, symptom = _origin_and_symptom(report, finding)
        target = links.conversation(symptom) or links.anchor_link(
            f"finding-{report.findings.index(finding)}"
        )
        hover = (
            f"<b>{wording.term(finding.kind)}</b>, "
            f"{wording.turn_span(finding.origin_turn, finding.last_turn)}"
            f"<br>{plain(finding.summary, 200)}"
        )
        if origin < symptom and finding.severity != "info":
            lines.append(_arc(origin, symptom, len(report.turns), ink, is_onset))
            points.append((origin, CARD, ink, size, hover, links.conversation(origin) or target))
        points.append((symptom, ink, ink, size, hover, target))
    turns, fills, rims, sizes, hovers, targets = map(list, zip(*points, strict=True))
    ends = go.Scatter(
        x=turns,
        y=[0] * len(turns),
        yaxis="y4",
        mode="markers",
        cliponaxis=False,
        marker={"color": fills, "size": sizes, "opacity": 1, "line": {"color": rims, "width": 2}},
        hovertext=hovers,
        hoverinfo="text",
        customdata=targets,
    )
    return [*lines, ends]


def _arc(origin: int, symptom: int, turn_count: int, ink: str, is_onset: bool) -> go.Scatter:
    span = symptom - origin
    rise = min(0.7 if is_onset else 0.55, 0.14 + 4 * span / turn_count)
    angles = [math.pi * step / ARC_STEPS for step in range(ARC_STEPS + 1)]
    return go.Scatter(
        x=[round(origin + span * (1 - math.cos(a)) / 2, 3) for a in angles],
        y=[round(rise * math.sin(a), 3) for a in angles],
        yaxis="y4",
        mode="lines",
        line={"color": ink, "width": 2.25 if is_onset else 1.25},
        opacity=1 if is_onset else 0.7,
        hoverinfo="skip",
    )
