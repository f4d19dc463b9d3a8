"""Every run, the worst first."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

import streamlit as st
from htpy import a, div

from rotscope_analyzers.report import VERDICTS
from rotscope_collector.responses import Facets, Sort
from rotscope_dashboard import session, wording
from rotscope_dashboard.links import RunLinks
from rotscope_dashboard.pages import connect, scope
from rotscope_dashboard.panels import parts, progress, run_list

PAGE_SIZE = 25
SORTS: dict[Sort, str] = {
    "worst": "Worst first",
    "newest": "Newest first",
    "waste": "Most wasted",
    "cost": "Highest cost",
    "turns": "Longest",
}


def page() -> None:
    if st.session_state.pop(connect.JUST_UPLOADED, False):
        # It came from the empty state, which is about to go. Connect has each file's outcome.
        st.switch_page(st.Page(connect.page, url_path="connect"))
    session.follow_changes()
    facets = session.client().facets()
    if not any(facets.verdicts.values()):
        connect.content()
        return
    verdicts = [name for name in VERDICTS if name in st.query_params.get_all("verdict")]
    filters = _filters(facets) | scope.filters()
    filters["problem"] = st.query_params.get("problem")
    filters["verdict"] = verdicts
    offset = session.number("offset") or 0
    found = session.client().runs(**filters, offset=offset, limit=PAGE_SIZE)
    query = filters | {"sort": None if filters["sort"] == "worst" else filters["sort"]}
    session.show(
        "runs",
        progress.notice(session.client().stats()),
        filters["problem"]
        and parts.facts("Only the runs with one problem", a(href="/")["Show all"]),
        run_list.verdict_filter(found.verdicts, verdicts, query),
        div(".card.flush")[run_list.run_table(found.runs, RunLinks(""))]
        if found.runs
        else parts.notice("No run matches", a(href="/")["Clear the search and the filters"]),
        parts.pager(offset, PAGE_SIZE, found.total, "", query, "runs"),
    )


def _filters(facets: Facets) -> dict[str, Any]:
    """The widgets mirror the address, so that a filtered list can be shared."""
    address = st.query_params
    filters: dict[str, Any] = {
        "q": address.get("q", ""),
        **{name: address.get(name) for name in ("kind", "model", "agent")},
        "sort": address["sort"] if address.get("sort") in SORTS else "worst",
    }
    for name, value in filters.items():
        session.mirror(name, value)
    with st.container(horizontal=True):
        st.text_input(
            "Search",
            placeholder="Search tasks, findings and file names",
            type="search",
            live=True,
            **session.bound("q"),
        )
        _choice("kind", "Any finding", facets.kinds, wording.term)
        _choice("model", "Any model", facets.models)
        _choice("agent", "Any agent", facets.agents)
        st.selectbox(
            "Order", SORTS, format_func=SORTS.__getitem__, width=150, **session.bound("sort")
        )
    return filters


def _choice(
    name: str, anything: str, values: Iterable[str], label: Callable[[str], str] = str
) -> None:
    options = list(dict.fromkeys(filter(None, (*values, st.session_state[name]))))
    if options:
        st.selectbox(
            anything,
            options,
            index=None,
            placeholder=anything,
            format_func=label,
            width=180,
            **session.bound(name),
        )
