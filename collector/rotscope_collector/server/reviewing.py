"""Review stored runs beside the analysis, which never waits for the model."""

from __future__ import annotations

import logging
import threading
import time
from queue import SimpleQueue

import msgspec

from rotscope_analyzers.settings import JudgeSettings
from rotscope_analyzers.views.summary import RunSummary
from rotscope_collector.errors import RotscopeError
from rotscope_collector.judge.reviewer import BACKOFF_SECONDS, Plan, Reviewer, is_due
from rotscope_collector.responses import Conflict, NotFound, ReviewCost, ReviewState
from rotscope_collector.server.service import Service
from rotscope_collector.store import reviews

log = logging.getLogger(__name__)

POLL_SECONDS = 0.5
# Each request repeats the instructions, so a run that is still going is left to grow first.
FIRST_QUIET_SECONDS, LATER_QUIET_SECONDS = 5.0, 120.0
LONGEST_PAUSE = 3600.0


class Reviewing:
    """Reviews the collector's runs, on request and as judge.when says."""

    def __init__(self, service: Service, reviewer: Reviewer, settings: JudgeSettings) -> None:
        self._service, self._reviewer, self._settings = service, reviewer, settings
        self._requested: SimpleQueue[str] = SimpleQueue()
        self._in_progress: set[str] = set()
        self._lock = threading.Lock()

    def state(self, run_id: str) -> ReviewState:
        model, id = self._reviewer.model, self._service.queries.partition(run_id)[0]
        return ReviewState(model.destination if model else None, id in self._in_progress)

    def cost(self, run_id: str) -> ReviewCost:
        self._require_model()
        return self._reviewer.cost([self._plan(run_id)[0]])

    def start(self, run_id: str) -> ReviewState:
        self._require_model()
        if self._claim(id := self._service.queries.partition(run_id)[0]):
            self._requested.put(id)
        return self.state(id)

    def serve_requests(self) -> None:
        """Review the runs that `start` is given, for as long as the process lives."""
        while True:
            run_id = self._requested.get()
            self._reviewer.clear_failure()
            self._review(run_id)

    def review_automatically(self, stop: threading.Event) -> None:
        """Review the runs that judge.when names, the newest first, once they are quiet."""
        waiting: dict[str, float] = {}  # by run, when it is due
        revision_seen, pause, model = 0, BACKOFF_SECONDS, self._reviewer.model
        log.warning(
            "the judge is on: digests of %s go to %s, up to %s tokens a day",
            "all runs" if self._settings.unasked == "always" else "failed and flagged runs",
            model and model.destination,
            f"{self._settings.daily_tokens:,}",
        )
        while not stop.is_set():
            try:
                revision_seen = self._schedule_changed(revision_seen, waiting)
            except RotscopeError:
                stop.wait(BACKOFF_SECONDS)
            now = time.time()
            due = max(
                (id for id in waiting if waiting[id] <= now), key=waiting.__getitem__, default=""
            )
            if not (due and self._claim(due)):
                stop.wait(POLL_SECONDS)
            elif self._review(due):
                del waiting[due]
                pause = BACKOFF_SECONDS
            else:  # the model is down or the budget spent, for the other runs too
                waiting[due] = min(waiting.values()) - 1
                stop.wait(pause)
                pause = min(pause * 2, LONGEST_PAUSE)

    def _schedule_changed(self, after: int, waiting: dict[str, float]) -> int:
        """Add the runs that changed after a revision, and return the revision reached."""
        store = self._service.store
        if (reached := store.revision) == after:
            return after
        for id, revision, summary, was_read in reviews.unreviewed(store.database, after):
            if is_due(self._settings, msgspec.msgpack.decode(summary, type=RunSummary)):
                quiet = LATER_QUIET_SECONDS if was_read else FIRST_QUIET_SECONDS
                waiting[id] = revision / 1e6 + quiet
        return reached

    def _review(self, run_id: str) -> bool:
        """Review a run and store the result. Returns False if it is worth trying again."""
        try:
            plan, turns = self._plan(run_id)
            review = self._reviewer.ask(plan)
            if plan.requests or plan.done.parts:
                self._service.save_review(run_id, review, turns)
            return not review.interrupted
        except NotFound:  # deleted meanwhile
            return True
        except Exception as error:
            log.warning("run %s could not be reviewed: %s", run_id, type(error).__name__)
            return not isinstance(error, RotscopeError)
        finally:
            self._in_progress.discard(run_id)

    def _plan(self, run_id: str) -> tuple[Plan, int]:
        """The run's plan, and its number of turns."""
        content = self._service.content(run_id)
        outcome = self._service.queries.summary(run_id).outcome
        return self._reviewer.plan(content.run, outcome, content.review), len(content.run.turns)

    def _claim(self, run_id: str) -> bool:
        """Mark a run as in progress. Returns False if it already was."""
        with self._lock:
            is_free = run_id not in self._in_progress
            self._in_progress.add(run_id)
        return is_free

    def _require_model(self) -> None:
        if self._reviewer.model is None:
            raise Conflict("the collector has no model to review with: set one under [judge]")
