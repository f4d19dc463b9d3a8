"""Say what telemetry held, when none of it was a model call."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from rotscope_collector.dialects.advice import NEEDS_CALLS
from rotscope_collector.dialects.registry import event_name
from rotscope_collector.telemetry.records import Record, Span

_MAX_EXAMPLES = 3


def describe(records: Sequence[Record]) -> str:
    """A message that counts the spans and log records, and says what rotscope needs instead."""
    spans = [record.name for record in records if isinstance(record, Span)]
    logs = [event_name(record) for record in records if not isinstance(record, Span)]
    seen = " and ".join(filter(None, (_counted(spans, "span"), _counted(logs, "log record"))))
    return f"Found {seen}, but no model call. {NEEDS_CALLS}"


def _counted(names: list[str], noun: str) -> str:
    common = [name[:60] for name, _ in Counter(filter(None, names)).most_common(_MAX_EXAMPLES)]
    examples = f" ({', '.join(common)})" if common else ""
    return f"{len(names):,} {noun}{'s' * (len(names) > 1)}{examples}" if names else ""
