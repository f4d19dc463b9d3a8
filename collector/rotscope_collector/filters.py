"""Read `since`, `until` and `where` as people type them, for the command line and the API alike."""

from __future__ import annotations

import re
import time
from collections.abc import Collection, Iterable
from datetime import date, datetime, timedelta

from rotscope_analyzers.report import VERDICTS
from rotscope_analyzers.selection import OWN_KEYS, Selection
from rotscope_collector.errors import InputError

MOST_KEYS_NAMED = 20
_AGO = re.compile(r"(\d{1,6}) ?([mhdw])")
_SECONDS = {"m": 60, "h": 3600, "d": 86_400, "w": 604_800}
_DAYS_BACK = {"today": 0, "yesterday": 1}
_CHOICES = {"verdict": VERDICTS, "outcome": ("passed", "failed", "unknown")}


def parse_selection(
    since: str | None = None, until: str | None = None, where: Iterable[str] | None = None
) -> Selection:
    """The filters, parsed. Times are local by default, and a day given as `until` is included."""
    values: dict[str, list[str]] = {}
    for condition in where or ():
        key, _, value = (part.strip() for part in condition.partition("="))
        if not key or not value:
            raise InputError(f"a filter is written KEY=VALUE, not {condition[:80]!r}")
        if key in _CHOICES and value not in _CHOICES[key]:
            raise InputError(f"{key} must be one of {', '.join(_CHOICES[key])}")
        values.setdefault(key, []).append(value)
    start = _parse_time("since", since) if since else None
    end = _parse_time("until", until) if until else None
    if start is not None and end is not None and start >= end:
        raise InputError(f"since ({since}) must come before until ({until})")
    return Selection(start, end, values)


def require_keys(asked: Iterable[str], present: Collection[str]) -> None:
    """Raise for a key that no run has, so that a typo does not look like "no problems"."""
    known = list(dict.fromkeys([*OWN_KEYS, *sorted(present)]))
    for key in asked:
        if key not in known:
            listed = ", ".join(known[:MOST_KEYS_NAMED]) + ", ..." * (len(known) > MOST_KEYS_NAMED)
            raise InputError(f"no run has the key {key[:80]!r}; the keys are {listed}")


def _parse_time(name: str, given: str) -> float:
    text = given.strip()
    if ago := _AGO.fullmatch(text):
        return time.time() - int(ago[1]) * _SECONDS[ago[2]]
    if text in _DAYS_BACK:
        text = str(date.today() - timedelta(_DAYS_BACK[text]))
    try:
        is_whole_day = name == "until" and len(text) <= len("2026-01-31")
        return (datetime.fromisoformat(text) + timedelta(is_whole_day)).timestamp()
    except (ValueError, OverflowError):
        raise InputError(
            f"{name} takes a date (2026-01-31), a time (2026-01-31T09:00), today, yesterday, or"
            f" an age (90m, 12h, 7d, 2w), not {given[:80]!r}"
        ) from None
