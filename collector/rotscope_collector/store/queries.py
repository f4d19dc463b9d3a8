"""Read runs and reports. Every answer is bounded."""

from __future__ import annotations

import threading
import time
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import msgspec

from rotscope_analyzers.model import Run
from rotscope_analyzers.report import RunReport
from rotscope_analyzers.views.fleet import FIGURE_TERMS, FleetView, fleet, runs_matching
from rotscope_analyzers.views.summary import RunSummary
from rotscope_collector.errors import InputError
from rotscope_collector.responses import Facets, NotFound, RunPage, Sort, TraceWarning
from rotscope_collector.store import imports, outcomes
from rotscope_collector.store.overviews import NO_FILTERS, Filters, Overviews
from rotscope_collector.store.results import REPORT_PART, report_json, unpack_run
from rotscope_collector.store.store import Store

DEFAULT_RUNS = 100
MOST_RUNS = 1000
MOST_FACETS = 100
MOST_WARNINGS = 50
_AT_TURNS = " at turns? [0-9]+(, [0-9]+)*( and [0-9]+ more)?"
MOST_SEARCH_WORDS = 16
_QUOTE_MARKS = "\"'“”‘’「」…"
FLEET_RUNS = 20_000  # the newest
# Making the fleet's view competes with ingest, so a caller who asks again at once waits a little.
FLEET_PAUSE_FACTOR, LONGEST_FLEET_PAUSE = 10, 1.0

ORDERS: dict[Sort, str] = {
    "worst": "rank, wasted_tokens DESC, updated_at DESC",
    "newest": "coalesce(updated_at, revision / 1e6) DESC",
    "cost": "cost_usd DESC",
    "waste": "wasted_usd DESC, wasted_tokens DESC",
    "turns": "turn_count DESC",
}


