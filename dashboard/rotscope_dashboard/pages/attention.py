"""The first page's leads. They read every run, so a large store makes them afresh less often."""

from __future__ import annotations

import time
from dataclasses import dataclass

import streamlit as st
from htpy import Element

from rotscope_collector.errors import RotscopeError
from rotscope_dashboard import session
from rotscope_dashboard.panels import attention

POLL_SECONDS = 10
REST_FACTOR = 10  # so they take at most a tenth of the collector's time


@dataclass(slots=True)
class _Latest:
    leads: Element | None = None
    revision: int | None = None
    rested_at: float = 0


_latest = _Latest()


@st.fragment(run_every=POLL_SECONDS)
def leads() -> None:
    client, began = session.client(), time.monotonic()
    try:
        revision = client.revision()
        if revision != _latest.revision and began >= _latest.rested_at:
            _latest.leads = attention.leads(
                client.problems(limit=1), client.fleet(), client.spend()
            )
            _latest.revision = revision
            _latest.rested_at = began + REST_FACTOR * (time.monotonic() - began)
    except RotscopeError:
        return  # the page says what is wrong
    if _latest.leads:
        session.show("leads", _latest.leads)
