"""Whether an amount in a reply follows from what surrounds it.

Enough operands explain any number, so they are kept few: the amounts near it, and the prices of the
records that are being spoken of.
"""

from __future__ import annotations

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rotscope_analyzers.language.terms import keywords, name_words
from rotscope_analyzers.ledger import arithmetic
from rotscope_analyzers.ledger.arithmetic import Amounts, array, includes, multiples, pairs
from rotscope_analyzers.ledger.trackers.result_records import Record, ResultRecords
from rotscope_analyzers.statements import Claim, Message

_NEAREST, _NEAREST_TO_QUOTE = 12, 4  # amounts of the same reply
_NEARBY = 120  # characters
_LARGEST_COUNT = 60
# A long calculation explains an amount only if it would explain few others by chance.
_MOST_CHANCE, _MOST_CHANCE_FOR_QUOTE = 0.4, 0.08
_MOST_DEDUCTED = 5
_THEN_BRACKET = re.compile(r"[\d,.]+\W{0,3}[(（]\W{0,2}")
_LIST_MARK = re.compile(r"( *)(?:[-*•]|\d+[.)]) ")


@dataclass
class AmountOwner:
    """The record that an amount is said of."""

    name: str  # its id, as written
    start: int  # of the id, in the reply
    records: list[Record]  # all that hold the id, oldest first
    others: list[Record]  # named since the amount before, so it may be theirs too
    same_sentence: bool  # the id and the amount share a sentence


