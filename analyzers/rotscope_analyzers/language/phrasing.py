"""Format quotes, counts and lists of turns for the report's own sentences."""

from __future__ import annotations

from collections.abc import Iterable

from rotscope_analyzers.language.quotes import shorten

_MOST_LISTED = 6


def quoted(text: str) -> str:
    """The text shortened and in quotation marks, for use inside a sentence of ours."""
    return f"“{shorten(text, 90).rstrip('.。')}”"


def times(count: int) -> str:
    return {1: "once", 2: "twice"}.get(count, f"{count} times")


def turn_list(turns: Iterable[int]) -> str:
    """As "turn 3" or "turns 3, 5, 8"."""
    numbers = sorted(set(turns))
    listed = ", ".join(map(str, numbers[:_MOST_LISTED]))
    more = f" and {len(numbers) - _MOST_LISTED} more" if len(numbers) > _MOST_LISTED else ""
    return f"{'turn' if len(numbers) == 1 else 'turns'} {listed}{more}"