class Queries:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._database = store.database
        self._decode_summary = msgspec.msgpack.Decoder(RunSummary).decode
        self._fleet_lock = threading.Lock()
        self._fleet_paused_until = 0.0
        # Keyed by revision, so an entry is never out of date.
        self._open_cached = lru_cache(2)(self._open)
        self.overviews = Overviews(store)
        self._fleet = lru_cache(1)(self._make_fleet)
        self._count = lru_cache(1)(lambda _: self._database.value("SELECT count(*) FROM runs"))

    def clear_caches(self) -> None:
        """Empty the caches, which may hold the text of deleted runs."""
        self._open_cached.cache_clear()
        self._fleet.cache_clear()
        self.overviews.clear_caches()

    def count(self) -> int:
        return int(self._count(self._store.revision))

    def runs(
        self,
        *,
        q: str = "",
        verdicts: Sequence[str] = (),
        kind: str | None = None,
        model: str | None = None,
        agent: str | None = None,
        parent: str | None = None,
        problems: Sequence[str] = (),
        figure: Sequence[str] = (),
        upload: str | None = None,
        scope: Filters = NO_FILTERS,
        sort: Sort = "worst",
        offset: int = 0,
        limit: int = DEFAULT_RUNS,
    ) -> RunPage:
        words = q.casefold().split()[:MOST_SEARCH_WORDS]
        filters = [
            *(("contains(search, ?)", word.strip(_QUOTE_MARKS)) for word in words),
            ("list_contains(kinds, ?)", kind),
            ("model = ?", model),
            ("agent = ?", agent),
            ("parent_id = ?", parent),
            ("list_has_any(problems, ?)", list(problems)),
        ]
        where, values = self.overviews.condition(scope)
        for number, (condition, value) in enumerate(each for each in filters if each[1]):
            where += " AND " + condition.replace("?", f"$value{number}")
            values[f"value{number}"] = value
        if figure:
            where += " AND id IN (SELECT unnest($counted::VARCHAR[]))"
            values["counted"] = self._ids_in_figure(scope, figure)
        if upload:
            where += f" AND {imports.runs_condition(self._store, upload)}"
        with self._database.transaction() as cursor:
            counting = f"SELECT verdict, count(*) FROM runs WHERE {where} GROUP BY verdict"
            counts = dict(cursor.execute(counting, values).fetchall())
            values["verdicts"] = [each for each in counts if each in (verdicts or counts)]
            where += " AND list_contains($verdicts::VARCHAR[], verdict)"
            total = sum(counts[each] for each in values["verdicts"])
            rows = cursor.execute(
                f"SELECT summary FROM runs WHERE {where} ORDER BY {ORDERS[sort]}, id"
                f" LIMIT {min(limit, MOST_RUNS):d} OFFSET {min(offset, total):d}",
                values,
            ).fetchall()
        return RunPage([self._decode_summary(row[0]) for row in rows], total, counts)

    def facets(self) -> Facets:
        return Facets(*map(self._runs_by_value, ("verdict", "unnest(kinds)", "model", "agent")))

    def warnings(self) -> list[TraceWarning]:
        # Warnings that differ only in their turns and counts are grouped.
        rows = self._database.query(
            "SELECT arg_max(message, revision), count(DISTINCT id) AS runs, arg_max(id, revision)"
            f" FROM (SELECT regexp_replace(unnest(warnings), '{_AT_TURNS}', '') AS message,"
            " id, revision FROM runs)"
            " GROUP BY regexp_replace(message, '[0-9][-0-9, ]*', '', 'g')"
            f" ORDER BY runs DESC, 1 LIMIT {MOST_WARNINGS}"
        )
        return [TraceWarning(*row) for row in rows]

    def fleet(self, scope: Filters = NO_FILTERS) -> FleetView:
        with self._fleet_lock:
            return self._fleet(self.overviews.cache_key(scope), scope)

    def summary(self, run_id: str) -> RunSummary:
        return self._decode_summary(self._find(run_id, "summary")[0])

    def revision(self, run_id: str) -> int:
        return int(self._find(run_id, "revision")[0])

    def partition(self, run_id: str) -> tuple[str, int]:
        """The run's current id, and its partition."""
        id, partition = self._find(run_id, "id, partition_id")
        return id, partition

    def parents(self, partition: int) -> dict[str, str | None]:
        """The runs of a partition, each with its parent."""
        return dict(
            self._database.query("SELECT id, parent_id FROM runs WHERE partition_id = ?", partition)
        )

    def report_json(self, run_id: str) -> bytes:
        query = f"SELECT part, data FROM run_parts WHERE run_id = ? AND part <= {REPORT_PART}"
        if not (parts := self._database.query(query, id := self._find(run_id, "id")[0])):
            raise _no_run(run_id)
        return outcomes.apply_to_report(self._database, id, report_json(parts))

    def open(self, run_id: str) -> tuple[Run, RunReport]:
        return self._open_cached(*self._find(run_id, "id, revision"))

    def _open(self, run_id: str, _revision: int) -> tuple[Run, RunReport]:
        rows = self._database.query("SELECT part, data FROM run_parts WHERE run_id = ?", run_id)
        if not rows:
            raise _no_run(run_id)
        head, *pages = (data for part, data in sorted(rows) if part > REPORT_PART)
        return unpack_run(head, pages), msgspec.json.decode(report_json(rows), type=RunReport)

    def _make_fleet(self, _cache_key: object, scope: Filters) -> FleetView:
        time.sleep(max(0.0, self._fleet_paused_until - time.monotonic()))
        began = time.thread_time()
        view = fleet(*self._newest_runs(scope))
        pause = min(FLEET_PAUSE_FACTOR * (time.thread_time() - began), LONGEST_FLEET_PAUSE)
        self._fleet_paused_until = time.monotonic() + pause
        return view

    def _ids_in_figure(self, scope: Filters, figure: Sequence[str]) -> list[str]:
        if any(term.partition(":")[0] not in FIGURE_TERMS for term in figure):
            raise InputError(f"figure must begin with one of {', '.join(FIGURE_TERMS)}")
        return [run.id for run in runs_matching(self._newest_runs(scope)[0], figure)]

    def _newest_runs(self, scope: Filters) -> tuple[list[RunSummary], int]:
        """The runs that the fleet's view is made of, and how many older ones it leaves out."""
        where, values = self.overviews.condition(scope)
        newest = f"WHERE {where} ORDER BY {ORDERS['newest']}, id LIMIT {FLEET_RUNS}"
        with self._database.cursor() as cursor:
            cursor.execute(f"SELECT summary FROM runs {newest}", values)
            # In batches, because ingest cannot run while one is being fetched.
            batches = iter(lambda: cursor.fetchmany(500), [])
            summaries = [self._decode_summary(row[0]) for batch in batches for row in batch]
            if len(summaries) < FLEET_RUNS:
                return summaries, 0
            counting = cursor.execute(f"SELECT count(*) FROM runs WHERE {where}", values)
            return summaries, max(counting.fetchall()[0][0] - FLEET_RUNS, 0)

    def _runs_by_value(self, expression: str) -> dict[Any, int]:
        query = (
            f"SELECT value, count(*) AS runs FROM (SELECT {expression} AS value FROM runs)"
            f" WHERE value IS NOT NULL GROUP BY value ORDER BY runs DESC, value LIMIT {MOST_FACETS}"
        )
        return dict(self._database.query(query))

    def _find(self, run_id: str, columns: str) -> Any:
        """Columns of a run, by its id or by one that it had before late data changed it."""
        query = f"SELECT {columns} FROM runs WHERE id = ?"
        rows = self._database.query(query, run_id)
        if not rows:
            successor = self._database.value("SELECT run_id FROM aliases WHERE alias = ?", run_id)
            rows = self._database.query(query, successor) if successor else []
        if not rows:
            raise _no_run(run_id)
        return rows[0]


def _no_run(run_id: str) -> NotFound:
    return NotFound(f"there is no run {run_id[:80]!r} in the store")
