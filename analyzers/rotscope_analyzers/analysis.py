"""The one path from a run to its report."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

from msgspec.structs import replace

from rotscope_analyzers.alarm import Alarm
from rotscope_analyzers.audience import audience_of
from rotscope_analyzers.customization import Customization
from rotscope_analyzers.detectors.base import Detector
from rotscope_analyzers.detectors.judged import Judge, without_judge_duplicates
from rotscope_analyzers.detectors.registry import DETECTORS
from rotscope_analyzers.diagnosis.episodes import episodes, to_finding
from rotscope_analyzers.diagnosis.guard_stops import stop_alarms
from rotscope_analyzers.diagnosis.verdict import decide_verdict, find_onset, headline, remedy
from rotscope_analyzers.events import EventEmitter, Hook
from rotscope_analyzers.extractors.speakers.user_sentences import rule_from
from rotscope_analyzers.judge.review import Review
from rotscope_analyzers.language.quotes import shorten
from rotscope_analyzers.ledger.ledger import Ledger
from rotscope_analyzers.ledger.tracker import Tracker
from rotscope_analyzers.ledger.trackers.history import History
from rotscope_analyzers.model import Run
from rotscope_analyzers.problems.incidents import Incidents
from rotscope_analyzers.relations import parents_first
from rotscope_analyzers.report import Finding, RunReport, Totals, Verdict
from rotscope_analyzers.settings import AnalysisSettings
from rotscope_analyzers.spend.next_turn import spend_and_outlook, with_outlook
from rotscope_analyzers.spend.split import Spending
from rotscope_analyzers.tokens.meter import Meter
from rotscope_analyzers.user_checks import OwnChecks

_TOKEN_DETECTOR_IDS = ("token_growth", "dead_weight", "cache_break")
RAISE_ERRORS = False  # tests set it, so that a check's fault fails them and is no mere warning


class Status(NamedTuple):
    verdict: Verdict
    findings: list[Finding]
    totals: Totals


class Analysis:
    """The analysis of one run. While the run only grows, each update costs what is new in it."""

    _run: Run
    _meter: Meter
    _ledger: Ledger
    _events: EventEmitter

    def __init__(
        self,
        settings: AnalysisSettings,
        parent: RunReport | None = None,
        review: Review | None = None,
        *,
        custom: Customization | None = None,
    ) -> None:
        self._custom = custom or Customization()
        self._settings = settings
        self._parent = parent
        self._review = review or Review("")
        self._reset(Run("", ()))

    @property
    def history(self) -> History:
        return self._ledger.history

    def update(self, run: Run) -> None:
        is_unused = not (self._run.tail or self._parent)  # as `_reset` would leave it
        if not ((self._run.turns or is_unused) and self._extends_current_run(run)):
            self._reset(run)
        ledger = self._ledger
        ledger.history.has_gaps |= run.missing_history
        self._events.prepare(new := run.turns[len(self._run.turns) :])
        for turn in new:
            self._meter.add(turn)
            self._events.add_turn(turn)
            for block_id, since in ledger.outdated_reads.superseded:
                self._meter.mark_dead(block_id, "superseded", since)
            ledger.outdated_reads.superseded.clear()
        self._events.add_inputs(run.tail)
        self._run = run

    def status(self) -> Status:
        alarms = self._alarms()
        findings = [to_finding(alarm, self._meter) for alarm in alarms]
        return Status(decide_verdict(alarms, self._has_content()), findings, self._meter.totals())

    def check_failures(self) -> list[str]:
        """A warning for each of the user's own checks that has raised."""
        return list(self._user_checks.failures.values())

    def report(self) -> RunReport:
        self._mark_refuted()
        run, meter, ledger = self._run, self._meter, self._ledger
        alarms, review_warnings = self._alarms(), self._review.notes()
        findings = [to_finding(alarm, meter) for alarm in alarms]
        run_episodes = episodes(alarms, meter)
        for number, episode in enumerate(run_episodes):
            for position in episode.findings:
                findings[position].episode = number
        verdict = decide_verdict(alarms, self._has_content())
        onset_and_cause = find_onset(verdict, run_episodes, alarms)
        tokens, usd = meter.price(alarm.waste for alarm in alarms if alarm.severity != "info")
        turns = meter.turns(run)
        models = Counter(turn.model for turn in turns if turn.model)
        advice = remedy(verdict, onset_and_cause, meter, audience_of(ledger.history))
        spend, outlook = spend_and_outlook(run, meter, ledger.history, self._spending, verdict)
        return RunReport(
            id=run.id,
            conversation_id=run.conversation_id,
            parent_id=run.parent_id,
            parent_turn=self._parent_turn(run),
            kind=run.kind,
            source=run.source,
            task=shorten(ledger.requirements.task, 160),
            agent=run.agent,
            agent_version=run.agent_version,
            model=max(models, key=models.__getitem__, default=None),
            started_at=next((turn.started_at for turn in turns if turn.started_at), None),
            attributes=dict(run.attributes),
            outcome=run.outcome,
            verdict=verdict,
            headline=headline(verdict, onset_and_cause[1] if onset_and_cause else None),
            onset=onset_and_cause[0] if onset_and_cause else None,
            remedy=with_outlook(advice, outlook, run),
            totals=replace(meter.totals(), wasted_tokens=tokens, wasted_usd=usd),
            turns=turns,
            findings=findings,
            episodes=run_episodes,
            dismissed=[to_finding(alarm, meter) for alarm in self._dismissed],
            incidents=self._incidents.report(meter),
            events=meter.events(),
            beliefs=[replace(belief, history=list(belief.history)) for belief in ledger.beliefs],
            compactions=[
                replace(
                    audit,
                    tokens_before=meter.input_tokens(max(audit.turn - 1, 1)),
                    tokens_after=meter.input_tokens(audit.turn),
                )
                for audit in ledger.eviction_audit.audits
            ],
            block_tokens=meter.block_tokens(run.tail),
            dead_blocks=meter.dead_blocks(),
            warnings=[
                *run.warnings,
                *meter.warnings(),
                *self._failures.values(),
                *review_warnings,
                *self.check_failures(),
            ],
            review=self._review.summary(),
            spend=spend,
            outlook=outlook,
        )

    def _reset(self, run: Run) -> None:
        self._run = replace(run, turns=(), tail=())
        self._meter = Meter(self._settings)
        inherited = map(rule_from, inherited_rules(self._parent, self._parent_turn(run)))
        self._ledger = Ledger(self._settings, inherited, self._review.findings())
        self._ledger.history.is_subagent = run.kind == "subagent"
        self._spending = Spending(self._meter, self._ledger.history)
        self._events = EventEmitter(self._emit, self._settings.tools)
        # A summariser or a title call only talks about a run; its words are not behaviour.
        all_classes: tuple[type[Detector], ...] = (*DETECTORS, Judge)
        enabled = [
            cls
            for cls in all_classes
            if cls.id not in self._settings.detectors.off
            and (run.kind != "side" or cls.id in _TOKEN_DETECTOR_IDS)
        ]
        self._detectors = [cls(self._ledger, self._meter, self._settings) for cls in enabled]
        self._incidents = Incidents(self._ledger.history)
        self._user_checks = OwnChecks(self._custom.checks)
        self._dismissed: list[Alarm] = []  # as of the last `_alarms`
        self._refuted_marks: set[tuple[int, int]] = set()  # (block id, since turn)
        self._listeners: dict[Hook, list[Tracker]] = {}
        self._failures: dict[Tracker | Detector, str] = {}

    def _mark_refuted(self) -> None:
        """Mark in the meter the blocks that hold a refuted belief."""
        alarms = (alarm for alarm in self._alarms() if alarm.severity != "info")
        refuted = {(block, alarm.turn + 1) for alarm in alarms for block in alarm.refuted_blocks}
        if not self._refuted_marks <= refuted:  # an alarm was withdrawn, and a mark cannot be
            run = self._run
            self._reset(run)
            self.update(run)
        for block_id, since in sorted(refuted - self._refuted_marks):
            self._meter.mark_dead(block_id, "refuted", since)
        self._refuted_marks = refuted

    def _extends_current_run(self, run: Run) -> bool:
        """True if the run only adds to the one analysed so far, so the state can be kept."""
        old = self._run
        if run.turns[: len(old.turns)] != old.turns or _fixed_fields(run) != _fixed_fields(old):
            return False
        following = run.turns[len(old.turns) :]
        if following and following[0].compacted and old.tail:
            return False  # the tail was read as new, and may be a compaction's retelling
        entered = [block for _, block in following[0].added] if following else run.tail
        return all(block in entered for block in old.tail)

    def _emit(self, hook: Hook, event: Any) -> None:
        name = hook.__name__
        if hook not in self._listeners:
            trackers = (*self._ledger.trackers, self._incidents, self._user_checks)
            self._listeners[hook] = [t for t in trackers if getattr(type(t), name) is not hook]
        for tracker in self._listeners[hook]:
            self._call_safely(tracker, getattr(tracker, name), event)

    def _call_safely(
        self, owner: Tracker | Detector, function: Callable[[Any], None], arg: Any
    ) -> None:
        """Call the function. If it raises, record a warning and skip its owner from then on."""
        if owner in self._failures:
            return
        try:
            function(arg)
        except Exception as error:
            if RAISE_ERRORS:
                raise
            name, cause = type(owner).__name__, shorten(repr(error), 120)
            self._failures[owner] = f"The check {name} failed and was left out: {cause}"

    def _alarms(self) -> list[Alarm]:
        alarms: list[Alarm] = []

        def collect(detector: Detector) -> None:
            for alarm in detector.alarms():
                alarm.detector = detector.id
                alarms.append(alarm)

        for detector in self._detectors:
            self._call_safely(detector, collect, detector)
        alarms = without_judge_duplicates(alarms)
        self._incidents.share_fingerprints(alarms)
        alarms += self._user_checks.alarms
        alarms += stop_alarms(self._run, alarms)
        alarms, self._dismissed = self._custom.dismissals.split(alarms, self._run)
        return sorted(alarms, key=lambda alarm: (alarm.turn, alarm.origin_turn, alarm.kind))

    def _parent_turn(self, run: Run) -> int | None:
        """The parent's turn that started this run; by the clock, if the trace does not say."""
        start = run.turns[0].info.started_at if run.turns else None
        if run.parent_turn or self._parent is None or start is None:
            return run.parent_turn
        earlier = (t.number for t in self._parent.turns if t.started_at and t.started_at <= start)
        return max(earlier, default=None)

    def _has_content(self) -> bool:
        return bool(self._ledger.history.replies or self._ledger.history.actions)


