"""Reports as flat rows, for CSV and Parquet."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple, get_args

from rotscope_analyzers.model import Category
from rotscope_analyzers.report import RunReport


class Column(NamedTuple):
    name: str
    type: type
    value: Callable[[RunReport, Any], object]  # from the run and the row's item


class Table(NamedTuple):
    items: Callable[[RunReport], Iterable[Any]]
    columns: list[Column]

    def rows(self, report: RunReport) -> list[list[object]]:
        return [[c.value(report, item) for c in self.columns] for item in self.items(report)]


def _item_fields(**types: type) -> list[Column]:
    """Columns that copy the item's field of the same name."""

    def column(name: str) -> Column:
        return Column(name, types[name], lambda _, item: getattr(item, name))

    return [column(name) for name in types]


def _run_fields(**types: type) -> list[Column]:
    def column(name: str) -> Column:
        return Column(name, types[name], lambda run, _: getattr(run, name))

    return [column(name) for name in types]


def _category_column(category: Category) -> Column:
    return Column(f"{category}_tokens", int, lambda _, turn: turn.composition.get(category, 0))


_KEY = [Column("run_id", str, lambda run, _: run.id), *_run_fields(source=str)]

RUNS = Table(
    lambda run: [run.totals],
    [
        *_KEY,
        *_run_fields(conversation_id=str, parent_id=str, kind=str, task=str, agent=str),
        *_run_fields(agent_version=str, model=str, started_at=float, verdict=str, headline=str),
        Column("onset_turn", int, lambda run, _: run.onset and run.onset.turn),
        Column("symptom_turn", int, lambda run, _: run.onset and run.onset.symptom_turn),
        Column("turns", int, lambda run, _: len(run.turns)),
        *_item_fields(input_tokens=int, output_tokens=int, peak_input_tokens=int, cost_usd=float),
        *_item_fields(wasted_tokens=int, wasted_usd=float, tokens_estimated=bool),
        Column("advice", str, lambda run, _: run.remedy.advice),
        Column("warnings", str, lambda run, _: "\n".join(run.warnings)),
        Column("passed", bool, lambda run, _: run.outcome and run.outcome.passed),
        Column("score", float, lambda run, _: run.outcome and run.outcome.score),
        Column("attributes", str, lambda run, _: json.dumps(run.attributes, ensure_ascii=False)),
    ],
)
TURNS = Table(
    lambda run: run.turns,
    [
        *_KEY,
        *_item_fields(number=int, model=str, started_at=float, input_tokens=int, output_tokens=int),
        *_item_fields(cache_read_tokens=int, cache_write_tokens=int, cost_usd=float),
        *_item_fields(
            tokens_estimated=bool, purity=float, window_limit=int, error=str, abandoned=bool
        ),
        *map(_category_column, get_args(Category)),
    ],
)
FINDINGS = Table(
    lambda run: run.findings,
    [
        *_KEY,
        *_run_fields(verdict=str),
        *_item_fields(kind=str, severity=str, origin_turn=int, turn=int, last_turn=int),
        *_item_fields(closed_turn=int, summary=str, advice=str, tool=str),
        *_item_fields(wasted_tokens=int, wasted_usd=float, by_judge=bool),
        Column(
            "evidence",
            str,
            lambda _, finding: "\n".join(f"turn {e.turn}: {e.quote}" for e in finding.evidence),
        ),
    ],
)
