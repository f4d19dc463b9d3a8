"""The report as one HTML file."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path

from rotscope.batch.results import Analyzed
from rotscope.output import destination
from rotscope_analyzers.report import Report, SourceError
from rotscope_analyzers.settings import ToolSettings


def write(
    results: Iterable[Analyzed], errors: list[SourceError], tools: ToolSettings, path: Path | None
) -> None:
    """Write the page. Only a result that kept its run gets a brief, which needs the run's text."""
    from rotscope_analyzers.remedies.brief import brief
    from rotscope_dashboard.html_report import render
    from rotscope_dashboard.panels.verdict import has_brief

    reports, briefs = [], {}
    for result in results:
        reports.append(report := result.report)
        if result.run and has_brief(report):
            briefs[report.id] = brief(result.run, report, tools)
    with destination.text(path, "utf-8") as file:
        file.write(render(Report(runs=reports, errors=errors), briefs))
