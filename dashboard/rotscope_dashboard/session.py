"""What every page needs of Streamlit: the collector, the address, panels and live updates."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from typing import Any
from urllib.parse import urlencode

import streamlit as st
from htpy import Node

from rotscope_collector.client import Client
from rotscope_collector.errors import RotscopeError
from rotscope_collector.responses import NotFound
from rotscope_dashboard import assets
from rotscope_dashboard.launch import Options
from rotscope_dashboard.panels import progress
from rotscope_dashboard.panels.parts import to_html

POLL_SECONDS = 1.5
PATH_KEY = "path of the page"  # in the session's state


@cache
def options() -> Options:
    return Options.from_environment()


@cache
def client() -> Client:
    return Client(options().collector_url, options().token)


def add_styles() -> None:
    """Put the style sheets on the page. Call it before the first `show`.

    They go in a component, as panels do, so the browser has them before it draws a panel.
    `st.html` waits for a script of its own, and a chart drawn before that has no colours.
    """
    _styles()(key="styles")


@cache
def _styles() -> Callable[..., Any]:
    css = assets.styles(standalone=False)
    return st.components.v2.component("rotscope_styles", css=css, isolate_styles=False)


def show(key: str, *nodes: Node, on_action: Callable[[str, str], None] | None = None) -> None:
    """Put panels on the page.

    Streamlit's own elements read Markdown, so all text from a trace goes this way instead. A panel
    is patched in place when it changes, which keeps folds, scrolling, selection and zoom.
    """
    query = {name: st.query_params.get_all(name) for name in st.query_params}
    address = f"/{st.session_state[PATH_KEY]}", urlencode(query, doseq=True, errors="replace")
    data = {"html": to_html(*nodes), "plotly": assets.plotly_url(), "address": address}
    shown = _panel()(key=key, data=data, on_action_change=lambda: None)
    if on_action and shown.action:
        name, _, subject = str(shown.action).partition(" ")
        on_action(name, subject)
        st.rerun()


@cache
def _panel() -> Callable[..., Any]:
    script = "".join(map(assets.read, ("view.js", "navigation.js", "panel.js")))
    return st.components.v2.component("rotscope_panel", js=script, isolate_styles=False)


def redraw_on_change(run_id: str | None = None, seconds: float = POLL_SECONDS) -> None:
    """Draw the page again when this run changes, or any run, or the collector comes or goes.

    Call it before fetching, so that no change slips between the two.
    """

    def state() -> object:
        try:
            revision = client().revision(run_id)
            return revision if run_id else (revision, str(progress.notice(client().stats())))
        except RotscopeError as error:
            return type(error)

    drawn_state = state()

    @st.fragment(run_every=seconds)
    def poll() -> None:
        if not st.session_state.pop("just_drawn", False) and state() != drawn_state:
            st.rerun()

    st.session_state["just_drawn"] = True
    with st.container(key="poll"):
        poll()


def set_from_address(key: str, value: object) -> None:
    """Give a widget its value from the address, but only when that changes.

    Setting it on every redraw would let a live update wipe out what the reader is typing.
    """
    state, seen = st.session_state, f"{key} in the address"
    if key not in state or (state.get(seen) != value and state[key] != value):
        state[key] = value
    state[seen] = value


def address_widget_args(name: str) -> dict[str, Any]:
    """The arguments of a widget that writes its value into the address."""

    def write_address() -> None:
        query = {key: st.query_params.get_all(key) for key in st.query_params if key != "offset"}
        query[name] = st.session_state[name]
        st.query_params.from_dict({key: value for key, value in query.items() if value})

    return {"key": name, "on_change": write_address, "label_visibility": "collapsed"}


def run_id() -> str:
    if not (given := st.query_params.get("id")):
        raise NotFound("this address names no run")
    return given


def number(name: str) -> int | None:
    """A whole number in the address; None if it is missing or is no such number."""
    text = st.query_params.get(name, "")
    return int(text) if text.isdecimal() and len(text) < 10 else None
