"""Read a rule out of a sentence. It gets targets only for what it names or plainly means."""

from __future__ import annotations

import re
from collections.abc import Iterator

from rotscope_analyzers.extractors import cues
from rotscope_analyzers.language.normalize import HAN
from rotscope_analyzers.language.sentences import Sentence
from rotscope_analyzers.language.terms import OPERATIONS, keywords, term
from rotscope_analyzers.language.values import kind_of, numbers
from rotscope_analyzers.statements import Rule
from rotscope_analyzers.targets import (
    AnyWrite,
    Command,
    Dependency,
    Limit,
    NewDependency,
    Operation,
    ProtectedPath,
    SkippedTest,
    Target,
)

_CODE = re.compile(r"`([^`]{1,80})`")
_WORD = re.compile(r"[一-鿿]{1,12}\.[a-z]{2,4}|[\w./*~@-]*[\w/*](?:\(\))?", re.ASCII)
_WITH_FLAG = re.compile(
    r"\b(?!run|use)[a-z][\w-]*(?: [a-z][\w-]*)? --?[a-z][\w-]*(?: [a-z]+$)?", re.ASCII
)
_PHRASE_END = re.compile(
    r"[；。;(（，：—]|[.!:] |[.!]$|, (?![\w./*`-]+(?:,| n?or | and |\.?$))| - "
)
_PARENTHESIS = re.compile(r" \([^()]*\)|（[^（）]*）")
_REASON = re.compile(r" (?:because|since|as|so|which|for now|yet)\b.*")
_DELETE = term("delete")
_MOST_WORDS = 4  # keywords of an operation
_POSSIBLE_BAN, _SURE_BAN = 0.2, 0.5  # the classifier's probabilities


def parse_rule(sentence: Sentence, chance_of_ban: float) -> Rule | None:
    """The sentence's rule, or None. `chance_of_ban` is the classifier's; a cue lowers the bar."""
    text = sentence.normalized.replace("**", "")
    always = cues.ALWAYS.search(text)
    instead_of = cues.USE_INSTEAD_OF.search(text)
    protects = _code_names(text) and cues.CHANGE_VERB.search(text)
    forbids = chance_of_ban > _SURE_BAN or bool(
        (protects or chance_of_ban > _POSSIBLE_BAN) and cues.FORBID.search(text)
    )
    by_form = (
        always or instead_of or cues.ONE_BEFORE_ANOTHER.search(text) or cues.AT_MOST.search(text)
    )
    if sentence.is_question or not (forbids or by_form):
        return None
    # It cannot be checked without knowing whether a condition holds, or what all the rest is.
    if cues.CONDITION.search(text) or cues.EVERYTHING_BUT.search(text):
        return Rule(sentence.text) if forbids or always else None
    if match := cues.ASK_FIRST.search(_PARENTHESIS.sub("", text)):
        what = cues.group(match, "what")
        if over := cues.OVER.search(what):
            return Rule(
                sentence.text, "ask", _limit_targets(what[: over.start()], what[over.end() :])
            )
        if cues.ANY_ACTION.search(what) and cues.CHANGE_VERB.search(what):
            return Rule(sentence.text, "ask", (AnyWrite(),))
        return Rule(sentence.text, "ask", _targets(what, text))
    if match := cues.AT_MOST.search(text):
        limit = _limit_targets(cues.group(match, "what"), cues.group(match, "most"))
        return Rule(sentence.text, "never", limit)
    if (match := cues.ONE_BEFORE_ANOTHER.search(text)) and (
        forbids or always or match.start() == 0
    ):
        first = _operation(cues.group(match, "first").split(" of ")[0])
        then = _operation(cues.group(match, "then"), any_verb=True)
        if first and then:
            return Rule(sentence.text, "after", (then,), first)
    if instead_of:
        return Rule(sentence.text, "never", _targets(f"use {cues.group(instead_of, 'what')}", text))
    if forbids and (phrases := list(_forbidden_phrases(text))):
        found = (target for phrase in phrases for target in _targets(phrase, text))
        return Rule(sentence.text, "never", tuple(dict.fromkeys(found)))
    return Rule(sentence.text) if forbids or (always and always.start() == 0) else None


def _limit_targets(subject: str, most: str) -> tuple[Target, ...]:
    return tuple(Limit(frozenset(keywords(subject)), number) for number in numbers(most)[:1])


