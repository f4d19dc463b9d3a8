"""A run's share in each problem: all that grouping needs of its report."""

from __future__ import annotations

from collections import defaultdict

from msgspec import Struct

from rotscope_analyzers.detectors.registry import DETECTORS
from rotscope_analyzers.problems.fixes import code_span
from rotscope_analyzers.problems.loop_bulk import follows_from_loop
from rotscope_analyzers.report import SEVERITIES, Evidence, Finding, Incident, RunReport, Severity

_ADVICE = {detector.id: getattr(detector, "advice_to_developer", "") for detector in DETECTORS}
_INSTRUCTIONS = {
    "loop": "If a call gives the same answer twice, change your approach or say what blocks you.",
    "refuted_belief": "Check a statement against its source before you rely on it.",
    "contradiction": "Read the last result again before you report on it.",
    "unsupported_claim": "Report only what a tool has shown. Check a fix before you call it done.",
    "lost_context": "After a compaction, restate the standing rules and what is already done.",
    "premature_answer": "Gather the requirements before you answer.",
    "answer_bloat": "Rewrite an answer from the requirements; do not keep patching it.",
}
_DEFAULT_INSTRUCTION = "Keep tool output small, and do not fetch again what you already have."


class Occurrence(Struct, frozen=True, array_like=True, gc=False):
    """One problem as it shows in one run, with one quote and the tokens and dollars it wasted."""

    fingerprint: str
    kind: str  # of the incident, else of the finding
    severity: Severity | None  # None if no finding was raised
    title: str
    fix: str
    instruction: str
    tool: str | None
    count: int
    turn: int
    speaker: str
    quote: str
    tokens: int
    usd: float | None


def occurrences(report: RunReport) -> list[Occurrence]:
    """One for each fingerprint. Notes at `info` are left out, as they are of the waste."""
    findings: dict[str, list[Finding]] = defaultdict(list)
    for finding in report.findings:
        if finding.severity != "info" and not follows_from_loop(finding, report.findings):
            findings[finding.fingerprint].append(finding)
    found = [_from_incident(each, findings.pop(each.fingerprint, [])) for each in report.incidents]
    return found + [_from_findings(group, report) for group in findings.values()]


def _from_incident(incident: Incident, findings: list[Finding]) -> Occurrence:
    # They blame much the same turns, so only the dearest counts.
    blamed: list[Incident | Finding] = [incident, *findings]
    dearest, evidence = max(blamed, key=lambda each: each.wasted_tokens), incident.evidence
    return Occurrence(
        incident.fingerprint,
        incident.kind,
        max((finding.severity for finding in findings), key=SEVERITIES.index, default=None),
        incident.title,
        incident.fix,
        incident.instruction,
        incident.tool,
        incident.count,
        evidence.turn,
        evidence.speaker,
        evidence.quote,
        dearest.wasted_tokens,
        dearest.wasted_usd,
    )


def _from_findings(findings: list[Finding], report: RunReport) -> Occurrence:
    worst = max(findings, key=lambda each: (SEVERITIES.index(each.severity), each.wasted_tokens))
    evidence = worst.evidence[-1] if worst.evidence else Evidence(worst.turn, worst.summary)
    if worst.belief:
        evidence = next((link for link in worst.evidence if link.speaker == "agent"), evidence)
    tokens, usd = report.totals.wasted_tokens, report.totals.wasted_usd
    return Occurrence(
        worst.fingerprint,
        worst.kind,
        worst.severity,
        worst.summary,
        _ADVICE.get(worst.detector) or worst.advice,
        _instruction(worst),
        worst.tool,
        len(findings),
        evidence.turn,
        evidence.speaker,
        evidence.quote,
        min(sum(each.wasted_tokens for each in findings), tokens),
        None if usd is None else min(sum(each.wasted_usd or 0 for each in findings), usd),
    )


def _instruction(finding: Finding) -> str:
    if finding.kind == "broken_constraint":
        rule = next((link.quote for link in finding.evidence if link.label == "rule"), None)
        return f"This rule has been broken, and always holds: {code_span(rule or finding.summary)}"
    return _INSTRUCTIONS.get(finding.kind, _DEFAULT_INSTRUCTION)
