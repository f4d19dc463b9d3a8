"""`rotscope review`."""

from __future__ import annotations

import dataclasses
from collections.abc import Generator
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from rotscope import settings
from rotscope.batch.job import make_job
from rotscope.batch.results import Analyzed
from rotscope.cli import EXIT_ERROR
from rotscope.cli.analyze import FailOn, Output, OutputFormat, ReportWriter, ShowAll
from rotscope.cli.gating import Baseline, GateResults, Ignore
from rotscope.cli.hints import brief_command
from rotscope.cli.inputs import Inputs
from rotscope.cli.messages import note
from rotscope.cli.options import (
    Answers,
    Checks,
    Config,
    DismissalsFrom,
    Jobs,
    Outcomes,
    Scheduler,
    Since,
    Until,
    Where,
)
from rotscope.cli.remedies import Targets, is_stored_run_id
from rotscope.cli.scope import Scope
from rotscope.cli.store import Db, Url
from rotscope.output import destination
from rotscope.reviewing import FileReviews, announcement
from rotscope_analyzers.tokens.estimate import estimate
from rotscope_analyzers.views import number_formats
from rotscope_collector.client import Client
from rotscope_collector.errors import RotscopeError
from rotscope_collector.judge.reviewer import Plan, read_answers
from rotscope_collector.responses import NotFound

if TYPE_CHECKING:
    from rotscope_collector.server.service import Service

NO_MODEL = (
    "no model is set: pass --command claude-code, codex or gemini; or set judge.url or judge.api,"
    " with judge.model, in the settings; or use --export and --answers"
)


def review(
    targets: Targets,
    export: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Write each request to DIR/NAME.txt, and send nothing."),
    ] = None,
    answers: Answers = None,
    command: Annotated[
        str | None,
        typer.Option(
            metavar="PROGRAM",
            help="Ask claude-code, codex or gemini, or any command that reads standard input.",
        ),
    ] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Say what would be sent, and where, and stop.")
    ] = False,
    output_format: OutputFormat = None,
    output: Output = None,
    fail_on: FailOn = None,
    baseline: Baseline = None,
    ignore: Ignore = None,
    show_all: ShowAll = False,
    since: Since = None,
    until: Until = None,
    where: Where = None,
    outcomes: Outcomes = None,
    checks: Checks = None,
    dismissals: DismissalsFrom = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    db: Db = None,
    url: Url = None,
    config: Config = None,
) -> None:
    """Have a model of yours read runs, for the wrong beliefs that no rule can see.

    Reports as analyze does. What the model has read before is not sent again.
    """
    if sum(map(bool, (export, answers, command or dry_run))) > 1:
        raise RotscopeError(
            "--export and --answers go with neither each other, --command nor --dry-run"
        )
    loaded = _with_command(settings.load(config), command)
    if not (export or answers or loaded.analysis.judge.is_set):
        raise RotscopeError(NO_MODEL)
    job = make_job(loaded, checks, db, dismissals, keep_runs=True)
    reporting = ReportWriter(
        output_format, output, GateResults(fail_on, ignore, baseline, job), show_all
    )
    reviews, scope = FileReviews(loaded, answers=answers), Scope(since, until, where, outcomes)
    stored = [target for target in targets if is_stored_run_id(target, db, url)]
    paths = [target for target in targets if target not in stored]
    ignores_earlier = bool(export or answers)  # so that a request's name follows from the run alone
    with ExitStack() as stack:
        work: list[_PlannedReview] = []
        if stored:
            from rotscope.serving.connect import open_store

            try:
                opened = open_store(loaded, db, url, read_only=bool(export or dry_run))
                store = stack.enter_context(opened)
            except NotFound as error:
                raise RotscopeError(f"{error}: for a run in a file, give the file") from None
            if not isinstance(store, Client):
                store.wait_for_analysis()
            work += _plan_stored_runs(store, stored, scope, reviews, ignores_earlier)
        inputs = Inputs(paths, job, reporting.output, scope) if paths else None
        errors = inputs.errors if inputs else []
        if inputs:
            for result in inputs.results(jobs=jobs, scheduler=scheduler):
                earlier = (
                    None
                    if ignores_earlier
                    else reviews.cached_review(result, reviews.reviewer.name)
                )
                work.append(_PlannedReview(result, reviews.plan(result, earlier)))
        if export:
            _export([each.plan for each in work], export)
        elif not answers:
            cost = reviews.reviewer.cost(each.plan for each in work)
            sending = announcement(cost).replace(
                "Sending", "Would send" if dry_run else "Sending", 1
            )
            note(sending if cost.requests else "There is nothing new to send.")
        if export or dry_run:
            raise typer.Exit(EXIT_ERROR if errors else 0)

        def hint(result: Analyzed, is_alone: bool) -> str:
            extra = {"--answers": answers} if result.files else {"--db": db, "--url": url}
            return brief_command(paths, config, result, is_alone, extra)

        reporting.write(_run_reviews(work, reviews, answers), errors, hint, job.settings.tools)


@dataclasses.dataclass(frozen=True, slots=True)
class _PlannedReview:
    result: Analyzed
    plan: Plan
    store: Client | Service | None = None  # if the run is a stored one


def _with_command(loaded: settings.Settings, command: str | None) -> settings.Settings:
    if not command:
        return loaded
    judge = loaded.analysis.judge
    # A model that was named for an API means nothing to a command.
    unset = {"url": None, "api": None, "model": None} if judge.url or judge.api else {}
    judge = judge.model_copy(update={**unset, "command": command})
    return dataclasses.replace(loaded, analysis=loaded.analysis.model_copy(update={"judge": judge}))


def _plan_stored_runs(
    store: Client | Service,
    ids: list[str],
    scope: Scope,
    reviews: FileReviews,
    ignores_earlier: bool,
) -> list[_PlannedReview]:
    work = []
    for report in {report.id: report for report in map(store.run, ids)}.values():
        if scope.accepts(report):
            content = store.content(report.id)
            result = Analyzed(report, (), content.run)
            plan = reviews.plan(result, None if ignores_earlier else content.review)
            work.append(_PlannedReview(result, plan, store))
    return work


def _run_reviews(
    work: list[_PlannedReview], reviews: FileReviews, answers: Path | None
) -> Generator[Analyzed]:
    reviewer = reviews.reviewer
    for each in work:
        # A stored run's review stays out of the cache, so that it goes when the run does.
        on_part = None if each.store else reviewer.cache.put
        found = read_answers(each.plan, answers) if answers else reviewer.ask(each.plan, on_part)
        if each.store and each.plan.requests and each.result.run:
            run_id = each.result.report.id
            each.store.save_review(run_id, found, len(each.result.run.turns))
            yield Analyzed(each.store.run(run_id), run=each.result.run)
        else:
            yield each.result if each.store else reviews.with_review(each.result, found)


def _export(plans: list[Plan], folder: Path) -> None:
    prompts = {request.name: request.prompt for plan in plans for request in plan.requests}
    with destination.writing_to(folder):
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        for name, prompt in prompts.items():
            (folder / f"{name}.txt").write_bytes(prompt.encode())
    size = number_formats.tokens(sum(map(estimate, prompts.values())))
    note(
        f"Wrote {number_formats.counted(len(prompts), 'request')} to {folder}: about {size} tokens."
        " Save the answer to each NAME.txt as NAME.json, and run this again with --answers."
    )