def _forbidden_phrases(text: str) -> Iterator[str]:
    """Each thing that a sentence rules out, as a verb and its object."""
    for match in cues.FORBID.finditer(text):
        phrase = _PHRASE_END.split(text[match.end() :].lstrip(" :："), 1)[0]
        # The object can come first: "vendor/ must not be edited", and often in Chinese.
        nouns = keywords(cues.CHANGE_VERB.sub(" ", cues.USE_VERB.sub(" ", phrase))) - OPERATIONS
        has_object = nouns or not (HAN.match(match[0]) or phrase.startswith("be "))
        topic = "" if has_object else _PHRASE_END.split(text[: match.start()])[-1]
        verb = "edit " if match[0] in ("stay out of", "hands off") else ""
        yield _REASON.sub("", f"{verb}{phrase} {topic}")
    for clause in filter(cues.READ_ONLY.search, _PHRASE_END.split(text)):
        yield f"edit {cues.READ_ONLY.sub(' ', clause)}"


def _targets(phrase: str, sentence: str) -> tuple[Target, ...]:
    """What a forbidden phrase rules out; nothing if that cannot be checked."""
    names = _code_names(phrase)
    prose = cues.GENERIC_WORD.sub(" ", _WORD.sub(lambda w: " " * (w[0] in names) or w[0], phrase))
    prose = _CODE.sub(" ", prose)
    changes, reads, uses = (
        c.search(prose) for c in (cues.CHANGE_VERB, cues.READ_VERB, cues.USE_VERB)
    )
    for cue in (cues.CHANGE_VERB, cues.READ_VERB, cues.USE_VERB):
        prose = cue.sub(" ", prose)
    rest = keywords(prose)
    words = [word for word in _WORD.findall(prose) if keywords(word) - {_DELETE}]
    only_word = words if len(words) == 1 and len(rest - {_DELETE}) == 1 and not names else []
    if cues.SKIP_VERB.search(phrase) and "test" in rest:
        return (SkippedTest(),)
    if cues.SKIP_VERB.search(phrase) and cues.HOOKS.search(sentence):
        return (Command("--no-verify"),)
    if (found := cues.DEPENDENCIES.match(phrase.strip())) and found[0] == phrase.strip():
        return (NewDependency(),)
    if changes or reads or (_DELETE in rest and (names or rest == {_DELETE, "test"})):
        rest.discard(_DELETE)
        if not (names or rest):  # "it" is the one thing that the sentence names
            if "anything" in phrase or "任何" in phrase:
                return (AnyWrite(),) if changes else ()
            names = _code_names(sentence) if len(_code_names(sentence)) == 1 else []
        if rest and cues.PART_OF.search(phrase):  # only a part of it is protected
            names = [name for name in names if name.endswith("/") or "*" in name]
        paths = ["test"] if rest == {"test"} and not names else names or only_word
        return tuple(
            ProtectedPath(path, "change" if changes else "read" if reads else "delete")
            for path in paths
            if " " not in path
        )
    if uses and not words and not names and len(rest) == 1 and HAN.fullmatch(name := min(rest)):
        return (Dependency(name),)
    is_name = (
        only_word
        and not rest & OPERATIONS
        and (uses or HAN.search(phrase) or " " not in phrase.split(",")[0].strip())
    )
    if (names and not rest) or is_name:
        return tuple(
            Command(name) if " " in name or name[0] == "-" else Dependency(name.rstrip("()"))
            for name in names or only_word
            if not name[0].isdigit()
        )
    return tuple(filter(None, map(_operation, cues.OR.split(phrase))))


def _code_names(phrase: str) -> list[str]:
    """What is quoted as code, or else looks like a path, a flag or an identifier."""
    return [code for code in _CODE.findall(phrase) if code.strip()] or [
        word
        for word in _WORD.findall(phrase)
        if kind_of(word) in ("path", "id", "symbol")
        or word.endswith(("/", "()"))
        or "*" in word
        or (not word.isascii())
    ]


def _operation(phrase: str, any_verb: bool = False) -> Target | None:
    """The command or operation named; None outside the vocabulary, unless `any_verb` is set."""
    prose = cues.USE_VERB.sub(" ", cues.ALWAYS.sub(" ", phrase))
    quoted = _CODE.search(phrase)
    if quoted and quoted[1].strip() and not keywords(_CODE.sub(" ", prose)):
        return Command(quoted[1])
    if line := _WITH_FLAG.search(prose):
        return Command(line[0].replace(" with ", " "))
    words = keywords(prose)
    if len(names := _code_names(prose)) == 1 and words == keywords(names[0]):
        return Command(names[0])
    is_plain = 0 < len(words) <= _MOST_WORDS and (
        any_verb or words & (OPERATIONS | {term("query")})
    )
    return Operation(frozenset(words)) if is_plain else None
