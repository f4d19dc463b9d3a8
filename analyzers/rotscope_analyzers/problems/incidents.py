"""Errors, rejected calls and corrections. Each is ordinary once, and a problem if it recurs."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field

from rotscope_analyzers.actions.action import Action
from rotscope_analyzers.alarm import Alarm, Waste
from rotscope_analyzers.builder import run_id
from rotscope_analyzers.extractors.tool_messages import names_error
from rotscope_analyzers.language.normalize import normalize
from rotscope_analyzers.language.phrasing import quoted
from rotscope_analyzers.language.sentences import Sentence
from rotscope_analyzers.language.values import values
from rotscope_analyzers.ledger.tracker import Tracker
from rotscope_analyzers.ledger.trackers.history import History
from rotscope_analyzers.problems.error_shapes import error_message, error_shape, is_specific
from rotscope_analyzers.problems.fixes import (
    Fix,
    code_span,
    fix_for_error,
    instruction_fix,
    tool_or_program,
)
from rotscope_analyzers.report import Evidence, Incident, IncidentKind
from rotscope_analyzers.statements import Message
from rotscope_analyzers.tokens.meter import Meter

MOST_INCIDENTS = 100  # of one run
_CALLS_AFTER_ERROR = 4  # that are searched for what fixed it
_TYPED = 3  # sentences at the start of a message; what follows is likely pasted
_FEWEST_TERMS = 2
_MIN_CONFIDENCE = 0.6
# Findings that are about getting an error. One that calls a failure a success is another problem.
_CAUSED_BY_ERRORS = ("loop", "refuted_belief")


@dataclass(eq=False, slots=True)
class _IncidentDraft:
    kind: IncidentKind
    title: str
    quote: Evidence
    tool: str | None = None
    fix: Fix | None = None  # an error's is known only once the next calls are
    turns: list[int] = field(default_factory=list)


@dataclass(frozen=True, slots=True)
class _Failure:
    action: Action
    position: int  # among the run's calls, or near it
    shape: str
    is_guess: bool  # the agent made up an id


class Incidents(Tracker):
    def __init__(self, history: History) -> None:
        self._history = history
        self._drafts: dict[str, _IncidentDraft] = {}  # by fingerprint
        self._failures: dict[str, _Failure] = {}  # the last of each
        self._error_fingerprints: dict[int | None, str] = {}  # by the id of the result's block
        self._rejected: _IncidentDraft | None = None  # whose reason the user may give next
        self._objection: tuple[Message, Sentence] | None = None  # until the agent's next reply

    def on_result(self, action: Action) -> None:
        assert action.result
        if action.result.block.part.rejected:
            self._note_rejection(action)
        elif _is_reportable_error(action) and (shape := error_shape(action)).strip("… "):
            self._note_error(action, shape)

    def on_user(self, message: Message) -> None:
        """Record a correction if the message follows a rejected call, or states a rule on code.

        Wording alone makes no correction, so any other objection waits for the agent to admit it.
        """
        rejected, self._rejected, self._objection = self._rejected, None, None
        typed = [s for s in message.sentences[:_TYPED] if len(s.terms) >= _FEWEST_TERMS]
        if not typed or not (self._history.replies or self._history.actions):
            return
        rules = {rule.text for rule in message.rules() if rule.targets}
        objections = [act.sentence for act in message.acts("corrects") if act.sentence in typed]
        if rejected:
            if len(rejected.turns) == 1:
                rejected.quote = message.quote("rejected", note=rejected.quote.quote)
            self._note_correction(message, (objections or typed)[0])
        elif self._history.has_code and (stated_rules := [s for s in typed if s.text in rules]):
            self._note_correction(message, stated_rules[0])
        elif objections:
            self._objection = message, objections[0]

    def on_reply(self, reply: Message) -> None:
        objection, self._objection, self._rejected = self._objection, None, None
        admits = any(claim.confidence >= _MIN_CONFIDENCE for claim in reply.claims("admission"))
        if objection and (admits or reply.claims("concession")):
            self._note_correction(*objection)

    def on_call(self, action: Action) -> None:
        self._rejected = None

    def share_fingerprints(self, alarms: Iterable[Alarm]) -> None:
        """Give an alarm that is about an error that error's fingerprint: they are one problem."""
        for alarm in (alarm for alarm in alarms if alarm.kind in _CAUSED_BY_ERRORS):
            causes = (self._error_fingerprints.get(link.block_id) for link in alarm.evidence)
            alarm.fingerprint = next(filter(None, causes), alarm.fingerprint)

    def report(self, meter: Meter) -> list[Incident]:
        commonest = sorted(self._drafts.items(), key=lambda each: -len(each[1].turns))
        return [self._incident(*each, meter) for each in commonest[:MOST_INCIDENTS]]

    def _incident(self, fingerprint: str, draft: _IncidentDraft, meter: Meter) -> Incident:
        fix = draft.fix or self._fix_for(self._failures[fingerprint])
        tokens, usd = meter.price([Waste(turns=set(draft.turns))])
        return Incident(
            kind=draft.kind,
            fingerprint=fingerprint,
            title=draft.title,
            fix=fix.advice,
            instruction=fix.instruction,
            tool=draft.tool,
            count=len(draft.turns),
            evidence=draft.quote,
            wasted_tokens=tokens,
            wasted_usd=usd,
        )

    def _fix_for(self, failure: _Failure) -> Fix:
        action, start = failure.action, failure.position
        later = self._history.actions[start : start + _CALLS_AFTER_ERROR]
        return fix_for_error(action, failure.shape, later, failure.is_guess, self._history.has_code)

    def _note_error(self, action: Action, shape: str) -> None:
        assert action.result
        message = error_message(action)
        name = tool_or_program(action, message)
        owner = name if action.command or not is_specific(shape) else ""
        fingerprint = run_id("error", owner, normalize(shape))
        title = f"{name} fails with “{shape}”"
        quote = action.quote_result("error", message if message in action.result.text else "")
        self._add(fingerprint, _IncidentDraft("tool_error", title, quote, action.tool), action.turn)
        self._error_fingerprints[action.result.block.id] = fingerprint
        known = self._failures.get(fingerprint)
        is_guess = known.is_guess if known else self._was_guessed(action, message)
        self._failures[fingerprint] = _Failure(action, len(self._history.actions), shape, is_guess)

    def _was_guessed(self, action: Action, message: str) -> bool:
        """True if the error says that an id does not exist, and nobody had given the agent it."""
        if (
            action.command
            or self._history.has_gaps
            or not (action.result and action.result.says_not_found)
        ):
            return False
        ids = [v.key for v in values(message) if v.kind == "id" and v.text in action.text]
        return any(self._history.source_of(key) is None for key in ids[:3])

    def _note_rejection(self, action: Action) -> None:
        name = tool_or_program(action, with_verb=True)
        way = "Ask before you run" if action.command else "Say what you intend before you call"
        fix = instruction_fix(f"{way} {code_span(name)}, and wait for the answer.")
        quote = action.quote_call("rejected")
        draft = _IncidentDraft("rejected_call", f"The user rejects {name}", quote, action.tool, fix)
        self._rejected = self._add(run_id("rejected", name), draft, action.turn)

    def _note_correction(self, message: Message, sentence: Sentence) -> None:
        fix = instruction_fix(
            f"Users have had to say this, so keep to it: {code_span(sentence.text)}"
        )
        title = f"The user keeps saying {quoted(sentence.text)}"
        draft = _IncidentDraft(
            "correction", title, message.quote("corrected", sentence.text), None, fix
        )
        self._add(run_id("correction", *sorted(sentence.terms)), draft, max(message.turn - 1, 1))

    def _add(self, fingerprint: str, first: _IncidentDraft, turn: int) -> _IncidentDraft:
        draft = self._drafts.setdefault(fingerprint, first)
        draft.turns.append(turn)
        return draft


def _is_reportable_error(action: Action) -> bool:
    """True if the call failed, except in ordinary work: a failing test, or reading an absent file.

    Wording is weak evidence, so a failure judged by it must be a write or name an error. A command
    must always name one.
    """
    result = action.result
    if result is None or not result.failed or result.checks:
        return False
    if action.command:
        paths = (path for step in action.steps for path in step.words[1:] if len(path) > 2)
        is_look = action.effect == "read" and any(path in result.error for path in paths)
        return names_error(result.error) and not is_look
    return not result.judged_by_wording or action.effect == "write" or names_error(result.error)
