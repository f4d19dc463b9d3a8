"""What a reader can say about a run: how it ended, and which findings are false alarms."""

from __future__ import annotations

from htpy import Element, a, div, li, span, ul

from rotscope_analyzers.dismissals import Dismissal, dismissal_of
from rotscope_analyzers.report import RunReport
from rotscope_analyzers.selection import OWN_KEYS, labels, outcome_name
from rotscope_dashboard import links
from rotscope_dashboard.panels import parts, problems

MOST_FINDINGS = 30


def outcome_bar(report: RunReport) -> Element:
    """The run's labels, and buttons to set its outcome. Pressing the current one clears it."""
    current, score = outcome_name(report.outcome), report.outcome and report.outcome.score
    pairs = [(key, value) for key, value in labels(report) if key not in OWN_KEYS]
    return div(".outcome-bar")[
        parts.facts(*(a(href=links.page("", where=f"{k}={v}"))[f"{k}: {v}"] for k, v in pairs)),
        div(".row")[
            span(".quiet")["Outcome" if score is None else f"Outcome, score {score:g}"],
            (
                parts.action(
                    name.capitalize(), "outcome", "" if name == current else name, name == current
                )
                for name in ("passed", "failed")
            ),
        ],
    ]


def false_alarms(report: RunReport, dismissals: list[Dismissal]) -> Element | None:
    serious = [finding for finding in report.findings if finding.severity != "info"]
    muted = {finding.fingerprint for finding in report.dismissed}
    applied = [
        d for d in dismissals if d.run_id == report.id or (not d.run_id and d.fingerprint in muted)
    ]
    applied_ids = {each.id for each in applied}
    rows = [
        li(".row")[
            span(".quiet")[f"Turn {finding.turn:,}"],
            span(".line", title=finding.summary)[finding.summary],
            parts.action("Dismiss", "dismiss", id),
            parts.action("Mute in every run", "mute", id),
        ]
        for finding in serious[:MOST_FINDINGS]
        if (id := dismissal_of(report, finding).id) not in applied_ids
    ]
    if not rows and not applied:
        return None
    return parts.card(
        "False alarm?",
        ul(".plain.triage")[rows, map(problems.dismissal_row, applied)],
        aside="It then counts in no verdict, alert or gate",
        id="false-alarms",
    )
