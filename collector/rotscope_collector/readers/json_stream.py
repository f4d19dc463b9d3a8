"""The JSON values in a text: one, one a line, or pretty-printed one after another."""

from __future__ import annotations

import gc
import json
import re
from dataclasses import dataclass, field
from typing import Any

import msgspec

from rotscope_collector.errors import InputError
from rotscope_collector.readers.base import NotATrace

MAX_DEPTH = 200
MAX_LINES = 20_000_000
MAX_SKIPPED_LINES = 200_000
TOO_DEEP = f"is nested deeper than the limit of {MAX_DEPTH} levels"

_STRICT, _LENIENT = json.JSONDecoder(), json.JSONDecoder(strict=False)
_BANNER_LINES = 20  # plain text this near the top, before any JSON, is not reported as broken
_CODE_FENCES = ("```", "```json")  # JSON that was pasted from a chat
# Between values lie commas, the marks of joined files, and the padding that a crash leaves.
_NON_SEPARATOR = re.compile("[^ \\t\\r,\\ufeff\\x1e\\0]")
_JSON_START = re.compile(r"""\{\s*(?:["'}]|$)|\[\s*(?:["'{\[\]]|$)""")  # "[INFO] ready" does not
# Whole pairs and escaped backslashes are matched only to be stepped over.
_LONE_SURROGATE = re.compile(r"(?i)(\\\\|\\ud[89ab]\w\w\\ud[c-f]\w\w)|\\ud[89a-f]\w\w")


@dataclass
class JsonStream:
    roots: list[tuple[int, Any]] = field(default_factory=list)  # (line, value)
    broken: list[int] = field(default_factory=list)  # lines that were skipped
    first_error: str | None = None


@dataclass
class _BrokenJson(Exception):
    index: int  # of the line where it stopped making sense
    cause: str


def parse(data: bytes) -> JsonStream:
    """Every value that can be read. Lines of plain text above the first are a banner."""
    try:
        stream = _parse(data)
    except RecursionError:
        raise InputError(TOO_DEEP) from None
    level = [value for _, value in stream.roots]
    for _ in range(MAX_DEPTH + 1):
        # The members of every list and dict on a level, at the speed of C.
        if not (level := gc.get_referents(*level)):
            return stream
    raise InputError(TOO_DEEP)


def _parse(data: bytes) -> JsonStream:
    try:
        return JsonStream([(1, msgspec.json.decode(data))])
    except ValueError:
        pass
    newline = b"\n" if b"\n" in data else b"\r"
    if b"{" not in data and b"[" not in data:
        return JsonStream()
    if data.count(newline) > MAX_LINES:
        raise InputError(f"is over the limit of {MAX_LINES:,} lines for one file; split it")
    lines = data.split(newline)
    stream, index = JsonStream(), 0
    while index < len(lines):
        if len(stream.broken) > MAX_SKIPPED_LINES:
            kind = InputError if stream.roots else NotATrace
            raise kind(f"is over the limit of {MAX_SKIPPED_LINES:,} lines that are not JSON")
        try:
            value = msgspec.json.decode(lines[index]) if lines[index] else None
        except ValueError:
            value = None
        if isinstance(value, dict | list):
            stream.roots.append((index + 1, value))
            index += 1
        else:
            index = _parse_leniently(lines, index, stream) if lines[index] else index + 1
    return stream


def _parse_leniently(lines: list[bytes], index: int, stream: JsonStream) -> int:
    """Read from a line that is not one strict JSON value; return the index of the next line."""
    text, position = _text(lines[index]), 0
    while token := _NON_SEPARATOR.search(text, position):
        start = index
        if not _JSON_START.match(text, token.start()):
            is_cut_json = '":' in text and text.rstrip().endswith("}")
            is_banner = not stream.roots and index < _BANNER_LINES and not is_cut_json
            if not is_banner and text.strip() not in _CODE_FENCES:
                stream.broken.append(index + 1)
            break
        try:
            value, index, text, position = _decode(lines, index, text, token.start())
        except _BrokenJson as error:
            stream.broken.append(start + 1)
            stream.first_error = stream.first_error or f"line {error.index + 1}: {error.cause}"
            # A line cut after a colon swallows the next one, which may be sound.
            return _next_outer_line(lines, max(start + 1, error.index - 2))
        stream.roots.append((start + 1, value))
    return index + 1


def _decode(lines: list[bytes], index: int, text: str, position: int) -> tuple[Any, int, str, int]:
    """The value that starts in a line's text, then the index, text and position where it ends."""
    count = 1
    while True:
        try:
            # Within one line a string may hold a raw tab; across lines, a newline ends it.
            value, after = (_LENIENT if count == 1 else _STRICT).raw_decode(text, position)
        except json.JSONDecodeError as error:
            more = lines[index + count : index + 2 * count]  # doubling keeps the work linear
            if not more or text[error.pos :].strip():
                cause = error.msg.removesuffix(" at").removesuffix(" starting")
                raise _BrokenJson(index + error.lineno - 1, cause[0].lower() + cause[1:]) from None
            text, count = text + "\n" + _text(b"\n".join(more)), count + len(more)
        except ValueError:
            raise _BrokenJson(index, "a number is too long") from None
        else:
            if count == 1:
                return value, index, text, after
            return value, index + text.count("\n", 0, after), text[after:].partition("\n")[0], 0


def _next_outer_line(lines: list[bytes], index: int) -> int:
    """The index of the first line, from this one on, that is not part of an indented value."""
    while index < len(lines) and lines[index][:1] in (b" ", b"\t", b"}", b"]"):
        index += 1
    return index


def _text(data: bytes) -> str:
    return _LONE_SURROGATE.sub(lambda match: match[1] or "\ufffd", data.decode())
