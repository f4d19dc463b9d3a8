"""Drift across runs."""

from __future__ import annotations

import streamlit as st
from htpy import a

from rotscope_analyzers.views.fleet import ANY_ROT
from rotscope_dashboard import links, session
from rotscope_dashboard.pages import scope
from rotscope_dashboard.panels import drift, fleet, parts, problems, progress

POLL_SECONDS = 10  # each redraw reads the summary of every run


def page() -> None:
    session.follow_changes(seconds=POLL_SECONDS)
    behind = progress.notice(session.client().stats())
    filters, by = scope.filters(with_split=True), st.query_params.get("by")
    view = session.client().fleet(**filters)
    if not view.verdicts and any(filters.values()):
        session.show("fleet", parts.notice("No run matches", a(href="/fleet")["Clear the filters"]))
        return
    if not view.verdicts:
        connect = a(href=links.page("connect"))["Connect an agent or upload a trace"]
        session.show("fleet", behind or parts.notice("No runs yet", connect))
        return
    asked = st.query_params.get("kind", "")
    kind = asked if asked in view.overall.hits else ANY_ROT

    def runs(*figure: str, **others: object) -> str:
        return links.page("", figure=list(figure) or None, **filters, **others)

    is_judged = view.overall.runs > 0
    session.show(
        "fleet",
        behind,
        fleet.partial(view),
        fleet.overview(view, runs),
        by and problems.split(session.client().split(by, **filters), filters),
        [
            drift.card(view, runs),
            fleet.rates(view, kind, filters | {"by": by}, runs),
            fleet.onsets_and_recovery(view, runs),
            fleet.waste(view, runs),
        ]
        if is_judged
        else fleet.nothing_judged(),
    )
