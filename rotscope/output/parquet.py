"""Runs, turns and findings as Parquet tables."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import ExitStack, closing
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from rotscope.output.destination import replacing
from rotscope.output.tables import FINDINGS, RUNS, TURNS, Table
from rotscope_analyzers.report import RunReport

TABLES = {"runs": RUNS, "turns": TURNS, "findings": FINDINGS}
GROUP_ROWS = 20_000
_TYPES = {str: pa.string(), int: pa.int64(), float: pa.float64(), bool: pa.bool_()}
_INT64 = range(-(2**63), 2**63)


def write(reports: Iterable[RunReport], folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    with ExitStack() as stack:
        paths = [stack.enter_context(replacing(folder / f"{name}.parquet")) for name in TABLES]
        files = [
            stack.enter_context(closing(_ParquetFile(path, table)))
            for path, table in zip(paths, TABLES.values(), strict=True)
        ]
        for report in reports:
            for file in files:
                file.add(report)


class _ParquetFile:
    def __init__(self, path: Path, table: Table) -> None:
        self._table = table
        self._schema = pa.schema([(c.name, _TYPES[c.type]) for c in table.columns])
        self._writer = pq.ParquetWriter(path, self._schema, compression="zstd")
        self._rows: list[list[object]] = []

    def add(self, report: RunReport) -> None:
        self._rows += self._table.rows(report)
        if len(self._rows) >= GROUP_ROWS:
            self._flush()

    def close(self) -> None:
        self._flush()
        self._writer.close()

    def _flush(self) -> None:
        if self._rows:
            columns = [list(map(_storable, column)) for column in zip(*self._rows, strict=True)]
            self._writer.write_table(pa.table(columns, schema=self._schema))
            self._rows = []


def _storable(value: object) -> object:
    if isinstance(value, str):
        return value.encode(errors="backslashreplace")  # Arrow refuses a lone surrogate
    return None if isinstance(value, int) and value not in _INT64 else value
