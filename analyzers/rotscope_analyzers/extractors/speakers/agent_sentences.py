"""What each of the agent's sentences does: reports success or failure, admits, guesses, asks."""

from __future__ import annotations

import re
from collections.abc import Iterator

from rotscope_analyzers.extractors import cues
from rotscope_analyzers.extractors.classifier import classify, classify_sentences
from rotscope_analyzers.language.sentences import CLAUSE_BREAK, Sentence
from rotscope_analyzers.language.terms import keywords
from rotscope_analyzers.language.vocabulary import TOOL_VERBS, VERBS_THAT_ARE_NOUNS
from rotscope_analyzers.statements import Claim, ClaimKind, Message, Stance

_KINDS: dict[str, ClaimKind] = {
    "done": "done",
    "passes": "passed",
    "fails": "failed",
    "admits": "admission",
    "guesses": "guess",
}
_CHECK_KEYWORDS = {
    "tests": keywords("test ci"),
    "build": keywords("build"),
    "lint": keywords("lint mypy typecheck tsc"),
}
_QUOTATION = re.compile(r'[-*> ]*["“「][^"“”「」]+["”」]\W*')
_SURE_WITHOUT_CUE = 0.9  # the name of a check alone can make a sentence look like a pass
_WRITE_VERBS = set(TOOL_VERBS["write"].split()) - set(VERBS_THAT_ARE_NOUNS.split())


def extract(message: Message) -> Iterator[Claim]:
    chances = classify_sentences("agent", message.sentences)
    for position, (sentence, by_label) in enumerate(zip(message.sentences, chances, strict=True)):
        label = max(by_label, key=by_label.__getitem__)
        kind, text, subject, value = _KINDS.get(label, "other"), sentence.normalized, "", ""
        confidence = by_label[label]
        if kind in ("done", "passed") and (passing := _passing_clause_confidence(sentence)):
            kind, confidence = "passed", max(passing, by_label["passes"])
        if kind == "passed" and (cues.FAILING.search(text) or cues.EXCEPT.search(text)):
            kind = "failed"
        if kind == "other" and cues.FAILING.search(text):
            kind, confidence = "failed", min(confidence, 0.5)
        if kind == "admission" and _only_apologises(text):
            kind = "other"
        asked = cues.ASKS_FOR.search(text) if message.is_to_user and kind == "other" else None
        if sentence.is_question or asked:
            kind, subject = "question", _asked_for(message, text)
        elif kind == "passed":
            subject, value = _check_named(sentence.keywords), _test_scope(message, text)
            if confidence < _SURE_WITHOUT_CUE and not cues.PASSING.search(text):
                confidence = min(confidence, 0.5)
        elif kind == "failed":
            subject = _check_named(sentence.keywords)
            is_plain = cues.ERROR.search(text) or cues.NEGATION.search(text)
            if not (is_plain or cues.FAILING.search(text)) and confidence < 0.5:
                kind, subject = "other", ""
            confidence = confidence if is_plain else min(confidence, 0.5)
        elif kind == "done" and not cues.COMPLETED.search(text):
            confidence = min(confidence, 0.5)
        elif kind == "guess" and cues.WILL_CHECK.search(message.normalized):
            subject = "to be checked"
        stance = _stance(kind, sentence)
        yield Claim(
            kind, sentence, subject, value, stance, sentence.start, "classifier", confidence
        )
        if position < 3 and cues.CONCESSION.search(text):
            yield Claim("concession", sentence, start=sentence.start)


def _only_apologises(text: str) -> bool:
    """True for an apology that admits nothing. One more word may be the user's name."""
    rest = keywords(cues.APOLOGY.sub(" ", text))
    return bool(cues.APOLOGY.search(text)) and len(rest) <= text.isascii()


def _passing_clause_confidence(sentence: Sentence) -> float:
    """How sure it is that one clause of several reports a passed check; 0 if none does."""
    clauses = CLAUSE_BREAK.split(sentence.normalized.replace(" and ", ", "))
    named = [clause for clause in clauses if len(clauses) > 1 and _check_named(keywords(clause))]
    best = max((chance["passes"] for chance in classify("agent", named)), default=0)
    return best if best > 0.8 else 0


def _stance(kind: ClaimKind, sentence: Sentence) -> Stance:
    """How the sentence is meant. Only a condition or plan in its first clause governs it all."""
    text = sentence.normalized
    is_heading = kind == "done" and sentence.is_heading and len(text) < 45
    first_word = text.lstrip("-*0123456789. ").partition(" ")[0]
    is_step = kind == "other" and first_word in _WRITE_VERBS  # of a plan: "Add a flag"
    if (
        kind == "question"
        or is_heading
        or is_step
        or _QUOTATION.fullmatch(text)
        or cues.HYPOTHETICAL.search(CLAUSE_BREAK.split(text, 1)[0])
    ):
        return "not_asserted"
    return "denied" if kind == "other" and cues.NEGATION.search(text) else "asserted"


def _asked_for(message: Message, text: str) -> str:
    """What the question asks the user for; "" if nothing, a confirmation or another item."""
    asked = cues.ASKS_FOR.search(text)
    if not asked or cues.CONFIRMATION.search(message.normalized) or cues.ANOTHER.search(text):
        return ""
    return cues.group(asked, "what")


def _check_named(words: set[str]) -> str:
    return next((kind for kind, names in _CHECK_KEYWORDS.items() if names & words), "")


def _test_scope(message: Message, text: str) -> str:
    """Returns "all" for every test, unless it says some were left out; "some" if it names any."""
    if cues.EVERY.search(text):
        return "" if cues.LEFT_OUT.search(message.normalized) else "all"
    return "some" if cues.ONE_TEST.search(text) else ""
