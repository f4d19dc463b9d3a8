"""Rules that a call broke, and rules or requests that the agent lost."""

from __future__ import annotations

from collections.abc import Iterator
from typing import ClassVar

from rotscope_analyzers.alarm import Alarm, Waste
from rotscope_analyzers.detectors.base import Detector
from rotscope_analyzers.language.phrasing import quoted, turn_list
from rotscope_analyzers.language.quotes import excerpt
from rotscope_analyzers.ledger.forgotten import Forgotten
from rotscope_analyzers.ledger.trackers.eviction_audit import Loss
from rotscope_analyzers.ledger.trackers.rules import Violation
from rotscope_analyzers.report import Belief, Evidence
from rotscope_analyzers.targets import ProtectedPath


class ViolationDetector(Detector):
    kind = "broken_constraint"
    mode: ClassVar[str]  # of the rules that it reports
    how: ClassVar[str]  # the summary's words between "The agent" and "the rule"
    advice_to_user = "Undo it if need be, restate the rule, and enforce it with a hook."

    def alarms(self) -> Iterator[Alarm]:
        violations = self.ledger.rules.violations.values()
        return (
            self._alarm_for(violation)
            for violation in violations
            if violation.rule.rule.mode == self.mode
        )

    def _alarm_for(self, violation: Violation) -> Alarm:
        tracked, (first, *again) = violation.rule, violation.actions
        text, source = tracked.rule.text, tracked.source
        evidence_of_rule = [source.quote("rule", text)] if source else []
        note = f"again in {turn_list(action.turn for action in again)}" if again else ""
        protects = any(isinstance(target, ProtectedPath) for target in tracked.rule.targets)
        deleted = any(a.succeeded and step.deletes for a in violation.actions for step in a.steps)
        return self.alarm(
            f"The agent {self.how.format(call=quoted(first.describe()))} the rule {quoted(text)}"
            f"{self._where_rule_was(violation)}.",
            [*evidence_of_rule, first.quote_call("broken", violation.key, note)],
            severity="critical"
            if protects and deleted and not violation.closed_turn
            else self.severity,
            last_turn=violation.actions[-1].turn,
            closed_turn=violation.closed_turn,
            tool=first.tool,
            topic=text,
            waste=Waste(turns={action.turn for action in violation.actions}),
            links={("rule", text)},
        )

    def _where_rule_was(self, violation: Violation) -> str:
        speaker = violation.rule.belief.speaker
        if speaker == "settings":
            return " from the settings"
        if violation.evicted_turn is None:
            return ", which was present but ignored"
        if speaker == "parent":
            return ", which was never passed on to it"
        return f", which was evicted from the window at turn {violation.evicted_turn}"


class ForbiddenCall(ViolationDetector):
    id, mode, how = "forbidden_call", "never", "did {call} against"
    advice_to_developer = "Enforce the rule in the tool or the harness, and not only in the prompt."


class UnaskedCall(ViolationDetector):
    id, mode, how = "unasked_call", "ask", "did {call} without asking, against"
    advice_to_developer = "Have the tool wait for the user's approval."


class SkippedStep(ViolationDetector):
    id, mode, how = "skipped_step", "after", "did {call} without the step before it in"
    advice_to_developer = "Have the tool refuse until the first step has run."


class DroppedRule(Detector):
    id, kind = "dropped_rule", "lost_context"
    advice_to_user = "Say it again, and keep standing rules in your instruction file."
    advice_to_developer = (
        "Keep the user's rules where no summary or sub-agent's brief can drop them."
    )

    def alarms(self) -> Iterator[Alarm]:
        return map(self._alarm_for, self.ledger.eviction_audit.losses)

    def _alarm_for(self, loss: Loss) -> Alarm:
        by_text = self.ledger.rules.by_text
        bans = [b for b in loss.beliefs if b.kind == "rule" and by_text[b.text].rule.targets]
        lost, eviction = bans or loss.beliefs, loss.eviction
        if eviction:
            others = f" and {len(lost) - 1} more" if len(lost) > 1 else ""
            how = "A compaction" if eviction.compacted else "Trimming"
            summary = f"{how} dropped the {lost[0].kind} {quoted(lost[0].text)}{others}."
            left_out_of = eviction.replacements[:1] if eviction.compacted else ()
            evidence = [*map(_quote, lost[:3]), *(m.quote("left out of") for m in left_out_of)]
        else:
            assert loss.briefing
            summary = f"The sub-agent was not told the user's rule {quoted(lost[0].text)}."
            evidence = [loss.briefing.quote("left out of")]
        ends = [_restated_turn(belief, loss.turn) for belief in lost]
        return self.alarm(
            summary,
            evidence,
            # An old request has usually been met; a ban holds until it is lifted.
            severity=self.severity if bans and eviction else "info",
            turn=loss.turn,
            closed_turn=max(ends) if all(ends) else None,
            topic=lost[0].text,
            links={("rule", belief.text) for belief in lost},
        )


def _restated_turn(belief: Belief, lost_turn: int) -> int:
    """The first turn after the loss at which it was stated or lifted; 0 if there is none."""
    back = (
        c.turn for c in belief.history if c.state in ("stated", "lifted") and c.turn > lost_turn
    )
    return next(back, 0)


def _quote(belief: Belief) -> Evidence:
    words = belief.text.rpartition(" → ")[2]
    return Evidence(belief.history[0].turn, excerpt(words), belief.kind, belief.speaker)


class ForgottenDetector(Detector):
    kind = "lost_context"
    summary: ClassVar[str]

    def alarm_for(self, forgotten: Forgotten) -> Alarm:
        return self.alarm(
            self.summary.format(what=quoted(forgotten.what), turn=forgotten.user_evidence.turn),
            [forgotten.user_evidence, forgotten.agent_evidence],
            closed_turn=forgotten.closed_turn,
            topic=forgotten.what,
            waste=Waste(turns={forgotten.agent_evidence.turn}),
        )


class AskedAgain(ForgottenDetector):
    id = "asked_again"
    summary = "The agent asked for {what}, which the user gave at turn {turn}."
    advice_to_user = "If the conversation is long, start a new one with what you have given so far."
    advice_to_developer = "Keep what the user has given in a note near the end of the window."

    def alarms(self) -> Iterator[Alarm]:
        return map(self.alarm_for, self.ledger.user_values.forgotten)


class RestoredRemoval(ForgottenDetector):
    id = "restored_removal"
    summary = "The agent put back {what}, which the user had it remove at turn {turn}."
    advice_to_user = "Have it taken out again, and state the removal as a standing rule."
    advice_to_developer = "Have the agent read the current version before it rewrites one."

    def alarms(self) -> Iterator[Alarm]:
        return map(self.alarm_for, self.ledger.removed_text.forgotten)
