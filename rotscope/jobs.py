"""The job that commands and the API apply: the settings, with the user's checks and dismissals."""

from __future__ import annotations

from pathlib import Path

from rotscope.batch.job import Job
from rotscope.settings import Settings
from rotscope_collector.check_loading import CheckSources, find_checks
from rotscope_collector.dismissal_files import read_copy, read_dismissals


def make_job(
    settings: Settings,
    checks: CheckSources = None,
    db: Path | None = None,
    dismissals: Path | None = None,
    *,
    keep_runs: bool = False,
) -> Job:
    store = settings.server.model_copy(update={"db": db or settings.server.db}).store_path()
    dismissed = read_dismissals(dismissals) if dismissals else read_copy(store)
    return Job(settings.analysis, keep_runs, checks=find_checks(checks), dismissals=dismissed)
