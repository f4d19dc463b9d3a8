"""A typed client for a running collector's API."""

from __future__ import annotations

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Self, TypeVar
from urllib.parse import quote

import httpx
import msgspec

from rotscope_analyzers.dismissals import Dismissal
from rotscope_analyzers.judge.review import Review
from rotscope_analyzers.problems.grouping import Problems
from rotscope_analyzers.report import Candidate, RunReport
from rotscope_analyzers.views.conversation import ConversationView
from rotscope_analyzers.views.fleet import FleetView
from rotscope_analyzers.views.spend import SpendView
from rotscope_analyzers.views.summary import RunSummary
from rotscope_analyzers.views.turn import PAGE, TurnView
from rotscope_collector.dismissal_files import DismissalList
from rotscope_collector.errors import InputError, RotscopeError
from rotscope_collector.messages.values import as_text
from rotscope_collector.readers import NotATrace
from rotscope_collector.responses import (
    Blame,
    BlockPage,
    Brief,
    Busy,
    Conflict,
    Deleted,
    Facets,
    Imported,
    Labels,
    NotFound,
    OutcomeEntry,
    OutcomesSet,
    ReviewCost,
    ReviewState,
    Revision,
    RunContent,
    RunPage,
    Sort,
    Split,
    Stats,
    TooLarge,
    TraceWarning,
    TraceWarnings,
)

T = TypeVar("T")

_ERRORS = {400: InputError, 404: NotFound, 409: Conflict, 413: TooLarge, 422: NotATrace, 503: Busy}
_READ = httpx.Timeout(30, connect=3)
_WRITE = httpx.Timeout(None, connect=3)  # a delete rewrites the store, however large


class CollectorDown(RotscopeError):
    """Nothing answers at the collector's address."""


