"""What goes wrong across runs, by cause, with a fix for each."""

from __future__ import annotations

from functools import partial

import streamlit as st

from rotscope_analyzers.dismissals import Dismissal
from rotscope_analyzers.problems.grouping import Problems
from rotscope_dashboard import session
from rotscope_dashboard.pages import scope
from rotscope_dashboard.panels import parts, problems, progress

PAGE_SIZE = 10
POLL_SECONDS = 10  # each redraw groups every run


def page() -> None:
    session.redraw_on_change(seconds=POLL_SECONDS)
    client, filters = session.client(), scope.filters(with_split=True)
    by, offset = st.query_params.get("by"), session.number("offset") or 0
    found = client.problems(by, offset + PAGE_SIZE, **filters)
    offset = min(offset, max(found.total - 1, 0) // PAGE_SIZE * PAGE_SIZE)
    session.show(
        "problems",
        progress.notice(client.stats()),
        problems.heading(found, any(filters.values())),
        [
            problems.card(number, problem, found.runs, filters)
            for number, problem in enumerate(found.problems[offset:], offset + 1)
        ],
        parts.pager(offset, PAGE_SIZE, found.total, "problems", filters | {"by": by}, "problems"),
        problems.dismissals(client.dismissals()),
        on_action=partial(_handle_action, found),
    )


def _handle_action(shown: Problems, action: str, subject: str) -> None:
    if action == "restore":
        session.client().restore(subject)
    for problem in shown.problems:
        if (action, subject) == ("mute", problem.fingerprint):
            session.client().dismiss(Dismissal(fingerprint=subject, title=problem.title))
