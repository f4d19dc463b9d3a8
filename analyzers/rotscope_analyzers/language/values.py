"""Find the numbers, ids, paths and symbols in text, and find them again elsewhere."""

from __future__ import annotations

import re
from functools import lru_cache
from typing import Literal, NamedTuple

from rotscope_analyzers.language.normalize import normalize
from rotscope_analyzers.language.patterns import Pattern

ValueKind = Literal["number", "date", "version", "id", "path", "symbol"]

_TOKEN = re.compile(
    r"\d\d? ?月 ?\d\d? ?[日号號]|(?<![\w.])\d{1,3}(?:,\d{3}){1,6}(?:\.\d+)?(?!\w)"
    r"|(?:--|[.~]?/|\.)?\w+(?:(?:[./@‑-]|:(?=\d))\w+)*/?",
    re.ASCII,
)
_KINDS: tuple[tuple[ValueKind, re.Pattern[str]], ...] = (
    ("number", re.compile(r"[\d,]{1,24}(?:\.\d{1,12})?")),
    (
        "date",
        re.compile(r"\d{4}[-/]\d\d?[-/]\d\d?(?:T[\d:.]+Z?)?|\d\d?:\d\d(?::\d\d)?|\d\d? ?月.+"),
    ),
    ("id", re.compile(r".+@.+\.[a-z]+")),
    ("version", re.compile(r"v?\d+(?:\.\d+)+")),
    (
        "path",
        re.compile(r"[.~/].*|.*/|.*[./_-].*/.*|.*/.*[./_-].*|.{2,}\.[a-z]|.+\.[a-z][a-z0-9]{1,4}"),
    ),
    (
        "id",
        re.compile(
            r"(?!\d+[a-z]{1,3}$|\d+[A-Z]{1,2}$)(?=.*\d)(?=.*[A-Za-z]).{3,}|\d+(?:-\d+){1,4}(?<=\d{3})"
        ),
    ),
    ("symbol", re.compile(r"--.+|.*[A-Za-z0-9]_[A-Za-z].*|.*[a-z][A-Z].*|\w{2,}\.\w{2,}.*")),
)
_WITH_UNIT = re.compile(r"(\d{1,12}(?:\.\d{1,6})?)(?:ms|s|[KMGT]i?B|[xkKM])")
# These start with a character, not a look-behind, which lets the search skip ahead.
_NUMBER = re.compile(r"\d(?<![\d.A-Za-z]\d)\d{0,14}(?:\.\d{1,12})?")
_PRICE = re.compile(r"[$€£¥￥]\d{1,3}(?:,\d{3})+(?!\d)")
_THOUSANDS = re.compile(r",(?<=\d,)(?=\d{3}\b)", re.ASCII)
_LONGEST_VALUE = 200
_MONEY = Pattern(r"[$€£¥￥]\d[\d,.]*|\d[\d,.]{0,12} ?(?:元|dollars|euros)")


class Value(NamedTuple):
    kind: ValueKind
    text: str  # as written
    key: str  # normalized; a number without separators or trailing zeros
    start: int


def values(text: str) -> list[Value]:
    found = []
    for match in _TOKEN.finditer(text):
        token = match[0]
        if token.isalpha() and token[1:].islower():
            continue
        token = with_unit[1] if (with_unit := _WITH_UNIT.fullmatch(token)) else token
        if kind := kind_of(token):
            key = number_key(token) if kind == "number" else normalize(token)
            found.append(Value(kind, token, key, match.start()))
    return found


@lru_cache(maxsize=20_000)
def kind_of(token: str) -> ValueKind | None:
    if len(token) > _LONGEST_VALUE or not token.strip(","):
        return None
    token = token.replace("‑", "-")
    return next((kind for kind, shape in _KINDS if shape.fullmatch(token)), None)


def shape_of(text: str) -> str:
    """The text with every digit as 0: ids that one system issues share a shape."""
    return re.sub(r"\d", "0", text)


def number_key(token: str) -> str:
    """The number without commas, or trailing zeros after its point."""
    plain = token.replace(",", "")
    return plain.rstrip("0").rstrip(".") if "." in plain else plain


def numbers(text: str) -> list[float]:
    """Every number, read both with and without its commas, since CSV uses them too."""
    text = _PRICE.sub(lambda price: price[0].replace(",", ""), text)
    joined = _NUMBER.findall(plain) if (plain := _THOUSANDS.sub("", text)) != text else []
    return [float(token) for token in dict.fromkeys([*_NUMBER.findall(text), *joined])]


def locate(key: str, normalized: str) -> int:
    """Where a value stands as a whole, or -1: 475 is in "$475.00", and not in "4750"."""
    numeric = key.replace(".", "", 1).isdigit()
    for spelling in _spellings(key) if numeric else filter(None, [key]):
        start = normalized.find(spelling)
        while start >= 0:
            before, after = normalized[max(start - 2, 0) : start], start + len(spelling)
            if _stands_alone(spelling, before, normalized[after : after + 14], numeric):
                return start
            start = normalized.find(spelling, start + 1)
    return -1


def mentions(key: str, normalized: str) -> bool:
    """True if the text has the value as a whole, and not only inside a longer one."""
    return locate(key, normalized) >= 0


def _spellings(number: str) -> list[str]:
    whole, point, fraction = number.partition(".")
    if whole.isascii() and 3 < len(whole) < 20 and whole[0] != "0":
        return [number, f"{int(whole):,}{point}{fraction}"]
    return [number]


def _stands_alone(spelling: str, before: str, after: str, numeric: bool) -> bool:
    if _is_word_character(before[-1:]) and _is_word_character(spelling[0]):
        return False
    if not numeric:
        return not (_is_word_character(after[:1]) and _is_word_character(spelling[-1]))
    rest = after.lstrip("0") if "." in spelling else re.sub(r"^\.0+(?!\d)", "", after)
    return not (re.fullmatch(r"\d\.", before) or re.match(r"\.?\d", rest))


def _is_word_character(character: str) -> bool:
    return character.isascii() and (character.isalnum() or character == "_")


def money_in(text: str) -> list[float]:
    """The numbers that stand beside a currency's sign or name."""
    return [number for found in _MONEY.findall(text) for number in numbers(found)]
