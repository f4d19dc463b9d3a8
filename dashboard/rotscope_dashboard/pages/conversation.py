"""A run read forward, a page of turns at a time."""

from __future__ import annotations

import streamlit as st
from htpy import p

from rotscope_analyzers.views.block_text import MAX_QUOTE
from rotscope_dashboard import session, wording
from rotscope_dashboard.links import RunLinks
from rotscope_dashboard.panels import conversation, parts, reader, verdict

MAX_CHILDREN = 1000


def page() -> None:
    run_id, client = session.run_id(), session.client()
    session.redraw_on_change(run_id)
    run = client.summary(run_id)
    phrase = st.query_params.get("q", "")[:MAX_QUOTE]
    belief = None if phrase else session.number("belief")
    query: dict[str, object] = {"q": phrase, "belief": belief}
    view = client.conversation(
        run.id,
        **query,
        **{name: session.number(name) for name in ("turn", "stop", "block")},
        quote=st.query_params.get("quote", "")[:MAX_QUOTE],
    )
    header = verdict.run_header(
        wording.title(run.task, run.source),
        verdict.verdict_banner(run),
        verdict.run_tabs(run.id, "Conversation", view.focus.turn if view.focus else 1),
    )
    if not view.turns:
        session.show("conversation", header, parts.notice("No turn to read", p[run.headline]))
        return
    children = client.runs(parent=run.id, limit=MAX_CHILDREN).runs
    earlier, later = conversation.page_links(view, run.turn_count, {"id": run.id} | query)
    session.show(
        "conversation",
        header,
        reader.toolbar(view, run, phrase, belief),
        earlier,
        conversation.transcript(view, RunLinks(run.id), children),
        later,
    )
