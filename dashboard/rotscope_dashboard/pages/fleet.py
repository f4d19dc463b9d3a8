"""Drift across runs."""

from __future__ import annotations

import streamlit as st
from htpy import a

from rotscope_analyzers.views.fleet import ANY_ROT
from rotscope_dashboard import links, session
from rotscope_dashboard.pages import scope
from rotscope_dashboard.panels import fleet, parts, problems, progress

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
    session.show(
        "fleet",
        behind,
        fleet.overview(view),
        by and problems.split(session.client().split(by, **filters), filters),
        fleet.changes(view),
        view.overall.runs > 0 and fleet.rates(view, kind, filters | {"by": by}),
        fleet.onsets_and_recovery(view),
        fleet.waste(view),
    )
