"""One turn: its window, its messages, and where a wrong belief in it came from."""

from __future__ import annotations

import streamlit as st

from rotscope_analyzers.views.turn import TurnView
from rotscope_dashboard import session, wording
from rotscope_dashboard.links import RunLinks
from rotscope_dashboard.panels import messages, parts, verdict, window
from rotscope_dashboard.panels.turn_bar import turn_bar

MAX_PHRASE = 500
MAX_CHILDREN = 1000


def page() -> None:
    run_id, client = session.run_id(), session.client()
    session.redraw_on_change(run_id)
    summary = client.summary(run_id)
    number = session.number("turn") or summary.symptom_turn or summary.turn_count
    view = client.turn(
        run_id, number, session.number("offset") or 0, whole=st.query_params.get("all")
    )
    run_links = RunLinks(view.run_id)
    session.show(
        "turn",
        verdict.run_header(
            wording.title(view.task, summary.source),
            verdict.verdict_banner(summary),
            verdict.run_tabs(view.run_id, "Turn", number),
        ),
        turn_bar(
            number,
            view.turn_count,
            view.verdict,
            view.onset,
            run_links.turn,
            window.turn_facts(view.turn),
        ),
        messages.findings_and_events(
            view, run_links, client.runs(parent=view.run_id, limit=MAX_CHILDREN).runs
        ),
        window.window_card(view, run_links),
    )
    if not view.message_count:  # "nothing entered" and the like would be guesses
        session.show("no-text", messages.no_text_notice())
        return
    text, notes = st.columns([3, 2])
    with text:
        _messages(view, run_links)
    with notes:
        _blame(view, run_links)
        session.show(
            "notes",
            messages.attempt_card(view.attempt, run_links),
            window.block_lists(view, run_links),
        )


def _messages(view: TurnView, run_links: RunLinks) -> None:
    focus, whole = session.number("block"), None
    listed = any(block.id == focus and block.chars == len(block.text) for block in view.messages)
    if focus is not None and not listed:
        block = session.client().block(view.run_id, focus, session.number("start") or 0)
        whole = messages.block_card(block, view)
    session.show(
        "messages", whole, messages.message_list(view, run_links, focus if listed else None)
    )


def _blame(view: TurnView, run_links: RunLinks) -> None:
    """Draw the blame form. In the address, `blame=1` asks about the turn, `text` about a phrase."""

    def ask() -> None:
        asked = {"id": view.run_id, "turn": str(view.turn.number), "blame": "1"}
        if phrase := st.session_state["phrase"].strip():
            asked["text"] = phrase
        st.query_params.from_dict(asked)

    phrase = st.query_params.get("text", "")[:MAX_PHRASE]
    session.set_from_address("phrase", phrase)
    with st.container(key="blame"):
        session.show("blame-title", parts.heading("Where did it come from?"))
        with st.form("blame-form", border=False), st.container(horizontal=True, wrap=False):
            st.text_input(
                "The words that are wrong",
                key="phrase",
                placeholder="The wrong words, or the whole turn",
                label_visibility="collapsed",
            )
            st.form_submit_button("This is wrong", on_click=ask)
        if phrase or "blame" in st.query_params:
            candidates = session.client().blame(view.run_id, view.turn.number, phrase or None)
            session.show("candidates", messages.blame_answer(candidates, run_links, phrase))
