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
    session.redraw_on_change(seconds=POLL_SECONDS)
    progress_notice = progress.notice(session.client().stats())
    filters, by = scope.filters(with_split=True), st.query_params.get("by")
    view = session.client().fleet(**filters)
    if not view.verdicts and any(filters.values()):
        session.show("fleet", parts.notice("No run matches", a(href="/fleet")["Clear the filters"]))
        return
    if not view.verdicts:
        connect = a(href=links.page("connect"))["Connect an agent or upload a trace"]
        session.show("fleet", progress_notice or parts.notice("No runs yet", connect))
        return
    asked_kind = st.query_params.get("kind", "")
    kind = asked_kind if asked_kind in view.overall.hits else ANY_ROT

    def runs_link(*figure: str, **others: object) -> str:
        return links.page("", figure=list(figure) or None, **filters, **others)

    is_judged = view.overall.runs > 0
    session.show(
        "fleet",
        progress_notice,
        fleet.truncation_notice(view),
        fleet.overview(view, runs_link),
        by and problems.split(session.client().split(by, **filters), filters),
        [
            drift.card(view, runs_link),
            fleet.rates(view, kind, filters | {"by": by}, runs_link),
            fleet.onsets_and_recovery(view, runs_link),
            fleet.waste(view, runs_link),
        ]
        if is_judged
        else fleet.nothing_judged(),
    )
