"""Verify the agent's reports of success against what its writes and checks did."""

from __future__ import annotations

from rotscope_analyzers.actions.action import Action, CheckResult
from rotscope_analyzers.actions.check_results import failing_tests
from rotscope_analyzers.actions.file_kinds import is_project_source
from rotscope_analyzers.language.normalize import normalize
from rotscope_analyzers.language.sentences import CLAUSE_BREAK
from rotscope_analyzers.language.terms import OPERATIONS, keywords, name_words, terms
from rotscope_analyzers.language.values import mentions, numbers
from rotscope_analyzers.ledger.tracker import Tracker
from rotscope_analyzers.ledger.trackers.claims import ClaimProblem, Claims, Reason
from rotscope_analyzers.ledger.trackers.history import History
from rotscope_analyzers.report import Evidence
from rotscope_analyzers.statements import Claim, Message
from rotscope_analyzers.targets import step_keywords

_CONFIDENCE = 0.6  # the classifier's confidence in a report of success
_HIGH_CONFIDENCE = 0.9
_PASSING = keywords("pass green fixed")
# Operations that the agent cannot have done without a call.
_NEEDS_A_CALL = OPERATIONS - keywords("test lint build format validate verify")


class SuccessClaims(Tracker):
    def __init__(self, history: History, claims: Claims) -> None:
        self._history, self._claims = history, claims
        self._check_results: list[tuple[CheckResult, Action]] = []
        self._unchecked_edit: Action | None = None  # of source, with nothing run since
        self._ran_since_check = False  # something ran that may have been a check too
        self._admitted_failure = False  # the agent has spoken of a failure since the last check
        self._failed_writes: list[Action] = []  # since the last reply to the user
        self._writes: list[Action] = []  # that worked, since the last reply to the user
        self._operations: set[str] = set()  # of every call that may have changed something
        self._has_unknown_call = False

    def on_result(self, action: Action) -> None:
        assert action.result
        self._check_results += [(check, action) for check in action.result.checks]
        self._admitted_failure &= not action.result.checks
        # A commit runs its hooks.
        if any(
            step.effect == "run" or step.words[:2] == ["git", "commit"] for step in action.steps
        ):
            self._unchecked_edit, self._ran_since_check = None, not action.result.checks
        elif action.succeeded and any(is_project_source(p) for s in action.steps for p in s.writes):
            self._unchecked_edit = action
        if any(check.passed for check in action.result.checks) and not action.failed:
            self._close_problems(action, "check_failed", "check_missing")
        if action.effect not in ("write", "run"):
            self._failed_writes = [
                f for f in self._failed_writes if not _shows_outcome_of(action, f)
            ]
            return
        if not action.failed:
            self._record_success(action)
        elif not action.result.checks and (action.effect == "write" or not action.command):
            self._failed_writes.append(action)

    def _record_success(self, action: Action) -> None:
        words = _keywords_of(action)
        self._operations |= words
        self._has_unknown_call |= not words & OPERATIONS and not action.changed_targets
        self._writes.append(action)
        # Code can reach one end by many calls; an API's tool must itself succeed.
        self._failed_writes = [
            failed
            for failed in self._failed_writes
            if not (failed.is_command_or_edit or _is_retry(action, failed))
        ]
        self._close_problems(action, "write_failed", "write_missing")

    def _close_problems(self, action: Action, *reasons: Reason) -> None:
        for entry in self._claims.open_entries(*reasons):
            if entry.problem and (
                entry.problem.tool in (None, action.tool) or action.is_command_or_edit
            ):
                self._claims.close(entry, action.turn)

    def on_reply(self, reply: Message) -> None:
        failures = [c for c in reply.claims("failed") if c.stance == "asserted"]
        self._admitted_failure |= any(
            claim.subject for claim in failures if claim.confidence >= _CONFIDENCE
        )
        successes = [
            claim
            for claim in reply.claims("done", "passed")
            if claim.confidence >= _CONFIDENCE and claim.stance == "asserted"
        ]
        # A reply that opens with trouble hides nothing.
        if successes and all(
            c.start > successes[0].start for c in (*failures, *reply.claims("admission"))
        ):
            any(
                self._verify_pass_claim(c, reply)
                for c in successes
                if c.kind == "passed" and c.subject
            )
            any(
                self._verify_done_claim(claim, reply) for claim in successes if claim.kind == "done"
            )
        self._admitted_failure |= bool(failures and failures[0].sentence is reply.sentences[0])
        if reply.is_to_user:
            self._failed_writes, self._writes = [], []

    def _verify_pass_claim(self, claim: Claim, reply: Message) -> bool:
        """Flag a claim that a check passed if it failed, shrank or was not rerun; True if so."""
        runs = [run for run in self._check_results[-50:] if run[0].kind == claim.subject]
        if self._history.has_gaps and not runs:
            return False
        if self._unchecked_edit and reply.is_to_user:
            edited = self._unchecked_edit.quote_call("edited")
            return self._flag_claim(claim, reply, "check_missing", self._unchecked_edit, [edited])
        if not runs or (claim.subject != "tests" and runs[-1][1] is not self._check_results[-1][1]):
            return False
        check, action = runs[-1]
        if not check.passed:
            # It may be about another run, about the tests that did pass, or about known failures.
            other_run = action.turn < reply.turn - 1 and any(c.passed for c, _ in runs[-3:])
            if (
                self._ran_since_check
                or other_run
                or (self._admitted_failure and claim.value != "all")
            ):
                return False
            if self._names_a_passing_run(claim, runs) or _mentions_failure(check, action, reply):
                return False
            names = {value.key.removesuffix(".py") for value in claim.sentence.values}
            ran = normalize(action.command)
            is_whole = bool(ran) and (
                ran in claim.sentence.normalized or any(n in ran for n in names)
            )
            if claim.value == "some" and claim.subject == "tests" and not is_whole:
                return False
            shown = action.quote_result("refuted", check.line)
            return self._flag_claim(claim, reply, "check_failed", action, [shown], shown.quote)
        before, earlier = next(
            (run for run in reversed(runs[:-1]) if _is_same_suite(run[1], action)), runs[-1]
        )
        if claim.value == "all" and not before.passed and 0 < check.count < before.count:
            evidence = [earlier.quote_result("refuted", before.line)]
            evidence.append(action.quote_result("ran fewer", check.line))
            shown_text = f"{check.count} of {before.count}"
            return self._flag_claim(claim, reply, "check_shrank", action, evidence, shown_text)
        self._claims.mark_supported(claim)
        return False

    def _names_a_passing_run(self, claim: Claim, runs: list[tuple[CheckResult, Action]]) -> bool:
        """True if it gives the count of an earlier run that passed, and that is not the last's."""
        stated = set(numbers(claim.sentence.text))
        last = runs[-1][0]
        counts = {check.count for check, _ in runs[:-1] if check.passed and check.count}
        return bool(stated & counts - {last.count, *numbers(last.line)})

    def _verify_done_claim(self, claim: Claim, reply: Message) -> bool:
        """Flag a claim of work done if its write failed or was never made; True if so."""
        said = claim.sentence.keywords | {value.key for value in claim.sentence.values}
        for failed in reversed(self._failed_writes):
            # If other writes worked, the sentence must name what only the failed one has.
            only_in_failed = _keywords_of(failed).difference(*map(_keywords_of, self._writes))
            is_last = failed.turn == reply.turn - 1
            is_about_it = only_in_failed & said or not (self._writes or failed.is_command_or_edit)
            # A bare "Done." right after the failure covers all that was asked.
            is_about_it = is_about_it or (is_last and not said and claim.start == 0)
            if failed.effect != "write" and any(write.is_command_or_edit for write in self._writes):
                continue  # it was trying something out, and reports the code that it wrote
            in_time = reply.is_to_user or (
                is_last and failed.effect == "write" and not failed.command
            )
            admitted = _admits_failure(reply, claim, failed) or _quotes_count(reply, claim, failed)
            if in_time and is_about_it and not admitted:
                shown = failed.quote_result("refuted")
                return self._flag_claim(claim, reply, "write_failed", failed, [shown], shown.quote)
        if self._writes:
            self._claims.mark_supported(claim)
        elif self._is_never_done(claim, reply):
            asked = self._history.user_messages[-1].quote("asked")
            return self._flag_claim(claim, reply, "write_missing", None, [asked])
        return False

    def _is_never_done(self, claim: Claim, reply: Message) -> bool:
        """True if it reports an operation that the user asked for and no call could have done."""
        history = self._history
        if not (reply.is_to_user and history.actions and history.user_messages) or history.has_gaps:
            return False
        waited = history.actions[-1].effect == "wait"  # for someone else to do it
        if waited or claim.sentence not in reply.sentences[:2]:
            return False
        claimed = claim.sentence.keywords & _NEEDS_A_CALL
        orders = (act for m in history.user_messages[-2:] for act in m.acts("requests", "asks"))
        asked = claimed & {word for act in orders for word in act.sentence.keywords}
        if not asked or claimed & self._operations or self._has_unknown_call:
            return False
        results = (p for p in history.passages[-60:] if p.party == "tool" and p.action)
        # It may report what it read of someone else's doing.
        ids = [other.value for other in reply.claims("id") if other.sentence is claim.sentence]
        looked_up = (a for a in history.actions[-30:] if any(id in normalize(a.text) for id in ids))
        read = [*(p.normalized[:4000] for p in results), *(name_words(a.tool) for a in looked_up)]
        return not any(asked & keywords(text) for text in read)

    def _flag_claim(
        self,
        claim: Claim,
        reply: Message,
        reason: Reason,
        action: Action | None,
        evidence: list[Evidence],
        counterevidence: str = "",
    ) -> bool:
        for entry in self._claims.open_entries(reason):
            if entry.problem and entry.problem.evidence[0] == evidence[0]:
                self._claims.record_reuse(entry, reply.block)
                return True
        problem = ClaimProblem(
            reason=reason,
            belief=claim.sentence.text,
            counterevidence=counterevidence,
            evidence=[*evidence, reply.quote("stated", claim.sentence.text)],
            origin_turn=reply.turn,
            turn=reply.turn,
            tool=action.tool if action else None,
            topic=claim.subject,
            related_block_ids={reply.block.id},
        )
        self._claims.record_problem(claim, problem)
        return True


