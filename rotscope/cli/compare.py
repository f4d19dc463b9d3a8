"""`rotscope compare`."""

from __future__ import annotations

from enum import StrEnum
from typing import Annotated

import typer

from rotscope import comparison, settings
from rotscope.batch.job import make_job
from rotscope.cli import EXIT_ERROR, EXIT_FAILED, options
from rotscope.cli.inputs import Inputs
from rotscope.cli.messages import note
from rotscope.cli.options import Config, Jobs, Scheduler, Style, TextOrJson
from rotscope.cli.scope import Scope
from rotscope.output import destination, json_report
from rotscope.reviewing import reviews_if_model_set
from rotscope_analyzers.statistics import CONFIDENCE, MIN_RUNS
from rotscope_analyzers.views.summary import summarize
from rotscope_collector.errors import RotscopeError
from rotscope_collector.filters import require_keys


class GatedMeasure(StrEnum):
    outcomes = "outcomes"
    findings = "findings"
    tokens = "tokens"
    cost = "cost"
    any = "any"


def compare(
    baseline: Annotated[
        str, typer.Argument(metavar="BASELINE", help="A file or folder of runs from before.")
    ],
    candidate: Annotated[
        str, typer.Argument(metavar="CANDIDATE", help="A file or folder of runs from after.")
    ],
    fail_on: Annotated[
        list[GatedMeasure] | None,
        typer.Option(help="Exit with 1 if this is worse. May be repeated."),
    ] = None,
    confidence: Annotated[
        float, typer.Option(metavar="LEVEL", help="That all the intervals hold at once.")
    ] = CONFIDENCE,
    by: Annotated[
        str | None,
        typer.Option(metavar="KEY", help="Also compare the runs of each value of a key."),
    ] = None,
    style: TextOrJson = Style.text,
    since: options.Since = None,
    until: options.Until = None,
    where: options.Where = None,
    outcomes: options.Outcomes = None,
    checks: options.Checks = None,
    dismissals: options.DismissalsFrom = None,
    db: options.DismissalsDb = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    config: Config = None,
) -> None:
    """Say whether a change of prompt or model made outcomes, findings, tokens or cost worse."""
    if not 0.5 <= confidence <= 0.9999:
        raise RotscopeError("--confidence should lie between 0.5 and 0.9999")
    loaded = settings.load(config)
    scope = Scope(since, until, where, outcomes)
    job, reviews = make_job(loaded, checks, db, dismissals), reviews_if_model_set(loaded, note)
    # A review that only one side has had would count against it.
    reviews = reviews if loaded.analysis.judge.unasked else None
    sides = [Inputs([path], job, reviews=reviews) for path in (baseline, candidate)]
    before, after = (
        [
            summarize(r.report)
            for r in side.results(jobs=jobs, scheduler=scheduler)
            if scope.accepts(r.report)
        ]
        for side in sides
    )
    scope.conclude()
    if not before or not after:
        raise RotscopeError(f"{candidate if before else baseline} has no runs to compare")
    require_keys([by] if by else [], scope.keys)
    compared = comparison.compare(before, after, confidence, by)
    _write(compared, style)
    if any(side.errors for side in sides):
        raise typer.Exit(EXIT_ERROR)
    _enforce_fail_on(compared, fail_on or [])


def _write(compared: comparison.Comparison, style: Style) -> None:
    if style is Style.json:
        with destination.binary(None) as binary:
            binary.write(json_report.encode(compared) + b"\n")
        return
    from rotscope.output.comparison_text import show_comparison
    from rotscope.output.screen import Screen

    with destination.text(None) as file:
        show_comparison(Screen(file), compared)


def _enforce_fail_on(compared: comparison.Comparison, fail_on: list[GatedMeasure]) -> None:
    results = {
        topic: {m.result for m in compared.measures if topic in (m.topic, GatedMeasure.any)}
        for topic in fail_on
    }
    if any("worse" in found for found in results.values()):
        raise typer.Exit(EXIT_FAILED)
    for topic, found in results.items():
        if found <= {"too_little_data"}:  # a gate that could never fail must not pass
            needs = {
                GatedMeasure.outcomes: " with an outcome",
                GatedMeasure.cost: " with a known price",
                GatedMeasure.findings: " with their content",
            }
            raise RotscopeError(
                f"--fail-on {topic} needs at least {MIN_RUNS} runs{needs.get(topic, '')} a side"
            )
