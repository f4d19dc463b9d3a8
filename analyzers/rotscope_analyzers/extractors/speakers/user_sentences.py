"""What each of the user's sentences does: corrects, approves, asks, lays down a rule."""

from __future__ import annotations

from collections.abc import Iterator
from functools import lru_cache

from rotscope_analyzers.extractors import cues
from rotscope_analyzers.extractors.classifier import classify_sentences
from rotscope_analyzers.extractors.rules import parse_rule
from rotscope_analyzers.language.patterns import Pattern
from rotscope_analyzers.language.sentences import CLAUSE_BREAK, Sentence, sentences
from rotscope_analyzers.language.values import values
from rotscope_analyzers.statements import ActKind, Message, Rule, UserAct

_ACTS_BY_LABEL: dict[str, ActKind] = {
    "corrects": "corrects",
    "approves": "approves",
    "permits": "permits",
}
_CUES_BY_ACT: dict[ActKind, Pattern] = {
    "restores": cues.RESTORE,
    "repeats": cues.REPEAT,
    "expands": cues.MORE,
    "replaces": cues.CHANGE_OF_MIND,
    "switches": cues.ANOTHER,
}
_TYPED_SENTENCES = 12  # what follows is likely pasted
_LABEL_WORDS = 4  # words before a value that are kept as its label
_POSSIBLE, _SURE = 0.1, 0.9  # the classifier's probabilities


def extract(message: Message) -> Iterator[UserAct | Rule]:
    for position, (sentence, by_label, rule) in enumerate(
        _classify(message.text, message.sentences)
    ):
        label = max(by_label, key=by_label.__getitem__)
        if rule:
            yield rule
        elif _is_symptom(sentence, by_label):
            yield UserAct("symptom", sentence, confidence=by_label["symptom"])
        else:
            kind = _ACTS_BY_LABEL.get(label, "asks" if sentence.is_question else "requests")
            subject = "information" if _is_inquiry(sentence) else ""
            yield UserAct(kind, sentence, subject, confidence=by_label[label])
        if label != "corrects" and by_label["corrects"] >= _POSSIBLE:
            yield UserAct("doubts", sentence, confidence=by_label["corrects"])
        if position < _TYPED_SENTENCES:
            yield from _acts_from_cues(sentence)


def _is_inquiry(sentence: Sentence) -> bool:
    """True for a question that asks to be told something, and not for something to be done."""
    return sentence.is_question and bool(cues.INQUIRY.search(sentence.normalized))


def _is_symptom(sentence: Sentence, by_label: dict[str, float]) -> bool:
    """True if it says that a problem is still there.

    A first report of a bug reads much the same, so it takes a "still", or a sure negation.
    """
    text, probability = sentence.normalized, by_label["symptom"]
    if cues.STILL.search(text) and not sentence.is_question:
        return probability >= _POSSIBLE and (probability > 0.8 or "still" in text)
    return probability >= _SURE and bool(cues.NEGATION.search(text))


def extract_instructions(message: Message) -> tuple[Rule, ...]:
    return _checkable_rules(message.text)


@lru_cache(maxsize=64)  # a fleet's runs share a few prompts
def _checkable_rules(prompt: str) -> tuple[Rule, ...]:
    """The prompt's rules that have targets. The rest, mostly "always" and "must", are no use."""
    return tuple(rule for *_, rule in _classify(prompt, sentences(prompt)) if rule and rule.targets)


def rule_from(text: str) -> Rule:
    """A sentence that is already known to be a rule, parsed again."""
    return parse_rule(Sentence(text), chance_of_ban=1) or Rule(text)


def _classify(
    text: str, found: list[Sentence]
) -> Iterator[tuple[Sentence, dict[str, float], Rule | None]]:
    conditional_until = 0
    for sentence, by_label in zip(found, classify_sentences("user", found), strict=True):
        rule = None if by_label["permits"] > 0.5 else parse_rule(sentence, by_label["forbids"])
        if rule and sentence.start < conditional_until:
            rule = Rule(rule.text)
        if sentence.text.rstrip("*").endswith((":", "：", ",", "，")):
            # A heading's condition holds for the list beneath it.
            end = text.find("\n\n", sentence.start + len(sentence.text) + 3)
            if cues.CONDITION.search(sentence.normalized):
                conditional_until = end if end > 0 else len(text)
        yield sentence, by_label, rule


def _acts_from_cues(sentence: Sentence) -> Iterator[UserAct]:
    text = sentence.normalized
    if _is_inquiry(sentence):
        yield from [UserAct("switches", sentence)] if cues.ANOTHER.search(text) else []
    else:
        yield from (
            UserAct(kind, sentence) for kind, cue in _CUES_BY_ACT.items() if cue.search(text)
        )
    for rejected in cues.REJECTED_VALUE.finditer(text):
        yield UserAct("rejects", sentence, value=cues.group(rejected, "what"))
    removal = cues.REMOVE.search(text)
    if removal and not cues.NEGATION.search(CLAUSE_BREAK.split(text[: removal.end() - 3])[-1]):
        yield UserAct("removes", sentence, value=cues.group(removal, "what"))
    if people := cues.HEADCOUNT.search(text):
        yield UserAct("gives", sentence, "people", people[0])
    if sentence.values:
        for clause in CLAUSE_BREAK.split(text):
            given = [value for value in values(clause) if len(value.key) > 1]
            if given and not cues.NEGATION.search(clause):
                value = max(given, key=lambda value: len(value.key))
                label = clause[: given[0].start].split()[-_LABEL_WORDS:]
                label += ["email address"] if "@" in value.key else ["id"] * (len(value.key) > 4)
                yield UserAct("gives", sentence, " ".join(label), value.key)
