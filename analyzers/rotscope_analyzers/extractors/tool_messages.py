"""What a tool's short message says, for results whose structure does not tell."""

from __future__ import annotations

import re
from functools import lru_cache
from typing import NamedTuple

from rotscope_analyzers.extractors import cues
from rotscope_analyzers.extractors.classifier import classify
from rotscope_analyzers.language.normalize import normalize
from rotscope_analyzers.language.patterns import Pattern
from rotscope_analyzers.language.terms import name_words, split_camel_case

_JSON_MARKS = re.compile(r'[{}\[\]":,\s]+')
_SCAN_LENGTH = 400


class Probabilities(NamedTuple):
    refused: float  # for any reason
    missing: float  # refused because something does not exist
    accepted: float
    running: float


@lru_cache(maxsize=4096)
def classify_message(message: str) -> Probabilities:
    text = _JSON_MARKS.sub(" ", message) if message.startswith("{") else message
    [by_label] = classify("tool", [normalize(split_camel_case(text))])
    refused = by_label["refused"] + by_label["missing"]
    return Probabilities(refused, by_label["missing"], by_label["accepted"], by_label["running"])


def says_missing(error: str) -> bool:
    return classify_message(error).missing >= 0.5 or _has(cues.NOT_FOUND, error)


def says_timed_out(error: str) -> bool:
    return _has(cues.TIMED_OUT, name_words(error[:_SCAN_LENGTH]))  # also in `ReadTimeout`


def is_temporary(error: str) -> bool:
    return _has(cues.TEMPORARY, error)


def is_in_progress(result: str) -> bool:
    return _has(cues.IN_PROGRESS, result)


def names_error(line: str) -> bool:
    return _has(cues.ERROR, line) or _has(cues.NOT_FOUND, line)


def opens_with_error(result: str) -> bool:
    return _has(cues.ERROR_PREFIX, result[:80])


def ends_with_error(last_line: str) -> bool:
    return _has(cues.FATAL_LINE, last_line)


def _has(cue: Pattern, text: str) -> bool:
    return bool(cue.search(normalize(text[:_SCAN_LENGTH])))
