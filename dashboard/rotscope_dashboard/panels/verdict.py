"""The top of a run: its title, and the answer to where, why, what it cost and what to do."""

from __future__ import annotations

import re
from collections.abc import Sequence

from htpy import Element, Node, a, div, h1, h2, header, p, section, span, strong

from rotscope_analyzers.outlook import ACTION_NAMES
from rotscope_analyzers.report import Onset, Remedy, RunReport, Totals, Verdict
from rotscope_analyzers.views.summary import ROTTEN, RunSummary
from rotscope_dashboard import links, wording
from rotscope_dashboard.links import RunLinks
from rotscope_dashboard.panels import parts, review

_ACTIONS = {
    "break_loop": "Break the loop",
    "compact": "Clean up the window",
    "enable_content": "Capture the content",
    "fix_agent": "Fix the agent",
    "none": "Nothing to do",
    "restate": "Restate what matters",
}


def run_header(title: str, details: Node, tabs: Node = None) -> Element:
    return header(".page-head")[
        div(".titles")[h1(title=title)[title], details],
        tabs,
    ]


def run_tabs(run_id: str, current: str, turn: int) -> Element:
    entries = [
        ("Run", links.page("run", id=run_id)),
        ("Turn", links.page("turn", id=run_id, turn=turn)),
        ("Beliefs", links.page("beliefs", id=run_id, turn=turn)),
    ]
    return parts.tabs(entries, current)


def run_facts(report: RunReport, parent_link: str | None) -> Element:
    parent = None
    if report.parent_id:
        at = f", turn {report.parent_turn:,}" if report.parent_turn else ""
        parent = parts.link(
            parent_link, f"{wording.RUN_KINDS.get(report.kind, 'Part')} of another run{at}"
        )
    count = report.totals.input_tokens
    size = wording.tokens(count, estimated=True) if report.totals.tokens_estimated else f"{count:,}"
    return parts.facts(
        parent,
        wording.counted(len(report.turns), "turn"),
        f"{size} input tokens",
        report.model,
        report.attributes.get("project"),
        " ".join(filter(None, (report.agent, report.agent_version))),
        wording.moment(report.started_at),
        report.source and span(title=report.source)[wording.file_name(report.source)],
    )


def reminder(run_id: str, verdict: Verdict, onset: Onset | None, headline: str) -> Element:
    """The answer in one line, for the pages beneath a run."""
    return a(".row.reminder", href=links.page("run", id=run_id))[
        parts.chip(wording.verdict_line(verdict, onset)[0], verdict), span(".line")[headline]
    ]


def answer(report: RunReport, run: RunLinks, children: Sequence[RunSummary]) -> Element:
    verdict, shown = wording.verdict_line(report.verdict, report.onset)
    onset = report.onset
    # A parent can look clean while the work that it handed out went wrong.
    child = next((child for child in children if child.verdict in ROTTEN), None)
    later = onset and (onset.symptom_turn if report.verdict in ROTTEN else onset.turn)
    return section(".answer", style=parts.tone(report.verdict))[
        div(".why")[
            h2[
                parts.link(run.turn(onset.turn) if onset else None, verdict, class_="verdict"),
                parts.link(run.turn(later), shown) if later and shown else None,
            ],
            p[report.headline],
            report.verdict == "unknown" and [p(".quiet")[line] for line in report.warnings[:1]],
            review.coverage_line(report),
            _other_origins(report, run),
            _child_note(child, run) if child else None,
        ],
        _cost(report.totals),
        _see_child(child, run) if child and not onset else _remedy(report, run),
    ]


def _other_origins(report: RunReport, run: RunLinks) -> Element | None:
    others = [n for n in report.onset.candidates if n != report.onset.turn] if report.onset else []
    if not others:
        return None
    return p(".quiet")[
        "No value or quote ties it to one turn. Also possible: ",
        [(", " if index else "", parts.turn_link(run, n)) for index, n in enumerate(others)],
    ]


def _child_note(child: RunSummary, run: RunLinks) -> Element:
    return p(".quiet")[
        a(href=run.run(child.id))[f"One of its sub-agents is {child.verdict}"], ". ", child.headline
    ]