class Client:
    """Safe to share between threads. Every method raises a RotscopeError on failure."""

    def __init__(self, url: str, token: str | None = None) -> None:
        self.url = url.rstrip("/")
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        try:
            self._http = httpx.Client(
                base_url=self.url,
                headers=headers,
                timeout=_READ,
                trust_env=False,  # traces must not travel through a proxy that is meant for the web
                verify=self.url.startswith("https:"),  # loading certificates takes 100 ms
            )
        except httpx.InvalidURL as error:
            raise RotscopeError(f"{url} is not a collector's address: {error}") from None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._http.close()

    def stats(self) -> Stats:
        return self._get("/api/stats", Stats)

    def wait_for_analysis(self, timeout: float | None = None) -> Stats:
        """Wait until nothing is pending, or until the time is up."""
        began = time.monotonic()
        while (stats := self.stats()).pending:
            if timeout is not None and time.monotonic() - began > timeout:
                break
            time.sleep(0.05)
        return stats

    def revision(self, run_id: str | None = None) -> int:
        """A number that changes when this run does, or without one, when any run does."""
        path = "/api" if run_id is None else _run_path(run_id)
        return self._get(f"{path}/revision", Revision).revision

    def runs(
        self,
        *,
        q: str | None = None,
        verdict: str | Sequence[str] | None = None,
        kind: str | None = None,
        model: str | None = None,
        agent: str | None = None,
        parent: str | None = None,
        problem: str | None = None,
        figure: Sequence[str] = (),
        upload: str | None = None,
        since: str | None = None,
        until: str | None = None,
        where: Sequence[str] = (),
        sort: Sort = "worst",
        offset: int = 0,
        limit: int = 100,
    ) -> RunPage:
        """A page of the runs that match the filters. `kind` is that of a finding."""
        verdicts = verdict if isinstance(verdict, str) else ",".join(verdict or ())
        filters = {"q": q, "verdict": verdicts, "kind": kind, "model": model, "agent": agent}
        scope = {"problem": problem, "since": since, "until": until, "where": list(where)}
        return self._get(
            "/api/runs",
            RunPage,
            **filters,
            **scope,
            parent=parent,
            figure=list(figure),
            upload=upload,
            sort=sort,
            offset=offset,
            limit=limit,
        )

    def facets(self) -> Facets:
        return self._get("/api/facets", Facets)

    def summary(self, run_id: str) -> RunSummary:
        return self._get(f"{_run_path(run_id)}/summary", RunSummary)

    def run(self, run_id: str) -> RunReport:
        return self._get(_run_path(run_id), RunReport)

    def turn(
        self, run_id: str, number: int, offset: int = 0, limit: int = PAGE, whole: str | None = None
    ) -> TurnView:
        """The view of one turn. `whole` names a list of blocks to give in full."""
        path = f"{_run_path(run_id)}/turns/{number}"
        return self._get(path, TurnView, offset=offset, limit=limit, all=whole)

    def conversation(self, run_id: str, **target: object) -> ConversationView:
        """The run's messages around a target: `turn`, `q`, `belief`, `stop`, `block` or `quote`."""
        return self._get(f"{_run_path(run_id)}/conversation", ConversationView, **target)

    def block(self, run_id: str, block_id: int, offset: int = 0) -> BlockPage:
        return self._get(f"{_run_path(run_id)}/blocks/{block_id}", BlockPage, offset=offset)

    def blame(self, run_id: str, turn: int, text: str | None = None) -> list[Candidate]:
        return self._get(f"{_run_path(run_id)}/blame", Blame, turn=turn, text=text).candidates

    def brief(self, run_id: str, turn: int | None = None) -> str:
        return self._get(f"{_run_path(run_id)}/brief", Brief, turn=turn).brief

    def fleet(self, **scope: Any) -> FleetView:
        """The view of many runs. `scope` has `since`, `until` and `where`, as `runs` takes them."""
        return self._get("/api/fleet", FleetView, **scope)

    def split(self, by: str, **scope: Any) -> Split:
        return self._get("/api/split", Split, by=by, **scope)

    def problems(self, by: str | None = None, limit: int | None = None, **scope: Any) -> Problems:
        return self._get("/api/problems", Problems, by=by, limit=limit, **scope)

    def labels(self) -> dict[str, dict[str, int]]:
        return self._get("/api/labels", Labels).labels

    def set_outcomes(self, entries: Sequence[OutcomeEntry]) -> OutcomesSet:
        body = msgspec.json.encode(entries)
        return self._call("POST", "/api/outcomes", OutcomesSet, {}, content=body)

    def dismissals(self) -> list[Dismissal]:
        return self._get("/api/dismissals", DismissalList).dismissals

    def dismiss(self, dismissal: Dismissal) -> Dismissal:
        """Dismiss a finding, or with no run, mute its problem. `settle` before reading reports."""
        body = msgspec.json.encode(dismissal)
        return self._call("POST", "/api/dismissals", Dismissal, {}, content=body)

    def restore(self, id: str) -> Dismissal:
        """Undo a dismissal or a mute."""
        if not id.isalnum():
            raise NotFound(f"nothing is dismissed or muted under the id {id[:40]!r}")
        return self._call("DELETE", f"/api/dismissals/{id}", Dismissal, {})

    def content(self, run_id: str) -> RunContent:
        return self._get(f"{_run_path(run_id)}/content", RunContent)

    def review_state(self, run_id: str) -> ReviewState:
        return self._get(f"{_run_path(run_id)}/review", ReviewState)

    def review_cost(self, run_id: str) -> ReviewCost:
        return self._get(f"{_run_path(run_id)}/review/cost", ReviewCost)

    def start_review(self, run_id: str) -> ReviewState:
        """Have the collector's model review a run. Raises Conflict if it has none."""
        return self._call("POST", f"{_run_path(run_id)}/review", ReviewState, {})

    def save_review(self, run_id: str, review: Review, turns: int) -> None:
        """Store a review that was made elsewhere, of a run that had so many turns."""
        path, body = f"{_run_path(run_id)}/review", msgspec.json.encode(review)
        self._call("PUT", path, ReviewState, {"turns": turns}, content=body)

    def warnings(self) -> list[TraceWarning]:
        return self._get("/api/warnings", TraceWarnings).warnings

    def spend(self, by: str | None = None, **scope: Any) -> SpendView:
        """What the runs cost, grouped. `scope` has `since`, `until` and `where`."""
        return self._get("/api/spend", SpendView, by=by, **scope)

    def import_bytes(self, data: bytes, name: str) -> Imported:
        """Store a file. Call `settle` before reading its runs."""
        return self._call("POST", "/api/import", Imported, {"name": name}, content=data)

    def delete(self, run_id: str, with_related: bool = False) -> Deleted:
        """Delete a run.

        Raises Conflict if other runs share its traces or its file, unless `with_related`.
        """
        return self._call("DELETE", _run_path(run_id), Deleted, {"with_related": with_related})

    def export(self, run_id: str | None = None) -> Iterator[bytes]:
        """The stored spans and logs as OTLP JSON Lines, in chunks."""
        with self._open("GET", "/api/export", {"run": run_id}, timeout=_WRITE) as response:
            yield from response.iter_bytes()

    def _get(self, path: str, response_type: type[T], **query: object) -> T:
        return self._call("GET", path, response_type, query)

    def _call(
        self, method: str, path: str, response_type: type[T], query: dict[str, Any], **options: Any
    ) -> T:
        timeout = _READ if method == "GET" else _WRITE
        with self._open(method, path, query, timeout=timeout, **options) as response:
            try:
                return msgspec.json.decode(response.read(), type=response_type)
            except msgspec.DecodeError as error:
                raise RotscopeError(f"{self.url} is not a rotscope collector: {error}") from None

    @contextmanager
    def _open(
        self, method: str, path: str, query: dict[str, Any], **options: Any
    ) -> Iterator[httpx.Response]:
        lists = {name: v if isinstance(v, list | tuple) else [v] for name, v in query.items()}
        params = {
            n: [as_text(str(v)) for v in vs if v not in (None, "")] for n, vs in lists.items()
        }
        try:
            with self._http.stream(method, path, params=params, **options) as response:
                if not response.is_success:
                    raise _ERRORS.get(response.status_code, RotscopeError)(_message(response))
                yield response
        except httpx.InvalidURL as error:
            raise InputError(f"the request cannot be sent: {error}") from None
        except httpx.TransportError as error:
            raise CollectorDown(f"the collector at {self.url} does not answer: {error}") from None


def _run_path(run_id: str) -> str:
    if not run_id.strip(".") or "/" in run_id:  # either would change the route
        raise NotFound(f"there is no run {run_id!r}")
    return f"/api/runs/{quote(as_text(run_id), safe='')}"


def _message(response: httpx.Response) -> str:
    try:
        return str(msgspec.json.decode(response.read())["message"])
    except (msgspec.DecodeError, KeyError, TypeError):
        return f"{response.url.netloc.decode()} answered with status {response.status_code}"
