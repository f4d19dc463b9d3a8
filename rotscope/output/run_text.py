"""One run as text: the verdict, the window, the chains of quotes, the cost and the remedy."""

from __future__ import annotations

from collections.abc import Sequence

from rotscope.coding_agents.status_line import status_line
from rotscope.output.screen import Screen, Span
from rotscope.output.terminal import command_line
from rotscope_analyzers.coding_agents import is_coding_agent
from rotscope_analyzers.judge.review import coverage
from rotscope_analyzers.remedies.wording import BRIEF_OR_REWIND
from rotscope_analyzers.report import SEVERITIES, Evidence, Finding, RunReport, Severity, Verdict
from rotscope_analyzers.views import figures
from rotscope_analyzers.views.run_names import resume_words, run_name, turn_time

VERDICT_STYLES: dict[Verdict, str] = {
    "poisoned": "bold red",
    "stuck": "bold magenta",
    "diluted": "bold yellow",
    "recovered": "bold cyan",
    "clean": "bold green",
    "unknown": "bold",
}
SEVERITY_STYLES: dict[Severity, str] = {"critical": "red", "warning": "yellow", "info": "dim"}

MAX_CHAINS = 3
MAX_OTHERS = 6
SPARKLINE_CELLS = 48
_BARS = "▁▂▃▄▅▆▇█"


def show_run(screen: Screen, report: RunReport, *, hint: str = "", full: bool = False) -> None:
    """`hint` is the command that writes the brief; `full` gives every finding its chain."""
    _heading(screen, report)
    _window(screen, report)
    findings = _by_importance(report)
    alarms = sum(finding.severity != "info" for finding in findings)
    chains = len(findings) if full else min(alarms, MAX_CHAINS)
    for finding in findings[:chains]:
        screen.line()
        _chain(screen, report, finding)
    _others(screen, report, findings[chains:])
    screen.line()
    _conclusion(screen, report, hint)


def verdict_line(report: RunReport) -> list[Span]:
    onset, length = report.onset, figures.counted(len(report.turns), "turn")
    if onset is None:
        where = f", {length}"
    else:
        start = " from rot that began" if report.verdict == "recovered" else ""
        seen = f", first visible at turn {onset.symptom_turn}" * (onset.symptom_turn != onset.turn)
        where = f"{start} at turn {onset.turn}{seen}, {length} in all"
    return [(report.verdict.upper(), VERDICT_STYLES[report.verdict]), (where, "bold")]


def _heading(screen: Screen, report: RunReport) -> None:
    screen.paragraph([], *verdict_line(report))
    if report.verdict == "clean" or not report.findings:
        screen.paragraph([], report.headline)
    screen.line()
    role = {"main": "", "subagent": "sub-agent", "side": "side call"}[report.kind]
    if role and report.parent_id:
        role += f" of {report.parent_id}"
    if is_coding_agent(report.agent):
        screen.row(_lead("Name"), run_name(report))
    screen.line(_lead("Source"), report.source)
    about = (report.id, role, report.agent, report.model)
    screen.paragraph([_lead("Run")], " · ".join(filter(None, about)))
    if report.task and not is_coding_agent(report.agent):
        screen.row(_lead("Task"), report.task)


