"""The amounts that follow from others by the sums that people do."""

from __future__ import annotations

from collections.abc import Collection, Sequence

import numpy as np
from numpy.typing import NDArray

Amounts = NDArray[np.float64]

_MOST_OPERANDS = 48
_MOST_SELECTED = 7


def array(amounts: Collection[float]) -> Amounts:
    """The last few amounts as operands: sorted, and each once."""
    return np.unique(np.array(list(amounts)[-_MOST_OPERANDS:], dtype=np.float64))


def multiples(amounts: Amounts, factors: Collection[float]) -> Amounts:
    """Each amount as it is, and times each factor."""
    return np.outer(amounts, [1.0, *factors]).ravel()


def pairs(some: Amounts, others: Amounts, signs: Sequence[int] = (1, -1)) -> Amounts:
    """The sum and the difference of each of some with each of the others."""
    return np.unique(np.abs(np.add.outer(some, np.outer(others, signs).ravel())))


def subset_sums(amounts: Sequence[float]) -> Amounts:
    """The sum of every selection; of two at most, if there are many to select from."""
    if len(amounts) > _MOST_SELECTED:
        return pairs(array([0.0, *amounts]), array(amounts), signs=(1,))
    sums = np.zeros(1)
    for amount in amounts:
        sums = np.union1d(sums, sums + amount)
    return sums


def running_sums(amounts: Sequence[float]) -> Amounts:
    """The sum of every stretch of neighbours."""
    totals = np.cumsum([0.0, *amounts[-_MOST_OPERANDS:]])
    return np.unique(np.abs(np.subtract.outer(totals, totals)))


def includes(amounts: Amounts, written: str) -> bool:
    """True if one of them, rounded as the number is written, is that number."""
    step = 10.0 ** -len(written.partition(".")[2])
    return bool((np.abs(amounts - float(written)) <= step / 2 + 1e-9).any())


def includes_beyond_chance(calculations: Sequence[Amounts], written: str, limit: float) -> bool:
    """True if one of the calculations gives the number.

    They are tried from the one with the fewest results of about its size, until together they
    would give more than `limit` of such numbers by accident.
    """
    step, size = 10.0 ** -len(written.partition(".")[2]), float(written)
    near = [each[(each > size / 2) & (each < size * 1.5)] for each in calculations]
    covered = np.zeros(0)
    for results in sorted((np.unique(each.round(6)) for each in near), key=len):
        covered = np.union1d(covered, np.round(results / step))
        if len(covered) > limit * size / step:
            return False
        if includes(results, written):
            return True
    return False
