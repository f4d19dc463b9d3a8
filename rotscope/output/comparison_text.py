"""A comparison as a table, under its conclusion."""

from __future__ import annotations

from collections.abc import Iterator

from rotscope.comparison import Comparison, Measure, Result, Topic
from rotscope.output.screen import Screen
from rotscope_analyzers.language.quotes import shorten
from rotscope_analyzers.statistics import MIN_RUNS
from rotscope_analyzers.views import number_formats

MOST_TASKS_NAMED = 8

_RESULTS: dict[Result, tuple[str, str]] = {
    "worse": ("worse", "bold red"),
    "better": ("better", "bold green"),
    "unclear": ("no clear change", "dim"),
    "too_little_data": ("too little data", "dim"),
}


def show_comparison(screen: Screen, comparison: Comparison) -> None:
    screen.paragraph([], _conclusion(comparison.measures))
    screen.line()
    _show_table(screen, comparison, comparison.confidence)
    for value, group in comparison.groups.items():
        screen.line()
        screen.paragraph([(f"{value}  ", "bold")], _conclusion(group.measures))
        _show_table(screen, group, comparison.confidence)
    if notes := list(_notes(comparison)):
        screen.line()
    for note in notes:
        screen.paragraph(["  "], (note, "dim"))


def _notes(comparison: Comparison) -> Iterator[str]:
    if comparison.paired_tasks:
        lone = (
            f"; left out {number_formats.counted(comparison.unpaired_runs, 'run')} with no partner"
        )
        rest = lone if comparison.unpaired_runs else ""
        yield f"Paired by task: {comparison.paired_tasks:,} tasks{rest}."
    for how, tasks in (("failing", comparison.now_failing), ("passing", comparison.now_passing)):
        if tasks:
            named = ", ".join(shorten(task, 40) for task in tasks[:MOST_TASKS_NAMED])
            yield f"Now {how} ({len(tasks):,}): {named}{', ...' * (len(tasks) > MOST_TASKS_NAMED)}"
    if comparison.tokens_estimated:
        yield "Some traces have no token counts, so theirs are estimates."


def _show_table(screen: Screen, comparison: Comparison, confidence: float) -> None:
    header = ["", "Baseline", "Candidate", "Change", f"{confidence * 100:g}% interval"]
    counts = ["runs", f"{comparison.baseline_runs:,}", f"{comparison.candidate_runs:,}", "", ""]
    rows = [_cells(measure) for measure in comparison.measures]
    widths = [max(map(len, column)) for column in zip(header, counts, *rows, strict=True)]

    def laid_out(cells: list[str]) -> str:
        numbers = (cell.rjust(width) for cell, width in zip(cells[1:], widths[1:], strict=True))
        return "  ".join(("", cells[0].ljust(widths[0]), *numbers, ""))

    screen.line((laid_out(header), "dim"))
    screen.line(laid_out(counts))
    for cells, measure in zip(rows, comparison.measures, strict=True):
        screen.line(laid_out(cells), _RESULTS[measure.result])


def _conclusion(measures: list[Measure]) -> tuple[str, str]:
    for result in ("worse", "better"):
        if names := [measure.name for measure in measures if measure.result == result]:
            return f"{result.upper()}: {', '.join(names)}", _RESULTS[result][1]
    if all(measure.result == "too_little_data" for measure in measures):
        return f"TOO LITTLE DATA: each side needs at least {MIN_RUNS} runs", "bold"
    return "NO CLEAR CHANGE: chance explains the differences", "bold"


def _cells(measure: Measure) -> list[str]:
    topic, change = measure.topic, measure.difference
    sides = ["-" if v is None else _amount(topic, v) for v in (measure.baseline, measure.candidate)]
    if change is None:
        return [measure.name, *sides, "", ""]
    interval = f"{_signed(topic, change.low)} to {_signed(topic, change.high)}"
    return [measure.name, *sides, _signed(topic, change.estimate), interval]


def _amount(topic: Topic, value: float) -> str:
    if topic in ("outcomes", "findings"):
        return f"{value:.0%}"
    return number_formats.tokens(value) if topic == "tokens" else number_formats.dollars(value)


def _signed(topic: Topic, value: float) -> str:
    return ("-" if value < 0 else "+") + _amount(topic, abs(value))
