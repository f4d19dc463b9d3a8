"""What the buttons of `panels/triage.py` do."""

from __future__ import annotations

from rotscope_analyzers.dismissals import Dismissal, dismissal_of
from rotscope_analyzers.report import RunReport
from rotscope_collector.responses import OutcomeEntry
from rotscope_dashboard import session


def handle_action(report: RunReport, action: str, subject: str) -> None:
    client = session.client()
    if action == "outcome":
        client.set_outcomes(
            [OutcomeEntry(report.id, {"passed": True, "failed": False}.get(subject))]
        )
    elif action == "restore":
        client.restore(subject)
    for finding in report.findings:
        dismissal = dismissal_of(report, finding)
        if (action, subject) == ("dismiss", dismissal.id):
            client.dismiss(dismissal)
        elif (action, subject) == ("mute", dismissal.id):
            client.dismiss(Dismissal(fingerprint=finding.fingerprint, title=finding.summary))
