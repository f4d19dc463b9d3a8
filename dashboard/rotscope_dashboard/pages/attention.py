"""The first page's highlights. They read every run, so a large store refreshes them less often."""

from __future__ import annotations

import time
from dataclasses import dataclass

import streamlit as st
from htpy import Element

from rotscope_collector.errors import RotscopeError
from rotscope_dashboard import session
from rotscope_dashboard.panels import attention

POLL_SECONDS = 10
REFRESH_FACTOR = 10  # times the duration of a refresh, so they take a tenth of the time at most


@dataclass(slots=True)
class _Cached:
    highlights: Element | None = None
    revision: int | None = None
    refresh_after: float = 0  # by time.monotonic


_cached = _Cached()


@st.fragment(run_every=POLL_SECONDS)
def show_highlights() -> None:
    client, began = session.client(), time.monotonic()
    try:
        revision = client.revision()
        if revision != _cached.revision and began >= _cached.refresh_after:
            _cached.highlights = attention.highlights(
                client.problems(limit=1), client.fleet(), client.spend()
            )
            _cached.revision = revision
            _cached.refresh_after = began + REFRESH_FACTOR * (time.monotonic() - began)
    except RotscopeError:
        return  # the page says what is wrong
    if _cached.highlights:
        session.show("leads", _cached.highlights)
