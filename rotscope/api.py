"""`rotscope.analyze`."""

from __future__ import annotations

import logging
import os
from collections.abc import Iterable, Mapping
from typing import Any

from rotscope import settings
from rotscope.batch.job import Job, make_job
from rotscope.batch.pipeline import analyze_sources
from rotscope.batch.results import Analyzed
from rotscope.chat import plain_message, require_roles
from rotscope.reviewing import FileReviews, reviews_if_model_set
from rotscope_analyzers.report import Report, SourceError
from rotscope_collector.check_loading import CheckSources
from rotscope_collector.errors import InputError
from rotscope_collector.readers import discover
from rotscope_collector.readers.chat_run import ChatRun

log = logging.getLogger(__name__)

PathLike = str | os.PathLike[str]


def analyze(
    path_or_messages: PathLike | Iterable[PathLike] | Iterable[Any] | Mapping[str, Any],
    *,
    model: str | None = None,
    config: settings.Config = None,
    checks: CheckSources = None,
) -> Report:
    """Analyse a file or folder, several of them, a list of chat messages, or a whole request.

    `model` prices messages that do not name theirs. `config` is a settings file, or its tables as
    a dict. A file that cannot be read is listed in the report's `errors`; if no run can be read
    at all, that raises `RotscopeError`.
    """
    loaded = settings.resolve(config)
    reviews = reviews_if_model_set(loaded)
    job = make_job(loaded, checks, keep_runs=bool(reviews))
    if isinstance(path_or_messages, str | os.PathLike):
        return _analyze_paths([path_or_messages], job, reviews)
    if isinstance(path_or_messages, Mapping):
        request = plain_message(path_or_messages)
        history = next(
            (request[k] for k in ("messages", "contents", "input") if k in request), None
        )
        if not isinstance(history, list):
            raise InputError("a request needs a list under 'messages'")
        return _analyze_chat(history, {"model": model, **request}, job, reviews)
    if not isinstance(path_or_messages, Iterable) or isinstance(path_or_messages, bytes):
        raise InputError(f"expected paths or messages, not {type(path_or_messages).__name__}")
    items = list(path_or_messages)
    if items and all(isinstance(item, str | os.PathLike) for item in items):
        return _analyze_paths(items, job, reviews)
    return _analyze_chat(items, {"model": model}, job, reviews)


def _analyze_paths(paths: list[Any], job: Job, reviews: FileReviews | None) -> Report:
    report = Report(runs=[])
    # One process: a pool would import the caller's script again.
    for result in analyze_sources(list(discover(paths)), job, jobs=1):
        if isinstance(result, Analyzed):
            report.runs.append((reviews.apply(result) if reviews else result).report)
        elif isinstance(result, SourceError):
            report.errors.append(result)
        elif result.is_trace:
            log.warning("rotscope skipped %s: %s", result.source, result.message)
    if report.errors and not report.runs:
        raise InputError("; ".join(f"{e.source}: {e.message}" for e in report.errors))
    return report


def _analyze_chat(
    messages: list[Any], request: dict[str, Any], job: Job, reviews: FileReviews | None
) -> Report:
    chat = ChatRun(request, "messages")
    chat.extend(plain := [plain_message(message) for message in messages])
    require_roles(plain)
    run = chat.run()
    results = job.analyze([run] if run.turns else [])
    return Report(runs=[(reviews.apply(each) if reviews else each).report for each in results])
