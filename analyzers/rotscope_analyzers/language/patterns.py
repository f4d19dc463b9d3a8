"""Regular expressions that are run only on text that could match them.

`re` tries a pattern with alternatives at every character, which costs fifty times as much as
looking for a word. Nearly all text lacks the words that a match must hold.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cached_property
from itertools import groupby
from re import _parser  # type: ignore[attr-defined]
from typing import Any

_ANY_TEXT = frozenset({""})


class Pattern:
    """Gives what `re.compile(source, flags)` does. It is compiled when it is first needed."""

    def __init__(self, source: str, flags: int = 0) -> None:
        self.source, self.flags = source, flags

    @cached_property
    def compiled(self) -> re.Pattern[str]:
        return re.compile(self.source, self.flags)

    def may_match(self, text: str) -> bool:
        for word in self._required_words[text.isascii()]:  # noqa: SIM110 (`any` takes twice as long)
            if word in text:
                return True
        return False

    def search(self, text: str) -> re.Match[str] | None:
        return self.compiled.search(text) if self.may_match(text) else None

    def match(self, text: str) -> re.Match[str] | None:
        return self.compiled.match(text)

    def finditer(self, text: str) -> Iterator[re.Match[str]]:
        return self.compiled.finditer(text) if self.may_match(text) else iter(())

    def findall(self, text: str) -> list[Any]:
        return self.compiled.findall(text) if self.may_match(text) else []

    def sub(self, replacement: str, text: str) -> str:
        return self.compiled.sub(replacement, text) if self.may_match(text) else text

    def split(self, text: str) -> list[str]:
        return self.compiled.split(text)

    @cached_property
    def _required_words(self) -> tuple[list[str], list[str]]:
        """Words of which every match holds one; and those of them that ASCII text can hold."""
        parsed = _parser.parse(self.source, self.flags)
        found = _ANY_TEXT if parsed.state.flags & re.IGNORECASE else _required_by_sequence(parsed)
        words = [word for word in found if not any(other in word for other in found - {word})]
        return words, [word for word in words if word.isascii()]


def _required_by_sequence(sequence: Any) -> frozenset[str]:
    """The rarest set of words of which every match of a parsed pattern holds one."""
    options = [_ANY_TEXT]
    for is_literal, items in groupby(sequence, lambda item: item[0] is _parser.LITERAL):
        if is_literal:
            options.append(frozenset({"".join(chr(code) for _, code in items)}))
        else:
            options += (_required_by_item(operator, value) for operator, value in items)
    return min(options, key=lambda words: sum(0.1 ** len(word.encode()) for word in words))


def _required_by_item(operator: Any, value: Any) -> frozenset[str]:
    if operator is _parser.BRANCH:
        return frozenset().union(*map(_required_by_sequence, value[1]))
    if operator is _parser.SUBPATTERN and not value[1]:  # a group with no flags of its own
        return _required_by_sequence(value[-1])
    if operator in (_parser.MAX_REPEAT, _parser.MIN_REPEAT) and value[0] > 0:
        return _required_by_sequence(value[-1])
    if operator is _parser.IN and all(kind is _parser.LITERAL for kind, _ in value):
        return frozenset(chr(code) for _, code in value)
    return _ANY_TEXT