def _see_child(child: RunSummary, run: RunLinks) -> Element:
    return div(".remedy")[
        div(".label")["What to do"],
        div(".value")["Look at the sub-agent"],
        div(".actions")[a(".button.primary", href=run.run(child.id))["Open it"]],
    ]


def _cost(totals: Totals) -> Element:
    guess = totals.tokens_estimated
    used = totals.input_tokens + totals.output_tokens
    used_text = f"{wording.tokens(used, guess)} tokens"
    if not totals.wasted_tokens:
        if totals.cost_usd is None:
            return parts.stat("Used", used_text, "The model's price is unknown")
        return parts.stat("Cost", wording.dollars(totals.cost_usd, guess), used_text)
    # What a finding wasted rests on the sizes of blocks, which are always estimates.
    wasted = f"{wording.tokens(totals.wasted_tokens, estimated=True)} tokens"
    if totals.cost_usd and totals.wasted_usd is not None:
        share = totals.wasted_usd / totals.cost_usd
        value, note = wording.dollars(totals.wasted_usd, estimated=True), wasted
        whole = wording.dollars(totals.cost_usd, guess)
    else:
        share = totals.wasted_tokens / max(used, 1)
        value, note, whole = wasted, "The model's price is unknown", used_text
    return parts.stat(
        "Wasted",
        value,
        [parts.meter(share), div[f"{wording.percent(share)} of {whole}"], div[note]],
    )


def _remedy(report: RunReport, run: RunLinks) -> Element:
    remedy, action = report.remedy, _action(report)
    actions: list[Node] = []
    if has_brief(report):
        actions.append(parts.copy_button("Copy the brief", run.anchor("brief-text"), primary=True))
        actions.append(a(".button", href=run.jump("brief"))["Read it"])
    if remedy.action == "enable_content" and not run.standalone:
        actions.append(a(".button.primary", href=links.page("connect"))["See how"])
    return div(".remedy")[
        div(".label")["What to do"],
        div(".value")[
            parts.link(run.turn(remedy.restart_turn) if remedy.restart_turn else None, action)
        ],
        p[_advice(remedy.advice, action), None if _about_rules(report) else _savings(remedy)],
        div(".actions")[actions] if actions else None,
    ]


def has_brief(report: RunReport) -> bool:
    return report.remedy.action in ("restart", "break_loop", "compact")


def _action(report: RunReport) -> str:
    remedy = report.remedy
    if report.outlook and remedy.advice == report.outlook.advice:
        return ACTION_NAMES[report.outlook.action].capitalize()
    if remedy.action == "restart":
        turn = remedy.restart_turn
        return f"Restart from turn {turn:,}" if turn else "Start afresh"
    if _about_rules(report):
        return "Restate what matters"
    return "Nothing" if report.verdict == "recovered" else _ACTIONS[remedy.action]


def _about_rules(report: RunReport) -> bool:
    """Diluted by what was dropped or ignored, which a smaller window would not have cured."""
    remedy = report.remedy
    cause = next((f.kind for f in report.findings if f.advice == remedy.advice), None)
    return remedy.action == "compact" and cause in ("broken_constraint", "lost_context")


def _advice(advice: str, action: str) -> str:
    """The advice, less an opening that only repeats the heading above it."""
    if not advice.startswith(action):
        return advice
    opening, *rest = re.split(r"[.:;] |, and ", advice, maxsplit=1)
    if not rest:
        return "" if opening == f"{action}." else advice
    return rest[0][:1].upper() + rest[0][1:]


def _savings(remedy: Remedy) -> Node:
    if remedy.action != "compact" or not remedy.saved_tokens or remedy.saved_tokens < 0:
        return None
    usd = remedy.saved_usd
    if usd is not None and abs(usd) < 0.001:
        return None
    if usd is not None and usd < 0:
        loss = wording.dollars(-usd, estimated=True)
        return f" Masking old results would have cost {loss} more, by breaking the cache."
    saved = wording.spend(remedy.saved_tokens, usd, estimated=True)
    return [" Masking old results would have saved ", strong[saved], "."]
