"""The top of the first page: the one thing on each other page that most deserves a look."""

from __future__ import annotations

from htpy import Element, Node, a, div, section

from rotscope_analyzers.problems.grouping import Problems
from rotscope_analyzers.views.fleet import FleetView
from rotscope_analyzers.views.spend import SpendView
from rotscope_dashboard import links, wording
from rotscope_dashboard.panels import drift, parts


def highlights(found: Problems, fleet: FleetView, spend: SpendView) -> Element | None:
    cards = [card for card in (_problem(found), _drift(fleet), _saving(spend)) if card]
    return section(".leads", aria_label="What to look at")[cards] if cards else None


def _problem(found: Problems) -> Element | None:
    if not found.problems:
        return None
    first = found.problems[0]
    detail = f"In {first.run_count:,} of {wording.counted(found.runs, 'run')}"
    if first.failure_with and first.goes_with_failure:
        detail += f", of which {wording.percent(first.failure_with.rate)} failed"
    label = "The most harmful problem" if found.ranked_by == "failures" else "The commonest problem"
    return _highlight("problems", label, first.title, detail, "warning")


def _drift(fleet: FleetView) -> Element | None:
    # Two models differ without anything having changed.
    worse = (c for c in fleet.changes if c.difference.estimate > 0 and c.dimension != "model")
    if (change := min(worse, key=lambda c: c.dimension != "version", default=None)) is None:
        return None
    (old, before), (new, after) = change.before.count(change.kind), change.after.count(change.kind)
    detail = f"From {wording.percent(old / before)} of runs to {wording.percent(new / after)}"
    return _highlight("fleet", "What got worse", drift.headline(change), detail, "critical")


def _saving(spend: SpendView) -> Element | None:
    if not spend.savings:
        return None
    best = spend.savings[0]
    saved = wording.dollars(best.usd, estimated=True)
    detail = f"It would have saved {saved} of {wording.dollars(spend.total_usd)}"
    return _highlight("spend", "The largest saving", parts.with_code(best.advice), detail, "clean")


def _highlight(path: str, label: str, title: Node, detail: str, colour: str) -> Element:
    return a(".card.lead", href=links.page(path), style=parts.tone(colour))[
        div(".label")[label], div(".name.two-lines")[title], div(".quiet")[detail]
    ]
