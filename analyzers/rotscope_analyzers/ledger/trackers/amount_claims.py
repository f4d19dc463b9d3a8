"""Verify the amounts that the agent states against their sources, and their records."""

from __future__ import annotations

from collections import deque
from collections.abc import Collection

import numpy as np

from rotscope_analyzers.language.values import money_in, number_key, numbers, values
from rotscope_analyzers.ledger.arithmetic import includes
from rotscope_analyzers.ledger.derivation import AmountContext, AmountOwner
from rotscope_analyzers.ledger.tracker import Tracker
from rotscope_analyzers.ledger.trackers.claims import ClaimEntry, ClaimProblem, Claims
from rotscope_analyzers.ledger.trackers.history import History
from rotscope_analyzers.ledger.trackers.result_records import Record, ResultRecords
from rotscope_analyzers.statements import Claim, Message

_SMALLEST_AMOUNT = 10  # smaller amounts follow from almost anything
_MOST_CHECKED = 120  # in one reply
_REPLIES_REMEMBERED = 3


class AmountClaims(Tracker):
    """Flags at most one amount in a reply, since the others may follow from it.

    Each `_check_` method that returns a bool returns True if it flagged the claim.
    """

    def __init__(self, history: History, records: ResultRecords, claims: Claims) -> None:
        self._history, self._records, self._claims = history, records, claims
        self._recent_replies: deque[Message] = deque(maxlen=_REPLIES_REMEMBERED)
        self._accepted: set[str] = set()
        self._prompt_amounts: list[float] = []
        self._unsourced: dict[str, ClaimEntry] = {}  # by amount

    def on_instructions(self, message: Message) -> None:
        self._prompt_amounts += money_in(message.text)

    def on_reply(self, reply: Message) -> None:
        stated = reply.claims("amount")[:_MOST_CHECKED]
        if (
            not any(self._verify_sum(c, reply) for c in reply.claims("equation"))
            and stated
            and self._records.roots
        ):
            self._verify_amounts(reply, stated)
        self._accepted.update(claim.value for claim in stated if claim.value not in self._unsourced)
        self._recent_replies.extend([reply] if stated or reply.claims("id") else [])

    def _verify_sum(self, claim: Claim, reply: Message) -> bool:
        if abs(float(claim.subject) - float(claim.value)) < 1:
            self._claims.mark_supported(claim)
            return False
        problem = ClaimProblem(
            reason="sum_differs",
            belief=claim.sentence.text,
            counterevidence=claim.subject,
            evidence=[reply.quote("refuted", claim.sentence.text, claim.value)],
            origin_turn=reply.turn,
            turn=reply.turn,
            related_block_ids={reply.block.id},
        )
        self._claims.record_problem(claim, problem)
        return True

    def _verify_amounts(self, reply: Message, stated: list[Claim]) -> None:
        given = self._history.given_numbers()
        known = [c for c in stated if c.value in self._accepted or _is_among(c, given)]
        context = self._context_of(reply)
        unknown = [claim for claim in stated if claim not in known]
        while derived := {claim.value for claim in unknown if context.explains(claim, known)}:
            known = [claim for claim in stated if claim in known or claim.value in derived]
            unknown = [claim for claim in unknown if claim.value not in derived]
        for claim in known:
            self._claims.mark_supported(claim)
        reused = [self._unsourced[c.value] for c in unknown if c.value in self._unsourced]
        for entry in reused:
            self._claims.record_reuse(entry, reply.block)
        if not reused and not any(self._verify_record(c, reply, context, known) for c in known):
            # Amounts are often worked out from ones that come before them.
            any(self._verify_source(claim, reply, context.owner(claim)) for claim in unknown[:2])

    def _context_of(self, reply: Message) -> AmountContext:
        said = [
            float(c.value) for earlier in self._recent_replies for c in earlier.claims("amount")
        ]
        typed = (v for m in self._history.user_messages[-2:] for v in values(m.text[:2000]))
        said += [float(value.key) for value in typed if value.kind == "number"]
        ids = (
            claim.value
            for message in (*self._recent_replies, reply)
            for claim in message.claims("id")
        )
        named = [record for key in ids for record in self._records.named(key)]
        since = self._history.request_turn
        fresh = [record for record in self._records.roots[-12:] if record.action.turn >= since]
        return AmountContext(reply, self._records, said, named, fresh, self._prompt_amounts)

    def _verify_source(self, claim: Claim, reply: Message, owner: AmountOwner | None) -> bool:
        """Flag an amount that has no source, unless one may be missing from the trace."""
        history = self._history
        if history.has_gaps or claim.stance != "asserted" or float(claim.value) < _SMALLEST_AMOUNT:
            return False
        if reply.claims("admission") and len(history.find(claim.value)) > 1:
            return False  # it quotes its own mistake
        last = self._records.roots[-1]
        is_fresh = last.action.turn >= history.request_turn
        if not (owner or (history.has_instructions and (is_fresh or reply.claims("id")))):
            return False  # it may be common knowledge, or from a prompt that is not in the trace
        if owner and owner.same_sentence and len(prices := owner.records[-1].prices) == 1:
            self._flag_record_mismatch(claim, reply, owner, owner.records[-1], *prices)
            return True
        action = (owner.records[-1] if owner else last).action
        problem = ClaimProblem(
            reason="amount_without_source",
            belief=_as_written(claim),
            evidence=[
                action.quote_result("given", around=owner.name.lower() if owner else ""),
                reply.quote("stated", claim.sentence.text, claim.value),
            ],
            origin_turn=reply.turn,
            turn=reply.turn,
            tool=action.tool,
            related_block_ids={reply.block.id},
        )
        self._unsourced[claim.value] = self._claims.record_problem(claim, problem)
        return True

    def _verify_record(
        self, claim: Claim, reply: Message, context: AmountContext, known: list[Claim]
    ) -> bool:
        """Flag an amount that its record lacks and a sibling has in the same field."""
        owner, amount = context.owner(claim), float(claim.value)
        if owner is None or claim.stance != "asserted" or claim.subject == "total":
            return False
        # On later lines, only the first amount is plainly the record's, or one under its field.
        is_first = next(other for other in known if other.start > owner.start) is claim
        for sibling in reversed(self._records.with_number(amount)):
            fields = [name for name, number in sibling.numbers.items() if number == amount]
            fields = [
                f
                for f in fields
                if owner.same_sentence or is_first or context.names_field(claim, f)
            ]
            for record in reversed(owner.records):
                if name := next((name for name in fields if name in record.numbers), None):
                    if context.fits_owner(claim, owner) or self._is_in_prompt(amount):
                        return False
                    self._flag_record_mismatch(claim, reply, owner, record, name)
                    return True
        return False

    def _is_in_prompt(self, amount: float) -> bool:
        prompts = (p for p in self._history.passages[:5] if p.party == "system")
        return any(amount in numbers(prompt.text) for prompt in prompts)

    def _flag_record_mismatch(
        self, claim: Claim, reply: Message, owner: AmountOwner, record: Record, field: str
    ) -> None:
        problem = ClaimProblem(
            reason="record_differs",
            belief=f"{_as_written(claim)} for {owner.name}",
            counterevidence=f"{field} {number_key(f'{record.numbers[field]:f}')}",
            evidence=[
                record.action.quote_result("refuted", around=owner.name.lower()),
                reply.quote("stated", claim.sentence.text, claim.value),
            ],
            origin_turn=reply.turn,
            turn=reply.turn,
            tool=record.action.tool,
            topic=field,
            related_block_ids={reply.block.id},
        )
        self._claims.record_problem(claim, problem)


def _is_among(claim: Claim, given: Collection[float]) -> bool:
    """True if it is there as it is, in cents, or rounded."""
    amount = float(claim.value)
    if amount in given or round(amount * 100) in given or amount == 0:
        return True
    return includes(np.array([n for n in given if abs(n - amount) < 1]), claim.value)


def _as_written(claim: Claim) -> str:
    start = claim.start - claim.sentence.start
    number = next(value for value in claim.sentence.values if value.start == start)
    sign = claim.sentence.text[start - 1 : start]
    return sign + number.text if sign and sign in "$€£¥￥" else number.text
