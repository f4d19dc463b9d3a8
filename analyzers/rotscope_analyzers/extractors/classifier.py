"""A linear classifier over hashed character n-grams. `training/train.py` makes its weights."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import cache
from importlib.resources import files
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from rotscope_analyzers.language.sentences import Sentence

Speaker = Literal["agent", "user", "tool"]

BUCKETS = 1 << 16
_LONGEST_NGRAM = 6
_LONGEST_CHINESE_NGRAM = 3
_LONGEST_TEXT = 300
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
_BATCH = 128  # sentences: enough to spread what a call costs, and few enough for the CPU's cache
_NOISE = re.compile(r"[*_\"\x00]+")
# What a name or a number is says nothing of how the sentence is meant.
_CODE = re.compile(r"`[^`]{1,80}`|(?<![\w./~-])[\w.~-]*(?:/[\w./~-]+|\w\w\.[a-z]{1,4}\b)", re.ASCII)
_MAY_BE_CODE = re.compile(r"[`/]|\.[a-z]")
_DIGITS = re.compile(r"[1-9]\d*")


def features(texts: Sequence[str]) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """For each distinct n-gram of each normalized text: the text's position, and its bucket."""
    joined = "".join(f"\x00 {_masked(text)} " for text in texts)
    padded = joined + "\x00" * (_LONGEST_NGRAM - 1)
    codes = np.frombuffer(padded.encode("utf-32-le", "replace"), np.uint32)
    # A row for each size of n-gram, a column for each start, and in it the n-gram's last character.
    last = np.ndarray((_LONGEST_NGRAM, len(joined)), np.uint32, codes, strides=codes.strides * 2)
    hashes, wanted = np.add(last, 1, dtype=np.uint64, order="C"), last != 0
    wanted[0] = True
    hashes[0] *= _MULTIPLIER
    for row in range(1, _LONGEST_NGRAM):
        np.multiply(hashes[row] + hashes[row - 1], _MULTIPLIER, out=hashes[row])
        wanted[row] &= wanted[row - 1]  # it stays within its text
    either = np.maximum(last, last[0])
    wanted[:2] &= either[:2] > 127  # one or two Latin letters are no word
    wanted[_LONGEST_CHINESE_NGRAM:] &= either[_LONGEST_CHINESE_NGRAM:] < 0x3000
    text_indexes = (last[0] == 0).cumsum() - 1
    found = ((hashes >> np.uint64(48)).view(np.int64) + text_indexes * BUCKETS)[wanted]
    found.sort()
    distinct = np.concatenate((found[:1], found[1:][found[1:] != found[:-1]]))
    return distinct // BUCKETS, distinct & (BUCKETS - 1)


def _masked(text: str) -> str:
    """The start of the text, with placeholders for code, paths and numbers, and no markup."""
    text = text[:_LONGEST_TEXT]
    text = _CODE.sub("x", text) if _MAY_BE_CODE.search(text) else text
    return _DIGITS.sub("9", _NOISE.sub(" ", text)).strip(" .。!！")


@cache
def _load_model(speaker: Speaker) -> tuple[list[str], NDArray[np.float32], NDArray[np.float32]]:
    with (files(__package__) / "weights" / f"{speaker}.npz").open("rb") as file:
        saved = np.load(file)
        weights = saved["weights"].astype(np.float32) * saved["scale"]
        return saved["labels"].tolist(), weights, saved["bias"]


def classify_sentences(speaker: Speaker, sentences: Sequence[Sentence]) -> list[dict[str, float]]:
    """For each sentence, the probability of every label. None is classified twice."""
    new = [sentence for sentence in sentences if speaker not in sentence.chances]
    for batch in (new[start : start + _BATCH] for start in range(0, len(new), _BATCH)):
        chances = classify(speaker, [sentence.normalized for sentence in batch])
        for sentence, chance in zip(batch, chances, strict=True):
            sentence.chances[speaker] = chance
    return [sentence.chances[speaker] for sentence in sentences]


def classify(speaker: Speaker, texts: Sequence[str]) -> list[dict[str, float]]:
    """For each normalized text, the probability of every label."""
    if not texts:
        return []
    labels, weights, bias = _load_model(speaker)
    text_indexes, buckets = features(texts)
    counts = np.bincount(text_indexes, minlength=len(texts))
    sums = np.add.reduceat(weights.take(buckets, axis=0), np.cumsum(counts) - counts)
    scores = sums / np.sqrt(counts)[:, None] + bias
    odds = np.exp(scores - scores.max(axis=1, keepdims=True))
    chances = odds / odds.sum(axis=1, keepdims=True)
    return [dict(zip(labels, row, strict=True)) for row in chances.tolist()]
