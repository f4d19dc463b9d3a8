"""The Spend page's cards, and a run's own split and outlook."""

from __future__ import annotations

import shlex

from htpy import Element, Node, a, code, div, p, section, span

from rotscope_analyzers.outlook import ACTION_NAMES, Outlook
from rotscope_analyzers.report import RunReport
from rotscope_analyzers.spend.slices import Cause
from rotscope_analyzers.views.run_names import resume_words
from rotscope_analyzers.views.spend import GROUPINGS, UNKNOWN, SpendGroup, SpendView, spend
from rotscope_analyzers.views.summary import summarize
from rotscope_dashboard import links, wording
from rotscope_dashboard.links import RunLinks
from rotscope_dashboard.panels import parts

Query = dict[str, object]

MAX_GROUPS = 40
MAX_TOOLS = 4
_PERIODS = {"Today": "today", "7 days": "7d", "30 days": "30d", "All time": None}
_COLOURS: dict[Cause, str] = {
    "prompt": "system",
    "history": "tool_results",
    "dead": "dead",
    "pause": "loop",
    "cache_break": "skills",
    "output": "assistant",
}


def whole_page(view: SpendView, query: Query) -> list[Node]:
    saved = sum(saving.usd for saving in view.savings)
    share = f"{wording.percent(saved / view.total_usd)} of it" if view.total_usd else None
    return [
        _filters(query),
        section(".card.totals")[
            parts.stat("Spent", wording.dollars(view.total_usd), "At list prices"),
            parts.stat("Could have been saved", wording.dollars(saved, estimated=True), share),
            parts.stat("Runs", f"{view.runs:,}"),
        ],
        div(".pair")[
            parts.card("Where it went", _causes(view)),
            parts.card("What would have saved most", _savings(view)),
        ],
        _groups(view, query),
        p(".quiet")[" ".join(view.remarks())],
    ]


def run_cards(report: RunReport, run_links: RunLinks) -> Node:
    view = spend([summarize(report)])
    resume = resume_words(report)
    cards = [
        _outlook(report.outlook, resume, run_links) if resume and report.outlook else None,
        parts.card(
            "Where the money went",
            _causes(view),
            _savings(view) if view.savings else None,
            aside=f"{wording.dollars(view.total_usd)} at list prices",
        )
        if view.total_usd
        else None,
    ]
    return div(".pair")[cards] if any(cards) else None


def _outlook(outlook: Outlook, resume: list[str], run_links: RunLinks) -> Element:
    limit, left, cold = outlook.window_limit, outlook.turns_left, outlook.cold_usd
    full = f", {wording.percent(outlook.tokens / limit)} full" if limit else ""
    figures = {
        "Window": f"{wording.tokens(outlook.tokens)} tokens{full}",
        "Dead": wording.percent(outlook.dead_share),
        "Until it compacts": left is not None and f"about {wording.counted(left, 'turn')}",
        "Next turn, from the cache": outlook.warm_usd and wording.dollars(outlook.warm_usd),
        "Next turn, if the cache is cold": cold and wording.dollars(cold),
    }
    action = ACTION_NAMES[outlook.action].capitalize()
    return parts.card(
        "If you go on",
        div(".waster")[parts.stat("Advice", action, outlook.reason)],
        [
            div(".row.waster")[span(".name")[name], span(".quiet")[value]]
            for name, value in figures.items()
            if value
        ],
        div(".row.waster")[
            code(".line", id=run_links.anchor("resume"))[shlex.join(resume)],
            parts.copy_button("Copy", run_links.anchor("resume")),
        ],
    )


def _filters(query: Query) -> Element:
    entries: list[tuple[Node, str, bool]] = [
        (name, _address(query, since=since, until=None), (query["since"] or None) == since)
        for name, since in _PERIODS.items()
    ]
    where = query["where"] if isinstance(query["where"], list) else []
    if query["until"] or query["since"] not in (*_PERIODS.values(), ""):
        span_text = f"{query['since'] or '…'} to {query['until'] or 'now'} ×"
        entries = [(name, href, False) for name, href, _ in entries]
        entries.append((span_text, _address(query, since=None, until=None), True))
    entries += [
        (f"{each} ×", _address(query, where=[other for other in where if other != each]), True)
        for each in where
    ]
    return parts.choices(entries)


def _causes(view: SpendView) -> Node:
    return [
        _bar(
            cause.name,
            cause.usd,
            view.total_usd,
            _COLOURS[cause.cause],
            " · ".join(
                f"{tool.key} {wording.dollars(tool.usd)}" for tool in cause.tools[:MAX_TOOLS]
            ),
        )
        for cause in view.causes
        if cause.usd > 0
    ] or parts.empty("No call with a known price.")


def _savings(view: SpendView) -> Node:
    return [
        div(".waster")[
            div(".row")[
                span(".name")[parts.with_code(saving.advice)],
                span(".quiet")[f"saves {wording.dollars(saving.usd, estimated=True)}"],
            ],
            div(".quiet")[f"Assumed: {saving.assumption}"],
        ]
        for saving in view.savings
    ] or parts.empty("No change that rotscope can replay would have saved anything.")


def _groups(view: SpendView, query: Query) -> Element:
    is_dated = view.by in ("day", "month")
    shown = (view.groups[::-1] if is_dated else view.groups)[:MAX_GROUPS]
    rest = len(view.groups) - len(shown)
    left = view.total_usd - sum(group.usd for group in shown)
    return parts.card(
        f"By {view.by}",
        parts.choices((by.capitalize(), _address(query, by=by), by == view.by) for by in GROUPINGS),
        [_bar(_group_name(group, view, query), group.usd, view.total_usd) for group in shown],
        rest > 0 and _bar(f"{rest:,} more", left, view.total_usd, "dead"),
    )


def _group_name(group: SpendGroup, view: SpendView, query: Query) -> Node:
    if view.by == "run":
        return a(href=links.page("run", id=group.key))[group.name]
    if group.key == UNKNOWN or view.by not in ("day", "project"):
        return group.key
    if view.by == "day":
        return a(href=_address(query, by="run", since=group.key, until=group.key))[group.key]
    return a(href=_address(query, by="run", where=[f"project={group.key}"]))[group.key]


def _bar(name: Node, usd: float, total: float, colour: str = "accent", detail: str = "") -> Element:
    share = usd / total if total else 0
    return div(".waster")[
        div(".row")[
            span(".line.name")[name],
            span(".quiet")[f"{wording.dollars(usd)} · {wording.percent(share)}"],
        ],
        parts.meter(share, colour),
        detail and div(".line.quiet")[detail],
    ]


def _address(query: Query, **changes: object) -> str:
    return links.page("spend", **query | changes)
