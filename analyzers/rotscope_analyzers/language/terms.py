"""Reduce text to the words that carry its meaning, so that two texts can be compared."""

from __future__ import annotations

import re
from collections.abc import Set
from functools import lru_cache

import Stemmer

from rotscope_analyzers.language import vocabulary
from rotscope_analyzers.language.normalize import HAN, normalize

_WORD = re.compile(r"[a-z0-9]+")
_CAMEL_CASE_BOUNDARY = re.compile(r"(?<=[a-z0-9])(?=[A-Z])")
_STEMMER = Stemmer.Stemmer("english")
_STOP_WORDS = frozenset(vocabulary.STOP_WORDS.split())
_SYNONYMS: dict[str, str] = {
    _STEMMER.stemWord(word): _STEMMER.stemWord(name)
    for name, words in (vocabulary.OPERATIONS | vocabulary.NOUNS).items()
    for word in words.split()
}
_CHINESE_WORD = re.compile(
    "|".join(sorted(filter(HAN.match, {*_STOP_WORDS, *_SYNONYMS}), key=len, reverse=True))
)


@lru_cache(maxsize=50_000)
def term(word: str) -> str:
    """A word's stem, or that of the word that stands for it in the vocabulary."""
    stem: str = _STEMMER.stemWord(word)
    return _SYNONYMS.get(stem, stem)


OPERATIONS = frozenset(map(term, vocabulary.OPERATIONS))


def keywords(normalized: str) -> set[str]:
    """Terms that are equal across languages. Chinese that the vocabulary lacks stays as it is."""
    found = _english_terms(normalized)
    if not normalized.isascii():
        found.update(_SYNONYMS[w] for w in _CHINESE_WORD.findall(normalized) if w in _SYNONYMS)
        found.update(HAN.findall(_CHINESE_WORD.sub(" ", normalized)))
    return found


def terms(normalized: str) -> set[str]:
    """Stems for English; for Chinese, which has no spaces, pairs of characters."""
    found = _english_terms(normalized)
    if not normalized.isascii():
        content = _CHINESE_WORD.sub(lambda w: " " if w[0] in _STOP_WORDS else w[0], normalized)
        for run in HAN.findall(content):
            found.update(run[i : i + 2] for i in range(len(run) - 1))
    return found


def _english_terms(normalized: str) -> set[str]:
    return set(map(term, set(_WORD.findall(normalized)) - _STOP_WORDS))


def split_camel_case(text: str) -> str:
    """ "NoSuchKey" as "No Such Key"."""
    return _CAMEL_CASE_BOUNDARY.sub(" ", text)


@lru_cache(maxsize=4096)
def name_words(name: str) -> str:
    """An identifier as words: "getUserID" and "get_user_id" both give "get user id"."""
    return re.sub(r"[\W_]+", " ", normalize(split_camel_case(name))).strip()


def fraction_in(part: Set[str], whole: Set[str]) -> float:
    """The fraction of `part` that is in `whole`; 0 if `part` is empty."""
    return len(part & whole) / len(part) if part else 0.0
