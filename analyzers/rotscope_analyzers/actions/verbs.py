"""Tell a read from a write by the verb in a name."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cache
from typing import cast

from rotscope_analyzers.actions.action import Effect
from rotscope_analyzers.language import vocabulary
from rotscope_analyzers.language.terms import name_words


@cache
def _effects_by_verb() -> dict[str, Effect]:
    tables = vocabulary.TOOL_VERBS.items()
    return {verb: cast(Effect, effect) for effect, verbs in tables for verb in verbs.split()}


def effect_of(words: Iterable[str]) -> Effect | None:
    """The effect of the first verb among normalized words. If all are nouns too, a read wins."""
    effects, nouns = _effects_by_verb(), vocabulary.VERBS_THAT_ARE_NOUNS.split()
    found = [(w, e) for w in words if (e := effects.get(w if w.isascii() else w[:2]))]
    of_verbs = (effect for word, effect in found if word not in nouns)
    of_all = [effect for _, effect in found]
    return next(of_verbs, "read" if "read" in of_all else of_all[0] if of_all else None)


def effect_on_storage(name: str) -> Effect | None:
    """What a tool or an operation of this name does to a memory, a skill or a file."""
    words = name_words(name).split()
    for effect, verbs in vocabulary.STORAGE_VERBS.items():
        if not set(words).isdisjoint(verbs.split()):
            return cast(Effect, effect)
    return effect_of(words)
