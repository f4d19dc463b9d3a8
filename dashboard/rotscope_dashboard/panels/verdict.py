"""The top of a run: its title, and the answer to where, why, what it cost and what to do."""

from __future__ import annotations

import re
from collections import Counter

from htpy import Element, Node, a, div, h1, h2, header, p, section, span, strong

from rotscope_analyzers.outlook import ACTION_NAMES
from rotscope_analyzers.report import Onset, Remedy, RunReport, Totals
from rotscope_analyzers.views.summary import ROTTEN, RunSummary
from rotscope_collector.responses import RunPage
from rotscope_dashboard import links, wording
from rotscope_dashboard.links import RunLinks
from rotscope_dashboard.panels import parts, review

_ACTION_TITLES = {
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
    read_from = None if current == "Run" or turn == 1 else turn
    entries = [
        ("Run", links.page("run", id=run_id)),
        ("Conversation", links.page("conversation", id=run_id, turn=read_from)),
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
    size = wording.tokens(report.totals.input_tokens, report.totals.tokens_estimated)
    return parts.facts(
        parent,
        wording.counted(len(report.turns), "turn"),
        f"{size} input tokens",
        report.model,
        report.attributes.get("project"),
        " ".join(filter(None, (report.agent, report.agent_version))),
        wording.format_time(report.started_at),
        report.source and span(title=report.source)[wording.file_name(report.source)],
    )


def verdict_banner(run: RunSummary) -> Element:
    """The verdict and headline in one line, for the pages beneath a run."""
    onset = Onset(turn=run.onset_turn, symptom_turn=run.onset_turn) if run.onset_turn else None
    return a(".row.reminder", href=links.page("run", id=run.id))[
        parts.chip(wording.verdict_line(run.verdict, onset)[0], run.verdict),
        span(".line")[run.headline],
    ]


def answer(report: RunReport, run_links: RunLinks, children: RunPage) -> Element:
    """The card with a run's verdict and its reason, its cost, and what to do."""
    verdict, shown = wording.verdict_line(report.verdict, report.onset)
    onset = report.onset
    # A parent can look clean while the work that it handed out went wrong.
    child = next((child for child in children.runs if child.verdict in ROTTEN), None)
    later = onset and (onset.symptom_turn if report.verdict in ROTTEN else onset.turn)
    return section(".answer", style=parts.tone(report.verdict))[
        div(".why")[
            h2[
                parts.link(
                    run_links.conversation(onset.turn) if onset else None, verdict, class_="verdict"
                ),
                parts.link(run_links.conversation(later), shown) if later and shown else None,
                span[f", but a sub-agent is {child.verdict}"]
                if child and report.verdict not in ROTTEN
                else None,
            ],
            p[report.headline],
            report.verdict == "unknown" and [p(".quiet")[line] for line in report.warnings[:1]],
            review.coverage_note(report),
            _other_origins(report, run_links),
            _child_note(child, run_links) if child else None,
        ],
        _cost(report.totals, _cost_with_children(report, children, run_links)),
        _child_remedy(child, run_links) if child and not onset else _remedy(report, run_links),
    ]


def _other_origins(report: RunReport, run_links: RunLinks) -> Element | None:
    others = [n for n in report.onset.candidates if n != report.onset.turn] if report.onset else []
    if not others:
        return None
    return p(".quiet")[
        "No value or quote ties it to one turn. Also possible: ",
        [(", " if index else "", parts.turn_link(run_links, n)) for index, n in enumerate(others)],
    ]


def _child_note(child: RunSummary, run_links: RunLinks) -> Element:
    return p(".quiet")[
        a(href=run_links.run(child.id))["The sub-agent"],
        child.parent_turn
        and [" that it started at ", parts.turn_link(run_links, child.parent_turn)],
        f" is {child.verdict}. {child.headline}",
    ]


def _child_remedy(child: RunSummary, run_links: RunLinks) -> Element:
    return div(".remedy")[
        div(".label")["What to do"],
        div(".value")["Look at the sub-agent"],
        div(".actions")[a(".button.primary", href=run_links.run(child.id))["Open it"]],
    ]


def _cost_with_children(
    report: RunReport, children: RunPage, run_links: RunLinks
) -> Element | None:
    """The cost of the run together with the work that it handed out."""
    if not children.runs:
        return None
    family = [report.totals, *(child.totals for child in children.runs)]
    estimated = any(totals.tokens_estimated for totals in family)
    if any(totals.cost_usd is None for totals in family):
        whole = wording.spend(
            sum(t.input_tokens + t.output_tokens for t in family), None, estimated
        )
    else:
        whole = wording.dollars(sum(totals.cost_usd or 0 for totals in family), estimated)
    kinds = Counter(wording.RUN_KINDS.get(child.kind, "Part").lower() for child in children.runs)
    others = " and ".join(wording.counted(count, kind) for kind, count in kinds.items())
    return div(".family")[
        strong[whole], " with ", a(href=run_links.anchor_link("children"))[others]
    ]


def _cost(totals: Totals, family: Node) -> Element:
    estimated = totals.tokens_estimated
    used = totals.input_tokens + totals.output_tokens
    used_text = f"{wording.tokens(used, estimated)} tokens"
    if not totals.wasted_tokens:
        if totals.cost_usd is None:
            return parts.stat("Used", used_text, ["The model's price is unknown", family])
        return parts.stat("Cost", wording.dollars(totals.cost_usd, estimated), [used_text, family])
    # What a finding wasted rests on the sizes of blocks, which are always estimates.
    wasted = f"{wording.tokens(totals.wasted_tokens, estimated=True)} tokens"
    if totals.cost_usd and totals.wasted_usd is not None:
        share = totals.wasted_usd / totals.cost_usd
        value, note = wording.dollars(totals.wasted_usd, estimated=True), wasted
        whole = wording.dollars(totals.cost_usd, estimated)
    else:
        share = totals.wasted_tokens / max(used, 1)
        value, note, whole = wasted, "The model's price is unknown", used_text
    return parts.stat(
        "Wasted",
        value,
        [parts.meter(share), div[f"{wording.percent(share)} of {whole}"], div[note], family],
    )


def _remedy(report: RunReport, run_links: RunLinks) -> Element:
    remedy, action = report.remedy, _action_title(report)
    restart = remedy.restart_turn if remedy.action == "restart" else None
    actions: list[Node] = []
    if has_brief(report):
        actions.append(
            parts.copy_button("Copy the brief", run_links.anchor("brief-text"), primary=True)
        )
        actions.append(a(".button", href=run_links.anchor_link("brief"))["Read it"])
    if remedy.action == "fix_agent" and not run_links.standalone:
        actions.append(a(".button", href=links.page("problems"))["See how often it happens"])
    if remedy.action == "enable_content" and not run_links.standalone:
        actions.append(a(".button.primary", href=links.page("connect"))["See how"])
    return div(".remedy")[
        div(".label")["What to do"],
        div(".value")[parts.link(run_links.conversation(restart) if restart else None, action)],
        p[parts.with_code(_advice(remedy.advice, action)), _savings(remedy)],
        div(".actions")[actions] if actions else None,
    ]


def has_brief(report: RunReport) -> bool:
    """True if the run's remedy is one for which a restart brief is offered."""
    return report.remedy.action in ("restart", "break_loop", "compact", "restate")


def _action_title(report: RunReport) -> str:
    remedy = report.remedy
    if report.outlook and remedy.from_outlook:
        return ACTION_NAMES[report.outlook.action].capitalize()
    if remedy.action == "restart":
        turn = remedy.restart_turn
        return f"Restart from turn {turn:,}" if turn else "Start afresh"
    return "Nothing" if report.verdict == "recovered" else _ACTION_TITLES[remedy.action]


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
    if usd is not None and usd < 0.001:
        return None
    saved = wording.spend(remedy.saved_tokens, usd, estimated=True)
    return [" Masking old results would have saved ", strong[saved], "."]
