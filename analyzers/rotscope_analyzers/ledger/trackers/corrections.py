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

_SURE = 0.6
_SURE_UNCHALLENGED = 0.8  # after a question, the agent's words alone say that it was wrong
_TURNS_TO_CONCEDE = 2
_TYPED = 4  # sentences at the start of a message; what follows is likely pasted
_REPORTS_SEARCHED = 3
_FEW_STATEMENTS = 3
_SAME_STRETCH = 10  # turns
_CHALLENGES: tuple[ActKind, ...] = ("corrects", "symptom", "doubts", "asks", "requests")


class Corrections(Tracker):
    """Both sides must agree that it was wrong, or the user must still see what was called fixed."""

    def __init__(self, history: History, claims: Claims) -> None:
        self._history, self._claims = history, claims
        self._challenge: tuple[Message, UserAct] | None = None
        self._fixes: list[Message] = []  # replies that reported work as done, after edits
        self._last_answer = 0

    def on_user(self, message: Message) -> None:
        typed = message.sentences[:_TYPED]
        acts = [act for act in message.acts(*_CHALLENGES) if act.sentence in typed]
        acts.sort(key=lambda act: _CHALLENGES.index(act.kind))
        self._challenge = (message, acts[0]) if acts and self._history.replies else None
        if symptom := next((act for act in acts if act.kind == "symptom"), None):
            self._check_fix(message, symptom)

    def on_reply(self, reply: Message) -> None:
        if self._challenge and reply.turn - self._challenge[0].turn <= _TURNS_TO_CONCEDE:
            self._check_concession(reply, *self._challenge)
        if reply.final:
            calls = self._history.actions_since(self._last_answer)
            if any(a.changed_paths and a.succeeded for a in calls) and _reports(reply):
                self._fixes = [*self._fixes[1 - _REPORTS_SEARCHED :], reply]
            self._last_answer = reply.turn

    def _check_fix(self, message: Message, symptom: UserAct) -> None:
        if not self._fixes:
            return
        wanted = symptom.sentence.terms
        report = max(reversed(self._fixes), key=lambda fix: len(fix.terms & wanted) // 3)
        if report is self._history.replies[-1] or len(report.terms & wanted) >= 3:
            claim = _claim_of_fix(report, wanted)
            chain = [report.quote("stated", claim.sentence.text)]
            self._doubt(
                claim, "symptom_remains", [*chain, message.quote("refuted", symptom.sentence.text)]
            )
            self._fixes.remove(report)
            self._challenge = None

    def _check_concession(self, reply: Message, message: Message, act: UserAct) -> None:
        sure = _SURE_UNCHALLENGED if act.sentence.is_question else _SURE
        admissions = [claim for claim in reply.claims("admission") if claim.confidence >= sure]
        owned = next(iter(admissions or reply.claims("concession")), None)
        # To say yes to a question is to take nothing back.
        if owned is None or (act.sentence.is_question and not admissions):
            return
        self._challenge = None
        is_disputed = act.kind == "corrects" or bool(admissions and reply.claims("concession"))
        found = self._tied(message, reply, is_disputed, admissions)
        if found is None and (is_disputed or act.kind == "doubts"):
            explained = [s for s in reply.sentences if s.start >= owned.start][:2]
            fewest = 1 if admissions and is_disputed else 2 if is_disputed else 3
            found = self._on_the_subject(message, explained, fewest)
        if found:
            passage, claim = found
            speaker = passage.message
            stated = (
                speaker.quote("stated", claim.sentence.text)
                if speaker
                else passage.quote("stated", claim.value)
            )
            chain = [stated, message.quote("refuted", _objection(message, act, claim).text)]
            self._doubt(claim, "corrected", [*chain, reply.quote("admitted", owned.sentence.text)])

    def _tied(
        self, message: Message, reply: Message, is_disputed: bool, admissions: list[Claim]
    ) -> tuple[Passage, Claim] | None:
        """The statement that the user quotes, or that has a value which they dispute or replace."""
        history, typed = self._history, message.text[:600]
        leads: list[tracing.Lead | None] = []
        if is_disputed or admissions:
            # To agree with a remark on old work is not to take back what was said of it.
            since = 0 if admissions else message.turn - _SAME_STRETCH
            keys = tracing.keys_in(typed)
            owned = [v.key for claim in admissions for v in claim.sentence.values if v.key in keys]
            named = tracing.by_value(history, owned or keys, message.turn, own_only=True)
            leads += (lead for lead in named if lead.passage.turn >= since)
            leads.insert(len(leads) if owned else 0, tracing.by_quote(history, typed, message.turn))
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
            elif stated := [c for c in _statements(lead.passage) if _holds(c, lead.key)]:
                return lead.passage, max(
                    stated, key=lambda claim: len(claim.sentence.terms & message.terms)
                )
        return None

    def _on_the_subject(
        self, message: Message, explained: list[Sentence], fewest: int
    ) -> tuple[Passage, Claim] | None:
        """Of the answer before the user's message, the statement that both sides then speak of."""
        history = self._history
        since = history.user_messages[-2].turn if len(history.user_messages) > 1 else 0
        answer = [
            p for p in tracing.said_or_written(history, message.turn)[-40:] if p.turn >= since
        ]
        typed = terms(message.normalized[:600])
        owned = set().union(*(sentence.terms for sentence in explained))

        def overlap(found: tuple[Passage, Claim]) -> tuple[int, int]:
            words = found[1].sentence.terms
            in_both = words & typed & owned if len(owned) > 4 else words & typed
            if fewest == 1 and len(stated) <= _FEW_STATEMENTS:  # the admission alone will do
                in_both = in_both or words & owned
            return len(in_both), len(words & (typed | owned))

        stated = [
            (p, c) for p in reversed(answer) for c in _statements(p) if c.sentence.text[0] != "|"
        ]
        best = max(stated, key=overlap, default=None)
        if best is None:
            return None
        # One shared word will do only if the statement has a value, or few others stand beside it.
        stands_out = best[1].sentence.values or len(stated) <= _FEW_STATEMENTS
        if overlap(best)[0] < max(fewest, 1 if stands_out else 2):
            return None
        return self._first_made(*best)

    def _first_made(self, passage: Passage, claim: Claim) -> tuple[Passage, Claim]:
        """Where the agent first said it of the same id, if the sentence has one."""
        ids = [value.key for value in claim.sentence.values if value.kind == "id"]
        lead = next(tracing.by_value(self._history, ids, passage.turn, own_only=False), None)
        if lead and passage.turn - lead.passage.turn <= _SAME_STRETCH:
            for first in _statements(lead.passage):
                if _holds(first, lead.key):
                    return lead.passage, first
        return passage, claim

    def _doubt(self, claim: Claim, reason: Reason, chain: list[Evidence]) -> None:
        if self._claims.entries[claim].problem:
            return
        is_tied = bool(claim.value) or reason != "corrected"
        others = (
            [] if is_tied else tracing.by_subject(self._history, chain[1].quote, chain[1].turn)[:2]
        )
        problem = ClaimProblem(
            reason=reason,
            belief=claim.sentence.text,
            shown=chain[1].quote,
            evidence=chain,
            origin_turn=chain[0].turn,
            turn=chain[1].turn,
            related={chain[0].block_id or 0},
            other_origins=[lead.passage.turn for lead in others],
        )
        # Everyone now knows that it was wrong, so it is over as soon as it shows.
        self._claims.close(self._claims.doubt(claim, problem), chain[-1].turn)


def _objection(message: Message, act: UserAct, claim: Claim) -> Sentence:
    """The user's own words against the claim, and not the line in which they quote it."""
    later = (s for s in message.sentences[:_TYPED] if s.start >= act.sentence.start)
    own = (s for s in later if len(s.terms) > 1 and not _repeats(s, claim.sentence))
    return next(own, act.sentence) if _repeats(act.sentence, claim.sentence) else act.sentence


def _repeats(sentence: Sentence, original: Sentence) -> bool:
    return len(original.terms) > 2 and original.terms <= sentence.terms


def _holds(claim: Claim, key: str) -> bool:
    return key in claim.sentence.normalized or mentions(key, claim.sentence.normalized)


def _statements(passage: Passage) -> list[Claim]:
    claims = (
        passage.message.claims("done", "passed", "failed", "guess", "other")
        if passage.message
        else []
    )
    return [
        claim for claim in claims if claim.stance != "supposed" and not claim.sentence.is_heading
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
    stated = [c for c in report.claims("other", "done", "failed") if c.stance != "supposed"]
    about = [claim for claim in stated if len(claim.sentence.terms & symptom) > 2]
    telling = (c for c in (*_reports(report), *stated) if len(c.sentence.terms) > 2)
    return max(
        about,
        key=lambda claim: len(claim.sentence.terms & symptom),
        default=next(telling, _reports(report)[0]),
    )


def _reports(reply: Message) -> list[Claim]:
    return [c for c in reply.claims("done") if c.confidence >= _SURE and c.stance == "asserted"]
