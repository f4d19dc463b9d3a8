"""One run: the answer, the rot timeline and the evidence."""

from __future__ import annotations

from functools import partial

from rotscope_dashboard import session, wording
from rotscope_dashboard.links import RunLinks
from rotscope_dashboard.pages import review
from rotscope_dashboard.pages.triage import handle_action
from rotscope_dashboard.panels import triage, verdict
from rotscope_dashboard.panels.run import run_body

MAX_CHILDREN = 1000


def page() -> None:
    run_id, client = session.run_id(), session.client()
    session.redraw_on_change(run_id)
    report = client.run(run_id)
    run_links = RunLinks(report.id)
    brief = client.brief(report.id) if verdict.has_brief(report) else None
    children = client.runs(parent=report.id, limit=MAX_CHILDREN)
    focus_turn = report.onset.symptom_turn if report.onset else len(report.turns)
    session.show(
        "run",
        verdict.run_header(
            wording.title(report.task, report.source),
            verdict.run_facts(
                report,
                report.parent_id and RunLinks(report.parent_id).conversation(report.parent_turn),
            ),
            verdict.run_tabs(report.id, "Run", focus_turn),
        ),
        triage.outcome_bar(report),
        run_body(report, run_links, brief, children, session.number("offset") or 0),
        triage.false_alarms(report, client.dismissals()),
        on_action=partial(handle_action, report),
    )
    review.card(report)
