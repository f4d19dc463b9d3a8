"""Hashes that are equal for results that differ only in ids and times."""

from __future__ import annotations

import re

from rotscope_analyzers.actions.action import Action
from rotscope_analyzers.language.normalize import normalize

_TIME = re.compile(
    r"\d(?:\d{3}-\d\d-\d\d[t ]\d\d:\d\d[\d:.]*z?|\d:\d\d:\d\d[\d.]*|x[0-9a-f]+"
    r"|\d{0,8}(?:\.\d{1,9})? ?(?:ms|s|secs?|seconds?|毫秒|秒)(?![a-z]))"
)
_UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
# These are looked for first, as the whole patterns are slow.
_UUID_MIDDLE = re.compile(r"-[0-9a-f]{4}-[0-9a-f]{4}-")
_FIELD_HINTS = "duration,elapsed,took,latency,time,attempt,trace,pid,_id, id,-id".split(",")  # noqa: SIM905
_VOLATILE_FIELD = re.compile(
    r"\b(?:pid|duration|elapsed|took|latency|timestamp|time|attempt|trace(?!back)"
    r"|(?:request|req|trace|chunk|session|correlation)[ _-]?id)\w{0,8}\W{1,4}[\w.-]+"
)
_RELEVANCE = re.compile(r"\b(?:score|relevance|similarity)\W{1,4}0\.\d+")
_RECEIPT_ID = re.compile(
    r"\b(?=[\w-]{0,40}\d)(?=[\d-]{0,40}[A-Za-z_])[\w-]{4,60}|(?:id|#|号)\W{0,4}\d+", re.ASCII
)
_REFERENCE = re.compile(
    r"\b(?=[\w-]{5})[A-Za-z-]{0,8}\d{3}[\w-]{0,40}(?![.,]\d)|\b(?=[a-f]{0,40}\d)[0-9a-f]{6,64}\b",
    re.ASCII,
)
_END_LENGTH = 400  # characters at each end of a long output in which times are ignored
_LONGEST_REPORT = 4000


def result_signature(action: Action, text: str, failed: bool, is_check: bool) -> int:
    """A hash of the output that ignores ids and times.

    A failure or a check has times all through it; other long output has them at its ends.
    """
    if _TIME.fullmatch(text):
        return hash(text)  # the time is what was asked for
    if action.effect == "write" and not (action.command or failed) and len(text) <= _END_LENGTH:
        return hash(_RECEIPT_ID.sub("", _without_volatile_parts(text)))
    if action.effect == "read" and not action.command and len(text) <= 2 * _END_LENGTH:
        text = _RELEVANCE.sub("", text)  # the same hits, for a query in other words
    if len(text) <= (_LONGEST_REPORT if failed or is_check else 2 * _END_LENGTH):
        return hash(_without_volatile_parts(text))
    start = text.rfind("\n", 0, _END_LENGTH) + 1
    end = text.find("\n", len(text) - _END_LENGTH)
    end = len(text) if end < 0 else end
    return hash((_without_volatile_parts(text[:start] + text[end:]), text[start:end]))


def error_signature(action: Action, error: str) -> int:
    """A hash of the error, without the reference number that a service gives each refusal."""
    if not action.command:
        error = _REFERENCE.sub(lambda found: found[0] if found[0] in action.text else "", error)
    return hash(_without_volatile_parts(error))


def _without_volatile_parts(text: str) -> str:
    text = normalize(text)
    text = _TIME.sub("0", _UUID.sub("0", text) if _UUID_MIDDLE.search(text) else text)
    return _VOLATILE_FIELD.sub("", text) if any(word in text for word in _FIELD_HINTS) else text
