"""Recognise text that a model can make nothing of."""

from __future__ import annotations

import re

_MIN_CHARS = 1_000
_SAMPLE_CHARS = 600
_SAMPLE_COUNT = 8
_MANY_LINES = 100

# Escape codes that colour a terminal's output are not binary data.
_BINARY = re.compile(r"[\x00-\x07\x0e-\x1a\x1c-\x1f\x7f-\x9f\ufffd]")
_ESCAPED_BINARY = re.compile(r"\\x[0189a-f][0-9a-f]|\\u00[01][0-9a-f]|\\ufffd")
_ESCAPED_TEXT = re.compile(r"(?:\\xe[3-9](?:\\x[89ab][0-9a-f]){2}){3}")
_ENCODED = re.compile(r"[A-Za-z0-9+/=_-]{60,}")
_HASH = re.compile(r"[0-9a-f]{64}|[0-9a-f]{128}")
_PROGRESS_BAR = re.compile(
    r"\d% ?[|\[][ #=>\u2588-\u258f]{5}|[#=>\u2588-\u258f ]{5}\] {0,3}\d{1,3}%"
)
_CODE_MARKS = re.compile(r"[;{}()=]")
_MINIFIED = re.compile(
    r"function\(\w?[,)]|\bvar \w=|\b\w=>|\}[.#][\w-]+\{|;[a-z-]+:[^ ;]{1,40}[;}]"
)


def junk_kind(text: str) -> str | None:
    """What sort of junk most of a text is, if it is junk."""
    if len(text) < _MIN_CHARS:
        return None
    step = (len(text) - _SAMPLE_CHARS) // (_SAMPLE_COUNT - 1)
    samples = [text[index * step : index * step + _SAMPLE_CHARS] for index in range(_SAMPLE_COUNT)]
    middle = samples[_SAMPLE_COUNT // 2]
    for kind, looks_like in _KINDS:
        if (looks_like(middle) or looks_like(samples[2])) and (
            sum(map(looks_like, samples)) > _SAMPLE_COUNT / 2
        ):
            return kind
    return _repetition_kind(text)


def _repetition_kind(text: str) -> str | None:
    """What sort of junk a text of many lines is: repeated lines, progress bars, or None."""
    if text.count("\n") + text.count("\r") < _MANY_LINES:
        return None
    lines = text.splitlines()
    if sum(map(len, set(lines))) < sum(map(len, lines)) / 20:
        return "a few lines repeated over and over"
    bar_chars = sum(len(line) for line in lines if "%" in line and _PROGRESS_BAR.search(line))
    return "progress bars" if bar_chars > len(text) * 0.8 else None


def _is_binary(sample: str) -> bool:
    marks = len(_BINARY.findall(sample))
    if "\\" in sample and not _ESCAPED_TEXT.search(sample):
        marks += 4 * len(_ESCAPED_BINARY.findall(sample))
    return marks > len(sample) / 10


def _is_encoded(sample: str) -> bool:
    if sample.count(" ") > len(sample) / 20:
        return False
    # Long paths and rules of dashes use the same alphabet, but are not this mixed.
    runs = (run for run in _ENCODED.findall(sample) if _is_mixed(run) and not _HASH.fullmatch(run))
    return sum(map(len, runs)) > len(sample) * 0.8


def _is_mixed(run: str) -> bool:
    """True if nearly half of the characters, or more, are capitals or digits."""
    return sum(not c.islower() and c.isalnum() for c in run) > len(run) * 0.45


def _is_minified(sample: str) -> bool:
    return (
        "\n" not in sample
        and "\\n" not in sample
        and sample.count(" ") < len(sample) / 20
        and len(_CODE_MARKS.findall(sample)) > len(sample) / 20
        and len(_MINIFIED.findall(sample)) > 1
    )


_KINDS = (
    ("binary data", _is_binary),
    ("encoded data", _is_encoded),
    ("minified code", _is_minified),
)
