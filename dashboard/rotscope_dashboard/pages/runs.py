"""Every run, the worst first."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

import streamlit as st
from htpy import a, div

from rotscope_analyzers.report import VERDICTS
from rotscope_collector.responses import Facets, Sort
from rotscope_dashboard import links, session, wording
from rotscope_dashboard.links import RunLinks
from rotscope_dashboard.pages import attention, connect, scope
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
    session.redraw_on_change()
    client, address = session.client(), st.query_params
    facets = client.facets()
    if not any(facets.verdicts.values()):
        connect.show_content()
        return
    # Each has a place of its own, so that the search field outlives its coming and going.
    with st.container(key="outcomes"):
        connect.show_upload_results()
    with st.container(key="attention"):
        if not set(address) - {"q", "sort", "verdict"}:
            attention.show_highlights()
    verdicts = [name for name in VERDICTS if name in address.get_all("verdict")]
    sort = address["sort"] if address.get("sort") in SORTS else None
    filters: dict[str, Any] = {
        **{
            name: address.get(name) for name in ("q", "kind", "model", "agent", "problem", "upload")
        },
        "figure": address.get_all("figure"),
        "verdict": verdicts,
        "sort": sort or "worst",
    }
    controls = st.container(horizontal=True, key="controls")
    filters |= scope.filters()
    query = filters | {"sort": sort}
    with controls:
        _controls(facets, query)
    offset = session.number("offset") or 0
    found = client.runs(**filters, offset=offset, limit=PAGE_SIZE)
    if offset and not found.runs:
        offset = parts.clamp_offset(offset, PAGE_SIZE, found.total)
        found = client.runs(**filters, offset=offset, limit=PAGE_SIZE)
    session.show(
        "runs",
        progress.notice(client.stats()),
        run_list.link_filters_note(filters),
        run_list.verdict_filter(found.verdicts, verdicts, query),
        div(".card.flush")[run_list.run_table(found.runs, RunLinks(""))]
        if found.runs
        else parts.notice("No run matches", a(href="/")["Clear the search and the filters"]),
        parts.pager(offset, PAGE_SIZE, found.total, "", query, "runs"),
    )


def _controls(facets: Facets, query: dict[str, Any]) -> None:
    """Draw the search, filters and order. They follow the address, so a list can be shared."""
    for name in ("kind", "model", "agent"):
        session.set_from_address(name, query[name])
    session.set_from_address("sort", query["sort"] or "worst")
    unsearched = links.page("", **query | {"q": None})
    with st.container(key="search"):
        hint = "Search tasks, findings, errors and versions"
        session.show("search-field", parts.search_field(query["q"] or "", unsearched, hint))
    _filter_box("kind", "Any finding", facets.kinds, wording.term)
    _filter_box("model", "Any model", facets.models)
    _filter_box("agent", "Any agent", facets.agents)
    st.selectbox(
        "Order",
        SORTS,
        format_func=SORTS.__getitem__,
        width=170,
        **session.address_widget_args("sort"),
    )


def _filter_box(
    name: str, placeholder: str, values: Iterable[str], label: Callable[[str], str] = str
) -> None:
    options = list(dict.fromkeys(filter(None, (*values, st.session_state[name]))))
    if options:
        st.selectbox(
            placeholder,
            options,
            index=None,
            placeholder=placeholder,
            format_func=label,
            width=170,
            **session.address_widget_args(name),
        )
