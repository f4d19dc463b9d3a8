"""The verdict, the onset and the remedy."""

from __future__ import annotations

from collections.abc import Sequence

from rotscope_analyzers.alarm import Alarm
from rotscope_analyzers.audience import Audience
from rotscope_analyzers.report import SEVERITIES, Episode, Onset, Remedy, Verdict
from rotscope_analyzers.tokens.meter import Meter

# The first verdict with an open finding wins. A kind that is not here is cost, not rot.
KINDS_BY_VERDICT: dict[Verdict, tuple[str, ...]] = {
    "poisoned": ("refuted_belief", "contradiction", "unsupported_claim", "premature_answer"),
    "stuck": ("loop",),
    "diluted": ("token_growth", "dead_weight", "lost_context", "broken_constraint", "answer_bloat"),
}
_WINDOW_SIZE_KINDS = ("token_growth", "dead_weight")
_VERDICT_OF = {kind: verdict for verdict, kinds in KINDS_BY_VERDICT.items() for kind in kinds}
_RANK = {verdict: rank for rank, verdict in enumerate(KINDS_BY_VERDICT)}


def is_rot(alarm: Alarm) -> bool:
    """True if the alarm counts towards a verdict."""
    return alarm.severity != "info" and alarm.kind in _VERDICT_OF


def decide_verdict(alarms: Sequence[Alarm], has_content: bool) -> Verdict:
    rot = [alarm for alarm in alarms if is_rot(alarm)]
    still_open = {_VERDICT_OF[alarm.kind] for alarm in rot if alarm.closed_turn is None}
    if still_open:
        return min(still_open, key=_RANK.__getitem__)
    return "recovered" if rot else "clean" if has_content else "unknown"


def find_onset(
    verdict: Verdict, episodes: Sequence[Episode], alarms: Sequence[Alarm]
) -> tuple[Onset, Alarm] | None:
    """The earliest episode behind the verdict, else the worst that the run got past.

    With it comes the alarm that best explains the verdict.
    """
    found = [
        (number, alarm)
        for number, episode in enumerate(episodes)
        for alarm in map(alarms.__getitem__, episode.findings)
        if is_rot(alarm)
        and (
            verdict == "recovered"
            or (alarm.kind in KINDS_BY_VERDICT[verdict] and alarm.closed_turn is None)
        )
    ]
    if not found:
        return None
    number, alarm = found[0]
    if verdict == "recovered":
        number, alarm = max(found, key=lambda pair: _harm(episodes[pair[0]], pair[1]))
    episode = episodes[number]
    others = alarms[episode.findings[0]].other_origins
    onset = Onset(
        turn=episode.origin_turn,
        symptom_turn=episode.symptom_turn,
        episode=number,
        candidates=list(dict.fromkeys([episode.origin_turn, *others]))[:3] if others else [],
    )
    return onset, alarm


def _harm(episode: Episode, alarm: Alarm) -> tuple[int, int, int]:
    rank = _RANK[_VERDICT_OF[alarm.kind]]
    return SEVERITIES.index(alarm.severity), -rank, episode.wasted_tokens


def headline(verdict: Verdict, cause: Alarm | None) -> str:
    if cause:
        return cause.summary
    return "No evidence of rot." if verdict == "clean" else "The trace holds too little to say."


def remedy(
    verdict: Verdict, onset_and_cause: tuple[Onset, Alarm] | None, meter: Meter, audience: Audience
) -> Remedy:
    if verdict == "unknown":
        advice = "Switch on message content in the instrumentation; the warnings name the setting."
        return Remedy(action="enable_content", advice=advice)
    if onset_and_cause is None:
        return Remedy(action="none", advice="Nothing to do.")
    onset, cause = onset_and_cause
    if verdict == "recovered":
        ended = "it came to light" if cause.closed_turn == cause.turn else "the run got past it"
        advice = f"Nothing: {ended} at turn {cause.closed_turn}."
        return Remedy(action="none", advice=advice)
    last_good = onset.turn - 1
    if audience == "operator" and verdict != "stuck" and cause.kind not in _WINDOW_SIZE_KINDS:
        # A customer's chat is over, and cannot be restarted.
        restart_turn = last_good if verdict == "poisoned" else None
        return Remedy(action="fix_agent", advice=cause.advice, restart_turn=restart_turn)
    if verdict == "poisoned":
        start = f"Restart from turn {last_good}" if last_good else "Start afresh"
        advice = f"{start} with a clean brief. Compacting would carry the wrong belief along."
        return Remedy(action="restart", advice=advice, restart_turn=last_good)
    if verdict == "stuck":
        return Remedy(action="break_loop", advice=cause.advice)
    if cause.kind in ("broken_constraint", "lost_context"):
        return Remedy(action="restate", advice=cause.advice)
    if cause.kind not in _WINDOW_SIZE_KINDS:  # masking does nothing for a swelling answer
        return Remedy(action="compact", advice=cause.advice)
    tokens, usd = meter.savings()
    return Remedy(action="compact", advice=cause.advice, saved_tokens=tokens, saved_usd=usd)