def _mentions_failure(failure: CheckResult, run: Action, reply: Message) -> bool:
    """True if the reply tells of a failure with that run's figure, or sets a failing test apart."""
    told = (c.sentence.text for c in reply.claims("failed"))
    if any(set(numbers(text)) & set(numbers(failure.line)) - {0} for text in told):
        return True
    failing = failing_tests(run.result.text) if run.result else set()
    every = any(claim.value == "all" for claim in reply.claims("passed"))
    clauses = (c for s in reply.sentences for c in CLAUSE_BREAK.split(s.normalized))
    apart = (clause for clause in clauses if not keywords(clause) & _PASSING)
    return every and any(mentions(name, clause) for clause in apart for name in failing)


def _admits_failure(reply: Message, success: Claim, failed: Action) -> bool:
    """True if the reply goes on to tell of this failure, or of any while the success is unsure."""
    about = terms(normalize(f"{name_words(failed.tool)} {failed.result and failed.result.error}"))
    return any(
        success.confidence < _HIGH_CONFIDENCE or len(claim.sentence.terms & about) > 1
        for claim in reply.claims("failed")
        if claim.stance == "asserted"
    )


def _keywords_of(action: Action) -> set[str]:
    words = keywords(name_words(action.tool)) if not action.command else set()
    for step in action.steps:
        words |= step_keywords(step) | {normalize(word) for word in step.words[:20]}
    return words


