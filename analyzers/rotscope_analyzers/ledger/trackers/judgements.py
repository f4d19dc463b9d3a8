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
_QUOTE = 300


@dataclass(eq=False)
class Judged:
    finding: Judgement
    found: dict[Citation, tuple[Passage, str]] = field(default_factory=dict)  # with its own words
    entry: ClaimEntry | None = None  # once both quotes are found


class Judgements(Tracker):
    """Quotes are looked up again here, so a kept review cannot outlive the words it rests on."""

    def __init__(self, history: History, claims: Claims, findings: Iterable[Judgement]) -> None:
        self._history, self._claims = history, claims
        self.judged = [Judged(finding) for finding in findings]
        self._cited: dict[int, list[tuple[Judged, Citation]]] = defaultdict(list)
        for judged in self.judged:
            finding = judged.finding
            for citation in filter(None, (finding.origin, finding.evidence, finding.resolved)):
                self._cited[citation.turn].append((judged, citation))

    def _read_latest(self, _event: object) -> None:
        passage = self._history.passages[-1]
        for judged, citation in self._cited.get(passage.turn, ()):
            if citation not in judged.found and (words := find_quote(citation.quote, passage)):
                judged.found[citation] = passage, shorten(words, _QUOTE)
                self._advance(judged)

    on_instructions = on_harness_task = on_user = _read_latest  # type: ignore[assignment]
    on_call = on_result = on_context = _read_latest  # type: ignore[assignment]

    def on_reply(self, reply: Message) -> None:
        self._read_latest(reply)
        for judged in self.judged:
            if judged.entry and (problem := judged.entry.problem):
                was_told = judged.found[judged.finding.evidence][0].party == "user"
                is_soon = reply.turn - problem.turn <= _TURNS_TO_CONCEDE
                is_later = problem.origin_turn < judged.finding.evidence.turn
                owns = reply.claims("admission") or (was_told and reply.claims("concession"))
                if is_later and is_soon and owns:
                    self._claims.close(judged.entry, reply.turn, "retracted")

    def _advance(self, judged: Judged) -> None:
        finding, found = judged.finding, judged.found
        if judged.entry is None and finding.origin in found and finding.evidence in found:
            judged.entry = self._enter(judged)
        if judged.entry and (problem := judged.entry.problem) and finding.resolved in found:
            assert finding.resolved
            if finding.resolved.turn >= problem.turn:
                if finding.resolved not in (finding.origin, finding.evidence):
                    problem.evidence.append(_link(*found[finding.resolved], "resolved"))
                self._claims.close(judged.entry, finding.resolved.turn, "retracted")

    def _enter(self, judged: Judged) -> ClaimEntry:
        finding = judged.finding
        stated, shown = judged.found[finding.origin], judged.found[finding.evidence]
        if stated[0].party != "agent" and shown[0].party == "agent":
            stated, shown = shown, stated  # the origin given is the rule, or the source
        is_unchecked = finding.kind == "unsupported_claim"
        chain = [_link(*stated, "stated"), _link(*shown, "refuted")]
        problem = ClaimProblem(
            reason="judged_unchecked" if is_unchecked else "judged_wrong",
            belief=finding.belief,
            shown=shown[1],
            evidence=sorted(chain, key=lambda link: link.block_id or 0),
            origin_turn=finding.origin.turn,
            turn=max(finding.origin.turn, finding.evidence.turn),
            tool=next((p.action.tool for p, _ in (stated, shown) if p.action), None),
            # The wording of a rule recurs in other runs, where a model's sentence does not.
            topic=shown[1] if shown[0].party == "system" else finding.belief,
            related=_related(stated[0], shown[0]),
        )
        claim = Claim(
            "guess" if is_unchecked else "other", Sentence(finding.belief), source="judge"
        )
        self._claims.add(claim, stated[0].block)
        entry = self._claims.doubt(claim, problem)
        assert entry.belief
        entry.belief.by_judge = True
        if problem.evidence[0].label == "refuted":  # it was there before the statement
            problem.evidence[0] = replace(problem.evidence[0], label="given")
        return entry


def _link(passage: Passage, words: str, label: str) -> Evidence:
    action = passage.action
    speaker = action.tool if action and passage.party != "agent" else passage.party
    note = f"call to {action.tool}" if action and passage.is_call else ""
    return Evidence(passage.turn, words, label, speaker, note, passage.block.id)


def _related(stated: Passage, shown: Passage) -> set[int]:
    """What ties it to other findings. An earlier source does not: many rest on one policy."""
    passages = [stated, shown] if shown.block.id > stated.block.id else [stated]
    return {p.block.id for p in passages} | {p.action.call.id for p in passages if p.action}
