"""Guess sizes from text, and correct the guesses with the provider's counts."""

from __future__ import annotations

import string
from bisect import insort
from collections.abc import Sequence
from functools import lru_cache

from rotscope_analyzers.model import Part

# Tokens per UTF-8 byte, fitted to the o200k tokenizer.
_LOWER_CASE = 0.227
_OTHER_CLASSES = (
    (string.ascii_uppercase.encode(), 0.489),
    (string.digits.encode(), 1.413),
    (b" ", 0.112),
    (b"\n\r\t", 1.057),
    (string.punctuation.encode(), 0.127),
)
_NON_ASCII_OR_CONTROL = 0.277

_PREAMBLE = ("system", "tool_definitions")
_FRAMING_TOKENS = 4  # role and separators around each part
_MEDIA_TOKENS = 1_000  # about one screenshot, until a count says better
_LARGEST_MEDIA = 20_000
_LARGEST_COUNT = 10**10

_SMALLEST_SAMPLE = 100  # tokens; below this, framing outweighs the tokenizer
_TOKENIZER_RANGE = (0.5, 2.0)  # a ratio outside it is missing text, not another tokenizer
# How far one text may stray from the usual ratio. More is allowed downwards, since growth that is
# too large may be text that the trace lacks, while growth that is too small cannot be.
_CONTENT_RANGE = (0.35, 1.4)


def estimate(text: str) -> float:
    """About how many tokens a text is."""
    data = text.encode("utf-8", "replace")
    rest = data.translate(None, string.ascii_lowercase.encode())
    tokens = (len(data) - len(rest)) * _LOWER_CASE
    for members, weight in _OTHER_CLASSES:
        before, rest = len(rest), rest.translate(None, members)
        tokens += (before - len(rest)) * weight
    return tokens + len(rest) * _NON_ASCII_OR_CONTROL


_estimate_preamble = lru_cache(maxsize=256)(estimate)  # the runs of one agent share theirs


def valid_count(count: int | None) -> int | None:
    """A count from a trace, or None if no call can have had it."""
    return count if count is not None and 0 <= count <= _LARGEST_COUNT else None


class TokenEstimator:
    """Sizes the parts of one run, learning its tokenizer from how the window grows."""

    def __init__(self) -> None:
        self._estimates: dict[str, float] = {}
        self._ratios = [1.0]  # of counted to estimated tokens, sorted

    def guess(self, part: Part) -> int:
        return self._size(part, self._usual_ratio())

    def fit(self, parts: Sequence[Part], growth: int | None) -> list[int]:
        """Size parts that together grew the provider's count by `growth`, if that is known.

        Growth that their text cannot explain is left over, to be shown as unattributed.
        """
        ratio = self._usual_ratio()
        sizes = [self._size(part, ratio) for part in parts]
        if growth is None or any(part.hidden and part.tokens is None for part in parts):
            return sizes
        if media := [i for i, p in enumerate(parts) if p.category == "media" and p.tokens is None]:
            share = (growth - sum(sizes)) // len(media) + _MEDIA_TOKENS
            if 0 < share <= _LARGEST_MEDIA:
                for index in media:
                    sizes[index] = share
            return sizes
        stated = sum(valid_count(part.tokens) or 0 for part in parts)
        uncorrected = sum(
            self._uncorrected_size(part) for part in parts if valid_count(part.tokens) is None
        )
        if not uncorrected:
            return sizes
        observed_ratio = (growth - stated) / uncorrected
        if (
            uncorrected >= _SMALLEST_SAMPLE
            and _TOKENIZER_RANGE[0] <= observed_ratio <= _TOKENIZER_RANGE[1]
        ):
            insort(self._ratios, observed_ratio)
        if _CONTENT_RANGE[0] <= observed_ratio / ratio <= _CONTENT_RANGE[1]:
            return [self._size(part, observed_ratio) for part in parts]
        return sizes

    def _usual_ratio(self) -> float:
        """The median ratio, so that one turn with unseen text does not skew the rest."""
        middle = len(self._ratios) // 2
        return (self._ratios[middle] + self._ratios[~middle]) / 2

    def _size(self, part: Part, ratio: float) -> int:
        if (stated := valid_count(part.tokens)) is not None:
            return stated
        if part.category == "media":
            return _MEDIA_TOKENS
        return 0 if part.hidden else round(self._uncorrected_size(part) * ratio)

    def _uncorrected_size(self, part: Part) -> float:
        if (tokens := self._estimates.get(part.text)) is None:
            measure = _estimate_preamble if part.category in _PREAMBLE else estimate
            tokens = self._estimates[part.text] = measure(part.text)
        name = len(part.name or "") / 4 if part.category == "tool_calls" else 0
        return tokens + name + _FRAMING_TOKENS
