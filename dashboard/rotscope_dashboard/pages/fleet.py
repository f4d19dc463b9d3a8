"""Drift across runs."""

from __future__ import annotations

import streamlit as st
from htpy import a

from rotscope_analyzers.views.fleet import ANY_ROT
from rotscope_dashboard import links, session
from rotscope_dashboard.panels import fleet, parts, progress

POLL_SECONDS = 10  # each redraw reads the summary of every run


def page() -> None:
    session.follow_changes(seconds=POLL_SECONDS)
    behind = progress.notice(session.client().stats())
    view = session.client().fleet()
    if not view.verdicts:
        connect = a(href=links.page("connect"))["Connect an agent or upload a trace"]
        session.show("fleet", behind or parts.notice("No runs yet", connect))
        return
    kind = st.query_params.get("kind", "")
    session.show(
        "fleet",
        behind,
        fleet.overview(view),
        fleet.changes(view),
        view.overall.runs > 0 and fleet.rates(view, kind if kind in view.overall.hits else ANY_ROT),
        fleet.onsets_and_recovery(view),
        fleet.waste(view),
    )
