"""Where the money went, and what would have saved most."""

from __future__ import annotations

import streamlit as st
from htpy import a, code, p

from rotscope_dashboard import links, session
from rotscope_dashboard.panels import parts, progress, spend

POLL_SECONDS = 10  # each redraw reads the summary of every run


def page() -> None:
    session.redraw_on_change(seconds=POLL_SECONDS)
    client, query = session.client(), st.query_params
    stats = client.stats()
    progress_notice = progress.notice(stats)
    if not stats.runs:
        connect = a(href=links.page("connect"))["Connect an agent or upload a trace"]
        watch = p["For your coding agent's logs, start with ", code["rotscope serve --watch"], "."]
        session.show("spend", progress_notice or parts.notice("No runs yet", p[connect], watch))
        return
    since, until, where = query.get("since"), query.get("until"), query.get_all("where")
    view = client.spend(query.get("by"), since=since, until=until, where=where)
    chosen: dict[str, object] = {"by": view.by, "since": since, "until": until, "where": where}
    session.show("spend", progress_notice, spend.whole_page(view, chosen))
