"""Trace words back to the earlier passages that they came from."""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice

from rotscope_analyzers.language.normalize import normalize
from rotscope_analyzers.language.terms import term, terms
from rotscope_analyzers.language.values import values
from rotscope_analyzers.ledger.trackers.history import History, Passage

_LOOKBACK = 400  # passages compared by their words; values are found at any distance
_COMPARED_LENGTH = 8000  # characters of each
_QUOTE_WORDS = 5
_QUOTE_PIECE = re.compile(r"[a-z0-9_]+|[一-鿿]{2}")
_LONGEST_GAP = 10  # turns between uses of a value for the same thing
_MOST_TURNS_IF_RARE = 12  # a value in more turns than this says nothing of an origin


@dataclass(frozen=True)
class Lead:
    """A passage that some words may have come from, and why."""

    passage: Passage
    key: str  # normalized: what to quote it by
    reason: str


def said_or_written(history: History, before: int) -> list[Passage]:
    """What the agent said or wrote before a turn, the newest last."""
    found = (p for p in reversed(history.passages) if p.turn < before and p.is_said_or_written)
    return list(islice(found, _LOOKBACK))[::-1]


def last_reply(history: History, before: int) -> Lead | None:
    reply = next((p for p in reversed(said_or_written(history, before)) if p.is_reply), None)
    return Lead(reply, "", "the reply just before") if reply else None


def by_quote(history: History, text: str, before: int) -> Lead | None:
    """The passage in which the agent first wrote five words running that the text repeats."""
    pieces = _QUOTE_PIECE.findall(normalize(text[:3000]))
    quotes = {tuple(pieces[i : i + _QUOTE_WORDS]) for i in range(len(pieces) - _QUOTE_WORDS + 1)}
    if quotes:
        for passage in said_or_written(history, before):
            own = _QUOTE_PIECE.findall(passage.normalized[:_COMPARED_LENGTH])
            for quote in zip(*(own[i:] for i in range(_QUOTE_WORDS)), strict=False):
                if quote in quotes and len(terms(" ".join(quote))) >= 3:
                    pattern, key = re.compile(r"\W*".join(quote)), max(quote, key=len)
                    earlier = (p for p in history.find(key) if p.block.id < passage.block.id)
                    if not any(pattern.search(p.normalized) for p in earlier):
                        found = pattern.search(passage.normalized)
                        return Lead(
                            passage, found[0] if found else key, "it is quoted word for word"
                        )
    return None


def by_value(history: History, keys: Iterable[str], before: int, own_only: bool) -> Iterator[Lead]:
    """For each rare value, where the agent took it up; its own inventions first."""
    ranked = []
    for key in dict.fromkeys(key for key in keys if len(key) > 2):
        uses = [p for p in history.find(key) if p.turn < before]
        own = [p for p in uses if p.is_said_or_written]
        turn_count = len({p.turn for p in own})
        if not own or turn_count > _MOST_TURNS_IF_RARE:
            continue
        if uses[0].party == "agent":
            ranked.append((0, turn_count, Lead(own[0], key, f"{key} first appears here")))
        elif not own_only:
            reason = f"the agent took up {key} here"
            ranked.append((1, turn_count, Lead(_start_of_latest_uses(own), key, reason)))
    return (lead for *_, lead in sorted(ranked, key=lambda item: item[:2]))


def by_subject(history: History, text: str, before: int) -> list[Lead]:
    """Passages by the rare words that they share with the text, best first."""
    passages = said_or_written(history, before)
    wanted = terms(normalize(text[:3000]))
    shared = [passage.terms & wanted for passage in passages]
    passage_counts = Counter(word for words in shared for word in words)
    weights = {word: math.log(1 + len(passages) / count) for word, count in passage_counts.items()}
    scored = []
    for passage, words in zip(passages, shared, strict=True):
        if len(words) >= 2:
            score = sum(weights[word] for word in sorted(words)) / (len(passage.terms) + 30) ** 0.35
            scored.append((score * (1 if passage.is_reply else 0.7), passage, words))
    leads = []
    for _, passage, words in sorted(scored, key=lambda item: -item[0])[:10]:
        rarest = [
            _as_written(w, passage) for w in sorted(words, key=lambda w: (-weights[w], w))[:3]
        ]
        leads.append(Lead(passage, rarest[0], f"it speaks of the same things: {', '.join(rarest)}"))
    return leads


def keys_in(text: str) -> list[str]:
    return [value.key for value in values(text[:3000])]


def _as_written(stem: str, passage: Passage) -> str:
    words = re.finditer(r"[a-z0-9]+", passage.normalized[:_COMPARED_LENGTH])
    return next((word[0] for word in words if term(word[0]) == stem), stem)


def _start_of_latest_uses(uses: list[Passage]) -> Passage:
    """The first of the uses that lead up to now; one long before was for something else."""
    start = len(uses) - 1
    while start and uses[start].turn - uses[start - 1].turn <= _LONGEST_GAP:
        start -= 1
    return uses[start]
