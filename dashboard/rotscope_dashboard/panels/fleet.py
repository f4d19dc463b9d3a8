"""The Fleet page's cards."""

from __future__ import annotations

from collections.abc import Sequence

from htpy import Element, Node, a, div, p, section, span, strong

from rotscope_analyzers import statistics
from rotscope_analyzers.report import VERDICTS
from rotscope_analyzers.statistics import MIN_RUNS
from rotscope_analyzers.views.drift import Dimension, RunGroup
from rotscope_analyzers.views.fleet import ANY_ROT, MAX_GROUPS, FleetView
from rotscope_dashboard import links, wording
from rotscope_dashboard.figures import fleet as figures
from rotscope_dashboard.figures.base import colour, embed
from rotscope_dashboard.panels import parts
from rotscope_dashboard.panels.drift import RunsLink

_NO_VERSIONS = "Set service.version on the agent's telemetry to compare versions."


def overview(view: FleetView, runs_link: RunsLink) -> Element:
    total, unjudged = sum(view.verdicts.values()), view.verdicts.get("unknown", 0)
    present = [name for name in VERDICTS if view.verdicts.get(name)]
    side_calls = a(href=runs_link("side"))[wording.counted(view.side_calls, "side call")]
    unpriced = a(href=runs_link("unpriced"))[
        f"{wording.counted(view.unpriced_runs, 'run')} unpriced"
    ]
    cost = (
        "Unknown"
        if view.cost_usd is None
        else wording.dollars(view.cost_usd, view.tokens_estimated)
    )
    return section(".card.overview")[
        div[
            parts.stat("Runs", a(href=runs_link("runs"))[f"{total:,}"]),
            div(".strip.thin")[
                (
                    span(style=f"{parts.tone(name)};flex:{view.verdicts[name]}", title=name)
                    for name in present
                )
            ],
            div(".legend")[
                div[
                    (
                        a(".key", href=runs_link("runs", verdict=name))[
                            span(".swatch", style=parts.tone(name)),
                            f"{view.verdicts[name]:,} {name}",
                        ]
                        for name in present
                    )
                ]
            ],
        ],
        _rot_stat(view, unjudged, runs_link),
        parts.stat(
            "Cost",
            a(href=runs_link(sort="cost"))[cost],
            [view.side_calls > 0 and div["with ", side_calls], view.unpriced_runs > 0 and unpriced],
        ),
        _wasted_stat(view, runs_link),
    ]


def _rot_stat(view: FleetView, unjudged: int, runs_link: RunsLink) -> Element:
    hits, judged = view.overall.count(ANY_ROT)
    if not judged:
        return parts.stat("Ended in rot", "Unknown", "No run could be judged")
    rot = statistics.rate(hits, judged)
    return parts.stat(
        "Ended in rot",
        a(href=runs_link("judged", f"finding:{ANY_ROT}"))[wording.percent(rot.estimate)],
        [
            div[f"95% interval {rot.low:.0%} to {rot.high:.0%}"],
            unjudged > 0
            and a(href=runs_link("runs", verdict="unknown"))[f"{unjudged:,} could not be judged"],
        ],
    )


def _wasted_stat(view: FleetView, runs_link: RunsLink) -> Element:
    if not view.overall.runs and not view.wasted_tokens:
        return parts.stat("Wasted", "Unknown", "No run could be judged")
    link = a(href=runs_link("wasted", sort="waste"))
    tokens = wording.spend(view.wasted_tokens, None, estimated=True)
    if view.wasted_usd is None:
        return parts.stat("Wasted", link[tokens])
    return parts.stat("Wasted", link[wording.dollars(view.wasted_usd, estimated=True)], tokens)


def truncation_notice(view: FleetView) -> Element | None:
    if not view.left_out:
        return None
    shown = sum(view.verdicts.values()) + view.side_calls
    return parts.notice(
        f"This page counts the newest {shown:,} runs",
        p[f"It leaves out {view.left_out:,} older ones. Choose a period or a filter for those."],
    )


def nothing_judged() -> Element:
    return parts.notice(
        "None of these runs could be judged",
        p[
            "Their traces hold too little, so nothing here says that they went well. ",
            a(href=links.page("connect"))["See what they lack"],
        ],
    )


def kinds(view: FleetView) -> list[str]:
    """ANY_ROT, then the kinds of finding, the commonest first."""
    hits = view.overall.hits
    return sorted(hits, key=lambda kind: (kind != ANY_ROT, -hits[kind]))


