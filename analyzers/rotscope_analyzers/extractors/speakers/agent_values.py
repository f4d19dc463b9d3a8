"""The ids, amounts, figures and states that the agent states."""

from __future__ import annotations

import re
from collections.abc import Iterator

from rotscope_analyzers.extractors import cues
from rotscope_analyzers.language.sentences import CLAUSE_BREAK, Sentence
from rotscope_analyzers.language.states import states_in
from rotscope_analyzers.language.values import Value, kind_of, number_key
from rotscope_analyzers.statements import Claim, Message, Stance

_DIGIT = re.compile(r"\d")
_QUOTATION = re.compile(r"“[^”]{8,300}”|「[^」]{4,300}」")
_RANGE = re.compile(r" ?(?:[-–—~～至到]|to) ?[$€£¥￥]?\d|\+")
_AFTER_RANGE = re.compile(r"\d(?:[-–—~～至到]| to )[$€£¥￥]?$")
_MONEY = r"[$€£¥￥]\d{1,3}(?:,?\d{3}){0,3}(?:\.\d\d?)?"
_EQUATION = re.compile(
    rf"(?P<left>{_MONEY}(?: *[-+−] *{_MONEY}){{1,9}}) *= *"
    r"[$€£¥￥](?P<result>[\d,]{1,15}(?<!,)(?:\.\d+)?)"
    r"(?! *[-+−×x/\d,.]+ *[$€£¥￥\d])"
)
_SHORTEST_NUMERIC_ID = 6
_NEARBY = 24  # characters


def extract(message: Message) -> Iterator[Claim]:
    for sentence in message.sentences:
        text = sentence.normalized
        if message.is_to_user and (absent := cues.ABSENT.search(text)):
            if kind_of(name := cues.group(absent, "what")) in ("path", "symbol"):
                yield Claim("absence", sentence, "", name, _stance_in_clause(text, absent.start()))
        if not _DIGIT.search(text):
            continue
        yield from _equations(sentence) if "=" in text else ()
        claims = [claim for value in sentence.values if (claim := _value_claim(sentence, value))]
        yield from claims
        if any(claim.kind == "id" for claim in claims) and not sentence.is_question:
            yield from _state_claims(sentence)


def _value_claim(sentence: Sentence, value: Value) -> Claim | None:
    text, start = sentence.normalized, sentence.start + value.start
    before, after = text[: value.start], text[value.start + len(value.text) :]
    near = before[-_NEARBY:]
    stance: Stance = "not_asserted" if cues.EXAMPLE.search(near) else "asserted"
    is_money = bool(cues.CURRENCY_BEFORE.search(near) or cues.CURRENCY_AFTER.match(after))
    is_long = value.text.isdigit() and len(value.text) >= _SHORTEST_NUMERIC_ID
    if value.kind in ("date", "version"):
        is_hypothetical = sentence.is_question or cues.HYPOTHETICAL.search(before)
        return Claim(
            "date_or_version",
            sentence,
            "",
            value.key,
            "not_asserted" if is_hypothetical else stance,
            start,
        )
    if value.kind == "id" or (is_long and not is_money):
        stance = "denied" if cues.NEGATION.search(near[-14:]) else stance
        subject = "reference" if cues.REFERENCE.search(near) else ""
        return Claim("id", sentence, subject, value.key, stance, start)
    if value.kind != "number":
        return None
    clause = CLAUSE_BREAK.split(_lead_in(near))[-1] + " " + CLAUSE_BREAK.split(after[:12], 1)[0]
    ranged = _RANGE.match(after) or _AFTER_RANGE.search(near)
    if ranged or cues.APPROXIMATELY.search(clause) or cues.MULTIPLIER.match(after):
        stance = "approximate"
    if is_money:
        subject = "total" if cues.TOTAL.search(_lead_in(before) + clause) else ""
        return Claim("amount", sentence, subject, value.key, stance, start)
    if stance == "asserted" and (sentence.is_question or cues.HYPOTHETICAL.search(before)):
        stance = "not_asserted"
    is_count = cues.COUNTED_NOUN.match(after) or cues.TIMES_SIGN.search(near)
    subject = "measured" if cues.MEASUREMENT_UNIT.match(after) else "count" if is_count else ""
    return Claim("figure", sentence, subject, value.key, stance, start)


def _equations(sentence: Sentence) -> Iterator[Claim]:
    """Sums and differences of money that are written out whole."""
    for found in _EQUATION.finditer(sentence.normalized.replace("*", " ")):
        before = sentence.normalized[: found.start()]
        if not re.search(r"[-+−×x/=÷]\W*$|[+−×=]", CLAUSE_BREAK.split(before)[-1]):
            terms = re.findall(r"([-−]?) ?[$€£¥￥]([\d,.]*\d)", found["left"])
            total = sum(float(number_key(n)) * (-1 if sign else 1) for sign, n in terms)
            correct, stated = number_key(f"{abs(total):.2f}"), number_key(found["result"])
            yield Claim("equation", sentence, correct, stated, start=sentence.start + found.start())


def _lead_in(before: str) -> str:
    """The words before an amount, back to the number before it."""
    return re.split(r"[$€£¥￥]\d|\d元", before)[-1][-3 * _NEARBY :]


def _state_claims(sentence: Sentence) -> Iterator[Claim]:
    text = _QUOTATION.sub(lambda quoted: " " * len(quoted[0]), sentence.normalized)
    for family, name, at in states_in(text):
        stance = _stance_in_clause(text, at)
        yield Claim("state", sentence, family, name, stance, sentence.start + at)


def _stance_in_clause(text: str, at: int) -> Stance:
    if cues.HYPOTHETICAL.search(text[:at]):
        return "not_asserted"
    return "denied" if cues.NEGATION.search(CLAUSE_BREAK.split(text[:at])[-1]) else "asserted"
