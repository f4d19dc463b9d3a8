"""Take values out of JSON that anyone may have written: a wrong type is absent, never an error."""

from __future__ import annotations

import json
import re
from datetime import UTC, datetime
from typing import Any

import msgspec

Json = dict[str, Any]

MAX_COUNT = 10**10  # no call comes near it, and sums of such counts still fit 64 bits
_MAX_DOLLARS = 10**6
_YEAR_3000 = 32_503_680_000
_SURROGATE = re.compile("[\ud800-\udfff]")


def as_dict(value: Any) -> Json:
    return value if isinstance(value, dict) else {}


def as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def as_dicts(value: Any) -> list[Json]:
    """The objects in a list."""
    return [item for item in as_list(value) if isinstance(item, dict)]


def dig(value: Any, *keys: str) -> Any:
    """The value under nested keys, or None."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def first(mapping: Json, *keys: str) -> Any:
    """The value of the first key that has one."""
    for key in keys:
        if (value := mapping.get(key)) is not None:
            return value
    return None


def as_text(value: Any) -> str:
    """Text that can be encoded. Anything but a string is spelt as JSON."""
    if not isinstance(value, str):
        return "" if value is None else to_json(value)
    if not value.isascii():
        try:
            value.encode()
        except UnicodeEncodeError:
            return _SURROGATE.sub("\ufffd", value)
    return value


def as_name(value: Any) -> str | None:
    """A name or an id, which some writers give as a number."""
    return as_text(value) or None if isinstance(value, str | int) else None


def as_flag(value: Any) -> bool | None:
    if isinstance(value, str):
        return {"true": True, "false": False}.get(value.strip().lower())
    return bool(value) if isinstance(value, int) else None


def as_count(value: Any, most: int = MAX_COUNT) -> int | None:
    number = _number(value)
    return int(number) if number is not None and 0 <= number <= most else None


def as_dollars(value: Any) -> float | None:
    """A stated cost; None for zero, which programs write where they know no price."""
    number = _number(value)
    return number if number and 0 < number < _MAX_DOLLARS else None


def as_time(value: Any) -> float | None:
    """Unix seconds from ISO 8601, or from a count of seconds, milli-, micro- or nanoseconds."""
    if isinstance(value, str):
        try:
            moment = datetime.fromisoformat(value.strip()) if "-" in value else None
        except ValueError:
            return None
        if moment:
            seconds = (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
            return seconds if 0 < seconds < _YEAR_3000 else None
    number = _number(value) or 0
    return next(
        (number / unit for unit in (1, 1e3, 1e6, 1e9) if 0 < number / unit < _YEAR_3000), None
    )


def to_json(value: Any) -> str:
    """JSON in the value's own key order, with characters unescaped."""
    try:
        return as_text(json.dumps(value, ensure_ascii=False, default=str))
    except (TypeError, ValueError, RecursionError):
        return "null"


def from_json(value: Any) -> Any:
    """Decode a string that holds a JSON object or list; leave anything else as it is."""
    if isinstance(value, str) and value[:64].lstrip()[:1] in ("{", "["):
        try:
            return msgspec.json.decode(as_text(value))
        except (ValueError, RecursionError):
            pass
    return value


def _number(value: Any) -> float | None:
    if isinstance(value, bool) or not isinstance(value, int | float | str):
        return None
    try:
        return float(value)
    except (ValueError, OverflowError):
        return None