def rates(view: FleetView, kind: str, filters: dict[str, object], runs_link: RunsLink) -> Node:
    name, days = wording.term(kind), view.groups["day"]
    change_days = [change.day for change in view.changes if change.day and change.kind == kind]
    by_kind = [
        _rate_row(
            wording.term(k),
            view.overall,
            k,
            ["judged"],
            runs_link,
            links.page("fleet", kind=k, **filters),
            k == kind,
        )
        for k in kinds(view)
    ]

    def card_by(dimension: Dimension, label: str, which: str, missing: str) -> Element:
        rows = [
            _rate_row(group.name, group, kind, ["judged", f"{dimension}:{group.name}"], runs_link)
            for group in view.groups[dimension]
        ]
        return parts.card(
            f"{name} by {label}",
            div(".intervals")[rows] if rows else parts.empty(missing),
            aside=parts.facts(
                len(rows) == MAX_GROUPS and f"The {MAX_GROUPS} {which}",
                _few_runs_note(view.groups[dimension]),
            ),
        )

    return [
        div(".pair")[
            parts.card(
                "Runs with each finding",
                div(".intervals")[by_kind],
                aside="Pick a name to chart it. Bars are 95% intervals",
            ),
            parts.card(
                f"{name} by day",
                embed(figures.rate_by_day(days, kind, runs_link, change_days), f"{name} by day")
                if days
                else parts.empty("These traces hold no times."),
                aside=parts.facts("Days with runs, in UTC", _few_runs_note(days)) if days else None,
            ),
        ],
        div(".pair")[
            card_by("model", "model", "commonest", "These traces name no model."),
            card_by("version", "agent version", "newest", _NO_VERSIONS),
        ],
    ]


def _few_runs_note(groups: list[RunGroup]) -> str | None:
    return f"Faint: under {MIN_RUNS} runs" if any(g.runs < MIN_RUNS for g in groups) else None


def _rate_row(
    name: str,
    group: RunGroup,
    kind: str,
    terms: Sequence[str],
    runs_link: RunsLink,
    href: str | None = None,
    chosen: bool = False,
) -> Element:
    """A row on a scale of 0 to 100%. Without `href`, its name opens all the group's runs."""
    hits, total = group.count(kind)
    rate, with_it = statistics.rate(hits, total), runs_link(*terms, f"finding:{kind}")
    return div(aria_current=chosen and "true", class_={"few": total < MIN_RUNS})[
        a(".line", href=href or runs_link(*terms), title=name)[name],
        a(
            ".track",
            href=with_it,
            tabindex=-1,
            title=f"95% interval {rate.low:.0%} to {rate.high:.0%}",
        )[
            span(".range", style=f"left:{rate.low:.1%};right:{1 - rate.high:.1%}"),
            span(".dot", style=f"left:{rate.estimate:.1%}"),
        ],
        strong[wording.percent(rate.estimate)],
        span(".quiet")[
            a(href=with_it)[f"{hits:,}"], " of ", a(href=runs_link(*terms))[f"{total:,}"]
        ],
    ]


def onsets_and_recovery(view: FleetView, runs_link: RunsLink) -> Element:
    onsets: Node = parts.empty("None of the runs that could be judged went wrong.")
    if view.median_onset_tokens is not None:
        seen = {point.verdict for point in view.onsets}
        onsets = [
            embed(figures.onset_against_window(view.onsets), "Onset against window size"),
            div(".legend")[
                div[
                    (
                        parts.legend_entry(
                            parts.glyph(character, colour(verdict)), verdict.capitalize()
                        )
                        for verdict, (_, character) in figures.VERDICT_SYMBOLS.items()
                        if verdict in seen
                    )
                ]
            ],
        ]
    closed = sum(view.recoveries.values())
    recovery: Node = parts.empty(
        "None of the runs that could be judged had anything to recover from."
    )
    if closed or view.open_episodes:
        recovery = [
            embed(
                figures.turns_to_recover(view.recoveries, view.open_episodes, runs_link),
                "Turns to recover",
            ),
            p(".legend")[
                f"The agent got past {closed:,} of {closed + view.open_episodes:,} episodes."
                " Click a bar for the runs that had them."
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


def waste(view: FleetView, runs_link: RunsLink) -> Element:
    most = max((tool.tokens for tool in view.tools), default=0) or 1
    tools = [
        a(".waster", href=runs_link(f"tool:{tool.tool}", sort="waste"))[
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
        a(href=links.page("conversation", id=row.run_id, turn=row.loop.turn))[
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
            div(".blocks.loops")[loops] if loops else parts.empty("No loop was found."),
        ),
    ]
