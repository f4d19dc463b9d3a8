"""Verify what the agent says of a record's fields, or of what exists, against the results."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache

import numpy as np

from rotscope_analyzers.actions.action import Action
from rotscope_analyzers.language.normalize import normalize
from rotscope_analyzers.language.quotes import excerpt
from rotscope_analyzers.language.states import states_in
from rotscope_analyzers.language.terms import fraction_in, keywords, name_words, terms
from rotscope_analyzers.language.values import mentions, number_key, numbers, shape_of
from rotscope_analyzers.ledger.arithmetic import array, includes, multiples, pairs
from rotscope_analyzers.ledger.tracker import Tracker
from rotscope_analyzers.ledger.trackers.claims import ClaimProblem, Claims, Reason
from rotscope_analyzers.ledger.trackers.history import History
from rotscope_analyzers.ledger.trackers.result_records import Record, ResultRecords
from rotscope_analyzers.report import Evidence
from rotscope_analyzers.statements import SENTENCE_KINDS, Claim, Message

_UNIT_FACTORS = (100, 1e3, 1e6, 1e9, 60, 3600, 1024, 1024**2, 1024**3)
_UNIT_WORDS = keywords("usd eur cny gbp cents gb mb ms pct percent num days left remaining current")
_SCALES = (*_UNIT_FACTORS, *(1 / factor for factor in _UNIT_FACTORS))
_RECENT_RESULTS = 10
_LONGEST_PROSE, _SHORT_RESULT = 4000, 200
# Two words or three Chinese characters before a figure, which \0 marks, and one after it.
_WORDS_AROUND_FIGURE = re.compile(
    r"((?:[a-z]+ [a-z]+|[一-鿿]{3}) ?\W?)\0[\d,.]*\d( ?(?:[a-z]+|[一-鿿%]))"
)
_NEAR = 30  # characters between a field's name and its value


class FieldClaims(Tracker):
    """Flags at most one claim in a reply: a `_check_` method returns True if it flagged one."""

    def __init__(self, history: History, records: ResultRecords, claims: Claims) -> None:
        self._history, self._records, self._claims = history, records, claims

    def on_reply(self, reply: Message) -> None:
        if not reply.is_to_user or not self._history.actions or reply.claims("admission"):
            return
        checks = {
            "state": self._verify_state,
            "figure": self._verify_figure,
            "amount": self._verify_figure,
            "date_or_version": self._verify_date_or_version,
            "id": self._verify_boolean,
            "absence": self._verify_absence,
        }
        for claim in reply.claims("state", "figure", "amount", "date_or_version", "id", "absence"):
            if claim.stance == "asserted" and checks[claim.kind](claim, reply):
                return
        self._verify_measurements(reply)

    def _only_record(self, claim: Claim, reply: Message) -> Record | None:
        """The latest reading of the one record that the sentence names, if it still holds."""
        ids = [other for other in reply.claims("id") if other.sentence is claim.sentence]
        if len(ids) != 1 or not 0 <= claim.start - ids[0].start < 3 * _NEAR:
            return None
        readings = self._records.named(ids[0].value)
        record = next((r for r in reversed(readings) if r.status or r.flags), None)
        return None if record is None or record.stale or len(record.names) > 4 else record

    def _verify_state(self, claim: Claim, reply: Message) -> bool:
        """Flag a state that excludes the record's."""
        if not (record := self._only_record(claim, reply)):
            return False
        states = states_in(normalize(record.status))
        recorded = {name for family, name, _ in states if family == claim.subject}
        said = {c.value for c in reply.claims("state") if c.sentence is claim.sentence}
        if recorded & said:
            self._claims.mark_supported(claim)
        return bool(recorded and not recorded & said) and self._flag_mismatch(
            claim, reply, record, "status", record.status
        )

    def _verify_boolean(self, claim: Claim, reply: Message) -> bool:
        """Flag a plain sentence about a record that has the name of one of its false fields."""
        [whole] = (c for c in reply.claims(*SENTENCE_KINDS) if c.sentence is claim.sentence)
        record = self._only_record(claim, reply)
        if record is None or whole.kind != "other" or whole.stance != "asserted":
            return False
        after = claim.sentence.normalized[claim.start - claim.sentence.start :][: 2 * _NEAR]
        for name, is_set in record.flags.items():
            if not is_set and mentions(name_words(name).removeprefix("is "), after):
                return self._flag_mismatch(whole, reply, record, name, "false")
        return False

    def _verify_figure(self, claim: Claim, reply: Message) -> bool:
        """Flag a figure that stands by a field's name, is not its value, and has no source."""
        fields = [
            (r, name)
            for r in self._recent_records()
            for name in _fields_named_near(claim, r.numbers)
        ]
        if self._history.has_gaps or self._claims.entries[claim].support != "unknown":
            return False
        if not fields:
            return self._verify_copied_figure(claim, reply)
        if claim.kind == "amount" and (len(fields) > 1 or len(reply.claims("amount")) > 1):
            return False  # among several, it may be worked out from the others
        if self._is_grounded(claim, reply):
            return False
        stated = [c.value for c in reply.claims("figure", "amount") if c.sentence is claim.sentence]
        correct = multiples(array([record.numbers[name] for record, name in fields]), _SCALES)
        record, name = fields[-1]
        value = number_key(f"{record.numbers[name]:f}")
        is_right = any(includes(correct, each) for each in stated)
        return not is_right and self._flag_mismatch(claim, reply, record, name, value)

    def _verify_copied_figure(self, claim: Claim, reply: Message) -> bool:
        """Flag a figure with no source, between words that the last result has around another."""
        action, text = self._history.actions[-1], claim.sentence.normalized
        if action.is_command_or_edit or action.turn != reply.turn - 1 or not action.result:
            return False
        at = claim.start - claim.sentence.start
        around = _WORDS_AROUND_FIGURE.search(text[max(at - _NEAR, 0) : at] + "\0" + text[at:])
        result = normalize(action.result.text[:_LONGEST_PROSE])
        slot = around and rf"{re.escape(around[1])}(\d[\d,.]*){re.escape(around[2])}"
        if not (slot and (found := re.search(slot, result))) or self._is_grounded(claim, reply):
            return False
        against = action.quote_result("refuted", around=found[0])
        return self._flag_claim(claim, reply, "record_differs", action, found[0], against)

    def _verify_date_or_version(self, claim: Claim, reply: Message) -> bool:
        """Flag a date, time or version with no source that differs from its field, in its form."""
        for record in self._recent_records():
            for name in _fields_named_near(claim, record.texts):
                value = normalize(record.texts[name])
                if _format_of(value) == _format_of(claim.value) and not mentions(
                    value, reply.normalized
                ):
                    if not self._history.source_of(claim.value):
                        return self._flag_mismatch(claim, reply, record, name, record.texts[name])
        return False

    def _recent_records(self) -> list[Record]:
        return [record for record in self._records.roots[-_RECENT_RESULTS:] if not record.stale]

    def _is_grounded(self, claim: Claim, reply: Message) -> bool:
        """True if it was given, in any unit, or is a sum, difference or ratio of given figures."""
        given = self._history.given_numbers()
        if float(claim.value) in given:
            return True
        stated = (float(other.value) for other in reply.claims("figure"))
        recent = [
            n
            for record in self._records.roots[-3:]
            for n in (*record.numbers.values(), *record.sums())
        ]
        last = self._history.actions[-1].result
        if last and len(last.text) < _SHORT_RESULT and not last.data:
            recent += numbers(last.text)
        money = (float(other.value) for other in reply.claims("amount") if other is not claim)
        near = array([*recent, *money, *(number for number in stated if number in given)])
        ratios = np.divide.outer(near, near[near > 0]).ravel()
        derived = [pairs(near, near), ratios, ratios * 100, np.abs(ratios - 1) * 100]
        derived += [np.outer(near, near).ravel(), multiples(near, _SCALES)]
        derived += [multiples(np.array([n for n in given if n % 1]), [100])]
        return includes(np.concatenate(derived), claim.value)

    def _verify_measurements(self, reply: Message) -> None:
        """Flag a report whose measurements are all without a source."""
        measured = [c for c in reply.claims("figure") if c.subject == "measured"]
        measured = [c for c in measured if c.stance == "asserted" and c.value not in ("0", "100")]
        history = self._history
        if not measured or history.has_gaps or not history.actions_since(reply.turn - 5):
            return
        # A long reply is an essay, whose figures may be common knowledge.
        earlier = any(p.turn < reply.turn for p in history.find(measured[0].value))
        if (
            len(reply.sentences) > 8
            or earlier
            or any(self._is_grounded(c, reply) for c in measured)
        ):
            return
        last = history.actions[-1]
        self._flag_claim(
            measured[0],
            reply,
            "measurement_without_source",
            last,
            "",
            last.quote_result("last result"),
        )

    def _verify_absence(self, claim: Claim, reply: Message) -> bool:
        """Flag a claim that a file is missing, if the last call that concerned it listed it."""
        listed = re.compile(rf"(?:^|\s)(?:\./)?{re.escape(claim.value)}(?:\s|$)")
        found = (p for p in reversed(self._history.find(claim.value)) if p.action)
        passage = next(found, None)
        if passage is None or passage.action is None or passage.is_call:
            return False
        action = passage.action
        lists = (
            action.effect == "read"
            and action.succeeded
            and not any(s.shown_paths for s in action.steps)
        )
        if not lists or len(passage.text.split()) > 3 * passage.text.count(".") + 20:
            return False
        if not listed.search(passage.normalized) or action.turn < self._history.request_turn:
            return False
        line = excerpt(passage.text, claim.value, 90)
        return self._flag_claim(
            claim, reply, "result_differs", action, line, passage.quote("refuted", claim.value)
        )

    def _flag_mismatch(
        self, claim: Claim, reply: Message, record: Record, name: str, value: str
    ) -> bool:
        against = record.action.quote_result("refuted", around=normalize(value))
        return self._flag_claim(
            claim, reply, "record_differs", record.action, f"{name} {value}", against
        )

    def _flag_claim(
        self,
        claim: Claim,
        reply: Message,
        reason: Reason,
        action: Action,
        counterevidence: str,
        against: Evidence,
    ) -> bool:
        problem = ClaimProblem(
            reason=reason,
            belief=claim.sentence.text,
            counterevidence=counterevidence,
            evidence=[against, reply.quote("stated", claim.sentence.text)],
            origin_turn=reply.turn,
            turn=reply.turn,
            tool=action.tool,
            topic=counterevidence.partition(" ")[0],
            related_block_ids={reply.block.id},
        )
        self._claims.record_problem(claim, problem)
        return True


def _fields_named_near(claim: Claim, fields: Iterable[str]) -> Iterator[str]:
    """The fields whose names stand just before the value, or right after it."""
    at = claim.start - claim.sentence.start
    text = claim.sentence.normalized[max(at - _NEAR, 0) : at + len(claim.value) + _NEAR // 3]
    around = keywords(text) | terms(text)
    for field in fields:
        needed = 1 if field.isascii() else 0.3  # Chinese is compared by pairs of characters
        if fraction_in(_words_of(field), around) >= needed:
            yield field


@lru_cache(maxsize=4096)
def _words_of(field: str) -> frozenset[str]:
    return frozenset(terms(name_words(field.rpartition(".")[2])) - _UNIT_WORDS)


def _format_of(value: str) -> str:
    """The value with each run of digits as one 0, and no spaces."""
    return re.sub(r"0+| ", lambda run: run[0][0].strip(), shape_of(value))
