"""The frame around every page: navigation, styles, and what to say when a page cannot be shown."""

from __future__ import annotations

import streamlit as st
from htpy import Element, a, button, code, form, p

from rotscope_collector.client import CollectorDown
from rotscope_collector.errors import RotscopeError
from rotscope_collector.responses import NotFound
from rotscope_dashboard import assets, gate, session
from rotscope_dashboard.pages import (
    beliefs,
    connect,
    conversation,
    fleet,
    problems,
    run,
    runs,
    spend,
    turn,
)
from rotscope_dashboard.panels import parts


def main() -> None:
    st.set_page_config(page_icon=assets.read("icon.svg"), layout="wide")
    st.logo(assets.read("logo.svg"))
    pages = [
        st.Page(runs.page, title="Runs", default=True),
        st.Page(run.page, title="Run", url_path="run", visibility="hidden"),
        st.Page(
            conversation.page, title="Conversation", url_path="conversation", visibility="hidden"
        ),
        st.Page(turn.page, title="Turn", url_path="turn", visibility="hidden"),
        st.Page(beliefs.page, title="Beliefs", url_path="beliefs", visibility="hidden"),
        st.Page(problems.page, title="Problems", url_path="problems"),
        st.Page(fleet.page, title="Fleet", url_path="fleet"),
        st.Page(spend.page, title="Spend", url_path="spend"),
        st.Page(connect.page, title="Connect", url_path="connect"),
    ]
    current = st.navigation(pages, position="top")
    st.set_page_config(page_title=f"{current.title} · rotscope")
    session.add_styles()
    st.session_state[session.PATH_KEY] = current.url_path
    try:
        current.run()
    except RotscopeError as error:
        session.show("trouble", _error_notice(error))
    if session.options().token:
        sign_out = form(".sign-out", method="post", action=gate.SIGN_OUT_PATH)
        session.show("sign-out", sign_out[button(".button.bare")["Sign out"]])


def _error_notice(error: RotscopeError) -> Element:
    if isinstance(error, CollectorDown):
        return parts.notice(
            "The collector is down",
            p["Nothing answers at ", code[session.client().url], "."],
            p["Start it with ", code["rotscope serve"], ". This page will come back by itself."],
            colour="critical",
        )
    message = str(error)
    return parts.notice(
        "Not found" if isinstance(error, NotFound) else "The collector refused this request",
        p[f"{message[:1].upper()}{message[1:]}."],
        p[a(href="/")["See all runs"]],
    )
