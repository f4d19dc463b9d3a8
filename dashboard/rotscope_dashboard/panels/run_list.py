"""Runs as rows."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from htpy import Element, Node, a, div, span, table, tbody, td, th, thead, tr

from rotscope_analyzers.report import VERDICTS, Verdict
from rotscope_analyzers.selection import outcome_name
from rotscope_analyzers.views.fleet import ANY_ROT, STILL_OPEN
from rotscope_analyzers.views.summary import RunSummary
from rotscope_dashboard import wording
from rotscope_dashboard.links import RunLinks, page
from rotscope_dashboard.panels import parts

_FIGURE_TERM_PHRASES = {
    "runs": "that are no side calls",
    "side": "that are side calls",
    "judged": "that could be judged",
    "day": "of {} (UTC)",
    "model": "of {}",
    "version": "of {}",
    "recovery": "that got past an episode in {} turns",
    "tool": "in which {} wasted tokens",
    "wasted": "that wasted tokens",
    "unpriced": "with no price",
}


def verdict_filter(
    counts: dict[Verdict, int], chosen: list[Verdict], query: dict[str, object]
) -> Element:
    """A link for each verdict, which adds it to the filter or takes it out."""

    def address(verdicts: set[Verdict]) -> str:
        return page("", **query | {"verdict": sorted(verdicts)})

    entries: list[tuple[Node, str, bool]] = [
        (f"All {sum(counts.values()):,}", address(set()), not chosen)
    ]
    for name in VERDICTS:
        if counts.get(name) or name in chosen:
            dot = span(".swatch", style=parts.tone(name))
            label = parts.legend_entry(dot, f"{name.capitalize()} {counts.get(name, 0):,}")
            entries.append((label, address({name} ^ set(chosen)), name in chosen))
    return parts.choices(entries)


def link_filters_note(filters: dict[str, Any]) -> Element | None:
    """Names the filters that came with a link, and so have no control of their own."""
    names = [
        filters["problem"] and "with one problem",
        filters["upload"] and "of one file",
        filters["until"] and f"until {filters['until']}",
        *map(_figure_term_phrase, filters["figure"]),
    ]
    if not any(names):
        return None
    return div(".narrowing")[
        f"Only the runs {', '.join(filter(None, names))}. ", a(href="/")["Show all"]
    ]


def _figure_term_phrase(term: str) -> str:
    name, _, value = term.partition(":")
    if name == "finding":
        return (
            "that ended in rot" if value == ANY_ROT else f"with the finding “{wording.term(value)}”"
        )
    if name == "recovery" and value == STILL_OPEN:
        return "with an episode still open"
    return _FIGURE_TERM_PHRASES.get(name, "").format(value)


def run_table(runs: Iterable[RunSummary], links: RunLinks) -> Element:
    return table(".runs")[
        thead[
            tr[
                th(".verdict")["Verdict"],
                th["Task"],
                th(".onset")["Onset"],
                th(".window")["Window"],
                th(".number")["Cost"],
                th(".number")["Wasted"],
            ]
        ],
        tbody[(_row(run, links) for run in runs)],
    ]


def _row(run: RunSummary, links: RunLinks) -> Element:
    totals = run.totals
    used = totals.input_tokens + totals.output_tokens
    return tr[
        td[parts.verdict_chip(run.verdict)],
        td[
            a(".task.line", href=links.run(run.id))[wording.title(run.task, run.source)],
            div(".line.headline")[run.headline] if run.verdict != "clean" else None,
            parts.facts(
                _role(run),
                {"passed": "Passed", "failed": "Failed"}.get(outcome_name(run.outcome)),
                run.model,
                run.attributes.get("project"),
                " ".join(filter(None, (run.agent, run.agent_version))),
                wording.format_time(run.started_at),
                wording.clip(wording.file_name(run.source), 48),
            ),
        ],
        td[
            div[f"Turn {run.onset_turn:,}"] if run.onset_turn else div(".quiet")["–"],
            div(".quiet")[f"of {run.turn_count:,}" if run.onset_turn else _turns(run)],
        ],
        td[
            sparkline(run, run.sparkline),
            div(".quiet")[
                f"peak {wording.tokens(totals.peak_input_tokens, totals.tokens_estimated)}"
            ],
        ],
        td(".number")[_amount(used, totals.cost_usd, totals.tokens_estimated)],
        td(".number")[_amount(totals.wasted_tokens, totals.wasted_usd, estimated=True)],
    ]


def _role(run: RunSummary) -> str | None:
    role = wording.RUN_KINDS.get(run.kind)
    return f"{role} from turn {run.parent_turn:,}" if role and run.parent_turn else role


def _turns(run: RunSummary) -> str:
    return wording.counted(run.turn_count, "turn")


def _amount(tokens: int, usd: float | None, estimated: bool) -> Node:
    if not tokens:
        return div(".quiet")["–"]
    if usd is None:
        return [div(".quiet")["no price"], div[wording.spend(tokens, None, estimated)]]
    return [
        div[wording.dollars(usd, estimated)],
        div(".quiet")[wording.spend(tokens, None, estimated)],
    ]


def sparkline(run: RunSummary, sizes: list[int]) -> Element:
    """The window's size, in the verdict's colour from the onset to the recovery, if any."""
    peak, count = max(sizes, default=0) or 1, len(sizes)
    start = (run.onset_turn - 1) * count // run.turn_count if run.onset_turn else count
    end = (run.recovered_turn - 1) * count // run.turn_count if run.recovered_turn else count
    return div(".sparkline", style=parts.tone(run.verdict))[
        (
            span(class_={"after": start <= index <= end}, style=f"height:{size / peak:.0%}")
            for index, size in enumerate(sizes)
        )
    ]
