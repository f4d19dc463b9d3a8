"""The Fleet page's cards."""

from __future__ import annotations

from collections.abc import Sequence

from htpy import Element, Node, a, div, li, p, section, span, strong, ul

from rotscope_analyzers import statistics
from rotscope_analyzers.report import VERDICTS
from rotscope_analyzers.statistics import MIN_RUNS
from rotscope_analyzers.views.fleet import ANY_ROT, MAX_GROUPS, Change, Dimension, FleetView, Group
from rotscope_dashboard import links, wording
from rotscope_dashboard.figures import fleet as figures
from rotscope_dashboard.figures.base import colour, embed
from rotscope_dashboard.panels import parts

_DIMENSIONS: dict[Dimension, str] = {"day": "days", "model": "models", "version": "agent versions"}
_NO_VERSIONS = "Set service.version on the agent's telemetry to compare versions."


def overview(view: FleetView) -> Element:
    total = sum(view.verdicts.values())
    rot = statistics.rate(*view.overall.count(ANY_ROT))
    unpriced = view.unpriced_runs and f"{wording.counted(view.unpriced_runs, 'run')} unpriced"
    wasted = f"{wording.tokens(view.wasted_tokens, estimated=True)} tokens"
    present = [name for name in VERDICTS if view.verdicts.get(name)]
    return section(".card.overview")[
        div[
            parts.stat("Runs", f"{total:,}"),
            div(".strip.thin")[
                (
                    span(style=f"{parts.tone(name)};flex:{view.verdicts[name]}", title=name)
                    for name in present
                )
            ],
            div(".legend")[
                div[
                    (
                        a(".key", href=links.page("", verdict=name))[
                            span(".swatch", style=parts.tone(name)),
                            f"{view.verdicts[name]:,} {name}",
                        ]
                        for name in present
                    )
                ]
            ],
        ],
        parts.stat(
            "Ended in rot",
            wording.percent(rot.estimate) if view.overall.runs else "–",
            f"95% interval {rot.low:.0%} to {rot.high:.0%}" if view.overall.runs else None,
        ),
        parts.stat("Cost", wording.dollars(view.cost_usd, view.tokens_estimated), unpriced or None),
        parts.stat("Wasted", wasted)
        if view.wasted_usd is None
        else parts.stat("Wasted", wording.dollars(view.wasted_usd, estimated=True), wasted),
    ]


def changes(view: FleetView) -> Element:
    moved = {change.dimension for change in view.changes}
    steady = [
        name for key, name in _DIMENSIONS.items() if key in view.compared and key not in moved
    ]
    thin = [name for key, name in _DIMENSIONS.items() if key not in view.compared]
    return parts.card(
        "What changed",
        ul(".changes")[
            (_change(change) for change in view.changes),
            "model" in moved
            and li(".quiet")["Models that had different tasks can differ for that reason alone."],
            steady
            and li[f"Between {_listed(steady)}, no rate differs by more than chance allows."],
            thin
            and li(".quiet" if view.compared else ".plain")[
                f"There is too little data to tell for {_listed(thin)}: "
                f"a comparison needs at least {MIN_RUNS} runs on each side."
            ],
        ],
        aside="At 95% confidence, taking all the comparisons together",
    )


def _listed(names: list[str]) -> str:
    return " and ".join(filter(None, (", ".join(names[:-1]), names[-1])))


def _change(change: Change) -> Element:
    def side(group: Group) -> Node:
        hits, runs = group.count(change.kind)
        word = "on" if change.dimension == "day" else "with"
        return [
            strong[wording.percent(hits / runs)],
            f" {word} {group.name} ({hits:,} of {runs:,})",
        ]

    worse = change.difference.estimate > 0
    low, high = sorted(abs(100 * end) for end in (change.difference.low, change.difference.high))
    return li[
        parts.chip("Worse" if worse else "Better", "critical" if worse else "clean"),
        span[
            strong[wording.term(change.kind)],
            ": ",
            side(change.after),
            ", against ",
            side(change.before),
            span(".quiet")[f". {'Up' if worse else 'Down'} by {low:.0f} to {high:.0f} points."],
        ],
    ]


def kinds(view: FleetView) -> list[str]:
    """ANY_ROT, then the kinds of finding, the commonest first."""
    hits = view.overall.hits
    return sorted(hits, key=lambda kind: (kind != ANY_ROT, -hits[kind]))


