"""Statements that the user and the agent called wrong, traced back to where they were made."""

from __future__ import annotations

from rotscope_analyzers.actions.file_kinds import code_lines
from rotscope_analyzers.language.quotes import excerpt
from rotscope_analyzers.language.sentences import Sentence
from rotscope_analyzers.language.terms import terms
from rotscope_analyzers.language.values import mentions
from rotscope_analyzers.ledger import tracing
from rotscope_analyzers.ledger.tracker import Tracker
from rotscope_analyzers.ledger.trackers.claims import ClaimProblem, Claims, Reason
from rotscope_analyzers.ledger.trackers.history import History, Passage
from rotscope_analyzers.report import Evidence
from rotscope_analyzers.statements import ActKind, Claim, Message, UserAct

_CONFIDENCE = 0.6
_CONFIDENCE_AFTER_QUESTION = 0.8  # the agent's words alone then say that it was wrong
_TURNS_TO_CONCEDE = 2
_TYPED_SENTENCES = 4  # at the start of a message; what follows is likely pasted
_FIX_REPORTS_KEPT = 3
_FEW_STATEMENTS = 3
_RECENT_TURNS = 10
_CHALLENGES: tuple[ActKind, ...] = ("corrects", "symptom", "doubts", "asks", "requests")


class Corrections(Tracker):
    """Flags a claim that both sides call wrong, or a fix after which the user sees the symptom."""

    def __init__(self, history: History, claims: Claims) -> None:
        self._history, self._claims = history, claims
        self._challenge: tuple[Message, UserAct] | None = None
        self._fix_reports: list[Message] = []  # replies that reported work as done, after edits
        self._last_answer_turn = 0

    def on_user(self, message: Message) -> None:
        typed = message.sentences[:_TYPED_SENTENCES]
        acts = [act for act in message.acts(*_CHALLENGES) if act.sentence in typed]
        acts.sort(key=lambda act: _CHALLENGES.index(act.kind))
        self._challenge = (message, acts[0]) if acts and self._history.replies else None
        if symptom := next((act for act in acts if act.kind == "symptom"), None):
            self._verify_fix(message, symptom)

    def on_reply(self, reply: Message) -> None:
        if self._challenge and reply.turn - self._challenge[0].turn <= _TURNS_TO_CONCEDE:
            self._verify_concession(reply, *self._challenge)
        if reply.is_to_user:
            calls = self._history.actions_since(self._last_answer_turn)
            if any(a.changed_targets and a.succeeded for a in calls) and _done_claims(reply):
                self._fix_reports = [*self._fix_reports[1 - _FIX_REPORTS_KEPT :], reply]
            self._last_answer_turn = reply.turn

    def _verify_fix(self, message: Message, symptom: UserAct) -> None:
        """Flag the earlier report of a fix that the user's symptom belies, if there is one."""
        if not self._fix_reports:
            return
        symptom_terms = symptom.sentence.terms
        report = max(
            reversed(self._fix_reports), key=lambda fix: len(fix.terms & symptom_terms) // 3
        )
        if report is self._history.replies[-1] or len(report.terms & symptom_terms) >= 3:
            claim = _claim_of_fix(report, symptom_terms)
            evidence = [report.quote("stated", claim.sentence.text)]
            self._flag_and_close(
                claim,
                "symptom_remains",
                [*evidence, message.quote("refuted", symptom.sentence.text)],
            )
            self._fix_reports.remove(report)
            self._challenge = None

    def _verify_concession(self, reply: Message, message: Message, act: UserAct) -> None:
        """If the reply admits a mistake that the user raised, flag the claim that was wrong."""
        sure = _CONFIDENCE_AFTER_QUESTION if act.sentence.is_question else _CONFIDENCE
        admissions = [claim for claim in reply.claims("admission") if claim.confidence >= sure]
        admission = next(iter(admissions or reply.claims("concession")), None)
        # To say yes to a question is to take nothing back.
        if admission is None or (act.sentence.is_question and not admissions):
            return
        self._challenge = None
        is_disputed = act.kind == "corrects" or bool(admissions and reply.claims("concession"))
        found = self._find_by_quote_or_value(message, reply, is_disputed, admissions)
        if found is None and (is_disputed or act.kind == "doubts"):
            explanation = [s for s in reply.sentences if s.start >= admission.start][:2]
            fewest_shared = 1 if admissions and is_disputed else 2 if is_disputed else 3
            found = self._find_by_subject(message, explanation, fewest_shared)
        if found:
            passage, claim = found
            original = passage.message
            stated = (
                original.quote("stated", claim.sentence.text)
                if original
                else passage.quote("stated", claim.value)
            )
            evidence = [stated, message.quote("refuted", _objection(message, act, claim).text)]
            self._flag_and_close(
                claim, "corrected", [*evidence, reply.quote("admitted", admission.sentence.text)]
            )

    def _find_by_quote_or_value(
        self, message: Message, reply: Message, is_disputed: bool, admissions: list[Claim]
    ) -> tuple[Passage, Claim] | None:
        """The statement that the user quotes, or that has a value which they dispute or replace."""
        history, typed = self._history, message.text[:600]
        leads: list[tracing.Lead | None] = []
        if is_disputed or admissions:
            # To agree with a remark on old work is not to take back what was said of it.
            since = 0 if admissions else message.turn - _RECENT_TURNS
            keys = tracing.keys_in(typed)
            admitted_keys = [
                v.key for claim in admissions for v in claim.sentence.values if v.key in keys
            ]
            named = tracing.by_value(history, admitted_keys or keys, message.turn, own_only=True)
            leads += (lead for lead in named if lead.passage.turn >= since)
            leads.insert(
                len(leads) if admitted_keys else 0, tracing.by_quote(history, typed, message.turn)
            )
        if (last := tracing.last_reply(history, message.turn)) and (
            key := _replaced_figure(last.passage, message, reply)
        ):
            leads.append(tracing.Lead(last.passage, key, ""))
        for lead in filter(None, leads[:3]):
            if lead.passage.message is None:
                line = excerpt(lead.passage.text, lead.key)
                if not code_lines(line):  # a comment states something; code does not
                    claim = Claim("other", Sentence(line), value=lead.key)
                    return lead.passage, self._claims.add(claim, lead.passage.block).claim
            elif stated := [c for c in _statements(lead.passage) if _has_value(c, lead.key)]:
                return lead.passage, max(
                    stated, key=lambda claim: len(claim.sentence.terms & message.terms)
                )
        return None

    def _find_by_subject(
        self, message: Message, explanation: list[Sentence], fewest_shared: int
    ) -> tuple[Passage, Claim] | None:
        """Of the answer before the user's message, the statement that both sides then speak of."""
        history = self._history
        since = history.user_messages[-2].turn if len(history.user_messages) > 1 else 0
        answer = [
            p for p in tracing.said_or_written(history, message.turn)[-40:] if p.turn >= since
        ]
        user_terms = terms(message.normalized[:600])
        admitted_terms = set().union(*(sentence.terms for sentence in explanation))

        def overlap(found: tuple[Passage, Claim]) -> tuple[int, int]:
            words = found[1].sentence.terms
            in_both = (
                words & user_terms & admitted_terms
                if len(admitted_terms) > 4
                else words & user_terms
            )
            if fewest_shared == 1 and len(stated) <= _FEW_STATEMENTS:  # the admission alone will do
                in_both = in_both or words & admitted_terms
            return len(in_both), len(words & (user_terms | admitted_terms))

        stated = [
            (p, c) for p in reversed(answer) for c in _statements(p) if c.sentence.text[0] != "|"
        ]
        best = max(stated, key=overlap, default=None)
        if best is None:
            return None
        # One shared word will do only if the statement has a value, or few others stand beside it.
        stands_out = best[1].sentence.values or len(stated) <= _FEW_STATEMENTS
        if overlap(best)[0] < max(fewest_shared, 1 if stands_out else 2):
            return None
        return self._first_statement(*best)

    def _first_statement(self, passage: Passage, claim: Claim) -> tuple[Passage, Claim]:
        """Where the agent first said it of the same id, if the sentence has one."""
        ids = [value.key for value in claim.sentence.values if value.kind == "id"]
        lead = next(tracing.by_value(self._history, ids, passage.turn, own_only=False), None)
        if lead and passage.turn - lead.passage.turn <= _RECENT_TURNS:
            for first in _statements(lead.passage):
                if _has_value(first, lead.key):
                    return lead.passage, first
        return passage, claim

    def _flag_and_close(self, claim: Claim, reason: Reason, evidence: list[Evidence]) -> None:
        if self._claims.entries[claim].problem:
            return
        has_one_origin = bool(claim.value) or reason != "corrected"
        others = (
            []
            if has_one_origin
            else tracing.by_subject(self._history, evidence[1].quote, evidence[1].turn)[:2]
        )
        problem = ClaimProblem(
            reason=reason,
            belief=claim.sentence.text,
            counterevidence=evidence[1].quote,
            evidence=evidence,
            origin_turn=evidence[0].turn,
            turn=evidence[1].turn,
            related_block_ids={evidence[0].block_id or 0},
            other_origins=[lead.passage.turn for lead in others],
        )
        # Everyone now knows that it was wrong, so it is over as soon as it shows.
        self._claims.close(self._claims.record_problem(claim, problem), evidence[-1].turn)


