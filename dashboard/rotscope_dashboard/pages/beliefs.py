"""A run's ledger, as of a turn."""

from __future__ import annotations

import streamlit as st
from htpy import p

from rotscope_analyzers.views.summary import summarize
from rotscope_dashboard import links, session, wording
from rotscope_dashboard.panels import beliefs, parts, verdict
from rotscope_dashboard.panels.turn_bar import turn_bar


def page() -> None:
    run_id = session.run_id()
    session.redraw_on_change(run_id)
    report = session.client().run(run_id)
    count, onset = len(report.turns), report.onset
    number = min(session.number("turn") or (onset.symptom_turn if onset else count), count)
    kind = kind if (kind := st.query_params.get("kind")) in beliefs.KINDS else None
    offset = session.number("offset") or 0

    def at_turn(turn: int | str) -> str:
        return links.page("beliefs", id=report.id, kind=kind, offset=offset or None, turn=turn)

    session.show(
        "beliefs",
        verdict.run_header(
            wording.title(report.task, report.source),
            verdict.verdict_banner(summarize(report)),
            verdict.run_tabs(report.id, "Beliefs", number),
        ),
        [
            turn_bar(number, count, report.verdict, onset, at_turn),
            beliefs.lanes_card(report, number, kind, offset),
            beliefs.compactions_card(report, number),
            beliefs.state_card(report, number),
        ]
        if report.beliefs and count
        else parts.notice(
            "The ledger is empty",
            p["No goal, rule, claim or value was found in this trace."],
            (p[warning] for warning in report.warnings),
        ),
    )
