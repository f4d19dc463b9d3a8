"""An assertion for tests of agents."""

from __future__ import annotations

from collections.abc import Collection
from io import StringIO
from typing import Any

from msgspec.structs import replace

from rotscope import settings
from rotscope.api import analyze
from rotscope.gate import Gate, broken_checks
from rotscope.output.run_text import show_run
from rotscope.output.screen import Screen
from rotscope_analyzers.report import SEVERITIES, Report, RunReport, Severity
from rotscope_analyzers.views.number_formats import counted
from rotscope_collector.check_loading import CheckSources

__all__ = ["assert_no_rot"]

MAX_RUNS_SHOWN = 3


def assert_no_rot(
    subject: Any,
    *,
    fail_on: Severity = "warning",
    ignore: Collection[str] = (),
    config: settings.Config = None,
    checks: CheckSources = None,
) -> Report:
    """Fail, with the chain of quotes, on a finding at `fail_on` or above.

    `subject` is a report, or whatever `rotscope.analyze` takes. `ignore` names kinds, detectors or
    fingerprints. It also fails when there is nothing to check, so a broken trace cannot pass.
    """
    __tracebackhide__ = True
    if fail_on not in SEVERITIES:
        raise ValueError(f"fail_on should be one of {', '.join(SEVERITIES)}, not {fail_on!r}")
    report = _report(subject, config, checks)
    gate = Gate(fail_on, [ignore] if isinstance(ignore, str) else ignore)
    if broken := [warning for run in report.runs for warning in broken_checks(run)]:
        raise AssertionError(broken[0])
    failed = [run for run in report.runs if gate.failures(run)]
    if failed or report.errors or all(run.verdict == "unknown" for run in report.runs):
        raise AssertionError(_explain(report, failed, gate))
    return report


def _report(subject: Any, config: settings.Config, checks: CheckSources) -> Report:
    if isinstance(subject, RunReport):
        return Report(runs=[subject])
    return (
        subject if isinstance(subject, Report) else analyze(subject, config=config, checks=checks)
    )


def _explain(report: Report, failed: list[RunReport], gate: Gate) -> str:
    text = StringIO()
    screen = Screen(text)
    if failed:
        kinds = dict.fromkeys(f.kind for run in failed for f in gate.failures(run))
        where = f"{len(failed):,} of {counted(len(report.runs), 'run')}"
        screen.line(f"rotscope found {', '.join(kinds)} in {where}")
    elif not report.errors:
        screen.line("rotscope found no model call with content to check")
    for error in report.errors:
        screen.line(f"rotscope could not read {error.source}: {error.message}")
    for run in (failed or ([] if report.errors else report.runs))[:MAX_RUNS_SHOWN]:
        screen.line()
        shown = replace(run, findings=gate.failures(run), episodes=[])
        show_run(screen, shown, full=True)
    return text.getvalue().rstrip()
