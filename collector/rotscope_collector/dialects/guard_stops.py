"""The span by which a guard says that it stopped a run: how it is written, and read."""

from __future__ import annotations

from rotscope_analyzers.model import GuardStop
from rotscope_collector.messages.values import as_text
from rotscope_collector.telemetry.records import Record, Span

SPAN_NAME = "rotscope.guard.stop"
_MAX_VALUE_CHARS = 400


def attributes(stop: GuardStop, call_id: str, with_text: bool) -> dict[str, str]:
    """The span's attributes. `call_id` is of the run's last tool call.

    It finds the run where each model call is a trace of its own.
    """
    return {
        "rotscope.kind": stop.kind,
        "rotscope.fingerprint": stop.fingerprint,
        "rotscope.call_id": call_id,
        "rotscope.summary": stop.summary if with_text else "",
    }


def read(record: Record) -> tuple[GuardStop, str] | None:
    """The stop, and the id of the last tool call before it."""
    if not isinstance(record, Span) or record.name != SPAN_NAME:
        return None
    kind, summary, fingerprint, call_id = (
        as_text(record.attributes.get(f"rotscope.{name}"))[:_MAX_VALUE_CHARS]
        for name in ("kind", "summary", "fingerprint", "call_id")
    )
    return GuardStop(kind, summary, fingerprint, record.start_ns / 1e9), call_id
