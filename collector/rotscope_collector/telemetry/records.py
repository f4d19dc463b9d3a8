"""Spans and log records as plain values."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import lru_cache
from typing import Any

from msgspec import Struct, field

Attributes = dict[str, Any]  # str, int, float, bool, bytes, None, and lists and dicts of those


class SpanEvent(Struct):
    name: str
    time_ns: int = 0
    attributes: Attributes = field(default_factory=dict)


class Span(Struct, kw_only=True):
    trace_id: str  # lower-case hex
    span_id: str
    parent_id: str = ""
    name: str = ""
    start_ns: int = 0
    end_ns: int = 0
    attributes: Attributes = field(default_factory=dict)
    events: list[SpanEvent] = field(default_factory=list)
    failed: bool = False
    status_message: str = ""
    dropped_attributes: int = 0
    dropped_events: int = 0
    scope: str = ""
    resource: Attributes = field(default_factory=dict)


class LogRecord(Struct, kw_only=True):
    trace_id: str = ""
    span_id: str = ""
    event_name: str = ""
    time_ns: int = 0  # the observed time, when the record has none of its own
    body: Any = None
    attributes: Attributes = field(default_factory=dict)
    dropped_attributes: int = 0
    scope: str = ""
    resource: Attributes = field(default_factory=dict)


Record = Span | LogRecord

_SPAN_LOCATOR = re.compile(r"span ([0-9a-f]{32})/([0-9a-f]{16})")


def span_ids_in_locator(locator: str) -> tuple[str, str] | None:
    """The trace id and the span id that a turn's locator names, if it names any."""
    return (found[1], found[2]) if (found := _SPAN_LOCATOR.fullmatch(locator)) else None


def prefix_matcher(*prefixes: str) -> Callable[[str], bool]:
    """A cached test of whether a key has one of the prefixes. Each call repeats the same keys."""
    return lru_cache(maxsize=2**15)(lambda key: key.startswith(prefixes))
