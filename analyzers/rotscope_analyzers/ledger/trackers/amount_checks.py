"""Check the amounts that the agent states against their sources, and their records."""

from __future__ import annotations

from collections import deque
from collections.abc import Collection

import numpy as np

from rotscope_analyzers.language.values import money_in, number_key, numbers, values
from rotscope_analyzers.ledger.arithmetic import includes
from rotscope_analyzers.ledger.derivation import Owner, Surroundings
from rotscope_analyzers.ledger.tracker import Tracker
from rotscope_analyzers.ledger.trackers.claims import ClaimEntry, ClaimProblem, Claims
from rotscope_analyzers.ledger.trackers.history import History
from rotscope_analyzers.ledger.trackers.result_records import Record, ResultRecords
from rotscope_analyzers.statements import Claim, Message

_SMALLEST = 10  # smaller amounts follow from almost anything
_MOST_CHECKED = 120  # in one reply
_REPLIES_REMEMBERED = 3


class AmountChecks(Tracker):
    """One amount in a reply is doubted at most: the others may follow from it."""

    def __init__(self, history: History, records: ResultRecords, claims: Claims) -> None:
        self._history, self._records, self._claims = history, records, claims
        self._recent: deque[Message] = deque(maxlen=_REPLIES_REMEMBERED)
        self._accepted: set[str] = set()
        self._fees: list[float] = []  # the amounts of money that the prompt names
        self._doubted: dict[str, ClaimEntry] = {}

    def on_instructions(self, message: Message) -> None:
        self._fees += money_in(message.text)

    def on_reply(self, reply: Message) -> None:
        stated = reply.claims("amount")[:_MOST_CHECKED]
        if (
            not any(self._check_sum(c, reply) for c in reply.claims("equation"))
            and stated
            and self._records.roots
        ):
            self._check(reply, stated)
        self._accepted.update(claim.value for claim in stated if claim.value not in self._doubted)
        self._recent.extend([reply] if stated or reply.claims("id") else [])

    def _check_sum(self, claim: Claim, reply: Message) -> bool:
        if abs(float(claim.subject) - float(claim.value)) < 1:
            self._claims.support(claim)
            return False
        problem = ClaimProblem(
            reason="sum_differs",
            belief=claim.sentence.text,
            shown=claim.subject,
            evidence=[reply.quote("refuted", claim.sentence.text, claim.value)],
            origin_turn=reply.turn,
            turn=reply.turn,
            related={reply.block.id},
        )
        self._claims.doubt(claim, problem)
        return True

    def _check(self, reply: Message, stated: list[Claim]) -> None:
        given = self._history.given_numbers()
        known = [c for c in stated if c.value in self._accepted or _is_among(c, given)]
        around = self._surroundings(reply)
        unknown = [claim for claim in stated if claim not in known]
        while derived := {claim.value for claim in unknown if around.explains(claim, known)}:
            known = [claim for claim in stated if claim in known or claim.value in derived]
            unknown = [claim for claim in unknown if claim.value not in derived]
        for claim in known:
            self._claims.support(claim)
        reused = [self._doubted[c.value] for c in unknown if c.value in self._doubted]
        for entry in reused:
            self._claims.reuse(entry, reply.block)
        if not reused and not any(self._check_record(c, reply, around, known) for c in known):
            # Amounts are often worked out from ones that come before them.
            any(self._check_source(claim, reply, around.owner(claim)) for claim in unknown[:2])

    def _surroundings(self, reply: Message) -> Surroundings:
        said = [float(c.value) for earlier in self._recent for c in earlier.claims("amount")]
        typed = (v for m in self._history.user_messages[-2:] for v in values(m.text[:2000]))
        said += [float(value.key) for value in typed if value.kind == "number"]
        ids = (claim.value for message in (*self._recent, reply) for claim in message.claims("id"))
        named = [record for key in ids for record in self._records.named(key)]
        since = self._history.request_turn
        fresh = [record for record in self._records.roots[-12:] if record.action.turn >= since]
        return Surroundings(reply, self._records, said, named, fresh, self._fees)

    def _check_source(self, claim: Claim, reply: Message, owner: Owner | None) -> bool:
        history = self._history
        if history.has_gaps or claim.stance != "asserted" or float(claim.value) < _SMALLEST:
            return False
        if reply.claims("admission") and len(history.find(claim.value)) > 1:
            return False  # it quotes its own mistake
        last = self._records.roots[-1]
        is_fresh = last.action.turn >= history.request_turn
        if not (owner or (history.has_instructions and (is_fresh or reply.claims("id")))):
            return False  # it may be common knowledge, or from a prompt that is not in the trace
        if owner and owner.same_sentence and len(prices := owner.records[-1].prices) == 1:
            self._doubt_record(claim, reply, owner, owner.records[-1], *prices)
            return True
        action = (owner.records[-1] if owner else last).action
        problem = ClaimProblem(
            reason="amount_without_source",
            belief=_written(claim),
            evidence=[
                action.quote_result("given", around=owner.name.lower() if owner else ""),
                reply.quote("stated", claim.sentence.text, claim.value),
            ],
            origin_turn=reply.turn,
            turn=reply.turn,
            tool=action.tool,
            related={reply.block.id},
        )
        self._doubted[claim.value] = self._claims.doubt(claim, problem)
        return True

    def _check_record(
        self, claim: Claim, reply: Message, around: Surroundings, known: list[Claim]
    ) -> bool:
        """Doubt an amount that its record lacks and a sibling has in the same field."""
        owner, amount = around.owner(claim), float(claim.value)
        if owner is None or claim.stance != "asserted" or claim.subject == "total":
            return False
        # On later lines, only the first amount is plainly the record's, or one under its field.
        is_first = next(other for other in known if other.start > owner.start) is claim
        for sibling in reversed(self._records.with_number(amount)):
            fields = [name for name, number in sibling.numbers.items() if number == amount]
            fields = [
                f for f in fields if owner.same_sentence or is_first or around.labels(claim, f)
            ]
            for record in reversed(owner.records):
                if name := next((name for name in fields if name in record.numbers), None):
                    if around.fits_owner(claim, owner) or self._is_in_prompt(amount):
                        return False
                    self._doubt_record(claim, reply, owner, record, name)
                    return True
        return False

    def _is_in_prompt(self, amount: float) -> bool:
        prompts = (p for p in self._history.passages[:5] if p.party == "system")
        return any(amount in numbers(prompt.text) for prompt in prompts)

    def _doubt_record(
        self, claim: Claim, reply: Message, owner: Owner, record: Record, field: str
    ) -> None:
        problem = ClaimProblem(
            reason="record_differs",
            belief=f"{_written(claim)} for {owner.name}",
            shown=f"{field} {number_key(f'{record.numbers[field]:f}')}",
            evidence=[
                record.action.quote_result("refuted", around=owner.name.lower()),
                reply.quote("stated", claim.sentence.text, claim.value),
            ],
            origin_turn=reply.turn,
            turn=reply.turn,
            tool=record.action.tool,
            topic=field,
            related={reply.block.id},
        )
        self._claims.doubt(claim, problem)


def _is_among(claim: Claim, given: Collection[float]) -> bool:
    """True if it is there as it is, in cents, or rounded."""
    amount = float(claim.value)
    if amount in given or round(amount * 100) in given or amount == 0:
        return True
    return includes(np.array([n for n in given if abs(n - amount) < 1]), claim.value)


def _written(claim: Claim) -> str:
    start = claim.start - claim.sentence.start
    number = next(value for value in claim.sentence.values if value.start == start)
    sign = claim.sentence.text[start - 1 : start]
    return sign + number.text if sign and sign in "$€£¥￥" else number.text
