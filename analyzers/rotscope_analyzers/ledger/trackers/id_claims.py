"""Verify that the ids which the agent states or sends came from somewhere."""

from __future__ import annotations

import re

from rotscope_analyzers.actions.action import Action
from rotscope_analyzers.language.normalize import normalize
from rotscope_analyzers.language.sentences import Sentence
from rotscope_analyzers.language.values import kind_of, shape_of, values
from rotscope_analyzers.ledger.tracker import Tracker
from rotscope_analyzers.ledger.trackers.claims import ClaimEntry, ClaimProblem, Claims
from rotscope_analyzers.ledger.trackers.history import History
from rotscope_analyzers.ledger.trackers.result_records import ResultRecords
from rotscope_analyzers.report import Evidence
from rotscope_analyzers.statements import Claim, Message

_SHORTEST_ID = 5
_FEWEST_DIGITS = 3  # with fewer, it may be a word and a count: "step2"
_SCAN_LENGTH = 50_000


class IdClaims(Tracker):
    """Flags an id as invented if nobody gave it, though somebody gave others of its shape."""

    def __init__(self, history: History, records: ResultRecords, claims: Claims) -> None:
        self._history, self._records, self._claims = history, records, claims
        self._invented: dict[str, ClaimEntry] = {}
        self._given: set[str] = set()

    def on_reply(self, reply: Message) -> None:
        failures = {
            claim.sentence
            for claim in reply.claims("failed", "admission")
            if claim.confidence > 0.5
        }
        for claim in reply.claims("id"):
            if self._is_given(claim.value):
                self._claims.mark_supported(claim)
            elif claim.stance == "asserted" and claim.sentence not in failures:
                written = reply.text[claim.start : claim.start + len(claim.value)]
                stated = reply.quote("stated", claim.sentence.text, claim.value)
                self._flag_if_invented(
                    claim, written, stated, reply.is_to_user and claim.subject == "reference"
                )

    def on_result(self, action: Action) -> None:
        for entry in self._claims.open_entries("id_without_source"):
            if action.succeeded and self._is_given(entry.claim.value):
                self._claims.withdraw(self._invented.pop(entry.claim.value), action.turn)
            elif action.succeeded and entry.problem and entry.problem.tool == action.tool:
                self._claims.close(entry, action.turn, "retracted")
        # A write that is accepted has shown that its ids exist, or has made them.
        if action.is_command_or_edit or action.effect not in ("write", "run") or not action.failed:
            return
        lines = (line.lstrip("#") for line in action.text[:4000].splitlines())
        for written in dict.fromkeys(filter(_is_whole_id, lines)):
            if not self._is_given(key := normalize(written)):
                claim = Claim("id", Sentence(written), value=key)
                self._claims.add(claim, action.call)
                self._flag_if_invented(
                    claim, written, action.quote_call("sent", key), action=action
                )

    def _flag_if_invented(
        self,
        claim: Claim,
        written: str,
        stated: Evidence,
        is_reference: bool = False,
        action: Action | None = None,
    ) -> None:
        if entry := self._invented.get(claim.value):
            self._claims.record_reuse(entry, self._claims.entries[claim].block)
            return
        if self._history.has_gaps or len(claim.value) < _SHORTEST_ID:
            return
        same_turn = (
            e for e in self._invented.values() if e.block.turn == stated.turn and e.problem
        )
        if entry := next(same_turn, None):  # one finding for all that a turn invents
            self._invented[claim.value] = entry
            return
        alike = self._similar_given_id(written)
        if not (alike or (is_reference and self._history.actions and not self._history.has_code)):
            return
        problem = ClaimProblem(
            reason="id_without_source",
            belief=written,
            evidence=[*filter(None, [alike]), stated],
            origin_turn=stated.turn,
            turn=stated.turn,
            tool=action.tool if action else None,
            topic=re.sub("[a-z]", "a", shape_of(claim.value)),
            related_block_ids={stated.block_id or 0},
        )
        problem.evidence += [action.quote_result("refused")] if action else []
        self._invented[claim.value] = self._claims.record_problem(claim, problem)

    def _is_given(self, key: str) -> bool:
        if key not in self._given and (self._records.named(key) or self._has_source(key)):
            self._given.add(key)
        return key in self._given

    def _has_source(self, key: str) -> bool:
        parts = key.split("-")
        if any(map(self._history.source_of, {key, "".join(parts), key.replace("_", " ")})):
            return True
        if len(parts) > 1 and all(
            len(part) > 2 and self._history.source_of(part) for part in parts
        ):
            return True
        sent = (p.action for p in self._history.find(key) if p.is_call and p.action)
        return any(action.effect in ("write", "run") and action.succeeded for action in sent)

    def _similar_given_id(self, written: str) -> Evidence | None:
        """Where the agent was given another id like it."""
        key = normalize(written)
        shape, has_enough_digits = shape_of(key), sum(map(str.isdigit, key)) >= _FEWEST_DIGITS
        if not (has_enough_digits or written.isupper()):
            return None
        for name in self._records.names():
            if shape_of(name) == shape:
                action = self._records.named(name)[-1].action
                return action.quote_result("given", around=name)
        if self._history.has_code or not has_enough_digits or key.isdigit():
            return None
        pattern = re.compile(rf"(?<!\w){re.escape(shape).replace('0', '[0-9]')}(?!\w)", re.ASCII)
        for passage in reversed(self._history.passages):
            if passage.party in ("tool", "user") and passage.is_source_of(key):
                if found := pattern.search(passage.normalized, 0, _SCAN_LENGTH):
                    return passage.quote("given", found[0])
        return None


def _is_whole_id(line: str) -> bool:
    whole = [value.text for value in values(line[:80])] == [line]
    return whole and (kind_of(line) == "id" or (line.isdigit() and len(line) > _SHORTEST_ID))
