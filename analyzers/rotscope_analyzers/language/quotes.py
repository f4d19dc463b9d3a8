"""Cut short, word-for-word quotes out of long text."""

from __future__ import annotations

from rotscope_analyzers.language.normalize import normalize
from rotscope_analyzers.language.values import locate

QUOTE_LENGTH = 200


def shorten(text: str, length: int = QUOTE_LENGTH) -> str:
    """The start of a text, on one line."""
    line = " ".join(text[: length * 4].split())
    return line if len(line) <= length and len(text) <= length * 4 else line[: length - 1] + "…"


def excerpt(text: str, around: str = "", length: int = QUOTE_LENGTH) -> str:
    """The line that holds `around`, in any case, and cut if long; else the start of the text."""
    key, normalized = normalize(around), normalize(text)
    at = locate(key, normalized)
    if at < 0 and (not key or (at := normalized.find(key)) < 0):
        return shorten(text, length)
    line_start = text.rfind("\n", 0, at) + 1
    line_end = len(text) if (newline := text.find("\n", at)) < 0 else newline
    start = max(line_start, min(at - length // 2, line_end - length))
    end = min(line_end, start + length)
    words = " ".join(text[start:end].split())
    return "…" * (start > line_start) + words + "…" * (end < line_end)