def _fixed_fields(run: Run) -> tuple[object, ...]:
    """The fields of a run whose change makes the analysis start again."""
    return run.kind, run.missing_history, run.parent_turn


def inherited_rules(parent: RunReport | None, turn: int | None) -> list[str]:
    """The user's rules in force when a sub-agent was started. Its system prompt is its own."""
    if parent is None:
        return []
    at = turn or len(parent.turns)
    rules = (belief for belief in parent.beliefs if belief.kind == "rule")
    return [
        rule.text
        for rule in rules
        if rule.speaker in ("user", "parent") and rule.state_at(at) not in (None, "lifted")
    ]


def analyze(
    run: Run,
    settings: AnalysisSettings,
    parent: RunReport | None = None,
    review: Review | None = None,
    *,
    custom: Customization | None = None,
) -> RunReport:
    analysis = Analysis(settings, parent, review, custom=custom)
    analysis.update(run)
    return analysis.report()


def analyze_all(
    runs: Iterable[Run],
    settings: AnalysisSettings,
    parents: Mapping[str, RunReport] | None = None,
    *,
    custom: Customization | None = None,
) -> list[RunReport]:
    """Reports in the order of the runs. `parents` has those of parents that are not among them."""
    given = list(runs)
    known, reports = dict(parents or {}), {}
    for position in parents_first(given):
        run = given[position]
        parent = known.get(run.parent_id or "")
        known[run.id] = reports[position] = analyze(run, settings, parent, custom=custom)
    return [reports[position] for position in sorted(reports)]
