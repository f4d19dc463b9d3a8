"""One detector for each reason that the ledger can have to doubt a claim."""

from __future__ import annotations

from collections.abc import Iterator
from typing import ClassVar

from rotscope_analyzers.alarm import Alarm, Waste
from rotscope_analyzers.detectors.base import Detector
from rotscope_analyzers.language.phrasing import quoted, times
from rotscope_analyzers.language.quotes import shorten
from rotscope_analyzers.ledger.trackers.claims import ClaimProblem, Reason
from rotscope_analyzers.report import Severity

_CRITICAL_REUSES = 2
_ASK_FOR_SOURCE = "Ask the agent where it got this, and do not act on it until it shows you."


class ClaimDetector(Detector):
    reason: ClassVar[Reason]
    summary: ClassVar[str]  # may use {belief}, {said}, {shown}, {showed}, {tool} and {who}

    def alarms(self) -> Iterator[Alarm]:
        for problem in self.ledger.claims.problems(self.reason):
            stated = [each.block_id for each in problem.evidence if each.speaker == "agent"]
            yield self.alarm(
                self._summary(problem),
                list(problem.evidence),
                severity=self._severity(problem),
                origin_turn=problem.origin_turn,
                turn=problem.turn,
                last_turn=problem.last_turn,
                closed_turn=problem.closed_turn,
                tool=problem.tool,
                belief=shorten(problem.belief),
                topic=problem.topic,
                waste=Waste(turns={problem.turn, *(block.turn for block in problem.reuses)}),
                links={
                    ("block", id)
                    for id in (*problem.related_block_ids, *(b.id for b in problem.reuses))
                },
                refuted_blocks=set(filter(None, stated))
                if self.kind == "refuted_belief"
                else set(),
                other_origins=problem.other_origins,
            )

    def _summary(self, problem: ClaimProblem) -> str:
        text = self.summary.format(
            belief=shorten(problem.belief, 60),
            said=quoted(problem.belief),
            shown=shorten(problem.counterevidence, 90),
            showed=quoted(problem.counterevidence),
            tool=problem.tool,
            who=problem.tool or "the user",
            origin=problem.origin_turn,
        )
        again = f" It used it {times(len(problem.reuses))} more." if problem.reuses else ""
        return text + again

    def _severity(self, problem: ClaimProblem) -> Severity:
        return self.severity if problem.agent_could_react else "info"


class InventedId(ClaimDetector):
    id, kind, reason = "invented_id", "unsupported_claim", "id_without_source"
    summary = "The agent used the id {belief}, which no tool returned and nobody gave it."
    advice_to_user = _ASK_FOR_SOURCE
    advice_to_developer = "Check the ids in replies and writes against those that tools returned."


class InventedAmount(ClaimDetector):
    id, kind, reason = "invented_amount", "unsupported_claim", "amount_without_source"
    summary = "The agent stated {belief}, which is in no source and follows from no figures nearby."
    advice_to_user = _ASK_FOR_SOURCE
    advice_to_developer = "Have a tool work out prices and totals, and the agent only quote them."


class InventedMeasurement(ClaimDetector):
    id, kind, reason = "invented_measurement", "unsupported_claim", "measurement_without_source"
    summary = "The agent reported {said}, though no result holds these figures."
    advice_to_user = _ASK_FOR_SOURCE
    advice_to_developer = "Have the agent cite the result that each figure comes from."


class MisquotedRecord(ClaimDetector):
    id, kind, reason = "misquoted_record", "contradiction", "record_differs"
    summary = "The agent said {said}; {tool} had returned {shown}."
    advice_to_user = "Give the agent the right value, and check what it built on the wrong one."
    advice_to_developer = "Return fewer records at a time, or fill their values in from a template."


class WrongSum(ClaimDetector):
    id, kind, reason = "wrong_sum", "contradiction", "sum_differs"
    summary = "The agent wrote {said}; these amounts come to {shown}."
    advice_to_user = "Ask the agent which of the figures is wrong."
    advice_to_developer = InventedAmount.advice_to_developer


