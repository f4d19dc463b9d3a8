"""Tell a read from a write by the verb in a name."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cache
from typing import cast

from rotscope_analyzers.actions.action import Effect
from rotscope_analyzers.language import vocabulary
from rotscope_analyzers.language.terms import name_words


@cache
def _effects() -> dict[str, Effect]:
    tables = vocabulary.TOOL_VERBS.items()
    return {verb: cast(Effect, effect) for effect, verbs in tables for verb in verbs.split()}


def effect_of(words: Iterable[str]) -> Effect | None:
    """By the first verb among normalized words. Of those that are nouns too, a read wins."""
    effects, nouns = _effects(), vocabulary.VERBS_THAT_ARE_NOUNS.split()
    found = [(w, e) for w in words if (e := effects.get(w if w.isascii() else w[:2]))]
    sure = (effect for word, effect in found if word not in nouns)
    weak = [effect for _, effect in found]
    return next(sure, "read" if "read" in weak else weak[0] if weak else None)


def effect_on_storage(name: str) -> Effect | None:
    """What a tool or an operation of this name does to a memory, a skill or a file."""
    words = name_words(name).split()
    for effect, verbs in vocabulary.STORAGE_VERBS.items():
        if not set(words).isdisjoint(verbs.split()):
            return cast(Effect, effect)
    return effect_of(words)
