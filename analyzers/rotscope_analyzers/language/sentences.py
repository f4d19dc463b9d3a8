"""Split prose into sentences, each with its offset."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise

from rotscope_analyzers.language.normalize import normalize
from rotscope_analyzers.language.terms import keywords, terms
from rotscope_analyzers.language.values import Value, values

CODE_BLOCK = re.compile(r"```[^\n`]*\n(.*?)(?:```|\Z)", re.DOTALL)
CLAUSE_BREAK = re.compile(r"[，；。：（(]|[,;:.!] | [—–-] |—| (?=(?:but|so|because|though|while) )")
# These start with a character, not a look-behind, which lets the search skip ahead.
_SENTENCE_END = re.compile(
    r"[\n.!?。！？](?:(?<=[\n。！？])|(?<!\d\.)(?<!e\.g\.)(?<!i\.e\.)(?=\s)|(?<=\d\d\.)(?=\s))"
)
_WRAPPED_LINE = re.compile(r"\n(?<=[^\n]{50}[\w,`]\n)(?= *[a-z`])")
_BULLET = re.compile(r"(?:[-•>\s]+|#(?!\d)|\* |\d{1,2}[.)] |[A-Z]{4,12}: )*")
# Longer lines are data or logs.
_LONGEST_SENTENCE = 600
_MOST_SENTENCES = 1000


@dataclass(eq=False)
class Sentence:
    text: str
    start: int = 0  # in its message
    # Probabilities from the classifiers.
    chances: dict[str, dict[str, float]] = field(default_factory=dict)  # by speaker, then label

    @cached_property
    def normalized(self) -> str:
        return normalize(self.text)

    @cached_property
    def terms(self) -> set[str]:
        return terms(self.normalized)

    @cached_property
    def keywords(self) -> set[str]:
        return keywords(self.normalized)

    @cached_property
    def values(self) -> list[Value]:
        return values(self.text)

    @cached_property
    def clause_terms(self) -> list[set[str]]:
        return [terms(clause) for clause in CLAUSE_BREAK.split(self.normalized)]

    @property
    def is_heading(self) -> bool:
        return self.text.rstrip("*_ ").endswith((":", "："))

    @property
    def is_question(self) -> bool:
        return self.text.rstrip("*_ )\"'").endswith(("?", "？"))


def sentences(text: str) -> list[Sentence]:
    """The sentences of a message, without its blocks of code."""
    prose = _WRAPPED_LINE.sub(" ", CODE_BLOCK.sub(lambda code: " " * len(code[0]), text))
    cuts = [0, *(end.end() for end in _SENTENCE_END.finditer(prose)), len(prose)]
    found = []
    for start, end in pairwise(cuts[:_MOST_SENTENCES]):
        bullet = _BULLET.match(prose, start, end)
        start = bullet.end() if bullet else start
        if 0 < len(words := prose[start:end].rstrip()) <= _LONGEST_SENTENCE:
            found.append(Sentence(words, start))
    return found
