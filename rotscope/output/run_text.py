"""One run as text: the verdict, the window, the chains of quotes, the cost and the remedy."""

from __future__ import annotations

from collections.abc import Sequence

from rotscope.coding_agents.status_line import status_line
from rotscope.output.screen import Screen, Span
from rotscope.output.terminal import command_line
from rotscope_analyzers.coding_agents import is_coding_agent
from rotscope_analyzers.judge.review import coverage_line
from rotscope_analyzers.remedies.wording import BRIEF_OR_REWIND
from rotscope_analyzers.report import SEVERITIES, Evidence, Finding, RunReport, Severity, Verdict
from rotscope_analyzers.views import number_formats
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

MAX_IN_FULL = 3
MAX_OTHERS = 6
SPARKLINE_CELLS = 48
_BARS = "▁▂▃▄▅▆▇█"


def show_run(screen: Screen, report: RunReport, *, hint: str = "", full: bool = False) -> None:
    """Print a run. `hint` is the command for its brief; `full` shows every finding's quotes."""
    _show_heading(screen, report)
    _show_window(screen, report)
    findings = _by_importance(report)
    alarms = sum(finding.severity != "info" for finding in findings)
    in_full = len(findings) if full else min(alarms, MAX_IN_FULL)
    for finding in findings[:in_full]:
        screen.line()
        _show_finding(screen, report, finding)
    _show_other_findings(screen, report, findings[in_full:])
    screen.line()
    _show_conclusion(screen, report, hint)


def verdict_line(report: RunReport) -> list[Span]:
    onset, length = report.onset, number_formats.counted(len(report.turns), "turn")
    if onset is None:
        where = f", {length}"
    else:
        start = " from rot that began" if report.verdict == "recovered" else ""
        seen = f", first visible at turn {onset.symptom_turn}" * (onset.symptom_turn != onset.turn)
        where = f"{start} at turn {onset.turn}{seen}, {length} in all"
    return [(report.verdict.upper(), VERDICT_STYLES[report.verdict]), (where, "bold")]


def _show_heading(screen: Screen, report: RunReport) -> None:
    screen.paragraph([], *verdict_line(report))
    if report.verdict == "clean" or not report.findings:
        screen.paragraph([], report.headline)
    screen.line()
    role = {"main": "", "subagent": "sub-agent", "side": "side call"}[report.kind]
    if role and report.parent_id:
        role += f" of {report.parent_id}"
    if is_coding_agent(report.agent):
        screen.row(_label("Name"), run_name(report))
    screen.line(_label("Source"), report.source)
    about = (report.id, role, report.agent, report.model)
    screen.paragraph([_label("Run")], " · ".join(filter(None, about)))
    if report.task and not is_coding_agent(report.agent):
        screen.row(_label("Task"), report.task)


def _show_window(screen: Screen, report: RunReport) -> None:
    sizes = [turn.input_tokens for turn in report.turns]
    if not any(sizes):
        return
    estimated, peak = report.totals.tokens_estimated, max(sizes)
    caption = f"  peak {number_formats.tokens(peak, estimated=estimated)} tokens"
    if limit := report.turns[sizes.index(peak)].window_limit:
        caption += f" of {number_formats.tokens(limit)}"
    lead = _label("Window")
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
    """The sizes as bars. Each cell shows the peak of the turns that fall in it."""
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


def _show_finding(screen: Screen, report: RunReport, finding: Finding) -> None:
    closed = f", closed at turn {finding.closed_turn}" if finding.closed_turn else ""
    judge = ", by the judge" if finding.by_judge else ""
    screen.line(
        "  ",
        (finding.kind, "bold"),
        (f" ({finding.severity}{closed}{judge})", SEVERITY_STYLES[finding.severity]),
        (f" at {time}" if (time := _clock_time(report, finding)) else "", "cyan"),
    )
    screen.paragraph(["  "], finding.summary)
    digits = max((len(str(evidence.turn)) for evidence in finding.evidence), default=0)
    labels = max((screen.measure(evidence.label) for evidence in finding.evidence), default=0)
    for evidence in finding.evidence:
        label = screen.pad(evidence.label, labels + 2) if labels else ""
        screen.paragraph(
            [(f"    turn {evidence.turn:>{digits}}  ", "cyan"), label], *_evidence_spans(evidence)
        )
    if finding.wasted_tokens and len(report.findings) > 1:
        estimated = report.totals.tokens_estimated
        waste = number_formats.spend(finding.wasted_tokens, finding.wasted_usd, estimated=estimated)
        screen.line((f"    Wasted {waste}.", "dim"))
    if finding.advice not in report.remedy.advice:
        screen.paragraph(["    "], (finding.advice, "dim"))


