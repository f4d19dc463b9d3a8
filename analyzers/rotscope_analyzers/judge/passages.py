"""A passage as the judge sees it, and whether a quote is really in it."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress

import msgspec

from rotscope_analyzers.language.normalize import normalize
from rotscope_analyzers.ledger.trackers.history import Passage
from rotscope_analyzers.model import Category

_LABELS: dict[Category, str] = {
    "system": "instructions",
    "memory": "instructions",
    "skills": "skill",
    "retrieved": "document",
    "summary": "summary of earlier turns",
    "user": "user",
    "assistant": "agent",
    "reasoning": "agent, thinking",
    "tool_calls": "call",
    "tool_results": "result",
    "media": "attachment",
}
# What a model changes when it copies: white space, Markdown, quotation marks and escapes.
_IGNORED_CHARACTER = r"[\s*`\\\"'“”]"
_LEFT_OUT = re.compile(r"…|\.\.\.|\[secret\]")
_CHECK_LABEL = re.compile(r"^\w+ (?:passed|failed): ")  # the digest's, before a test summary
_QUOTE_BYTES = range(6, 3_000)  # in UTF-8, so that two Chinese characters are enough


def label(passage: Passage) -> str:
    part, action = passage.block.part, passage.action
    if action:
        role = "call" if passage.is_call else "error from" if action.failed else "result of"
        return f"{role} {' '.join(action.tool[:60].split())}"
    is_note = part.injected and part.category == "user"
    return "harness" if is_note else _LABELS.get(part.category, "harness")


def is_shown(passage: Passage) -> bool:
    part = passage.block.part
    return part.category in _LABELS and not part.hidden


def plain_text(passage: Passage) -> str:
    """Its text on one line, so that it cannot pass for another passage. JSON loses its escapes."""
    text = passage.block.part.text if passage.is_call or passage.message else passage.text
    if text.startswith(("{", "[")):
        with suppress(ValueError, RecursionError):
            text = "".join(_unescaped_json(msgspec.json.decode(text)))
    return " ".join(text.split())


def _unescaped_json(value: object) -> Iterator[str]:
    if isinstance(value, dict | list):
        is_object = isinstance(value, dict)
        yield "{" if is_object else "["
        for position, item in enumerate(value):
            yield ", " * bool(position) + (f"{item}: " if is_object else "")
            yield from _unescaped_json(value[item] if is_object else item)
        yield "}" if is_object else "]"
    else:
        yield value if isinstance(value, str) else msgspec.json.encode(value).decode()


def find_quote(quote: str, passage: Passage) -> str | None:
    """The passage's own words for a quote, or None. Where the quote leaves some out, so do they."""
    quote = _without_label(quote.strip(), passage)
    pieces = [piece for each in _LEFT_OUT.split(quote) if (piece := _comparable(each))]
    if len("".join(pieces).encode("utf-8", "replace")) not in _QUOTE_BYTES:
        return None
    for text in (plain_text(passage), passage.block.part.text):
        if words := _find_in_order(pieces, text):
            return " ".join("…".join(words).split())
    return None


def _without_label(quote: str, passage: Passage) -> str:
    """The quote without the digest's label. A model may start to copy it at any word."""
    start, colon, rest = quote.partition(": ")
    is_label = colon and f" {label(passage)}".endswith(f" {start}")
    return _CHECK_LABEL.sub("", rest if is_label else quote)


def _comparable(text: str) -> str:
    return re.sub(_IGNORED_CHARACTER, "", normalize(text))


def _find_in_order(pieces: list[str], text: str) -> list[str] | None:
    """The text's own words for each piece, or None unless it has them all in this order."""
    bare, normalized, words, at = _comparable(text), normalize(text), [], 0
    for piece in pieces:
        pattern = f"{_IGNORED_CHARACTER}*+".join(map(re.escape, piece))
        if piece not in bare or not (match := re.compile(pattern).search(normalized, at)):
            return None
        words.append(text[match.start() : (at := match.end())])
    return words