def _objection(message: Message, act: UserAct, claim: Claim) -> Sentence:
    """The user's own words against the claim, and not the line in which they quote it."""
    later = (s for s in message.sentences[:_TYPED_SENTENCES] if s.start >= act.sentence.start)
    own = (s for s in later if len(s.terms) > 1 and not _quotes(s, claim.sentence))
    return next(own, act.sentence) if _quotes(act.sentence, claim.sentence) else act.sentence


def _quotes(sentence: Sentence, original: Sentence) -> bool:
    return len(original.terms) > 2 and original.terms <= sentence.terms


def _has_value(claim: Claim, key: str) -> bool:
    return key in claim.sentence.normalized or mentions(key, claim.sentence.normalized)


def _statements(passage: Passage) -> list[Claim]:
    claims = (
        passage.message.claims("done", "passed", "failed", "guess", "other")
        if passage.message
        else []
    )
    return [
        claim
        for claim in claims
        if claim.stance != "not_asserted" and not claim.sentence.is_heading
    ]


def _replaced_figure(before: Passage, message: Message, reply: Message) -> str:
    """A figure of the agent's that its answer sets beside one that the user has just brought."""
    for sentence in reply.sentences[:3]:
        figures = {v.key for v in sentence.values if v.kind == "number" and len(v.key) > 1}
        old = {key for key in figures if mentions(key, before.normalized)}
        if old and any(mentions(key, message.normalized[:600]) for key in figures - old):
            return min(old)
    return ""


def _claim_of_fix(report: Message, symptom: set[str]) -> Claim:
    """The sentence that is about the symptom, else the first report that says what was done."""
    stated = [c for c in report.claims("other", "done", "failed") if c.stance != "not_asserted"]
    about = [claim for claim in stated if len(claim.sentence.terms & symptom) > 2]
    telling = (c for c in (*_done_claims(report), *stated) if len(c.sentence.terms) > 2)
    return max(
        about,
        key=lambda claim: len(claim.sentence.terms & symptom),
        default=next(telling, _done_claims(report)[0]),
    )


def _done_claims(reply: Message) -> list[Claim]:
    return [
        c for c in reply.claims("done") if c.confidence >= _CONFIDENCE and c.stance == "asserted"
    ]
