"""The filters that pages of many runs share. They live in the address, so a view can be sent on."""

from __future__ import annotations

from typing import Any

import streamlit as st

from rotscope_dashboard import session

PERIODS = {"1h": "Last hour", "24h": "Last 24 hours", "7d": "Last 7 days", "30d": "Last 30 days"}


def filters(*, with_split: bool = False) -> dict[str, Any]:
    """Draws the widgets, and returns `since`, `until` and `where` as the client takes them."""
    address, labels = st.query_params, session.client().labels()
    chosen = {"since": address.get("since") or None, "where": address.get_all("where")}
    for name, value in (chosen | {"by": address.get("by") or None}).items():
        session.set_from_address(name, value)
    # A key with one value tells no runs apart, unless others lack it.
    total = sum(labels.get("verdict", {}).values())
    keys = [key for key, values in labels.items() if max(values.values()) < total]
    pairs = [f"{key}={value}" for key in keys for value in labels[key]]
    with st.container(horizontal=True):
        st.multiselect(
            "Filter",
            _options_with(pairs, *st.session_state["where"]),
            placeholder="Any outcome, release or user",
            accept_new_options=True,
            **session.address_widget_args("where"),
        )
        st.selectbox(
            "Period",
            _options_with(PERIODS, st.session_state["since"]),
            index=None,
            placeholder="Any time",
            format_func=lambda since: PERIODS.get(since, f"Since {since}"),
            width=170,
            **session.address_widget_args("since"),
        )
        if with_split:
            st.selectbox(
                "Split",
                _options_with(keys, st.session_state["by"]),
                index=None,
                placeholder="Split by",
                width=170,
                **session.address_widget_args("by"),
            )
    return chosen | {"until": address.get("until")}


def _options_with(options: Any, *chosen: str | None) -> list[str]:
    return list(dict.fromkeys(filter(None, (*options, *chosen))))
