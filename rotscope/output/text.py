"""The text report: a few runs in full, or a digest of many."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable
from itertools import chain, islice
from pathlib import PurePath

from rotscope.batch.results import Analyzed
from rotscope.output.run_text import VERDICT_STYLES, show_run
from rotscope.output.screen import Screen
from rotscope_analyzers.coding_agents import is_coding_agent
from rotscope_analyzers.judge.review import UNREVIEWED_NOTE, coverage_line
from rotscope_analyzers.report import VERDICTS, Verdict
from rotscope_analyzers.views import number_formats
from rotscope_analyzers.views.number_formats import counted
from rotscope_analyzers.views.run_names import run_name
from rotscope_analyzers.views.summary import RunSummary, summarize

MAX_IN_FULL = 3
MAX_ROWS = 20
MAX_NOTES = 3
NAME_CELLS = 26

# Gives the brief's command, from a run and whether it is the only one.
Hint = Callable[[Analyzed, bool], str]


def write(results: Iterable[Analyzed], screen: Screen, hint: Hint, *, full: bool = False) -> None:
    results = iter(results)
    first = list(islice(results, MAX_IN_FULL + 1))
    is_few = len(first) <= MAX_IN_FULL
    summary = _BatchSummary()
    for result in chain(first, results):
        if is_few or full:
            if summary.verdicts:
                screen.line()
            show_run(screen, result.report, hint=hint(result, len(first) == 1), full=full)
        summary.add(result)
    if is_few:
        return
    if summary.worst and not full:
        show_run(screen, summary.worst.report, hint=hint(summary.worst, False))
        summary.show_rows(screen)
    if summary.worst or full:
        screen.line()
    summary.show_totals(screen)


class _BatchSummary:
    """Counts, and the worst few runs: it stays small however many pass through."""

    def __init__(self) -> None:
        self.verdicts: Counter[Verdict] = Counter()
        self.worst: Analyzed | None = None
        self._rows: list[RunSummary] = []
        self._flagged = 0
        self._kinds: Counter[str] = Counter()
        self._notes: Counter[str] = Counter()
        self._turns = self._tokens = self._wasted_tokens = self._unpriced = 0
        self._usd = self._wasted_usd = 0.0
        self._estimated = False
        self._to_compact = 0
        self._unreviewed = 0  # of the clean runs

    def add(self, result: Analyzed) -> None:
        run = summarize(result.report)
        self.verdicts[run.verdict] += 1
        self._kinds.update(filter(run.has, run.findings))
        self._notes.update(dict.fromkeys(result.report.warnings, 1))
        self._to_compact += is_coding_agent(run.agent) and result.report.remedy.action == "compact"
        self._unreviewed += not result.report.review and bool(coverage_line(result.report))
        self._turns += run.turn_count
        self._tokens += run.totals.input_tokens + run.totals.output_tokens
        self._wasted_tokens += run.totals.wasted_tokens
        self._usd += run.totals.cost_usd or 0
        self._wasted_usd += run.totals.wasted_usd or 0
        self._unpriced += run.totals.cost_usd is None
        self._estimated |= run.totals.tokens_estimated
        if run.severity in ("warning", "critical"):
            self._flagged += 1
            rows = sorted([*self._rows, run], key=lambda r: (r.rank, -r.totals.wasted_tokens))
            self._rows = rows[:MAX_ROWS]
            if rows[0] is run:
                self.worst = result

    def show_rows(self, screen: Screen) -> None:
        if len(self._rows) == 1:
            return
        screen.line()
        names = [_name(run) for run in self._rows]
        are_named = all(is_coding_agent(run.agent) for run in self._rows)
        cells = 2 * NAME_CELLS if are_named else NAME_CELLS
        width = min(max(map(screen.measure, ["Source", *names])), cells)
        screen.line(("Runs with findings, worst first; the first is shown above", "bold"))
        header = f"  {'Verdict':<9}  {'Onset':>7}  {'Wasted':>7}  {'Source':<{width}}  Why"
        screen.row((header, "dim"))
        for run, name in zip(self._rows, names, strict=True):
            onset = f"{run.onset_turn or '-'}/{run.turn_count}"
            waste = number_formats.tokens(
                run.totals.wasted_tokens, estimated=run.totals.tokens_estimated
            )
            name = (_truncate_end if is_coding_agent(run.agent) else _truncate_start)(
                screen, name, width
            )
            screen.row(
                (f"  {run.verdict:<9}", VERDICT_STYLES[run.verdict]),
                f"  {onset:>7}  {waste:>7}  {screen.pad(name, width)}  ",
                (run.headline, "dim"),
            )
        more = self._flagged - len(self._rows)
        lead = f"and {more:,} more. " if more else ""
        screen.paragraph(["  "], (f"{lead}Name one file, or add --all, for the quotes.", "dim"))

    def show_totals(self, screen: Screen) -> None:
        runs = self.verdicts.total()
        tally = [(f"{n:,} {v}", VERDICT_STYLES[v]) for v in VERDICTS if (n := self.verdicts[v])]
        spans = [span for item in tally for span in (", ", item)][1:]
        screen.paragraph([], (f"{runs:,} runs, {self._turns:,} turns: ", "bold"), *spans)
        if self._kinds:
            kinds = ", ".join(f"{kind} in {n:,}" for kind, n in self._kinds.most_common())
            screen.paragraph([("  Found   ", "dim")], kinds)
        is_priced = self._unpriced < runs
        cost = number_formats.spend(
            self._tokens, self._usd if is_priced else None, estimated=self._estimated
        )
        unknown = f" (price unknown for {counted(self._unpriced, 'run')})"
        screen.paragraph([("  Cost    ", "dim")], cost, unknown if self._unpriced else "")
        if self._wasted_tokens:
            usd = self._wasted_usd or None  # the runs that wasted may be those with no price
            waste = number_formats.spend(self._wasted_tokens, usd, estimated=self._estimated)
            screen.line(("  Wasted  ", "dim"), waste)
        if self._to_compact:
            advice = (
                f"Compact {counted(self._to_compact, 'conversation')} before going on;"
                " --all says which. `rotscope spend` ranks what would have saved most."
            )
            screen.paragraph([("  Do      ", "dim")], advice)
        if self._unreviewed:
            unread = f"{counted(self._unreviewed, 'clean run')} not reviewed: {UNREVIEWED_NOTE}."
            screen.paragraph([("  Judge   ", "dim")], (f"{unread} Try rotscope review.", "dim"))
        for note, count in self._notes.most_common(MAX_NOTES):
            where = counted(count, "run")
            screen.paragraph([("  Note    ", "dim")], (f"In {where}: {note}", "dim"))
        if len(self._notes) > MAX_NOTES:
            rest = counted(len(self._notes) - MAX_NOTES, "other note")
            screen.line((f"          and {rest}: --all shows them", "dim"))


def _name(run: RunSummary) -> str:
    """A file with its folder, for the batches in which only that differs."""
    if is_coding_agent(run.agent):
        return run_name(run)
    return str(PurePath(*PurePath(run.source).parts[-2:]))


def _truncate_end(screen: Screen, name: str, width: int) -> str:
    shortened = (name[:end] + "…" for end in reversed(range(len(name))))
    return next(text for text in chain([name], shortened) if screen.measure(text) <= width)


def _truncate_start(screen: Screen, name: str, width: int) -> str:
    """Shorten a name from the left: the files of one batch tend to differ at the end."""
    if screen.measure(name) <= width:
        return name
    shortened = ("…" + name[start:] for start in range(1, len(name) + 1))
    return next(text for text in shortened if screen.measure(text) <= width)
