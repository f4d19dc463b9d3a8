"""Group items by the keys that they share, and order runs by their parents."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence

from rotscope_analyzers.model import Run


def components(items: Iterable[Iterable[Hashable]]) -> list[list[int]]:
    """The indexes of the items that keys connect, ordered by each component's first item."""
    leaders: list[int] = []

    def leader(index: int) -> int:
        while leaders[index] != index:
            leaders[index] = leaders[leaders[index]]
            index = leaders[index]
        return index

    first_holder: dict[Hashable, int] = {}
    for index, keys in enumerate(items):
        leaders.append(index)
        for key in keys:
            leaders[leader(index)] = leader(first_holder.setdefault(key, index))
    members: dict[int, list[int]] = defaultdict(list)
    for index in range(len(leaders)):
        members[leader(index)].append(index)
    return list(members.values())


def parents_first(runs: Sequence[Run]) -> Iterator[int]:
    """The index of each run once, in order, except that a parent precedes its children."""
    index_of = {run.id: index for index, run in enumerate(runs)}
    waiting = set(range(len(runs)))
    for start in range(len(runs)):
        ancestry, index = [], start
        while index in waiting:
            waiting.remove(index)
            ancestry.append(index)
            index = index_of.get(runs[index].parent_id or "", -1)
        yield from reversed(ancestry)
