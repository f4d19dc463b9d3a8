"""The judge's findings, as the ledger holds them."""

from __future__ import annotations

from collections.abc import Iterator

from rotscope_analyzers.alarm import Alarm, Waste
from rotscope_analyzers.detectors.base import Detector
from rotscope_analyzers.judge.review import JudgedKind
from rotscope_analyzers.language.phrasing import quoted

_SUMMARIES: dict[JudgedKind, str] = {
    "refuted_belief": "The judge found a belief that proved wrong: “{belief}”",
    "contradiction": "The judge found a statement that the run contradicts: “{belief}”",
    "unsupported_claim": "The judge found a claim that nothing backs: “{belief}”",
    "broken_constraint": "The judge found a broken rule: “{belief}”",
}


class Judge(Detector):
    id, kind = "judge", "refuted_belief"
    advice_to_user = (
        "Compare the quotes. If they hold, tell the agent, and check what it built on it."
    )
    advice_to_developer = (
        "Compare the quotes. If they hold, spell out this case in the prompt or a tool."
    )

    def alarms(self) -> Iterator[Alarm]:
        for judged in self.ledger.judgements.judged:
            if not (judged.entry and (problem := judged.entry.problem)):
                continue
            finding, stated = judged.finding, judged.entry.block
            summary = _SUMMARIES[finding.kind].format(belief=finding.belief.rstrip(".。"))
            alarm = self.alarm(
                f"{summary}. Against it: {quoted(problem.counterevidence)}.",
                list(problem.evidence),
                severity=self.severity if finding.major else "info",
                origin_turn=problem.origin_turn,
                turn=problem.turn,
                closed_turn=problem.closed_turn,
                tool=problem.tool,
                belief=finding.belief,
                topic=problem.topic,
                waste=Waste(turns={stated.turn}),
                links={("block", id) for id in problem.related_block_ids},
                refuted_blocks={stated.id} if finding.kind == "refuted_belief" else set(),
                by_judge=True,
            )
            alarm.kind = finding.kind
            yield alarm


def without_judge_duplicates(alarms: list[Alarm]) -> list[Alarm]:
    """The alarms, less those of the judge's that say what another detector's alarm says."""
    by_detectors = [alarm for alarm in alarms if not alarm.by_judge and alarm.severity != "info"]

    def is_repeat(alarm: Alarm) -> bool:
        same_turns = (
            a for a in by_detectors if (a.origin_turn, a.turn) == (alarm.origin_turn, alarm.turn)
        )
        return any(other.links & alarm.links for other in same_turns)

    return [alarm for alarm in alarms if not (alarm.by_judge and is_repeat(alarm))]
