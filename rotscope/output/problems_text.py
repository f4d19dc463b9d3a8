"""Problems for a terminal, and as lines for an agent's instructions."""

from __future__ import annotations

from collections.abc import Iterator
from datetime import datetime
from pathlib import PureWindowsPath

from rotscope.output.screen import Screen, Span
from rotscope.output.terminal import printable
from rotscope_analyzers.problems.grouping import Problem, Problems, Share
from rotscope_analyzers.views import number_formats
from rotscope_analyzers.views.number_formats import counted

MOST_LISTED = 15  # on one line each, after those that are shown in full


def show_problems(screen: Screen, found: Problems, top: int) -> None:
    screen.paragraph([], (_heading(found), "bold"))
    for number, problem in enumerate(found.problems[:top], 1):
        screen.line()
        _show(screen, number, problem, found.runs)
    if rest := found.problems[top : top + MOST_LISTED]:
        screen.line()
    for number, problem in enumerate(rest, top + 1):
        screen.row(f"{number:>2}. {counted(problem.run_count, 'run'):>9}  {problem.title}")
    notes = list(_notes(found, top))
    if notes:
        screen.line()
    for text in notes:
        screen.paragraph([], (text, "dim"))


def as_markdown(found: Problems, top: int) -> str:
    """Lines for an agent's instructions; "" if no problem, so they can be appended unread."""
    lines = list(dict.fromkeys(f"- {printable(each.instruction)}\n" for each in found.problems))
    return "".join(["\n## Lessons from earlier runs\n\n", *lines[:top]]) if lines else ""


def _heading(found: Problems) -> str:
    runs = counted(found.runs, "run")
    if judged := found.passed + found.failed:
        runs += f" ({found.failed:,} failed of {judged:,} with an outcome)"
    if not found.problems:
        return f"No problem in {runs}."
    order = "those that go with most failures" if found.ranked_by == "failures" else "the commonest"
    return f"{counted(found.total, 'problem')} in {runs}, {order} first."


def _notes(found: Problems, top: int) -> Iterator[str]:
    if found.total > top:
        yield f"--top {found.total} shows all in full."
    if found.muted:
        yield f"Left out {counted(found.muted, 'muted problem')}: see `rotscope dismissed`."
    if found.problems and not found.passed + found.failed:
        yield "To rank by harm, say which runs passed with --outcomes."
    if found.problems:
        yield "To hide one that does not matter: rotscope mute ID"


def _show(screen: Screen, number: int, problem: Problem, runs: int) -> None:
    def field(label: str, *text: Span) -> None:
        screen.paragraph([(f"    {label:<7}", "dim")], *text)

    screen.paragraph([f"{number:>2}. "], (problem.title, "bold"))
    cost = number_formats.spend(problem.wasted_tokens, problem.wasted_usd, estimated=True)
    field("Runs", f"{problem.run_count:,} of {runs:,} · {counted(problem.count, 'time')} · {cost}")
    if problem.failure_with:
        field("Failed", _failures(problem))
    if problem.first_seen and problem.last_seen:
        days = dict.fromkeys(map(_day, (problem.first_seen, problem.last_seen)))
        field(
            "Seen",
            " to ".join(days),
            f" · {problem.trend}" if problem.trend in ("rising", "falling") else "",
        )
    if problem.split:
        field(
            "Split",
            " · ".join(f"{name}: {s.count:,} of {s.of:,}" for name, s in problem.split.items()),
        )
    for position, example in enumerate(problem.quotes):
        place = (
            f"{PureWindowsPath(example.source).name[-24:] or example.run_id}, turn {example.turn}: "
        )
        screen.row((f"    {'' if position else 'Quotes':<7}{place}", "dim"), example.quote)
    field("Fix", (problem.fix, "green"))
    field("Id", problem.fingerprint)


def _failures(problem: Problem) -> str:
    sides = (("with", problem.failure_with), ("without", problem.failure_without))
    rates = ", ".join(f"{_rate(share)} {side} it" for side, share in sides if share)
    return (
        rates
        if problem.goes_with_failure or not problem.failure_without
        else f"{rates}; no clear link"
    )


def _rate(share: Share) -> str:
    return f"{share.rate:.0%} ({share.low * 100:.0f}–{share.high:.0%})"


def _day(time: float) -> str:
    return f"{datetime.fromtimestamp(time):%Y-%m-%d}"