def rates(view: FleetView, kind: str, filters: dict[str, object]) -> Node:
    name, days = wording.term(kind), view.groups["day"]
    by_kind = [
        (wording.term(k), view.overall.count(k), links.page("fleet", kind=k, **filters), k == kind)
        for k in kinds(view)
    ]

    def by(dimension: Dimension, label: str, which: str, missing: str) -> Element:
        rows = [(group.name, group.count(kind), None, False) for group in view.groups[dimension]]
        return parts.card(
            f"{name} by {label}",
            _intervals(rows) if rows else parts.empty(missing),
            aside=parts.facts(
                len(rows) == MAX_GROUPS and f"The {MAX_GROUPS} {which}",
                _faint(view.groups[dimension]),
            ),
        )

    return [
        div(".pair")[
            parts.card(
                "Runs with each finding",
                _intervals(by_kind),
                aside="Pick one. Bars are 95% intervals",
            ),
            parts.card(
                f"{name} by day",
                embed(figures.rate_by_day(days, kind), f"{name} by day")
                if days
                else parts.empty("These traces hold no times."),
                aside=parts.facts("Days with runs, in UTC", _faint(days)) if days else None,
            ),
        ],
        div(".pair")[
            by("model", "model", "commonest", "These traces name no model."),
            by("version", "agent version", "newest", _NO_VERSIONS),
        ],
    ]


def _faint(groups: list[Group]) -> str | None:
    return f"Faint: under {MIN_RUNS} runs" if any(g.runs < MIN_RUNS for g in groups) else None


def _intervals(rows: Sequence[tuple[str, tuple[int, int], str | None, bool]]) -> Element:
    """A row for each (name, (hits, runs), link, chosen), all on a scale of 0 to 100%."""
    lines = []
    for name, (hits, runs), href, chosen in rows:
        rate = statistics.rate(hits, runs)
        lines.append(
            (a if href else div)(
                href=href, aria_current=chosen and "true", class_={"few": runs < MIN_RUNS}
            )[
                span(".line", title=name)[name],
                span(".track", title=f"95% interval {rate.low:.0%} to {rate.high:.0%}")[
                    span(".range", style=f"left:{rate.low:.1%};right:{1 - rate.high:.1%}"),
                    span(".dot", style=f"left:{rate.estimate:.1%}"),
                ],
                strong[wording.percent(rate.estimate)],
                span(".quiet")[f"{hits:,} of {runs:,}"],
            ]
        )
    return div(".intervals")[lines]


def onsets_and_recovery(view: FleetView) -> Element:
    onsets: Node = parts.empty("No run has gone wrong.")
    if view.median_onset_tokens is not None:
        seen = {point.verdict for point in view.onsets}
        onsets = [
            embed(figures.onset_against_window(view.onsets), "Onset against window size"),
            div(".legend")[
                div[
                    (
                        parts.key(parts.glyph(character, colour(verdict)), verdict.capitalize())
                        for verdict, (_, character) in figures.VERDICT_SYMBOLS.items()
                        if verdict in seen
                    )
                ]
            ],
        ]
    closed = sum(view.recoveries.values())
    recovery: Node = parts.empty("No run has had anything to recover from.")
    if closed or view.open_episodes:
        recovery = [
            embed(
                figures.turns_to_recover(view.recoveries, view.open_episodes), "Turns to recover"
            ),
            p(".legend")[
                f"The agent got past {closed:,} of {closed + view.open_episodes:,} episodes."
            ],
        ]
    median_tokens, median_turns = view.median_onset_tokens, view.median_recovery
    return div(".pair")[
        parts.card(
            "Onset against window size",
            onsets,
            aside=median_tokens is not None and f"Median {wording.tokens(median_tokens)} tokens",
        ),
        parts.card(
            "Turns to recover",
            recovery,
            aside=median_turns is not None and f"Median {wording.counted(median_turns, 'turn')}",
        ),
    ]


def waste(view: FleetView) -> Element:
    most = max((tool.tokens for tool in view.tools), default=0) or 1
    tools = [
        div(".waster")[
            div(".row")[
                span(".line.name")[tool.tool],
                span(".quiet")[
                    f"{wording.spend(tool.tokens, tool.usd, estimated=True)} · "
                    f"{wording.counted(tool.runs, 'run')}"
                ],
            ],
            parts.meter(tool.tokens / most, "tool_results"),
        ]
        for tool in view.tools
    ]
    loops = [
        a(href=links.page("turn", id=row.run_id, turn=row.loop.turn))[
            div(".row")[
                span(".name")[row.loop.summary],
                span(".quiet")[wording.spend(row.loop.tokens, row.loop.usd, estimated=True)],
            ],
            div(".line.quiet")[wording.title(row.task)],
        ]
        for row in view.loops
    ]
    return div(".pair")[
        parts.card("Tools that waste most", tools or parts.empty("No finding blames a tool.")),
        parts.card(
            "Loops that waste most",
            div(".blocks.loops")[loops] if loops else parts.empty("No run has looped."),
        ),
    ]
