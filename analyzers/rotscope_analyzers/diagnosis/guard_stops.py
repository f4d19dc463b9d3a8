"""The finding that a guard stopped a run on, where the trace does not show it by itself."""

from __future__ import annotations

from collections.abc import Sequence

from rotscope_analyzers.alarm import Alarm
from rotscope_analyzers.diagnosis.verdict import KINDS_BY_VERDICT
from rotscope_analyzers.model import Run

_KINDS = {kind for kinds in KINDS_BY_VERDICT.values() for kind in kinds}


def stop_alarms(run: Run, alarms: Sequence[Alarm]) -> list[Alarm]:
    """An alarm for the guard's stop, unless there was none or one of its kind is raised."""
    stop = run.stop
    if stop is None or stop.kind not in _KINDS or not run.turns:
        return []
    if any(alarm.kind == stop.kind and alarm.severity != "info" for alarm in alarms):
        return []
    turn = max((t.number for t in run.turns if (t.info.started_at or 0) <= stop.time), default=1)
    alarm = Alarm(
        kind=stop.kind,
        severity="warning",
        origin_turn=turn,
        turn=turn,
        last_turn=turn,
        closed_turn=turn + 1 if turn < len(run.turns) else None,
        summary=f"The guard stopped the run. {stop.summary}".strip(),
        advice="Read the last turns for the cause; the guard saw results that no call carried.",
        evidence=[],
        detector="guard",
        topic=stop.kind,
        fingerprint=stop.fingerprint,
    )
    return [alarm]
