"""What a brief and the advice need of a user's message: what was typed, and how it is meant."""

from __future__ import annotations

import re
from collections.abc import Iterable, Set

from rotscope_analyzers.extractors.cues import (
    ALWAYS,
    ASK_FIRST,
    AT_MOST,
    FORBID,
    ONE_BEFORE_ANOTHER,
    READ_ONLY,
    USE_INSTEAD_OF,
    _cue,
)
from rotscope_analyzers.language.normalize import normalize
from rotscope_analyzers.language.sentences import sentences
from rotscope_analyzers.language.terms import fraction_in, terms
from rotscope_analyzers.statements import ActKind, Message

_NEW_SUBJECT = _cue(
    r"(?:new|different|separate|unrelated) (?:task|topic|subject|question)\s?[:,.-]|unrelated[:,]"
    r"|(?:chang|switch)\w* (?:the )?(?:topics?|subject|gears)|on (?:a different|another) note"
    r"|next task|something (?:completely|totally|entirely) (?:different|else)|now for something",
    r"换个(?:话题|任务|问题)|(?:新的?|另一个|下一个)(?:任务|话题)[:：，,。]|题外话",
)
_REFERS_BACK = _cue(
    r"it|its|this|that|these|those|they|them|above|again|also|too|still|same|instead|but|so"
    r"|back|we|you (?:said|did|just)|your|the (?:other|last|latest|previous)",
    r"这|那|它|上面|刚|还|也|再|继续|同样|但|为什么|然后",
)
_POLITE_REQUEST = _cue(r"(?:can|could|would|will) (?:you|we)|please", r"请|能不能|可以|帮我")
_STATEMENT_OPENING = _cue(
    r"(?:(?:but|and|so|also) )*(?:it|its|the|this|that|these|those|there|they|he|she"
    r"|i'm|i (?:am|was|have|think)|my"
    r"|(?:can|could|would) (?:you|we)|you (?:could|did|were|have)\w*)",
    r"它|他|她|目前|现在",
)
_OBLIGES = _cue(r"must|should|shall|ha(?:s|ve) to|needs? to|required|off.limits", r"必须|应该|要")
_QUESTION_OPENING = _cue(r"(?:should|must|could|would)(?:n't| (?:we|i|it|you|the))", "是不是")
_RULE_FORMS = (ASK_FIRST, AT_MOST, ONE_BEFORE_ANOTHER, USE_INSTEAD_OF, READ_ONLY)
_DECISIONS: tuple[ActKind, ...] = ("approves", "corrects", "permits", "rejects", "removes")
_PRONOUN = _cue(
    r"it|them|(?:those|these|this|that)(?= (?:change|part|one|unless|until|without|again)|\W*$)",
    r"它",
)
_THANKS = _cue(r"(?:\w+, )?(?:thanks?|thx|cheers)", r"(?:好的?[，,])?(?:谢谢|多谢|感谢)")
_CONSENTS = _cue(r"yes|yeah|please|go|do|now|but|and", r"请|继续|再")
_PASTED = re.compile(r"```.*?(?:```|\Z)|\"\"\".*?(?:\"\"\"|\Z)|^(?:>[^\n]*\n?)+", re.S | re.M)
_HEADING = re.compile(r"^#{1,4} \S", re.M)
_CODE = re.compile(r"(?<!:)//|[{};]$| :?= |^\W*\"[\w.]+\":")
_OPTION_LIST = re.compile(r"[?？] (?:1|[aA])[.)] ")
_PICKS_OPTION = re.compile(r"^\W*(?:\d|[A-D])[.),]|(?:options?|方案|选项) ?#?[\dA-D]\b", re.I)
_LONGEST_TYPED = 600  # characters; a later message that is longer is likely pasted
_OPTION_LIST_LENGTH = 600  # characters
_OPENING_LENGTH = 80  # characters in which a change of subject is announced
_VERB_TERMS = 2  # with more before a pronoun, the sentence names its object itself
_FEWEST_TERMS = 6  # in a request that opens a new task
_MOST_TYPED_SENTENCES = 6
_MOST_KNOWN_SHARE = 0.34  # of a new task's terms, that came up before


def new_task_turns(messages: Iterable[Message]) -> set[int]:
    """The turns at which the user, once the agent had finished, turned to something else."""
    turns, is_finished = set(), False
    earlier_terms: set[str] = set()
    for message in messages:
        if message.speaker == "user" and is_finished and _opens_new_task(message, earlier_terms):
            turns.add(message.turn)
        if message.speaker != "system":
            earlier_terms |= message.terms
            is_finished = message.is_to_user
    return turns


