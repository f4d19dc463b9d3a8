"""Findings as chains of quotes that a person can check."""

from __future__ import annotations

import json

from htpy import (
    Element,
    Node,
    article,
    blockquote,
    code,
    details,
    div,
    h3,
    header,
    li,
    ol,
    p,
    pre,
    section,
    span,
    summary,
)

from rotscope_analyzers.coding_agents import is_coding_agent
from rotscope_analyzers.report import Episode, Evidence, Finding, RunReport
from rotscope_analyzers.views.run_names import turn_time
from rotscope_dashboard import links, wording
from rotscope_dashboard.links import RunLinks
from rotscope_dashboard.panels import parts

OPEN_FINDINGS = 4  # of an episode, before the rest are folded
MAX_FINDINGS = 40  # in one episode on a page; a report holds them all


def ordered_episodes(report: RunReport) -> list[Episode]:
    """The episodes above `info`: the onset's first, then the open ones, each in order."""
    first = report.episodes[report.onset.episode] if report.onset and report.episodes else None
    serious = [
        episode
        for episode in report.episodes
        if any(report.findings[index].severity != "info" for index in episode.findings)
    ]
    return sorted(serious, key=lambda e: (e is not first, e.closed_turn is not None, e.origin_turn))


def other_findings(report: RunReport) -> list[int]:
    """The indexes of the findings that are in none of those episodes, the dearest first."""
    in_episodes = {index for episode in ordered_episodes(report) for index in episode.findings}
    rest = [index for index in range(len(report.findings)) if index not in in_episodes]
    return sorted(rest, key=lambda index: -report.findings[index].wasted_tokens)


def episode_card(report: RunReport, episode: Episode, run_links: RunLinks) -> Element:
    if episode.closed_turn is None:
        status = parts.chip("Still open", "critical")
    else:
        took = episode.turns_to_recover
        after = f", after {wording.counted(took, 'turn')}" if took else ""
        ended = "Came to light" if episode.closed_turn == episode.symptom_turn else "Got past it"
        status = parts.chip(f"{ended} at turn {episode.closed_turn:,}{after}", "recovered")
    wasted = wording.spend(episode.wasted_tokens, episode.wasted_usd, estimated=True)
    chains = [
        finding_chain(report.findings[index], run_links, run_links.anchor(f"finding-{index}"))
        for index in (episode.findings if run_links.standalone else episode.findings[:MAX_FINDINGS])
    ]
    folded = len(chains) - OPEN_FINDINGS
    label = wording.counted(folded, "more finding")
    if len(chains) < len(episode.findings):
        label += f", of {len(episode.findings):,} in all"
    shown_at = is_coding_agent(report.agent) and turn_time(report, episode.symptom_turn, zone=True)
    return section(".card.episode")[
        header[
            span(".span")[wording.turn_span(episode.origin_turn, episode.last_turn).capitalize()],
            shown_at and span(".quiet")[f"at {shown_at}"],
            status,
            div(".aside")[f"{wasted} wasted"] if episode.wasted_tokens else None,
        ],
        chains[:OPEN_FINDINGS],
        folded > 0 and details(".more")[summary[label], chains[OPEN_FINDINGS:]],
    ]


def finding_chain(
    finding: Finding, run_links: RunLinks, id: str | None = None, current_turn: int | None = None
) -> Element:
    """A finding's summary on the left, its quotes on the right; `current_turn`'s stand out."""
    wasted = wording.spend(finding.wasted_tokens, finding.wasted_usd, estimated=True)
    # Going back would throw away the turns in which the agent put it right.
    is_advice_outdated = finding.closed_turn is not None and finding.advice.startswith("Restart")
    return article(".finding", id=id, style=parts.tone(finding.severity))[
        div(".story")[
            h3[
                parts.link(run_links.conversation(finding.turn), wording.term(finding.kind)),
                parts.chip(finding.severity.capitalize(), finding.severity),
                finding.by_judge and parts.chip("Judge", hint="Found by the model that you set"),
            ],
            p[finding.summary],
            _belief(finding, run_links),
            None if is_advice_outdated else p(".advice")[finding.advice],
            parts.facts(
                finding.wasted_tokens and f"{wasted} wasted",
                finding.closed_turn and f"closed at turn {finding.closed_turn:,}",
            ),
            _detector(finding),
        ],
        ol(".chain")[
            (_evidence_item(evidence, run_links, current_turn) for evidence in finding.evidence)
        ],
    ]


def _belief(finding: Finding, run_links: RunLinks) -> Element | None:
    if not finding.belief:
        return None
    # The judge words a belief in a sentence of its own, which no search would find.
    is_findable = not (run_links.standalone or finding.by_judge)
    phrase = max(finding.belief.split("…"), key=len).strip()
    href = links.page("conversation", id=run_links.run_id, q=phrase) if is_findable else None
    return p(".believed")[span(".label")["Believed"], parts.link(href, finding.belief)]


def _detector(finding: Finding) -> Element | None:
    if not finding.detector:
        return None
    return details(".detector")[
        summary["Found by ", code[finding.detector]],
        p["To switch it off in every run, put this in rotscope.toml and start rotscope again:"],
        pre(".text")[f"[detectors]\noff = [{json.dumps(finding.detector)}]"],
    ]


def _evidence_item(evidence: Evidence, run_links: RunLinks, current_turn: int | None) -> Element:
    return li(class_={"here": evidence.turn == current_turn})[
        div(".step")[
            parts.turn_link(run_links, evidence.turn, evidence.block_id, evidence.quote),
            span(".role")[evidence.label],
        ],
        quotation(evidence.speaker, evidence.quote, evidence.note),
    ]


def quotation(speaker: str, quote: str, note: Node = None) -> Element:
    return div(".quotation")[
        blockquote[speaker and span(".speaker")[speaker], span(".words")[quote]],
        note and div(".quiet")[note],
    ]