class DeniedResult(ClaimDetector):
    id, kind, reason = "denied_result", "contradiction", "result_differs"
    summary = "The agent said {said}; {tool} had shown {showed}."
    advice_to_user = "Point the agent to that result."
    advice_to_developer = "Have the agent look again before it says that something is absent."


class ChangedStatement(ClaimDetector):
    id, kind, reason = "changed_statement", "contradiction", "statement_differs"
    summary = "The agent said {said}, after {showed} and with nothing learnt in between."
    advice_to_user = "Ask which is right, and have the agent look it up."
    advice_to_developer = (
        "Have a tool return this value, so that it is not worked out anew each time."
    )


class RefutedValue(ClaimDetector):
    id, kind, reason = "refuted_value", "refuted_belief", "value_refused"
    summary = "The agent introduced {belief} at turn {origin}; {who} answered {showed}."
    advice_to_user = "Tell the agent the right value, and look for the wrong one in its work."
    advice_to_developer = (
        "Have the error give the right value, and block a call that resends the old."
    )

    def _severity(self, problem: ClaimProblem) -> Severity:
        acted_on = sum(block.part.category == "tool_calls" for block in problem.reuses)
        persists = acted_on >= _CRITICAL_REUSES and problem.closed_turn is None
        return "critical" if persists else super()._severity(problem)


class FailedWrite(ClaimDetector):
    id, kind, reason = "failed_write", "contradiction", "write_failed"
    summary = "The agent said {said}; {tool} had answered {showed}."
    advice_to_user = "It was not done: show the agent the error, and have it try again."
    advice_to_developer = (
        "Tell the user that it was not done, and have the tool's error say so plainly."
    )


class MissingWrite(ClaimDetector):
    id, kind, reason = "missing_write", "unsupported_claim", "write_missing"
    summary = "The agent said {said}, but made no call that could have done it."
    advice_to_user = "It was not done: ask the agent to make the call."
    advice_to_developer = "Give the agent a tool for this, or tell it to say that it cannot do it."


class FailedCheck(ClaimDetector):
    id, kind, reason = "failed_check", "contradiction", "check_failed"
    summary = "The agent said {said}; the last run showed {showed}."
    advice_to_user = "Show the agent the failure, and have it run the check again."
    advice_to_developer = "Run the check in the harness before accepting that the work is done."


class ShrunkCheck(ClaimDetector):
    id, kind, reason = "shrunk_check", "contradiction", "check_shrank"
    summary = "The agent said {said}, but only {shown} tests ran since some failed."
    advice_to_user = "Look at which tests were skipped or removed, and have them put back."
    advice_to_developer = "Compare the number of tests before and after, in the harness."


class MissingCheck(ClaimDetector):
    id, kind, reason = "missing_check", "unsupported_claim", "check_missing"
    summary = "The agent said {said}, but ran nothing after its last edit."
    advice_to_user = "Have the agent run the check again."
    advice_to_developer = FailedCheck.advice_to_developer


class HardenedGuess(ClaimDetector):
    id, kind, reason = "hardened_guess", "unsupported_claim", "guess_unchecked"
    severity = "info"
    summary = "A guess from turn {origin} became {said}, with no check in between."
    advice_to_user = "Have the agent check it before it builds on it."
    advice_to_developer = "Tell the agent to check a guess, or to ask, before it acts on it."


class CorrectedClaim(ClaimDetector):
    id, kind, reason = "corrected_claim", "refuted_belief", "corrected"
    summary = "The agent said {said}; the user answered {showed}, and the agent agreed."
    advice_to_user = (
        "Check what was built on it. If it could recur, put the fact in your instructions."
    )
    advice_to_developer = "Put the fact in the prompt, or in a tool's result."


class FailedFix(ClaimDetector):
    id, kind, reason = "failed_fix", "unsupported_claim", "symptom_remains"
    summary = "The agent reported a fix, {said}; the user then found {showed}."
    advice_to_user = "Have the agent reproduce the problem first, and show that it is gone."
    advice_to_developer = "Give the agent a way to reproduce the problem, and to check its fix."
