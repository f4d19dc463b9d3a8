"""The body of a run, the same on the Run page and in a report."""

from __future__ import annotations

from htpy import Element, Node, button, details, div, h2, li, p, pre, span, summary, ul

from rotscope_analyzers.remedies.wording import BRIEF_OR_REWIND
from rotscope_analyzers.report import Episode, RunReport
from rotscope_collector.responses import RunPage
from rotscope_dashboard import wording
from rotscope_dashboard.figures import marks, timeline
from rotscope_dashboard.figures.base import colour, embed
from rotscope_dashboard.links import RunLinks
from rotscope_dashboard.panels import chains, parts, run_list, spend, verdict

EPISODES_PER_PAGE = 12
MAX_NOTES = 30
MAX_CHILDREN = 50
ZOOM_MARGIN = 15  # turns on each side of the onset's episode


def run_body(
    report: RunReport,
    run_links: RunLinks,
    brief: str | None,
    children: RunPage,
    offset: int = 0,
) -> list[Node]:
    episodes = chains.ordered_episodes(report)
    size = len(episodes) if run_links.standalone else EPISODES_PER_PAGE
    offset = parts.clamp_offset(offset, EPISODES_PER_PAGE, len(episodes))
    return [
        verdict.answer(report, run_links, children),
        _timeline_card(report, run_links) if report.turns else None,
        h2(".heading")["The evidence"] if episodes else None,
        _overlap_note(report, episodes),
        [chains.episode_card(report, e, run_links) for e in episodes[offset : offset + size]],
        parts.pager(offset, size, len(episodes), "run", {"id": report.id}, "episodes"),
        spend.run_cards(report, run_links),
        _other_findings_card(report, run_links),
        _brief_card(brief, run_links, report.remedy.restart_turn) if brief else None,
        _children_card(children, run_links) if children.runs else None,
        report.warnings
        and parts.card("What this trace lacks", ul(".plain")[(li[w] for w in report.warnings)]),
    ]


def _overlap_note(report: RunReport, episodes: list[Episode]) -> Element | None:
    """Says why the cards add up to more than the run's waste, if they do."""
    totals = report.totals
    findings = [report.findings[index] for episode in episodes for index in episode.findings]
    tokens, usd = sum(f.wasted_tokens for f in findings), sum(f.wasted_usd or 0 for f in findings)
    if tokens <= totals.wasted_tokens and usd <= (totals.wasted_usd or 0) + 0.005:
        return None
    whole = wording.spend(totals.wasted_tokens, totals.wasted_usd, estimated=True)
    return p(".quiet.overlap")[
        "These findings blame some of the same tokens, so their figures overlap. "
        f"With each token counted once, the run wasted {whole}."
    ]


def _timeline_card(report: RunReport, run_links: RunLinks) -> Element:
    peak = max(report.turns, key=lambda turn: turn.input_tokens)
    size = wording.tokens(peak.input_tokens, peak.tokens_estimated)
    limit = "the model's limit is unknown"
    if peak.window_limit:
        used = wording.percent(peak.input_tokens / peak.window_limit)
        limit = f"{used} of the {wording.tokens(peak.window_limit)} limit"
    hint = "Drag to zoom" if run_links.standalone else "Click a turn to read it, drag to zoom"
    return parts.card(
        "Rot timeline",
        embed(
            timeline.timeline(report, run_links),
            "Tokens in the window on each turn, by category",
            run_links.conversation("TURN"),
        ),
        _legend(report),
        aside=[
            parts.facts(f"Tokens in the window on each turn. Peak {size}, {limit}", hint),
            _zoom_button(report),
            button(".button.small.zoom-out", type="button", data_zoom="")["Whole run"],
        ],
        id=f"timeline-{report.id}",  # so that the next run shown does not inherit its zoom
    )


def _zoom_button(report: RunReport) -> Element | None:
    if report.onset is None or len(report.turns) <= timeline.MAX_BARS:
        return None
    first = max(report.onset.turn - ZOOM_MARGIN, 1) - 0.5
    last = min(report.onset.symptom_turn + ZOOM_MARGIN, len(report.turns)) + 0.5
    return button(".button.small.zoom-in", type="button", data_zoom=f"{first},{last}")[
        "Zoom to the onset"
    ]


def _legend(report: RunReport) -> Element:
    kinds = {event.kind for event in report.events}
    serious = [finding for finding in report.findings if finding.severity != "info"]
    arcs = any(
        episode.origin_turn < episode.symptom_turn for episode in chains.ordered_episodes(report)
    )
    return div(".legend")[
        div[
            (
                parts.legend_entry(parts.swatch(name), wording.CATEGORIES[name])
                for name in timeline.categories(report.turns)
            )
        ],
        div[
            arcs and parts.legend_entry(parts.glyph("○", colour("ink")), "Origin"),
            bool(serious) and parts.legend_entry(parts.glyph("●", colour("ink")), "Symptom"),
            any(finding.severity == "info" for finding in report.findings)
            and parts.legend_entry(parts.glyph("•", colour("info")), "Note"),
            bool(marks.loops(report)) and parts.legend_entry(span(".swatch.band"), "Loop"),
            (
                parts.legend_entry(
                    parts.glyph(character, timeline.event_colour(kind)), wording.term(kind)
                )
                for kind, (_, character) in timeline.EVENT_SYMBOLS.items()
                if kind in kinds
            ),
            any(turn.purity is not None and turn.purity < 0.99 for turn in report.turns)
            and parts.legend_entry(span(".swatch", style=parts.tone("dead")), "Dead share"),
        ],
    ]


def _other_findings_card(report: RunReport, run_links: RunLinks) -> Element | None:
    indexes = chains.other_findings(report)
    shown = indexes if run_links.standalone else indexes[:MAX_NOTES]
    if not shown:
        return None
    rows = []
    for index in shown:
        finding = report.findings[index]
        wasted = wording.spend(finding.wasted_tokens, finding.wasted_usd, estimated=True)
        rows.append(
            details(".fold", id=run_links.anchor(f"finding-{index}"))[
                summary[
                    span(".name")[wording.term(finding.kind)],
                    span(".line")[finding.summary],
                    span(".quiet")[wasted if finding.wasted_tokens else None],
                ],
                chains.finding_chain(finding, run_links),
            ]
        )
    count = f"The costliest {len(shown)} of {len(indexes):,}" if shown != indexes else None
    return parts.card("Also worth knowing", rows, aside=parts.facts(count, "Not counted as waste"))


def _children_card(children: RunPage, run_links: RunLinks) -> Element:
    shown = len(children.runs) if run_links.standalone else min(len(children.runs), MAX_CHILDREN)
    return parts.card(
        "Sub-agents and side calls",
        run_list.run_table(children.runs[:shown], run_links),
        aside=shown < children.total and f"The worst {shown} of {children.total:,}",
        id=run_links.anchor("children"),
    )


def _brief_card(text: str, run_links: RunLinks, restart_turn: int | None) -> Element:
    return parts.card(
        "Restart brief",
        p(".quiet")[BRIEF_OR_REWIND.format(restart_turn)] if restart_turn else None,
        pre(".text.tall", id=run_links.anchor("brief-text"))[text],
        aside=[
            "Paste it into a fresh conversation",
            parts.copy_button("Copy", run_links.anchor("brief-text")),
        ],
        id=run_links.anchor("brief"),
    )