def _window(screen: Screen, report: RunReport) -> None:
    sizes = [turn.input_tokens for turn in report.turns]
    if not any(sizes):
        return
    estimated, peak = report.totals.tokens_estimated, max(sizes)
    caption = f"  peak {figures.tokens(peak, estimated=estimated)} tokens"
    if limit := report.turns[sizes.index(peak)].window_limit:
        caption += f" of {figures.tokens(limit)}"
    lead = _lead("Window")
    cells = min(len(sizes), SPARKLINE_CELLS, max(screen.width - len(lead[0] + caption), 10))
    bars = sparkline(sizes, cells)
    if report.onset is None:
        screen.line(lead, bars, caption)
        return
    onset = min(max(report.onset.turn - 1, 0) * cells // len(sizes), cells - 1)
    style = VERDICT_STYLES[report.verdict].removeprefix("bold ")
    screen.line(lead, bars[:onset], (bars[onset:], style), caption)
    screen.line(" " * (len(lead[0]) + onset), (f"^ turn {report.onset.turn}", style))


def sparkline(sizes: Sequence[int], cells: int) -> str:
    """Each cell shows the peak of the turns that fall in it."""
    peaks = [0] * cells
    for index, size in enumerate(sizes):
        cell = index * cells // len(sizes)
        peaks[cell] = max(peaks[cell], size)
    top = max(peaks, default=0) or 1
    return "".join(_BARS[min(peak * len(_BARS) // top, len(_BARS) - 1)] for peak in peaks)


def _by_importance(report: RunReport) -> list[Finding]:
    """The episode behind the verdict, root first; then what is open, then what is severe."""
    has_episode = report.onset is not None and report.onset.episode < len(report.episodes)
    leading = report.episodes[report.onset.episode].findings if report.onset and has_episode else []
    places = {index: place for place, index in enumerate(leading)}

    def importance(index: int) -> tuple[int, ...]:
        finding = report.findings[index]
        return (
            finding.severity == "info",
            places.get(index, len(places)),
            finding.closed_turn is not None,
            -SEVERITIES.index(finding.severity),
            finding.turn,
        )

    return [report.findings[i] for i in sorted(range(len(report.findings)), key=importance)]


def _chain(screen: Screen, report: RunReport, finding: Finding) -> None:
    closed = f", closed at turn {finding.closed_turn}" if finding.closed_turn else ""
    judge = ", by the judge" if finding.by_judge else ""
    screen.line(
        "  ",
        (finding.kind, "bold"),
        (f" ({finding.severity}{closed}{judge})", SEVERITY_STYLES[finding.severity]),
        (f" at {time}" if (time := _time(report, finding)) else "", "cyan"),
    )
    screen.paragraph(["  "], finding.summary)
    digits = max((len(str(link.turn)) for link in finding.evidence), default=0)
    labels = max((screen.measure(link.label) for link in finding.evidence), default=0)
    for link in finding.evidence:
        label = screen.pad(link.label, labels + 2) if labels else ""
        screen.paragraph([(f"    turn {link.turn:>{digits}}  ", "cyan"), label], *_link(link))
    if finding.wasted_tokens and len(report.findings) > 1:
        estimated = report.totals.tokens_estimated
        waste = figures.spend(finding.wasted_tokens, finding.wasted_usd, estimated=estimated)
        screen.line((f"    Wasted {waste}.", "dim"))
    if finding.advice not in report.remedy.advice:
        screen.paragraph(["    "], (finding.advice, "dim"))


def _link(link: Evidence) -> list[Span]:
    return [
        (f"{link.speaker}: " if link.speaker else "", "dim"),
        quoted(link.quote),
        (f"  ({link.note})" if link.note else "", "dim"),
    ]


def quoted(words: str) -> str:
    """JSON has quotation marks enough of its own."""
    words = words.strip()
    return words if words[:1] in ("", "{", "[", '"') else f'"{words}"'


def _time(report: RunReport, finding: Finding) -> str:
    """Coding agents show no turn numbers, so their users find a place by the clock."""
    return turn_time(report, finding.turn) if is_coding_agent(report.agent) else ""


def _others(screen: Screen, report: RunReport, findings: list[Finding]) -> None:
    shown = findings[:MAX_OTHERS]
    if shown:
        screen.line()
    digits = max((len(str(finding.turn)) for finding in shown), default=0)
    kinds = max((len(finding.kind) for finding in shown), default=0)
    for finding in shown:
        screen.row(
            (f"  turn {finding.turn:>{digits}}  ", "cyan"),
            (f"{time}  " if (time := _time(report, finding)) else "", "cyan"),
            (f"{finding.severity:<10}", SEVERITY_STYLES[finding.severity]),
            f"{finding.kind:<{kinds}}  {finding.summary}",
        )
    if rest := len(findings) - len(shown):
        screen.line((f"  and {rest:,} more: --all shows every finding with its quotes", "dim"))


def _conclusion(screen: Screen, report: RunReport, hint: str) -> None:
    totals, remedy = report.totals, report.remedy
    estimated = totals.tokens_estimated
    used = totals.input_tokens + totals.output_tokens
    cost = figures.spend(used, totals.cost_usd, estimated=estimated)
    some = f" for {figures.counted(totals.unpriced_turns, 'turn')}" * (totals.cost_usd is not None)
    unknown = f" (price unknown{some})"
    screen.paragraph([_lead("Cost")], cost, unknown * bool(totals.unpriced_turns))
    if totals.wasted_tokens:
        waste = figures.spend(totals.wasted_tokens, totals.wasted_usd, estimated=estimated)
        share = f" ({totals.wasted_tokens / used:.0%} of the tokens)" if used else ""
        screen.paragraph([_lead("Wasted")], waste, share)
    resume = resume_words(report)
    if resume and report.outlook:
        screen.paragraph([_lead("Now")], status_line(report.outlook, is_cold=False))
    if remedy.action != "none":
        screen.paragraph([_lead("Do")], (remedy.advice, "bold"))
    if remedy.saved_tokens:
        saved = figures.spend(remedy.saved_tokens, remedy.saved_usd, estimated=True)
        screen.paragraph([_lead("")], f"Masking old and dead results would have saved {saved}.")
    if hint and remedy.action in ("restart", "break_loop", "compact"):
        screen.line(_lead(""), (hint, "cyan"))
        if remedy.restart_turn:
            screen.paragraph([_lead("")], (BRIEF_OR_REWIND.format(remedy.restart_turn), "dim"))
    if resume:
        screen.line(_lead("Resume"), (command_line(resume), "cyan"))
    if line := coverage(report):
        screen.paragraph(
            [_lead("Judge")], (line + " Try rotscope review." * (not report.review), "dim")
        )
    for warning in report.warnings:
        screen.paragraph([_lead("Note")], (warning, "dim"))


def _lead(label: str) -> tuple[str, str]:
    return f"  {label:<8}", "dim"
