"""Answers about many runs at once: their problems, their keys, and their split by a key."""

from __future__ import annotations

import time
from collections import defaultdict
from functools import lru_cache
from typing import Any, NamedTuple

import msgspec

from rotscope_analyzers.dismissals import Dismissals
from rotscope_analyzers.problems import grouping
from rotscope_analyzers.problems.grouping import Problems, RunProblems, share
from rotscope_analyzers.problems.occurrences import Occurrence
from rotscope_analyzers.views.summary import ROTTEN
from rotscope_collector.filters import parse_selection, require_keys
from rotscope_collector.responses import Labels, Split, SplitRow
from rotscope_collector.store.store import Store

MOST_PROBLEMS = 1000
MOST_RUN_IDS = 1000  # of one problem
MOST_VALUES = 50  # of one key
_BATCH = 1000  # rows; ingest cannot run while one batch is being fetched
_PASSED = (
    "CASE WHEN list_contains(labels, 'outcome=passed') THEN true"
    " WHEN list_contains(labels, 'outcome=failed') THEN false END"
)
_VALUES_OF_KEY = "[label[len($by) + 2:] FOR label IN labels IF starts_with(label, $by || '=')]"


class Filters(NamedTuple):
    """The filters as typed. An age is a new time each minute, so answers are kept no longer."""

    since: str | None = None
    until: str | None = None
    where: tuple[str, ...] = ()


NO_FILTERS = Filters()


class Overviews:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._database = store.database
        self._labels = lru_cache(1)(self._query_labels)
        self._problems = lru_cache(2)(self._query_problems)

    def clear_caches(self) -> None:
        self._labels.cache_clear()
        self._problems.cache_clear()

    def cache_key(self, filters: Filters) -> tuple[int, int]:
        """A value that differs whenever an answer under these filters may."""
        return self._store.revision, int(time.time() // 60) if filters.since or filters.until else 0

    def condition(self, filters: Filters) -> tuple[str, dict[str, Any]]:
        """SQL over the table of runs, and its named values."""
        selection = parse_selection(*filters)
        if selection.where:
            require_keys(selection.where, self.labels().labels)
        parts, values = ["true"], dict[str, Any]()
        for number, (key, wanted) in enumerate(selection.where.items()):
            parts.append(f"list_has_any(labels, $where{number})")
            values[f"where{number}"] = [f"{key}={value}" for value in wanted]
        if selection.since is not None:
            parts.append("coalesce(updated_at, started_at) >= $since")
            values["since"] = selection.since
        if selection.until is not None:
            parts.append("started_at < $until")
            values["until"] = selection.until
        return " AND ".join(parts), values

    def labels(self) -> Labels:
        return self._labels(self._store.revision)

    def problems(self, filters: Filters, by: str | None, limit: int) -> Problems:
        return self._problems(self.cache_key(filters), filters, by, min(limit, MOST_PROBLEMS))

    def split(self, filters: Filters, by: str) -> Split:
        require_keys([by], self.labels().labels)
        condition, values = self.condition(filters)
        with self._database.cursor() as cursor:
            rows = cursor.execute(
                "SELECT value, count(*) AS runs, count(*) FILTER (list_contains($rotten, verdict)),"
                " count(*) FILTER (verdict <> 'unknown'), count(*) FILTER (NOT passed),"
                " count(passed), avg(cost_usd) FROM ("
                f" SELECT unnest({_VALUES_OF_KEY}) AS value, verdict, cost_usd, {_PASSED} AS passed"
                f" FROM runs WHERE kind <> 'side' AND {condition}"
                f") GROUP BY value ORDER BY runs DESC, value LIMIT {MOST_VALUES}",
                values | {"by": by, "rotten": list(ROTTEN)},
            ).fetchall()
        return Split(
            by,
            [
                SplitRow(value, runs, share(rotten, judged), share(failed, known), usd)
                for value, runs, rotten, judged, failed, known, usd in rows
            ],
        )

    def _query_labels(self, _revision: int) -> Labels:
        rows = self._database.query(
            "SELECT label, count(*) AS runs FROM (SELECT unnest(labels) AS label FROM runs)"
            " WHERE NOT starts_with(label, 'conversation=') GROUP BY label"
            " QUALIFY row_number() OVER (PARTITION BY split_part(label, '=', 1)"
            f" ORDER BY runs DESC, label) <= {MOST_VALUES} ORDER BY runs DESC, label LIMIT 20000"
        )
        found: dict[str, dict[str, int]] = defaultdict(dict)
        for label, runs in rows:
            key, _, value = label.partition("=")
            found[key][value] = runs
        return Labels(dict(sorted(found.items())))

    def _query_problems(
        self, _cache_key: object, filters: Filters, by: str | None, limit: int
    ) -> Problems:
        condition, values = self.condition(filters)
        if by:
            require_keys([by], self.labels().labels)
        decode = msgspec.msgpack.Decoder(tuple[Occurrence, ...]).decode
        with self._database.cursor() as cursor:
            cursor.execute(
                f"SELECT id, parent_id, source, started_at, {_PASSED},"
                f" {_VALUES_OF_KEY if by else 'NULL'}, occurrences FROM runs"
                f" WHERE kind <> 'side' AND verdict <> 'unknown' AND {condition}",
                values | ({"by": by} if by else {}),
            )
            runs = [
                RunProblems(id, parent, source, time, passed, groups or (), decode(packed))
                for batch in iter(lambda: cursor.fetchmany(_BATCH), [])
                for id, parent, source, time, passed, groups, packed in batch
            ]
        found = grouping.problems(runs, Dismissals(self._store.dismissals).muted, limit)
        for problem in found.problems:
            del problem.runs[MOST_RUN_IDS:]
        return found