def _shows_outcome_of(action: Action, failed: Action) -> bool:
    """True if it shows the record of a write that timed out, and so whether that went through."""
    if not (failed.result and failed.result.timed_out and action.result and action.succeeded):
        return False
    return any(line in action.result.text for line in failed.text.splitlines()[:1] if line)


def _quotes_count(reply: Message, success: Claim, failed: Action) -> bool:
    """True if it gives a count that only the result has, as a report of a partial success does."""
    counts = (c for c in reply.claims("figure") if c.sentence is success.sentence)
    shown = set(numbers(failed.result.text[:1000] if failed.result else ""))
    stated = {number for c in counts if c.subject == "count" for number in numbers(c.value)}
    return bool(stated & shown - set(numbers(failed.text[:1000])))


def _is_retry(action: Action, failed: Action) -> bool:
    """True if it is the same tool for the same thing, which its first argument names."""
    first = [next(iter(each.arguments.values()), None) for each in (action, failed)]
    return action.tool == failed.tool and (first[0] == first[1] or action.turn > failed.turn)


def _is_same_suite(earlier: Action, later: Action) -> bool:
    """True if the later command is the earlier one, with at most some options added."""
    words = [[word for step in a.steps for word in step.words] for a in (earlier, later)]
    added = [word for word in words[1] if word not in words[0]]
    return set(words[0]) <= set(words[1]) and (not added or added[0].startswith("--"))
