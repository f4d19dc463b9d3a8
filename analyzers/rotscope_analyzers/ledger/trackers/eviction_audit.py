"""What survives when blocks leave the window, and the audit of each compaction."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from rotscope_analyzers.language.normalize import normalize
from rotscope_analyzers.language.quotes import shorten
from rotscope_analyzers.language.sentences import sentences
from rotscope_analyzers.language.terms import share, terms
from rotscope_analyzers.ledger.beliefs import Beliefs, set_state
from rotscope_analyzers.ledger.tracker import Eviction, Tracker
from rotscope_analyzers.ledger.trackers.claim_changes import ClaimChanges, restates
from rotscope_analyzers.ledger.trackers.history import History
from rotscope_analyzers.ledger.trackers.rules import Rules, StandingRule
from rotscope_analyzers.report import Belief, CompactionAudit
from rotscope_analyzers.statements import Message

_ASKED = ("goal", "requirement", "rule")
_OVER = ("superseded", "lifted", "invalidated", "overcome", "evicted", "refuted", "retracted")
_KEPT = 0.6  # of a belief's terms, in one sentence of the summary
_LOST = 0.25  # or less, in all of the summary


@dataclass(eq=False)
class Loss:
    """What the user had asked for, and the agent no longer has."""

    turn: int
    beliefs: list[Belief]
    eviction: Eviction | None  # None if a sub-agent was never told
    briefing: Message | None = None


class EvictionAudit(Tracker):
    def __init__(
        self, beliefs: Beliefs, history: History, rules: Rules, claim_changes: ClaimChanges
    ) -> None:
        self.audits: list[CompactionAudit] = []
        self.losses: list[Loss] = []
        self._beliefs, self._history = beliefs, history
        self._rules, self._claim_changes = rules, claim_changes
        self._by_block: dict[int, list[int]] = {}
        self._filed = 0

    def on_user(self, message: Message) -> None:
        if self.losses:
            for standing in self._rules.by_text.values():
                if standing.evicted_turn and _rule_quote(standing, message):
                    standing.evicted_turn = None
                    set_state(standing.belief, message.turn, "stated")
        if len(self._history.user_messages) == 1:
            told = [p.message for p in self._history.passages if p.message]
            checkable = (standing for standing in self._rules.inherited if standing.rule.targets)
            if missing := [s for s in checkable if not any(_rule_quote(s, m) for m in told)]:
                beliefs = [standing.belief for standing in missing]
                self._lose(Loss(message.turn, beliefs, None, message))

    def on_eviction(self, eviction: Eviction) -> None:
        audit, new = CompactionAudit(turn=eviction.turn), eviction.replacements
        has_summary = any(m.block.part.category == "summary" and m.text for m in new)
        # A summary that is not in the trace may hold anything.
        unreadable = any(m.block.part.hidden for m in new) or (
            eviction.compacted and not has_summary
        )
        for position in self._leaving(eviction.block_ids):
            belief = self._beliefs[position]
            if belief.state in _OVER or belief.kind == "value":
                continue
            holder, quote = next(((m, q) for m in new if (q := self._quote(belief, m))), (None, ""))
            if holder and self._hardens(belief, holder):
                set_state(belief, eviction.turn, "hardened")
                audit.hardened.append(position)
            elif holder:
                audit.kept.append(position)
                audit.quotes.append(shorten(quote))
                if belief.kind in _ASKED:
                    belief.block_id = holder.block.id
                    self._by_block.setdefault(holder.block.id, []).append(position)
            elif belief.kind != "claim":
                is_lost = not unreadable and self._is_absent(belief, new)
                (audit.dropped if is_lost else audit.unknown).append(position)
        if lost := [b for b in map(self._beliefs.__getitem__, audit.dropped) if b.kind in _ASKED]:
            self._lose(Loss(eviction.turn, lost, eviction))
        if eviction.compacted:
            self.audits.append(audit)

    def _lose(self, loss: Loss) -> None:
        self.losses.append(loss)
        for belief in loss.beliefs:
            set_state(belief, loss.turn, "evicted")
            if belief.kind == "rule":
                self._rules.by_text[belief.text].evicted_turn = loss.turn

    def _leaving(self, block_ids: frozenset[int]) -> list[int]:
        for position in range(self._filed, len(self._beliefs)):
            if (block_id := self._beliefs[position].block_id) is not None:
                self._by_block.setdefault(block_id, []).append(position)
        self._filed = len(self._beliefs)
        leaving = []
        for position in sorted(p for gone in block_ids for p in self._by_block.pop(gone, ())):
            now = self._beliefs[position].block_id
            if now is None or now in block_ids:
                leaving.append(position)
            else:  # stated again since
                self._by_block.setdefault(now, []).append(position)
        return list(dict.fromkeys(leaving))

    def _quote(self, belief: Belief, summary: Message) -> str:
        """The summary's sentence that keeps the belief's first one, or ""."""
        if belief.kind == "rule":
            return _rule_quote(self._rules.by_text[belief.text], summary)
        own = [s.terms for s in sentences(belief.text[:1500])]
        wanted = next((words for words in own if len(words) > 2), set().union(*own))
        best = max(summary.sentences, key=lambda s: len(wanted & s.terms), default=None)
        return best.text if best and share(wanted, best.terms) >= _KEPT else ""

    def _is_absent(self, belief: Belief, summaries: Iterable[Message]) -> bool:
        if belief.kind == "rule" and self._rules.by_text[belief.text].rule.targets:
            return True
        said = set().union(*(summary.terms for summary in summaries))
        return share(terms(normalize(belief.text[:1500])), said) <= _LOST

    def _hardens(self, belief: Belief, summary: Message) -> bool:
        plain = [claim for claim in summary.claims("other", "done") if claim.stance == "asserted"]
        guesses = (entry for entry in self._claim_changes.guesses if entry.belief is belief)
        return any(restates(claim, guess) for guess in guesses for claim in plain)


def _rule_quote(standing: StandingRule, message: Message) -> str:
    """The sentence that keeps a rule as a rule. One that merely names its subject does not."""
    if standing.rule.text in message.text:
        return standing.rule.text
    wanted = terms(normalize(standing.rule.text))
    restricting = {rule.text for rule in message.rules()}
    restricting |= {
        c.sentence.text for c in message.claims("other", "failed") if c.stance == "denied"
    }
    for sentence in message.sentences:
        names = standing.named_in(sentence.normalized)
        if (names and sentence.text in restricting) or share(wanted, sentence.terms) >= 0.8:
            return sentence.text
    return ""
