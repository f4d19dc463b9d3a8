"""Write the alerts that a report calls for."""

from __future__ import annotations

import re
from collections.abc import Iterator
from urllib.parse import urlencode

import msgspec

from rotscope_analyzers.report import SEVERITIES, Episode, Finding, RunReport
from rotscope_collector.alerts.evaluations import evaluations
from rotscope_collector.settings import AlertSettings, ExportSettings
from rotscope_collector.store.results import Alert
from rotscope_collector.telemetry.records import span_ids_in_locator
from rotscope_collector.worker.decoding import hash64

MOST_CHARS = 300  # of each text from a trace
MOST_RUNS_NAMED = 20

# Chat programs give these a meaning: mentions, channels, links and markup. Look-alikes have none.
_LOOK_ALIKES = str.maketrans("<>&@#[]*`~|", "‹›＆＠＃［］＊｀～｜")
# What makes a bare address a link: a scheme's colon, or a dot inside a host name.
_SCHEME = re.compile(r"(?<=[a-zA-Z]):(?=\S)")
_HOST_DOT = re.compile(r"(?<=\w)\.(?=[^\W\d]|\d+\.\d)")


def compose(report: RunReport, settings: AlertSettings) -> Iterator[Alert]:
    """One alert for each episode that is severe enough. The store drops those sent before."""
    min_severity = SEVERITIES.index(settings.severity)
    for episode in report.episodes:
        findings = [report.findings[index] for index in episode.findings]
        worst = max(findings, key=lambda finding: SEVERITIES.index(finding.severity))
        if SEVERITIES.index(worst.severity) >= min_severity:
            keys = [key for finding in findings for key in _dedup_keys(report, finding)]
            yield Alert(keys, report.id, _payload(report, episode, worst, settings.dashboard_url))


def compose_exports(report: RunReport, settings: ExportSettings) -> Iterator[Alert]:
    """An OTLP request for each finding; the store drops those that were sent before."""
    for finding in report.findings:
        if SEVERITIES.index(finding.severity) >= SEVERITIES.index(settings.severity):
            keys = [hash64("export", key) for key in _dedup_keys(report, finding)]
            yield Alert(keys, report.id, evaluations(report, [finding]).SerializeToString())


def group_payload(newest: bytes, run_ids: list[str]) -> bytes:
    """One alert for all the runs that wait with one problem, in the words of the newest."""
    alert = msgspec.json.decode(newest)
    if len(run_ids) > 1:
        alert["text"] = alert["text"].replace("\n", f"\nIn {len(run_ids):,} runs. The newest:\n", 1)
    return msgspec.json.encode(alert | {"runs": len(run_ids), "run_ids": run_ids[:MOST_RUNS_NAMED]})


def escape_for_chat(text: str) -> str:
    """Text from a trace, shortened and escaped so that it cannot mention, link or add a line."""
    shown = "".join(c if c.isprintable() else " " for c in text[:MOST_CHARS])
    shown = _HOST_DOT.sub("․", _SCHEME.sub("：", shown.translate(_LOOK_ALIKES)))
    return " ".join(shown.split()) + ("…" if len(text) > MOST_CHARS else "")


def _dedup_keys(report: RunReport, finding: Finding) -> list[int]:
    """Keys that recognise a finding when its run is analysed again.

    Late spans can change a run's id and its turn numbers, but not which span a turn is. A finding
    is known by where it first shows, and by its first quote together with any of its turns. Turns
    alone would not do: two rules can come from one message.
    """

    def span(turn: int) -> object:
        locator = 0 < turn <= len(report.turns) and report.turns[turn - 1].locator
        return locator or (report.id, turn)

    quote = finding.evidence[0].quote if finding.evidence else ""
    turns = {finding.origin_turn, finding.turn, *(each.turn for each in finding.evidence)}
    return [
        hash64(finding.kind, span(finding.turn)),
        *(hash64(finding.kind, quote, span(turn)) for turn in turns),
    ]


def _payload(report: RunReport, episode: Episode, worst: Finding, dashboard: str | None) -> bytes:
    query = urlencode({"id": report.id, "turn": episode.origin_turn})
    url = f"{dashboard.rstrip('/')}/turn?{query}" if dashboard else None
    task, summary, advice = map(escape_for_chat, (report.task, worst.summary, worst.advice))
    spans = (
        span_ids_in_locator(turn.locator) for turn in report.turns[worst.turn - 1 : worst.turn]
    )
    trace_id, span_id = next(spans, None) or (None, None)
    lines = (
        f"rotscope: {worst.kind.replace('_', ' ')} ({worst.severity}) at turn {worst.turn},"
        f" since turn {episode.origin_turn}",
        task and f"Task: {task}",
        summary,
        f"Do: {advice}",
        f"Problem {worst.fingerprint}" + (f", trace {trace_id}" if trace_id else ""),
        url or f"Run {report.id}",
    )
    return msgspec.json.encode(
        {
            "text": "\n".join(filter(None, lines)),
            "run_id": report.id,
            "trace_id": trace_id,
            "span_id": span_id,
            "fingerprint": worst.fingerprint,
            "verdict": report.verdict,
            "kind": worst.kind,
            "severity": worst.severity,
            "origin_turn": episode.origin_turn,
            "turn": worst.turn,
            "task": task,
            "summary": summary,
            "advice": advice,
            "wasted_tokens": episode.wasted_tokens,
            "wasted_usd": episode.wasted_usd,
            "url": url,
        }
    )
