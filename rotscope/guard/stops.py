"""Tell the collector that the guard stopped a run.

What tripped it is often a tool's last result, which no model call ever carried.
"""

from __future__ import annotations

import sys

from rotscope_analyzers.model import GuardStop, Run
from rotscope_collector.dialects import guard_stops


def record_stop(stop: GuardStop, run: Run) -> None:
    """Send a span, if the agent sends any. It has text only where `instrument` put messages."""
    trace = sys.modules.get("opentelemetry.trace")
    if trace is None:
        return
    instrumentation = sys.modules.get("rotscope.instrumentation.provider")
    connected = instrumentation.connected_providers() if instrumentation else []
    calls = (block.part.call_id for turn in reversed(run.turns) for block in turn.output)
    attributes = guard_stops.attributes(stop, next(filter(None, calls), ""), bool(connected))
    for provider in connected or [trace.get_tracer_provider()]:
        provider.get_tracer("rotscope").start_span(
            guard_stops.SPAN_NAME, attributes=attributes
        ).end()
