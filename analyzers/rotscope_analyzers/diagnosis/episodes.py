"""Price alarms, and link those that share a cause into episodes."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Sequence

from rotscope_analyzers.alarm import Alarm
from rotscope_analyzers.language.normalize import normalize
from rotscope_analyzers.relations import components
from rotscope_analyzers.report import Episode, Finding
from rotscope_analyzers.tokens.meter import Meter

_WITH_DIGIT = re.compile(r"\b[a-z_]*\d[\w.,]*", re.ASCII)


def to_finding(alarm: Alarm, meter: Meter) -> Finding:
    tokens, usd = meter.price([alarm.waste])
    return Finding(
        kind=alarm.kind,
        severity=alarm.severity,
        origin_turn=alarm.origin_turn,
        turn=alarm.turn,
        last_turn=alarm.last_turn,
        closed_turn=alarm.closed_turn,
        summary=alarm.summary,
        advice=alarm.advice,
        evidence=list(alarm.evidence),
        wasted_tokens=tokens,
        wasted_usd=usd,
        tool=alarm.tool,
        by_judge=alarm.by_judge,
        detector=alarm.detector,
        belief=alarm.belief,
        fingerprint=fingerprint_of(alarm),
    )


def fingerprint_of(alarm: Alarm) -> str:
    """A hash of the detector, tool and topic, less words with digits, which differ by run."""
    if alarm.fingerprint:
        return alarm.fingerprint
    topic = " ".join(_WITH_DIGIT.sub("", normalize(alarm.topic)).split())
    key = "\n".join((alarm.detector, alarm.tool or "", topic))
    return hashlib.sha256(key.encode("utf-8", "replace")).hexdigest()[:16]


def episodes(alarms: Sequence[Alarm], meter: Meter) -> list[Episode]:
    """The episodes of the alarms at warning or above, earliest origin first."""
    counted = [position for position, alarm in enumerate(alarms) if alarm.severity != "info"]
    groups = components(alarms[position].links for position in counted)
    found = [_episode([counted[index] for index in group], alarms, meter) for group in groups]
    return sorted(found, key=lambda episode: (episode.origin_turn, episode.symptom_turn))


def _episode(members: list[int], alarms: Sequence[Alarm], meter: Meter) -> Episode:
    # A loop is a symptom, so on a tie the belief behind it is the root.
    members.sort(key=lambda i: (alarms[i].origin_turn, alarms[i].kind == "loop", alarms[i].turn, i))
    group = [alarms[position] for position in members]
    # A rule that leaves the window shows when it is broken.
    shown = [
        alarm.turn for alarm in group if alarm.turn > alarm.origin_turn or alarm is not group[0]
    ]
    symptom = (
        min(shown) if shown and group[0].kind == "lost_context" else min(a.turn for a in group)
    )
    ends = [alarm.closed_turn for alarm in group if alarm.closed_turn is not None]
    closed = max(ends) if len(ends) == len(group) else None
    tokens, usd = meter.price(alarm.waste for alarm in group)
    return Episode(
        findings=members,
        origin_turn=group[0].origin_turn,
        symptom_turn=symptom,
        last_turn=max(alarm.last_turn for alarm in group),
        closed_turn=closed,
        turns_to_recover=None if closed is None else max(closed - symptom, 0),
        wasted_tokens=tokens,
        wasted_usd=usd,
    )