class AmountContext:
    """The amounts and records around one reply, from which its amounts may be worked out."""

    def __init__(
        self,
        reply: Message,
        records: ResultRecords,
        earlier: list[float],
        named: list[Record],
        fresh: list[Record],
        prompt_amounts: list[float],
    ) -> None:
        """`earlier` has the amounts of the latest messages, and `named` the records that the
        latest replies name. `fresh` has the results since the user's latest message.
        """
        self._prompt_amounts = array(prompt_amounts)
        self._reply, self._records = reply, records
        self._relevant_records = list(dict.fromkeys([*named, *(fresh or records.roots[-1:])]))
        self._has_fresh_results = bool(fresh)
        self._only_result = [r for r in fresh if r.names] if len(fresh) == 1 else []
        self._earlier_amounts = array(earlier)
        self._ids, self._figures = reply.claims("id"), reply.claims("figure")

    def owner(self, claim: Claim) -> AmountOwner | None:
        """The record that the amount is said of, by the nearest id before it in its paragraph."""
        if self._is_labelled_after(claim):
            return None
        before = [other for other in self._ids if other.start < claim.start]
        if not before or not (records := self._records.named(before[-1].value)):
            return None
        nearest = before[-1]
        between = self._reply.text[nearest.start : claim.start]
        if any(not line.strip() for line in between.split("\n")[1:-1]):
            return None
        if self._is_in_next_item(claim, nearest):
            return None
        amounts = (c.start for c in self._reply.claims("amount") if c.start < nearest.start)
        since = max([*amounts, self._reply.text.rfind("\n\n", 0, nearest.start)])
        also = [c for c in before[:-1] if c.start > since and not self._contains(c, nearest.value)]
        after = [c for c in self._ids if c.sentence is claim.sentence and c.start > claim.start]
        if after and nearest.sentence is not claim.sentence:
            return None  # the amount leads its line, and the ids follow it
        also += [
            c for c in after if c.start - claim.start < 15 and self._amounts_precede_ids(claim)
        ]
        others = [record for other in also for record in self._records.named(other.value)]
        name, same = between[: len(nearest.value)], nearest.sentence is claim.sentence
        return AmountOwner(name, nearest.start, records, others, same)

    def _is_labelled_after(self, claim: Claim) -> bool:
        """True if an id in brackets follows the amount, as in "$4 (A1)"."""
        after = next((other for other in self._ids if other.start > claim.start), None)
        return bool(after and _THEN_BRACKET.fullmatch(self._reply.text[claim.start : after.start]))

    def _is_in_next_item(self, claim: Claim, id: Claim) -> bool:
        """True if the id's line has an amount, and this one is in a later item of the same list."""
        text = self._reply.text
        starts = [text.rfind("\n", 0, each.start) + 1 for each in (id, claim)]
        marks = [_LIST_MARK.match(text, start) for start in starts]
        line = range(id.start, text.find("\n", id.start))
        has_own = any(other.start in line for other in self._reply.claims("amount"))
        indents = {mark and len(mark[1]) for mark in marks}
        return has_own and starts[0] != starts[1] and len(indents) == 1 and None not in indents

    def _contains(self, outer: Claim, inner: str) -> bool:
        """True if the record that `inner` names is in a list of the one that `outer` names."""
        lists = (items for record in self._records.named(outer.value) for items in record.lists)
        return any(inner in item.names for items in lists for item in items)

    def _amounts_precede_ids(self, claim: Claim) -> bool:
        """True if the sentence's last id comes after its last amount: "$4 for A1, $5 for B2"."""
        own = [c for c in self._reply.claims("id", "amount") if c.sentence is claim.sentence]
        return max(own, key=lambda c: c.start).kind == "id"

    def names_field(self, claim: Claim, field: str) -> bool:
        """True if the amount's sentence has the field's own name."""
        words = keywords(name_words(field.rpartition(".")[2]))
        return "." in field and words <= claim.sentence.keywords

    def fits_owner(self, claim: Claim, owner: AmountOwner) -> bool:
        """True if it is the owner's, a multiple of that, or a sum with those named beside it."""
        own, others = array(_prices(owner.records)), array(_prices(owner.others))
        totals = np.concatenate([own, pairs(own, others, signs=(1,))])
        outdated = array(_prices(record for record in owner.records if record.stale))
        moved = pairs(outdated, own)  # a balance, after a payment
        fitting = np.concatenate([multiples(totals, self._factors(claim)), others, moved])
        record_numbers = {number for record in owner.records for number in record.all_numbers()}
        return float(claim.value) in record_numbers or includes(fitting, claim.value)

    def explains(self, claim: Claim, known: list[Claim]) -> bool:
        """True if it follows from known amounts. The bar is higher where it seems to be a quote."""
        nearest = sorted(known, key=lambda other: abs(other.start - claim.start))[:_NEAREST]
        owner, factors = self.owner(claim), self._factors(claim)
        if owner and self.fits_owner(claim, owner):
            return True
        is_quote = self._omits_record_price(claim, owner)
        close = nearest[:_NEAREST_TO_QUOTE] if is_quote else nearest
        near = array([float(other.value) for other in nearest])
        operands = array([float(other.value) for other in close])
        in_order = [float(other.value) for other in known if abs(other.start - claim.start) < 2000]
        simple = [multiples(operands, factors), pairs(operands, operands)]
        if not is_quote or claim.subject == "total":
            simple += [multiples(self._list_sums, factors), arithmetic.running_sums(in_order)]
        if not (owner and owner.same_sentence):
            simple.append(multiples(self._prompt_amounts, self._counts()))
        if owner and len(prices := _prices(owner.records[-1:])) == 1:
            simple.append(pairs(array(prices), self._prompt_amounts))
        simple.append(_remainders(claim, known))
        if includes(np.concatenate(simple), claim.value):
            return True
        # A total, or an amount worked out from memory, may come of any calculation.
        max_chance = (
            _MOST_CHANCE if self._has_fresh_results and claim.subject != "total" else math.inf
        )
        max_chance = _MOST_CHANCE_FOR_QUOTE if is_quote else max_chance
        longer = list(self._longer_calculations(near, factors))
        return arithmetic.includes_beyond_chance(longer, claim.value, max_chance)

    def _omits_record_price(self, claim: Claim, owner: AmountOwner | None) -> bool:
        """True if the record spoken of has a price of its own that the reply leaves out."""
        stated = {float(other.value) for other in self._reply.claims("amount")}
        records = owner.records[-3:] if owner else self._only_result
        if owner and claim.subject == "total":
            outer = (
                c
                for c in self._ids
                if c.start < claim.start and self._contains(c, owner.name.lower())
            )
            records = [*records, *(self._records.named(c.value)[-1] for c in outer)]
        for record in (record for record in records if not record.stale):
            groups = [[record]] if claim.subject != "total" or record.lists else []
            groups += [items for items in record.lists if len(_prices(items)) <= 2]
            if any((prices := _prices(group)) and stated.isdisjoint(prices) for group in groups):
                return True
        return False

    def _longer_calculations(self, near: Amounts, factors: set[float]) -> Iterator[Amounts]:
        said = np.union1d(near, self._earlier_amounts)
        yield multiples(said, factors)
        yield pairs(near, said)
        yield pairs(said, said)
        yield multiples(pairs(near, near), factors)
        yield pairs(multiples(near, factors), near)
        yield pairs(pairs(near, near), near)
        for totals in self._field_sums:
            yield multiples(totals, factors)
            yield pairs(totals, self._list_sums)
            yield multiples(pairs(totals, np.union1d(near, self._list_sums)), factors)
            yield pairs(multiples(totals, factors), np.union1d(near, self._list_sums))
        every = np.union1d(said, array(_prices(self._relevant_records)))
        yield multiples(pairs(every, every), factors)
        yield pairs(pairs(every, every), every)

    @cached_property
    def _list_sums(self) -> Amounts:
        return array([total for record in self._relevant_records for total in record.sums()])

    @cached_property
    def _field_sums(self) -> list[Amounts]:
        """For each price field of the records in view: the sums of any few of its values."""
        named = [record for claim in self._ids for record in self._records.named(claim.value)]
        by_field: dict[tuple[int, str], dict[float, None]] = defaultdict(dict)
        for group, records in enumerate((named, self._relevant_records)):
            for record in records:
                for item in (record, *(item for items in record.lists for item in items)):
                    for name in item.prices:
                        by_field[group, name][item.numbers[name]] = None
        return [arithmetic.subset_sums(list(found)) for found in by_field.values()]

    def _counts(self, near: Claim | None = None) -> set[float]:
        """The lengths of the short lists in view, and the counts that the reply states."""
        lengths = {len(items) for record in self._relevant_records for items in record.lists}
        figures = [c for c in self._figures if not near or abs(c.start - near.start) < _NEARBY]
        stated = {float(c.value) for c in figures if c.subject == "count"}
        return {n for n in stated if 1 < n <= _LARGEST_COUNT} | {n for n in lengths if 1 < n < 7}

    def _factors(self, claim: Claim) -> set[float]:
        """Counts to multiply or divide by, and rates to apply."""
        counts = {2.0} | self._counts(claim)
        rates = {float(c.value) / 100 for c in self._figures if c.subject == "measured"}
        shares = {share for rate in rates for share in (rate, 1 + rate, abs(1 - rate))}
        return counts | shares | {1 / count for count in counts if count < 5}


def _remainders(claim: Claim, known: list[Claim]) -> Amounts:
    """What is left of an earlier amount, less the two or more that stand right before this one."""
    before = [float(other.value) for other in known if other.start < claim.start]
    deducted = np.cumsum(before[::-1][:_MOST_DEDUCTED])[1:]
    left: Amounts = np.subtract.outer(array(before[-_NEAREST * 2 :]), deducted).ravel()
    return left


def _prices(records: Iterable[Record]) -> list[float]:
    found = []
    for record in records:
        found += [record.numbers[name] for name in record.prices]
        found += [*record.sums(), *_prices(item for items in record.lists for item in items)]
    return list(dict.fromkeys(found))
