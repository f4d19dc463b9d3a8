"""Files that say which runs passed: JSON Lines or CSV, a row to a file or to a run."""

from __future__ import annotations

import csv
import io
import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath

from rotscope_analyzers.model import Outcome
from rotscope_analyzers.selection import FilterableRun
from rotscope_collector.errors import InputError
from rotscope_collector.messages.attributes import as_attributes, as_outcome
from rotscope_collector.messages.values import Json, as_name, as_text, first
from rotscope_collector.readers import json_stream
from rotscope_collector.readers.base import Document, numbered
from rotscope_collector.readers.decoding import to_utf8, unpack
from rotscope_collector.readers.sources import Source

_RUN_COLUMNS = ("run_id", "run", "id", "conversation_id")
_OUTCOME_COLUMNS = ("passed", "reward", "score")
_MISSING_VALUES = ("", "nan", "na", "n/a", "none", "null")  # as pandas, R and people write it
_OPENS_OBJECT = re.compile(rb"^[ \t\[]*\{", re.M)
_HEADER = re.compile(
    r'^(?:[^\n]{0,2000}?[,;\t])?[ "]*(?:file|run|id|(?:run|conversation)[ _]id)'
    r'[ "]*(?:[,;\t].*)?\r?$',
    re.M | re.I,
)


@dataclass(frozen=True, eq=False)
class Row:
    place: str  # "results.csv, line 3"
    file: str | None
    run_id: str | None
    outcome: Outcome | None
    attributes: dict[str, str]  # its other columns


class OutcomeTable:
    """Finds a run's row, and remembers which rows were used. Of two rows the later counts."""

    def __init__(self, paths: Iterable[str | os.PathLike[str]]) -> None:
        self.rows: list[Row] = []
        self._by_id: dict[str, list[Row]] = defaultdict(list)
        self._by_path: dict[str, list[Row]] = defaultdict(list)
        self._by_path_suffix: dict[tuple[str, ...], list[Row]] = defaultdict(list)
        self._matched_sources: dict[Row, set[str]] = defaultdict(set)
        for path in map(Path, paths):
            for row in _read(path):
                self._index(row, path.parent)

    def find(self, run: FilterableRun) -> Row | None:
        """The run's row. One for a file or a conversation covers main runs, not sub-agents."""
        rows = self._by_id.get(run.id, [])
        if run.parent_id is None:
            rows = [
                *self._rows_for_file(run.source),
                *self._by_id.get(run.conversation_id or "", ()),
                *rows,
            ]
        for row in rows:
            self._matched_sources[row].add(run.source)
        return rows[-1] if rows else None

    def warnings(self) -> Iterator[str]:
        if unused := [row for row in self.rows if row not in self._matched_sources]:
            example = f"{(unused[0].run_id or unused[0].file or '')[:80]!r} ({unused[0].place})"
            yield (
                f"No run matches {len(unused):,} of the {len(self.rows):,} rows of outcomes, such"
                f" as {example}."
            )
        shared = (
            row for row, files in self._matched_sources.items() if len(files) > 1 and not row.run_id
        )
        if row := next(shared, None):
            yield f"{row.file!r} ({row.place}) matches several files: give more of its path."

    def _index(self, row: Row, folder: Path) -> None:
        self.rows.append(row)
        if row.run_id:
            self._by_id[row.run_id].append(row)
        if row.file:
            parts = PureWindowsPath(row.file).parts
            if path := _real_path(Path(folder, row.file)) or _real_path(row.file):
                self._by_path[path].append(row)
            else:
                self._by_path_suffix[parts].append(row)

    def _rows_for_file(self, source: str) -> list[Row]:
        if not source or not (self._by_path or self._by_path_suffix):
            return []
        parts = PureWindowsPath(source).parts
        endings = (self._by_path_suffix.get(parts[start:]) for start in range(len(parts)))
        return self._by_path.get(_real_path(source)) or next(filter(None, endings), [])


def _real_path(path: str | Path) -> str:
    """The resolved path; empty if there is no such file, or this system cannot spell its name."""
    return os.path.realpath(path) if os.path.isfile(path) else ""  # noqa: PTH113


def _read(path: Path) -> list[Row]:
    try:
        text = to_utf8(unpack(Source(str(path)).load(), []), [])
        lines = _json_lines(text) if _is_json(text) else _csv_lines(text.decode())
        rows = [_row(values, line, path) for line, values in lines]
    except (InputError, csv.Error) as error:
        raise InputError(f"{path}: {error}") from None
    if not any(row.outcome for row in rows):
        raise InputError(f"{path}: holds no outcome: a row needs passed, reward or score")
    return rows


def _is_json(text: bytes) -> bool:
    """True if an object opens before any CSV header does. A table's cell may hold JSON."""
    start = _OPENS_OBJECT.search(text)
    return start is not None and not _HEADER.search(text[: start.start()].decode())


def _json_lines(text: bytes) -> Iterable[tuple[int, Json]]:
    stream = json_stream.parse(text)
    if stream.broken:
        raise InputError(f"is not valid JSON at {numbered('line', stream.broken)}")
    return Document("", stream.roots).numbered_objects()


def _csv_lines(text: str) -> Iterator[tuple[int, Json]]:
    """Each row after its line number. The header is the first line with a column for runs."""
    header = _HEADER.search(text)  # a title may stand above it
    if header is None:
        raise InputError("holds no outcome: its header needs a column file or run_id")
    above, table = text.count("\n", 0, header.start()), text[header.start() :]
    reader = csv.reader(
        io.StringIO(table, newline=None), delimiter=max(",;\t", key=header[0].count)
    )
    lines = (cells for row in reader if any(cells := [cell.strip() for cell in row]))
    names = [name.lower().replace(" ", "_") for name in next(lines)]
    for cells in lines:
        yield above + reader.line_num, {name: c for name, c in zip(names, cells, strict=False) if c}


def _row(values: Json, line: int, path: Path) -> Row:
    file, run_id = as_name(values.get("file")), as_name(first(values, *_RUN_COLUMNS))
    if not (file or run_id) or "\0" in (file or ""):
        raise InputError(f"line {line} names no run: a row needs file or run_id")
    for column in _OUTCOME_COLUMNS:
        if as_text(value := values.get(column)).lower() not in _MISSING_VALUES and not as_outcome(
            {column: value}
        ):
            wanted = "true or false" if column == "passed" else "a number"
            raise InputError(
                f"line {line}: {column} should be {wanted}, not {as_text(value)[:40]!r}"
            )
    others = {
        k: v for k, v in values.items() if k not in ("file", *_RUN_COLUMNS, *_OUTCOME_COLUMNS)
    }
    return Row(f"{path}, line {line}", file, run_id, as_outcome(values), as_attributes(others))
