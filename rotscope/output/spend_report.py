"""Spending as text and as CSV."""

from __future__ import annotations

import csv
from collections.abc import Sequence
from typing import TYPE_CHECKING, TextIO

from rotscope_analyzers.views import number_formats
from rotscope_analyzers.views.spend import SpendGroup, SpendView

if TYPE_CHECKING:
    from rotscope.output.screen import Screen

MAX_GROUPS = 12
MAX_DATES = 31
MAX_TOOLS = 4


def write_csv(view: SpendView, out: TextIO) -> None:
    from rotscope.output.csv_report import cell

    writer = csv.writer(out)
    writer.writerow([view.by, "usd", *["name"] * (view.by == "run")])
    for group in view.groups:
        writer.writerow(map(cell, [group.key, round(group.usd, 6), *filter(None, [group.name])]))


def write_text(view: SpendView, out: TextIO) -> None:
    from rotscope.output.screen import Screen

    screen = Screen(out)
    total = view.total_usd
    width = len(number_formats.dollars(total)) + 4

    def row(usd: float, text: str) -> None:
        screen.row(
            f"{number_formats.dollars(usd):>{width}}", (f" {usd / total:>4.0%}  ", "dim"), text
        )

    screen.line(
        (f"{number_formats.dollars(total)} in {number_formats.counted(view.runs, 'run')}", "bold")
    )
    if total > 0:
        _heading(screen, "Where it went")
        for cause in (cause for cause in view.causes if cause.usd > 0):
            row(cause.usd, cause.name)
            if cause.tools:
                screen.paragraph([" " * (width + 9)], (_tools(cause.tools), "dim"))
        _heading(screen, f"By {view.by}")
        is_dated = view.by in ("day", "month")
        shown = view.groups[-MAX_DATES:] if is_dated else view.groups[:MAX_GROUPS]
        for group in shown:
            row(group.usd, group.name or group.key)
        if rest := len(view.groups) - len(shown):
            others = f"{rest:,} {'earlier' if is_dated else 'more'}; --format csv lists all"
            row(total - sum(group.usd for group in shown), others)
        _heading(screen, "What would have saved most")
        for saving in view.savings:
            row(saving.usd, saving.advice)
            screen.paragraph([" " * (width + 9)], (f"Assumed: {saving.assumption}", "dim"))
        if not view.savings:
            screen.line("  No change that rotscope can replay would have saved anything.")
    screen.line()
    for remark in view.remarks():
        screen.paragraph([], (remark, "dim"))


def _heading(screen: Screen, title: str) -> None:
    screen.line()
    screen.line((title, "bold"))


def _tools(tools: Sequence[SpendGroup]) -> str:
    named = (f"{tool.key} {number_formats.dollars(tool.usd)}" for tool in tools[:MAX_TOOLS])
    return f"of which {', '.join(named)}"