def _evidence_spans(evidence: Evidence) -> list[Span]:
    return [
        (f"{evidence.speaker}: " if evidence.speaker else "", "dim"),
        quoted(evidence.quote),
        (f"  ({evidence.note})" if evidence.note else "", "dim"),
    ]


def quoted(words: str) -> str:
    """The words in quotation marks, unless they are empty or JSON, which has its own."""
    words = words.strip()
    return words if words[:1] in ("", "{", "[", '"') else f'"{words}"'


def _clock_time(report: RunReport, finding: Finding) -> str:
    """The finding's time, for a coding agent, since those show no turn numbers; else ""."""
    return turn_time(report, finding.turn) if is_coding_agent(report.agent) else ""


def _show_other_findings(screen: Screen, report: RunReport, findings: list[Finding]) -> None:
    shown = findings[:MAX_OTHERS]
    if shown:
        screen.line()
    digits = max((len(str(finding.turn)) for finding in shown), default=0)
    kinds = max((len(finding.kind) for finding in shown), default=0)
    for finding in shown:
        screen.row(
            (f"  turn {finding.turn:>{digits}}  ", "cyan"),
            (f"{time}  " if (time := _clock_time(report, finding)) else "", "cyan"),
            (f"{finding.severity:<10}", SEVERITY_STYLES[finding.severity]),
            f"{finding.kind:<{kinds}}  {finding.summary}",
        )
    if rest := len(findings) - len(shown):
        screen.line((f"  and {rest:,} more: --all shows every finding with its quotes", "dim"))


def _show_conclusion(screen: Screen, report: RunReport, hint: str) -> None:
    totals, remedy = report.totals, report.remedy
    estimated = totals.tokens_estimated
    used = totals.input_tokens + totals.output_tokens
    cost = number_formats.spend(used, totals.cost_usd, estimated=estimated)
    some = f" for {number_formats.counted(totals.unpriced_turns, 'turn')}" * (
        totals.cost_usd is not None
    )
    unknown = f" (price unknown{some})"
    screen.paragraph([_label("Cost")], cost, unknown * bool(totals.unpriced_turns))
    if totals.wasted_tokens:
        waste = number_formats.spend(totals.wasted_tokens, totals.wasted_usd, estimated=estimated)
        share = f" ({totals.wasted_tokens / used:.0%} of the tokens)" if used else ""
        screen.paragraph([_label("Wasted")], waste, share)
    resume = resume_words(report)
    if resume and report.outlook:
        screen.paragraph([_label("Now")], status_line(report.outlook, is_cold=False))
    if remedy.action != "none":
        screen.paragraph([_label("Do")], (remedy.advice, "bold"))
    if remedy.saved_tokens:
        saved = number_formats.spend(remedy.saved_tokens, remedy.saved_usd, estimated=True)
        screen.paragraph([_label("")], f"Masking old and dead results would have saved {saved}.")
    if hint and remedy.action in ("restart", "break_loop", "compact"):
        screen.line(_label(""), (hint, "cyan"))
        if remedy.restart_turn:
            screen.paragraph([_label("")], (BRIEF_OR_REWIND.format(remedy.restart_turn), "dim"))
    if resume:
        screen.line(_label("Resume"), (command_line(resume), "cyan"))
    if line := coverage_line(report):
        screen.paragraph(
            [_label("Judge")], (line + " Try rotscope review." * (not report.review), "dim")
        )
    for warning in report.warnings:
        screen.paragraph([_label("Note")], (warning, "dim"))


def _label(label: str) -> tuple[str, str]:
    return f"  {label:<8}", "dim"
