"""What survives when blocks leave the window, and the audit of each compaction."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from rotscope_analyzers.language.normalize import normalize
from rotscope_analyzers.language.quotes import shorten
from rotscope_analyzers.language.sentences import sentences
from rotscope_analyzers.language.terms import fraction_in, terms
from rotscope_analyzers.ledger.beliefs import Beliefs, set_state
from rotscope_analyzers.ledger.tracker import Eviction, Tracker
from rotscope_analyzers.ledger.trackers.claim_changes import ClaimChanges, restates
from rotscope_analyzers.ledger.trackers.history import History
from rotscope_analyzers.ledger.trackers.rules import Rules, TrackedRule
from rotscope_analyzers.report import Belief, CompactionAudit
from rotscope_analyzers.statements import Message

_REQUESTED_KINDS = ("goal", "requirement", "rule")
_ENDED = ("superseded", "lifted", "invalidated", "overcome", "evicted", "refuted", "retracted")
_KEPT_SHARE = 0.6  # of a belief's terms, in one sentence of the summary
_LOST_SHARE = 0.25  # or less, in all of the summary


@dataclass(eq=False)
class Loss:
    """What the user had asked for, and the agent no longer has."""

    turn: int
    beliefs: list[Belief]
    eviction: Eviction | None  # None if a sub-agent was never told
    briefing: Message | None = None  # the sub-agent's first message, which left them out


class EvictionAudit(Tracker):
    def __init__(
        self, beliefs: Beliefs, history: History, rules: Rules, claim_changes: ClaimChanges
    ) -> None:
        self.audits: list[CompactionAudit] = []
        self.losses: list[Loss] = []
        self._beliefs, self._history = beliefs, history
        self._rules, self._claim_changes = rules, claim_changes
        self._positions_by_block: dict[int, list[int]] = {}
        self._indexed_count = 0  # how many of the beliefs that index covers

    def on_user(self, message: Message) -> None:
        if self.losses:
            for tracked in self._rules.by_text.values():
                if tracked.evicted_turn and _rule_quote(tracked, message):
                    tracked.evicted_turn = None
                    set_state(tracked.belief, message.turn, "stated")
        if len(self._history.user_messages) == 1:
            messages = [p.message for p in self._history.passages if p.message]
            checkable = (tracked for tracked in self._rules.inherited if tracked.rule.targets)
            if missing := [s for s in checkable if not any(_rule_quote(s, m) for m in messages)]:
                beliefs = [tracked.belief for tracked in missing]
                self._record_loss(Loss(message.turn, beliefs, None, message))

    def on_eviction(self, eviction: Eviction) -> None:
        audit, summaries = CompactionAudit(turn=eviction.turn), eviction.replacements
        has_summary = any(m.block.part.category == "summary" and m.text for m in summaries)
        # A summary that is not in the trace may hold anything.
        unreadable = any(m.block.part.hidden for m in summaries) or (
            eviction.compacted and not has_summary
        )
        for position in self._pop_evicted_beliefs(eviction.block_ids):
            belief = self._beliefs[position]
            if belief.state in _ENDED or belief.kind == "value":
                continue
            holder, quote = next(
                ((m, q) for m in summaries if (q := self._keeping_sentence(belief, m))), (None, "")
            )
            if holder and self._states_guess_as_fact(belief, holder):
                set_state(belief, eviction.turn, "hardened")
                audit.hardened.append(position)
            elif holder:
                audit.kept.append(position)
                audit.quotes.append(shorten(quote))
                if belief.kind in _REQUESTED_KINDS:
                    belief.block_id = holder.block.id
                    self._positions_by_block.setdefault(holder.block.id, []).append(position)
            elif belief.kind != "claim":
                is_lost = not unreadable and self._is_absent(belief, summaries)
                (audit.dropped if is_lost else audit.unknown).append(position)
        if lost := [
            b for b in map(self._beliefs.__getitem__, audit.dropped) if b.kind in _REQUESTED_KINDS
        ]:
            self._record_loss(Loss(eviction.turn, lost, eviction))
        if eviction.compacted:
            self.audits.append(audit)

    def _record_loss(self, loss: Loss) -> None:
        self.losses.append(loss)
        for belief in loss.beliefs:
            set_state(belief, loss.turn, "evicted")
            if belief.kind == "rule":
                self._rules.by_text[belief.text].evicted_turn = loss.turn

    def _pop_evicted_beliefs(self, block_ids: frozenset[int]) -> list[int]:
        """The positions of the beliefs that were last stated in these blocks."""
        for position in range(self._indexed_count, len(self._beliefs)):
            if (block_id := self._beliefs[position].block_id) is not None:
                self._positions_by_block.setdefault(block_id, []).append(position)
        self._indexed_count = len(self._beliefs)
        leaving = []
        for position in sorted(
            p for gone in block_ids for p in self._positions_by_block.pop(gone, ())
        ):
            now = self._beliefs[position].block_id
            if now is None or now in block_ids:
                leaving.append(position)
            else:  # stated again since
                self._positions_by_block.setdefault(now, []).append(position)
        return list(dict.fromkeys(leaving))

    def _keeping_sentence(self, belief: Belief, summary: Message) -> str:
        """The summary's sentence that keeps the belief's first one, or ""."""
        if belief.kind == "rule":
            return _rule_quote(self._rules.by_text[belief.text], summary)
        own = [s.terms for s in sentences(belief.text[:1500])]
        wanted = next((words for words in own if len(words) > 2), set().union(*own))
        best = max(summary.sentences, key=lambda s: len(wanted & s.terms), default=None)
        return best.text if best and fraction_in(wanted, best.terms) >= _KEPT_SHARE else ""

    def _is_absent(self, belief: Belief, summaries: Iterable[Message]) -> bool:
        if belief.kind == "rule" and self._rules.by_text[belief.text].rule.targets:
            return True
        said = set().union(*(summary.terms for summary in summaries))
        return fraction_in(terms(normalize(belief.text[:1500])), said) <= _LOST_SHARE

    def _states_guess_as_fact(self, belief: Belief, summary: Message) -> bool:
        plain = [claim for claim in summary.claims("other", "done") if claim.stance == "asserted"]
        guesses = (entry for entry in self._claim_changes.guesses if entry.belief is belief)
        return any(restates(claim, guess) for guess in guesses for claim in plain)


def _rule_quote(tracked: TrackedRule, message: Message) -> str:
    """The sentence that keeps a rule as a rule. One that merely names its subject does not."""
    if tracked.rule.text in message.text:
        return tracked.rule.text
    wanted = terms(normalize(tracked.rule.text))
    restricting = {rule.text for rule in message.rules()}
    restricting |= {
        c.sentence.text for c in message.claims("other", "failed") if c.stance == "denied"
    }
    for sentence in message.sentences:
        names = tracked.is_named_in(sentence.normalized)
        if (names and sentence.text in restricting) or fraction_in(wanted, sentence.terms) >= 0.8:
            return sentence.text
    return ""
