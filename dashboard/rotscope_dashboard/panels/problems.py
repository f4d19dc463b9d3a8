"""The Problems page, and the split of the fleet by a key."""

from __future__ import annotations

from typing import Any

from htpy import Element, Node, a, div, h1, h2, header, li, p, section, span, strong, ul

from rotscope_analyzers.dismissals import Dismissal
from rotscope_analyzers.problems.grouping import Problem, Problems, Quote, Share
from rotscope_collector.responses import Split
from rotscope_dashboard import links, wording
from rotscope_dashboard.panels import parts

MOST_DISMISSALS = 100


def heading(found: Problems, is_filtered: bool) -> Element:
    if not found.runs:
        if is_filtered:
            return parts.notice(
                "No run matches", a(href=links.page("problems"))["Clear the filters"]
            )
        connect = a(href=links.page("connect"))["Connect an agent or upload a trace"]
        return parts.notice("No run with message content yet", connect)
    count = wording.counted(found.total, "problem") if found.total else "No problem"
    judged = found.passed + found.failed
    by_failures = found.ranked_by == "failures"
    return div(".titles")[
        h1[f"{count} in {wording.counted(found.runs, 'run')}"],
        parts.facts(
            f"{found.failed:,} failed of {judged:,} with an outcome" if judged else None,
            "Those that go with most failures come first" if by_failures else "The commonest first",
            not judged and "Give runs their outcomes to rank by harm",
        ),
    ]


def card(number: int, problem: Problem, runs: int, filters: dict[str, Any]) -> Element:
    own_runs = links.page("", problem=",".join(problem.fingerprints), **filters)
    dates = dict.fromkeys(
        filter(None, map(wording.format_time, (problem.first_seen, problem.last_seen)))
    )
    return section(".card.problem", id=f"problem-{problem.fingerprint}")[
        header[
            h2[f"{number}. {problem.title}"],
            div(".aside")[parts.action("Mute", "mute", problem.fingerprint)],
        ],
        p(".fix")[span(".label")["Fix"], _with_code(problem.fix)],
        div(".measures")[
            parts.stat(
                "Runs",
                a(href=own_runs)[f"{problem.run_count:,} of {runs:,}"],
                wording.counted(problem.count, "time"),
            ),
            _cost(problem),
            _failures(problem),
            parts.stat(_trend_label(problem), _history_sparkline(problem), " to ".join(dates))
            if dates
            else None,
        ],
        bool(problem.split)
        and [div(".label")["Runs that have it"], _intervals(list(problem.split.items()))],
        ul(".plain.quotes")[map(_quote, problem.quotes)],
        parts.facts(*problem.tools, f"Id {problem.fingerprint}"),
    ]


def dismissals(entries: list[Dismissal]) -> Element | None:
    if not entries:
        return None
    return parts.card(
        "Muted and dismissed",
        ul(".plain.triage")[map(dismissal_row, entries[:MOST_DISMISSALS])],
        aside=len(entries) > MOST_DISMISSALS
        and f"The newest {MOST_DISMISSALS} of {len(entries):,}",
    )


def dismissal_row(dismissal: Dismissal) -> Element:
    words = " · ".join(filter(None, (dismissal.title or dismissal.fingerprint, dismissal.reason)))
    run = dismissal.run_id and links.page("run", id=dismissal.run_id)
    return li(".row")[
        parts.chip("Dismissed" if run else "Muted"),
        parts.link(run, words, class_="line"),
        parts.action("Undo", "restore", dismissal.id),
    ]


def split(view: Split, filters: dict[str, Any]) -> Element:
    """The rates of rot and of failure for each value of a key. Each value leads to its runs."""
    others = [each for each in filters["where"] if each.partition("=")[0] != view.by]
    hrefs = {
        row.value: links.page("", **filters | {"where": [*others, f"{view.by}={row.value}"]})
        for row in view.rows
    }
    columns = (
        ("Ended in rot", [(row.value, row.rotten) for row in view.rows if row.rotten.of]),
        ("Failed", [(row.value, row.failed) for row in view.rows if row.failed.of]),
    )
    return parts.card(
        "Split",
        div(".pair.split")[
            (div[div(".label")[name], _intervals(rows, hrefs)] for name, rows in columns if rows)
        ],
        aside=f"By {view.by}, with 95% intervals",
    )


def _with_code(text: str) -> Node:
    return [span(".code")[piece] if n % 2 else piece for n, piece in enumerate(text.split("`"))]


def _cost(problem: Problem) -> Element:
    tokens = wording.spend(problem.wasted_tokens, None, True)
    if problem.wasted_usd is None:
        return parts.stat("Cost", tokens, "no price")
    return parts.stat("Cost", wording.dollars(problem.wasted_usd, True), tokens)


def _failures(problem: Problem) -> Element | None:
    if problem.failure_with is None:
        return None
    sides = (("With it", problem.failure_with), ("Without it", problem.failure_without))
    link = "more than chance explains" if problem.goes_with_failure else "no clear link"
    return div(".failures")[
        div(".label")[f"Runs that failed: {link}"],
        _intervals([(name, share) for name, share in sides if share]),
    ]


def _intervals(rows: list[tuple[str, Share]], hrefs: dict[str, str] | None = None) -> Element:
    return div(".intervals")[
        (
            parts.link(
                (hrefs or {}).get(name),
                span(".line")[name],
                span(".track", title=f"95% interval: {each.low:.0%} to {each.high:.0%}")[
                    span(".range", style=f"left:{each.low:.1%};width:{each.high - each.low:.1%}"),
                    span(".dot", style=f"left:{each.rate:.1%}"),
                ],
                strong[wording.percent(each.rate)],
                span(".quiet")[f"{each.count:,} of {each.of:,}"],
            )
            for name, each in rows
        )
    ]


def _trend_label(problem: Problem) -> str:
    return {"rising": "Rising", "falling": "Falling"}.get(problem.trend or "", "Seen")


def _history_sparkline(problem: Problem) -> Element:
    peak = max(filter(None, problem.history), default=1)
    colour = "critical" if problem.trend == "rising" else "accent"
    return div(".sparkline", style=parts.tone(colour))[
        (
            span(
                ".after",
                style=f"height:{(share or 0) / peak:.0%}",
                title=f"{share or 0:.1%} of runs",
            )
            for share in problem.history
        )
    ]


def _quote(quote: Quote) -> Element:
    return li(".row")[
        a(".turn", href=links.page("turn", id=quote.run_id, turn=quote.turn))[
            f"Turn {quote.turn:,}"
        ],
        span(".quiet")[quote.speaker],
        span(".line.code", title=quote.quote)[quote.quote],
    ]