def _opens_new_task(request: Message, earlier_terms: Set[str]) -> bool:
    """True if it says so, or refers to nothing earlier and is nearly all in new words."""
    if _NEW_SUBJECT.search(request.normalized[:_OPENING_LENGTH]):
        return True
    if not request.sentences or _REFERS_BACK.search(request.normalized[: 2 * _OPENING_LENGTH]):
        return False
    if request.sentences[0].is_question and not _POLITE_REQUEST.match(request.normalized):
        return False
    words = {word for word in request.terms if not word.isdigit()}
    is_report = request.acts("symptom") or without_pasted_text(request.text) != request.text.strip()
    is_new = len(words) >= _FEWEST_TERMS and fraction_in(words, earlier_terms) <= _MOST_KNOWN_SHARE
    return is_new and not is_report


def without_pasted_text(text: str) -> str:
    """A message with "[…]" in place of what is fenced or quoted in it."""
    return _PASTED.sub(" […] ", text).strip()


def is_own_rule(rule: str, message: str, is_opening: bool) -> bool:
    """True if the user lays the sentence down: not pasted, not a report, and not an option.

    Only an opening message is written with headings. In a later one they start a pasted page.
    """
    typed_text = without_pasted_text(message)
    if not is_opening and (page := _HEADING.search(typed_text)):
        typed_text = typed_text[: page.start()]
    before, found, _ = " ".join(typed_text.split()).partition(" ".join(rule.split()))
    if not found or _CODE.search(rule) or rule.rstrip().endswith(("?", "？", ":", "：")):
        return False
    if _OPTION_LIST.search(before[-_OPTION_LIST_LENGTH:]):
        return False
    text = normalize(rule)
    if _POLITE_REQUEST.match(text) and len(text) > _OPENING_LENGTH * 1.5:  # the request itself
        return False
    if _QUESTION_OPENING.match(text):
        return False
    if _forbids_or_obliges(text):
        return True
    if _STATEMENT_OPENING.match(text) or not (is_opening or len(typed_text) <= _LONGEST_TYPED):
        return False
    if FORBID.match(text) or any(form.search(text) for form in _RULE_FORMS):
        return True
    # Only the classifier takes it for a rule, which is enough among others that are plainly so.
    earlier, _, later = typed_text.partition(rule)
    neighbours = sentences(earlier)[-2:] + sentences(later)[:2]
    return any(_forbids_or_obliges(each.normalized) for each in neighbours)


def _forbids_or_obliges(text: str) -> bool:
    """True if it forbids or obliges in so many words. A "no" may as well report a lack."""
    bans = (ban for ban in FORBID.finditer(text) if not ban[0].endswith(("no", "avoid")))
    return any(bans) or bool(ALWAYS.search(text) or _OBLIGES.search(text))


def states_decision(request: Message) -> bool:
    """True if it approves, turns down or lays down something, and so may still hold."""
    statements = [sentence for sentence in request.sentences if not sentence.is_question]
    acts = (act for kind in _DECISIONS for act in request.acts(kind))
    return states_rule(request) or any(act.sentence in statements for act in acts)


def states_rule(request: Message) -> bool:
    """True if it forbids or obliges, in the user's own words and not in what they pasted."""
    typed_text = without_pasted_text(request.text)
    stated = (
        s
        for s in request.sentences[:_MOST_TYPED_SENTENCES]
        if not s.is_question and s.text in typed_text
    )
    return any(_forbids_or_obliges(sentence.normalized.removeprefix("no ")) for sentence in stated)


def has_only_pronoun_object(sentence: str) -> bool:
    """True if it names its object only by a pronoun, as "Do not merge it" does."""
    pronoun = _PRONOUN.search(normalize(sentence))
    return pronoun is not None and len(terms(pronoun.string[: pronoun.start()])) <= _VERB_TERMS


def only_thanks(request: Message) -> bool:
    """True if it closes the conversation, and asks for nothing."""
    is_brief = len(request.terms) < _FEWEST_TERMS - 1 and not request.acts("asks")
    last = request.sentences[-1].normalized if request.sentences else ""
    return is_brief and bool(_THANKS.match(last)) and not _CONSENTS.search(request.normalized)


def accepts_offer(request: Message) -> bool:
    """True if it approves or picks, as "yes, the second" does."""
    opening = request.sentences[0] if request.sentences else None
    approves = any(act.sentence is opening for act in request.acts("approves"))
    return approves or len(request.terms) < 2 or bool(_PICKS_OPTION.search(request.text))
