"""What users have called a false alarm: one finding of one run, or a problem in every run."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable

from msgspec import Struct

from rotscope_analyzers.alarm import Alarm
from rotscope_analyzers.builder import run_id
from rotscope_analyzers.diagnosis.episodes import fingerprint_of
from rotscope_analyzers.model import Run
from rotscope_analyzers.problems.loop_bulk import follows_from_loop
from rotscope_analyzers.report import Finding, RunReport


class Dismissal(Struct, frozen=True, kw_only=True):
    run_id: str | None = None  # None mutes the fingerprint in every run
    fingerprint: str
    kind: str = ""
    turn: int | None = None
    locator: str = ""  # of that turn, whose number late spans may change
    title: str = ""
    reason: str = ""
    created_at: float = 0

    @property
    def id(self) -> str:
        """The id by which it is undone. That of a muted problem is its fingerprint."""
        return run_id(self.run_id, self.fingerprint, self.turn) if self.run_id else self.fingerprint


def dismissal_of(report: RunReport, finding: Finding, reason: str = "") -> Dismissal:
    turns = report.turns[finding.turn - 1 : finding.turn]
    return Dismissal(
        run_id=report.id,
        fingerprint=finding.fingerprint,
        kind=finding.kind,
        turn=finding.turn,
        locator=turns[0].locator if turns else "",
        title=finding.summary,
        reason=reason,
    )


class Dismissals:
    def __init__(self, dismissals: Iterable[Dismissal] = ()) -> None:
        self.muted: set[str] = set()  # fingerprints
        self._by_run: dict[str, list[Dismissal]] = defaultdict(list)
        for each in dismissals:
            if each.run_id:
                self._by_run[each.run_id].append(each)
            else:
                self.muted.add(each.fingerprint)

    def split(self, alarms: list[Alarm], run: Run) -> tuple[list[Alarm], list[Alarm]]:
        """The alarms that stand, and those that were dismissed or muted."""
        of_run = self._by_run.get(run.id, ())
        if not of_run and not self.muted:
            return alarms, []
        gone = {id(alarm) for alarm in alarms if fingerprint_of(alarm) in self.muted}
        for dismissal in of_run:
            gone.update(map(id, _alarms_matching(dismissal, alarms, run)))
        dismissed = [alarm for alarm in alarms if id(alarm) in gone]
        gone.update(id(alarm) for alarm in alarms if follows_from_loop(alarm, dismissed))
        return [a for a in alarms if id(a) not in gone], [a for a in alarms if id(a) in gone]


def _alarms_matching(dismissal: Dismissal, alarms: list[Alarm], run: Run) -> list[Alarm]:
    """The alarms that a dismissal refers to, or none if that is unclear.

    The match is loose: late spans can move a finding within its range of turns, and an upgrade can
    change its fingerprint.
    """
    turn = dismissal.turn or 0
    if dismissal.locator.startswith("span "):
        turn = next((t.number for t in run.turns if t.info.locator == dismissal.locator), 0)
    near = [a for a in alarms if a.kind == dismissal.kind and a.origin_turn <= turn <= a.last_turn]
    at_turn = [alarm for alarm in alarms if (alarm.kind, alarm.turn) == (dismissal.kind, turn)]
    for candidates in (at_turn, near):
        if same := [each for each in candidates if fingerprint_of(each) == dismissal.fingerprint]:
            return same if candidates is at_turn else same[:1]
    return [*at_turn, *near][:1] if len(at_turn or near) == 1 else []
