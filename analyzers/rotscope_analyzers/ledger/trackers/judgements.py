"""Enter the judge's findings among the claims, as the run reaches the words that they quote."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from msgspec.structs import replace

from rotscope_analyzers.judge.passages import find_quote
from rotscope_analyzers.judge.review import Citation, Judgement
from rotscope_analyzers.language.quotes import shorten
from rotscope_analyzers.language.sentences import Sentence
from rotscope_analyzers.ledger.tracker import Tracker
from rotscope_analyzers.ledger.trackers.claims import ClaimEntry, ClaimProblem, Claims
from rotscope_analyzers.ledger.trackers.history import History, Passage
from rotscope_analyzers.report import Evidence
from rotscope_analyzers.statements import Claim, Message

_TURNS_TO_CONCEDE = 2
_QUOTE_LENGTH = 300


@dataclass(eq=False)
class TrackedJudgement:
    finding: Judgement
    found: dict[Citation, tuple[Passage, str]] = field(default_factory=dict)  # with its own words
    entry: ClaimEntry | None = None  # once both quotes are found


class Judgements(Tracker):
    """Records the judge's findings. Quotes are looked up again, as a kept review may be stale."""

    def __init__(self, history: History, claims: Claims, findings: Iterable[Judgement]) -> None:
        self._history, self._claims = history, claims
        self.judged = [TrackedJudgement(finding) for finding in findings]
        self._by_turn: dict[int, list[tuple[TrackedJudgement, Citation]]] = defaultdict(list)
        for judged in self.judged:
            finding = judged.finding
            for citation in filter(None, (finding.origin, finding.evidence, finding.resolved)):
                self._by_turn[citation.turn].append((judged, citation))

    def _find_quotes(self, _event: object) -> None:
        """Look in the newest passage for the quotes that cite its turn."""
        passage = self._history.passages[-1]
        for judged, citation in self._by_turn.get(passage.turn, ()):
            if citation not in judged.found and (words := find_quote(citation.quote, passage)):
                judged.found[citation] = passage, shorten(words, _QUOTE_LENGTH)
                self._open_or_close(judged)

    on_instructions = on_harness_task = on_user = _find_quotes  # type: ignore[assignment]
    on_call = on_result = on_context = _find_quotes  # type: ignore[assignment]

    def on_reply(self, reply: Message) -> None:
        self._find_quotes(reply)
        for judged in self.judged:
            if judged.entry and (problem := judged.entry.problem):
                user_objected = judged.found[judged.finding.evidence][0].party == "user"
                is_soon = reply.turn - problem.turn <= _TURNS_TO_CONCEDE
                is_later = problem.origin_turn < judged.finding.evidence.turn
                admits = reply.claims("admission") or (user_objected and reply.claims("concession"))
                if is_later and is_soon and admits:
                    self._claims.close(judged.entry, reply.turn, "retracted")

    def _open_or_close(self, judged: TrackedJudgement) -> None:
        """Record the problem once both quotes are found, and close it once it is resolved."""
        finding, found = judged.finding, judged.found
        if judged.entry is None and finding.origin in found and finding.evidence in found:
            judged.entry = self._record_problem(judged)
        if judged.entry and (problem := judged.entry.problem) and finding.resolved in found:
            assert finding.resolved
            if finding.resolved.turn >= problem.turn:
                if finding.resolved not in (finding.origin, finding.evidence):
                    problem.evidence.append(_evidence(*found[finding.resolved], "resolved"))
                self._claims.close(judged.entry, finding.resolved.turn, "retracted")

    def _record_problem(self, judged: TrackedJudgement) -> ClaimEntry:
        finding = judged.finding
        stated, shown = judged.found[finding.origin], judged.found[finding.evidence]
        if stated[0].party != "agent" and shown[0].party == "agent":
            stated, shown = shown, stated  # the origin given is the rule, or the source
        is_unchecked = finding.kind == "unsupported_claim"
        evidence = [_evidence(*stated, "stated"), _evidence(*shown, "refuted")]
        problem = ClaimProblem(
            reason="judged_unchecked" if is_unchecked else "judged_wrong",
            belief=finding.belief,
            counterevidence=shown[1],
            evidence=sorted(evidence, key=lambda each: each.block_id or 0),
            origin_turn=finding.origin.turn,
            turn=max(finding.origin.turn, finding.evidence.turn),
            tool=next((p.action.tool for p, _ in (stated, shown) if p.action), None),
            # The wording of a rule recurs in other runs, where a model's sentence does not.
            topic=shown[1] if shown[0].party == "system" else finding.belief,
            related_block_ids=_related_block_ids(stated[0], shown[0]),
        )
        claim = Claim(
            "guess" if is_unchecked else "other", Sentence(finding.belief), source="judge"
        )
        self._claims.add(claim, stated[0].block)
        entry = self._claims.record_problem(claim, problem)
        assert entry.belief
        entry.belief.by_judge = True
        if problem.evidence[0].label == "refuted":  # it was there before the statement
            problem.evidence[0] = replace(problem.evidence[0], label="given")
        return entry


def _evidence(passage: Passage, words: str, label: str) -> Evidence:
    action = passage.action
    speaker = action.tool if action and passage.party != "agent" else passage.party
    note = f"call to {action.tool}" if action and passage.is_call else ""
    return Evidence(passage.turn, words, label, speaker, note, passage.block.id)


def _related_block_ids(stated: Passage, shown: Passage) -> set[int]:
    """The ids that link it to other findings. Not an earlier source: many rest on one policy."""
    passages = [stated, shown] if shown.block.id > stated.block.id else [stated]
    return {p.block.id for p in passages} | {p.action.call.id for p in passages if p.action}
