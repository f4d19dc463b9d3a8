"""Match a result to its call, and an edited history to the one before it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from itertools import chain
from typing import TypeVar

from rotscope_analyzers.model import Part

T = TypeVar("T")


def find_call(result: Part, waiting: Sequence[T], call_of: Callable[[T], Part]) -> T | None:
    """The waiting call with the result's id, or else the first whose tool fits.

    Many formats lose the ids, but results keep the order of their calls.
    """
    by_id = (each for each in waiting if result.call_id and call_of(each).call_id == result.call_id)
    in_order = (each for each in waiting if result.name in (None, call_of(each).name))
    return next(chain(by_id, in_order), None)


def match_from_end(old: Iterable[tuple[Hashable, T]], new: Sequence[Hashable]) -> list[T | None]:
    """For each new key, the value of an old pair that has it. No pair is used twice.

    The last are matched first, because trimming takes the oldest of several equal messages.
    """
    values: dict[Hashable, list[T]] = defaultdict(list)
    for key, value in old:
        values[key].append(value)
    return [same.pop() if (same := values.get(key)) else None for key in reversed(new)][::-1]


def shared_prefix_length(one: Sequence[object], other: Sequence[object]) -> int:
    pairs = enumerate(zip(one, other, strict=False))
    return next((index for index, (a, b) in pairs if a != b), min(len(one), len(other)))
