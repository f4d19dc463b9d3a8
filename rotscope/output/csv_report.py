"""The findings as CSV, one row each."""

from __future__ import annotations

import csv
import re
from collections.abc import Iterable
from typing import TextIO

from rotscope.output.tables import FINDINGS
from rotscope.output.terminal import printable
from rotscope_analyzers.report import RunReport

# Spreadsheets skip leading space, and some take the full-width signs too. Where the list
# separator is a semicolon or a tab, they start a new cell at one, and a new row at a line break.
_FORMULA = re.compile(r"(?:^|(?<=[;\t\n]))(?=[^\S\t\n]*\"?[=+\-@＝＋－＠])")


def write(reports: Iterable[RunReport], out: TextIO) -> None:
    writer = csv.writer(out)
    writer.writerow(column.name for column in FINDINGS.columns)
    for report in reports:
        writer.writerows(map(cell, row) for row in FINDINGS.rows(report))


def cell(value: object) -> object:
    """The value, escaped so that a spreadsheet cannot take it for a formula."""
    if not isinstance(value, str):
        return value
    return _FORMULA.sub("'", printable(value, keep_lines=True))
