"""The Review card of the Run page. It says what would be sent before it sends anything."""

from __future__ import annotations

import streamlit as st

from rotscope_analyzers.report import RunReport
from rotscope_collector.errors import RotscopeError
from rotscope_dashboard import session
from rotscope_dashboard.panels import parts, review


def card(report: RunReport) -> None:
    is_reviewed = report.review and report.review.last_turn >= len(report.turns)
    has_gaps = any(warning.startswith("The judge") for warning in report.warnings)
    if report.verdict == "unknown" or report.kind == "side" or (is_reviewed and not has_gaps):
        return
    client, title = session.client(), parts.heading("Review")
    state, cost_key = client.review_state(report.id), f"review cost of {report.id}"

    # Not in callbacks, where an error would miss the page's own handling.
    if st.session_state.get("review-ask"):
        st.session_state[cost_key] = client.review_cost(report.id)
    elif st.session_state.get("review-cancel"):
        st.session_state.pop(cost_key, None)
    elif st.session_state.get("review-send") and st.session_state.pop(cost_key, None):
        state = client.start_review(report.id)
    with st.container(key="review"):
        if state.destination is None:
            session.show("review-text", title, review.how_to_set_a_model(report))
        elif state.in_progress:
            session.show("review-text", title, review.waiting(state.destination))
            _redraw_when_done(report.id)
        elif cost := st.session_state.get(cost_key):
            session.show("review-text", title, review.price(cost))
            with st.container(horizontal=True):
                st.button("Send", "review-send", type="primary", disabled=not cost.requests)
                st.button("Cancel", "review-cancel")
        else:
            session.show("review-text", title, review.offer(report, state.destination))
            st.button("Review", "review-ask")


def _redraw_when_done(run_id: str) -> None:
    """Poll, and redraw once the review is done. The report may change just before that."""

    @st.fragment(run_every=session.POLL_SECONDS)
    def poll() -> None:
        try:
            if session.client().review_state(run_id).in_progress:
                return
        except RotscopeError:
            pass  # the page says what is wrong
        st.rerun()

    poll()
