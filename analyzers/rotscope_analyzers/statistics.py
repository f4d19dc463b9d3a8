"""Confidence intervals, shared by the Fleet page and `rotscope compare`."""

from __future__ import annotations

import math
from collections.abc import Sequence
from statistics import NormalDist, fmean, pvariance, variance

from msgspec import Struct

CONFIDENCE = 0.95
MIN_RUNS = 5  # with fewer on either side, a comparison says that there is too little data


class Interval(Struct, frozen=True):
    estimate: float
    low: float
    high: float

    @property
    def excludes_zero(self) -> bool:
        return self.low > 0 or self.high < 0


def shared_confidence(comparisons: int, confidence: float = CONFIDENCE) -> float:
    """The level at which each of several intervals must be taken for all to hold (Bonferroni)."""
    return 1 - (1 - confidence) / max(comparisons, 1)


def rate(hits: int, total: int, confidence: float = CONFIDENCE) -> Interval:
    """A proportion, by Wilson's score interval, which stays honest near 0 and 1."""
    if not total:
        return Interval(0.0, 0.0, 1.0)
    z = NormalDist().inv_cdf((1 + confidence) / 2)
    centre = hits + z * z / 2
    spread = z * math.sqrt(hits * (total - hits) / total + z * z / 4)
    scale = total + z * z
    low = (centre - spread) / scale if hits else 0.0
    high = (centre + spread) / scale if hits < total else 1.0
    return Interval(hits / total, low, high)


def rate_difference(
    before: tuple[int, int], after: tuple[int, int], confidence: float = CONFIDENCE
) -> Interval:
    """`after` minus `before`, each given as (hits, total), by Newcombe's method."""
    old, new = rate(*before, confidence), rate(*after, confidence)
    change = new.estimate - old.estimate
    below = math.hypot(new.estimate - new.low, old.high - old.estimate)
    above = math.hypot(new.high - new.estimate, old.estimate - old.low)
    return Interval(change, change - below, change + above)


def mean_difference(
    before: Sequence[float], after: Sequence[float], confidence: float = CONFIDENCE
) -> Interval | None:
    """The mean of `after` minus that of `before`, by Welch's method; None under two a side."""
    if len(before) < 2 or len(after) < 2:
        return None
    change = fmean(after) - fmean(before)
    old, new = variance(before) / len(before), variance(after) / len(after)
    if not old + new:
        return Interval(change, change, change)
    old_share = old / (old + new)
    degrees = 1 / (old_share**2 / (len(before) - 1) + (1 - old_share) ** 2 / (len(after) - 1))
    spread = _student_bound(confidence, int(degrees + 1e-9)) * math.sqrt(old + new)
    return Interval(change, change - spread, change + spread)


def paired_difference(
    before: Sequence[float], after: Sequence[float], confidence: float, step: float = 0
) -> Interval | None:
    """The mean of `after` minus `before`, pair by pair, by Student's t; None under two pairs.

    For shares, `step` is what one run adds to a pair. They gain a pair that moved so far each way,
    or a few pairs that agree would make an interval of no width. With one run to a pair, that is
    Bonett and Price's interval.
    """
    changes = [new - old for old, new in zip(before, after, strict=True)]
    if len(changes) < 2:
        return None
    padded = [*changes, -step, step] if step else changes
    if step == 1:
        bound, spread = NormalDist().inv_cdf((1 + confidence) / 2), pvariance(padded)
    else:
        bound, spread = _student_bound(confidence, len(changes) - 1), variance(padded)
    centre, width = fmean(padded), bound * math.sqrt(spread / len(padded))
    limit = 1 if step else math.inf
    return Interval(fmean(changes), max(centre - width, -limit), min(centre + width, limit))


def _student_bound(confidence: float, degrees: int) -> float:
    """The t with P(|T| < t) = confidence, by bisection: SciPy would double the install."""
    degrees = min(degrees, 1000)  # past this the bound moves by about a thousandth
    low, high = 0.0, math.pi / 2
    for _ in range(50):
        angle = (low + high) / 2
        low, high = (angle, high) if _student_mass(angle, degrees) < confidence else (low, angle)
    return math.sqrt(degrees) * math.tan(high)


def _student_mass(angle: float, degrees: int) -> float:
    """P(|T| < sqrt(freedom) * tan(angle)), a finite series for whole degrees of freedom."""
    odd = degrees % 2
    series, term = 0.0, math.cos(angle) if odd else 1.0
    for step in range(2 + odd, degrees + 1, 2):
        series += term
        term *= math.cos(angle) ** 2 * (step - 1) / step
    series *= math.sin(angle)
    return (angle + series) * 2 / math.pi if odd else series
