"""A linear classifier over hashed character n-grams. `training/train.py` makes its weights."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import cache
from importlib.resources import files
from typing import Literal

import numpy as np
from numpy.typing import NDArray

Speaker = Literal["agent", "user", "tool"]

BUCKETS = 1 << 16
_LONGEST_NGRAM = 6
_LONGEST_CHINESE_NGRAM = 3
_LONGEST_TEXT = 300
_NOISE = re.compile(r"[*_\"\x00]+")
# What a name or a number is says nothing of how the sentence is meant.
_CODE = re.compile(r"`[^`]{1,80}`|(?<![\w./~-])[\w.~-]*(?:/[\w./~-]+|\w\w\.[a-z]{1,4}\b)", re.ASCII)
_DIGITS = re.compile(r"[1-9]\d*")


def features(texts: Sequence[str]) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """For each distinct n-gram of each normalized text: the text's position, and its bucket."""
    joined = "".join(f"\x00 {_masked(text)} " for text in texts)
    codes = np.frombuffer(joined.encode("utf-32-le", "replace"), np.uint32).astype(np.uint64)
    owners = np.cumsum(codes == 0) - 1
    chinese = codes >= 0x3000
    hashes, found = np.zeros(len(codes), np.uint64), []
    for size in range(1, min(_LONGEST_NGRAM, len(codes)) + 1):
        count = len(codes) - size + 1
        hashes = (hashes[:count] + codes[size - 1 :] + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
        wanted = owners[:count] == owners[size - 1 :]
        if size <= 2:  # one or two Latin letters are no word
            wanted &= (codes[:count] > 127) | (codes[size - 1 :] > 127)
        elif size > _LONGEST_CHINESE_NGRAM:
            wanted &= ~(chinese[:count] | chinese[size - 1 :])
        buckets = (hashes[wanted] >> np.uint64(48)).astype(np.intp)
        found.append(owners[:count][wanted] * BUCKETS + buckets)
    ordered = np.sort(np.concatenate(found))
    return np.divmod(ordered[np.diff(ordered, prepend=-1) > 0], BUCKETS)


def _masked(text: str) -> str:
    return _DIGITS.sub("9", _NOISE.sub(" ", _CODE.sub("x", text[:_LONGEST_TEXT]))).strip(" .。!！")


@cache
def _load(speaker: Speaker) -> tuple[list[str], NDArray[np.float32], NDArray[np.float32]]:
    with (files(__package__) / "weights" / f"{speaker}.npz").open("rb") as file:
        saved = np.load(file)
        weights = saved["weights"].astype(np.float32) * saved["scale"]
        return saved["labels"].tolist(), weights, saved["bias"]


def classify(speaker: Speaker, texts: Sequence[str]) -> list[dict[str, float]]:
    """For each normalized text, the probability of every label."""
    if not texts:
        return []
    labels, weights, bias = _load(speaker)
    owners, buckets = features(texts)
    counts = np.bincount(owners, minlength=len(texts))
    sums = np.add.reduceat(weights[buckets], np.cumsum(counts) - counts)
    scores = sums / np.sqrt(counts)[:, None] + bias
    odds = np.exp(scores - scores.max(axis=1, keepdims=True))
    chances = odds / odds.sum(axis=1, keepdims=True)
    return [dict(zip(labels, row, strict=True)) for row in chances.tolist()]
