"""Find the calls that repeat and bring nothing new."""

from __future__ import annotations

from collections import Counter, defaultdict, deque
from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from functools import partial

from rapidfuzz import fuzz

from rotscope_analyzers.actions.action import Action, CallResult
from rotscope_analyzers.language.normalize import normalize
from rotscope_analyzers.language.terms import fraction_in, terms
from rotscope_analyzers.language.values import mentions, values
from rotscope_analyzers.ledger.loop import Loop, LoopPattern
from rotscope_analyzers.ledger.tracker import Eviction, Tracker
from rotscope_analyzers.ledger.trackers.history import History
from rotscope_analyzers.settings import Thresholds
from rotscope_analyzers.statements import Message

LoopMatch = tuple[LoopPattern, list[Action]] | None

_MOST_ATTEMPTS = 60
_TRIVIAL_RESULT = 40  # characters


@dataclass(slots=True)
class _Attempt:
    action: Action
    result: CallResult
    number: int  # among the calls that count
    new_results: int  # how many of those had brought something new, this one included


class Repetitions(Tracker):
    """Finds loops. A repeat counts only with no user message and no new change since the last."""

    def __init__(self, history: History, thresholds: Thresholds) -> None:
        self.loops: list[Loop] = []
        self._history, self._thresholds = history, thresholds
        self._loop_repeats = thresholds.loop_repeats
        self._call_count = self._new_results = 0
        # The call count at the last user message, wait, successful edit and write.
        self._user_at = self._paused_at = self._edited_at = self._wrote_at = 0
        self._exchange_counts: Counter[Hashable] = Counter()
        self._changes: dict[int, int] = {}  # by signature, the count at each write made once
        self._attempts: dict[Hashable, deque[_Attempt]] = defaultdict(
            partial(deque, maxlen=_MOST_ATTEMPTS)
        )
        self._error_streaks: dict[str, list[_Attempt]] = {}  # by tool, since it last worked
        self._in_window: dict[Hashable, Action] = {}  # each exchange's first call since an eviction
        self._rereads: list[Action] = []
        self._asked_to_repeat = False

    def on_user(self, message: Message) -> None:
        self._user_at, self._rereads = self._call_count, []
        self._asked_to_repeat = len(message.text) < 1000 and bool(message.acts("repeats"))

    def on_eviction(self, eviction: Eviction) -> None:
        self._in_window.clear()

    def on_result(self, action: Action) -> None:
        result = action.result
        if result is None or not result.has_tool_output or action.effect == "think":
            return
        if any(step.effect == "wait" for step in action.steps):
            self._paused_at = self._call_count + 1
            if action.succeeded and len(result.text) < _TRIVIAL_RESULT and len(action.steps) == 1:
                return
        self._call_count += 1
        exchange = _request_key(action, result), result.signature  # what was asked and answered
        self._exchange_counts[exchange] += 1
        is_new = self._exchange_counts[exchange] == 1
        self._new_results += is_new and not result.failed and len(result.text) > 1
        attempt = _Attempt(action, result, self._call_count, self._new_results)
        if not is_new:
            self._changes.pop(action.signature, None)
        checks = (self._undone_edit, self._same_call, self._same_check, self._same_error)
        found = [
            check(attempt, exchange) for check in (*checks, self._reworded_search, self._read_again)
        ]
        if is_new and _may_change(action, result):
            self._changes.pop(action.signature, None)
            self._changes[action.signature] = self._call_count
        if action.succeeded and action.changed_targets:
            self._edited_at = self._call_count
        if first := next(filter(None, found), None):
            self._add_to_loop(*first)
        else:
            for loop in self.loops[-5:]:
                loop.close_or_extend(action, is_new)

    def _attempts_since_progress(self, key: Hashable, attempt: _Attempt) -> list[_Attempt]:
        """Add the attempt. Returns those with its key, one a turn, since the last progress."""
        attempts = self._attempts[key]
        if not attempts or attempts[-1].action.turn != attempt.action.turn:
            attempts.append(attempt)
        progress_at = max(self._user_at, next(reversed(self._changes.values()), 0))
        return [each for each in attempts if each.number > progress_at]

    def _same_call(self, attempt: _Attempt, exchange: Hashable) -> LoopMatch:
        """Match one call that keeps getting the same result."""
        action, result = attempt.action, attempt.result
        attempts = self._attempts_since_progress(exchange, attempt)
        if len(attempts) < self._loop_repeats:
            return None
        paused = self._paused_at > attempts[-2].number
        if (
            result.is_running_or_retryable
            or paused
            or self._asked_to_repeat
            or _is_empty_poll(action, result)
        ):
            waited = len(attempts) >= self._thresholds.wait_repeats
            return ("wait", _actions(attempts)) if waited else None
        # Looking again is a loop only when little else is learnt in between.
        learnt = attempt.new_results - attempts[-2].new_results
        rereads = learnt == 1 and len(attempts) > self._loop_repeats and action.effect == "read"
        is_useless = not (learnt or _may_accumulate(action, result))
        return ("call", _actions(attempts)) if result.failed or rereads or is_useless else None

    def _undone_edit(self, attempt: _Attempt, exchange: Hashable) -> LoopMatch:
        """Match an edit made and undone. Out, back and out proves a fix; once more is a loop."""
        action = attempt.action
        if action.effect != "write" or action.failed or action.removed in ("", action.added):
            return None
        key = "undo", *action.changed_targets, hash(frozenset((action.added, action.removed)))
        flips = self._attempts[key]
        if flips and flips[-1].action.added != action.removed:
            flips.clear()
        flips.append(attempt)
        recent = [each for each in flips if each.number > self._user_at]
        return ("undo", _actions(recent)) if len(recent) > self._loop_repeats else None

    def _same_check(self, attempt: _Attempt, exchange: Hashable) -> LoopMatch:
        """Match rounds of edit and check, with the very same failure every time."""
        if attempt.action.effect != "run":
            return None
        runs, result = self._attempts["check", attempt.action.signature], attempt.result
        failure = result.signature if result.checks else result.error_signature
        before = runs[-1].result if runs else result
        if not result.failed or failure != (
            before.signature if before.checks else before.error_signature
        ):
            runs.clear()
        if not result.failed or (runs and self._edited_at < runs[-1].number):
            return None
        runs.append(attempt)
        recent = [each for each in runs if each.number > self._user_at]
        return ("check", _actions(recent)) if len(recent) > self._loop_repeats else None

    def _same_error(self, attempt: _Attempt, exchange: Hashable) -> LoopMatch:
        """Match one error under varied arguments."""
        action, result = attempt.action, attempt.result
        if not result.failed:
            self._error_streaks.pop(action.tool, None)
        if not result.failed or result.is_running_or_retryable or result.checks or not result.error:
            return None
        if action.command:
            # Trying a few spellings of a command is how one finds the right one.
            attempts = self._attempts_since_progress((action.tool, result.error_signature), attempt)
            alike = [
                a for a in attempts if fuzz.ratio(a.action.text[:2000], action.text[:2000]) >= 55
            ]
            enough = len(alike) > self._loop_repeats and not self._asked_to_repeat
            return ("error", _actions(alike)) if enough and not self._is_batch(alike) else None
        if result.judged_by_wording and action.effect != "write":
            return None  # a diagnostic tool rightly keeps saying that something is wrong
        # A tool that gives one error whatever it is asked is broken, whatever else goes on.
        streak = self._error_streaks.setdefault(action.tool, [])
        if streak and self._comes_from_user(action, streak[-1].action):
            streak.clear()
        streak[:] = [*streak[-_MOST_ATTEMPTS:], attempt]
        alike = [a for a in streak if a.result.error_signature == result.error_signature]
        # Each new idea deserves a try, so it takes one more if every call had one.
        needed = self._loop_repeats + _are_distinct_attempts(alike)
        if len({a.action.turn for a in alike}) < needed or self._is_batch(alike):
            return None
        retried = self._asked_to_repeat and len({a.action.signature for a in alike}) == 1
        return None if retried else ("error", _actions(alike))

    def _comes_from_user(self, action: Action, before: Action) -> bool:
        """True if what is new in a call comes from a message that the user has sent since."""
        said = [m.normalized for m in self._history.user_messages[-3:] if m.turn > before.turn]
        new = set(normalize(action.text).splitlines()) - set(normalize(before.text).splitlines())
        return bool(new) and all(any(mentions(value, text) for text in said) for value in new)

    def _is_batch(self, attempts: list[_Attempt]) -> bool:
        """True if each call is for another item of a list that the agent was given."""
        if not attempts[-1].result.says_not_found or len(
            {a.action.signature for a in attempts}
        ) < len(attempts):
            return False
        if any(value.kind == "path" for value in values(attempts[-1].result.error)):
            return False
        named = [{value.key for value in values(a.action.text[:300])} for a in attempts[-6:]]
        shared = set.intersection(*named)
        return all(any(map(self._history.source_of, own - shared)) for own in named)

    def _reworded_search(self, attempt: _Attempt, exchange: Hashable) -> LoopMatch:
        """Match a query that is put in other words and gets the same results."""
        action, result = attempt.action, attempt.result
        if result.failed or action.effect == "write" or action.command or not _query(action):
            return None
        attempts = self._attempts_since_progress((action.tool, "answer", result.signature), attempt)
        wanted = terms(_query(action))
        alike = [
            each for each in attempts if fraction_in(wanted, terms(_query(each.action))) >= 0.4
        ]
        queries = {_query(each.action) for each in alike}
        requests = self._history.user_messages[-3:]
        listed = all(any(query in m.normalized for m in requests) for query in queries)
        enough = len(alike) >= self._loop_repeats and len(queries) > 1 and not listed
        return ("search", _actions(alike)) if enough else None

    def _read_again(self, attempt: _Attempt, exchange: Hashable) -> LoopMatch:
        """Match turn after turn of lookups whose answers are still in the window."""
        action, first = attempt.action, self._in_window.setdefault(exchange, attempt.action)
        if action.effect == "write":
            self._wrote_at = attempt.number
        # After a write, looking again is how to see what it did.
        if (
            first is action
            or self._wrote_at > self._user_at
            or action.effect != "read"
            or action.is_command_or_edit
            or attempt.result.is_running_or_retryable
        ):
            self._rereads = []
            return None
        self._rereads.append(action)
        turns, calls = ({getattr(a, name) for a in self._rereads} for name in ("turn", "signature"))
        enough = min(len(turns), len(calls)) > self._loop_repeats and not self._asked_to_repeat
        return ("rereads", self._rereads[:]) if enough else None

    def _add_to_loop(self, pattern: LoopPattern, actions: list[Action]) -> None:
        for loop in reversed(self.loops[-5:]):
            if loop.is_continued_by(pattern, actions):
                loop.extend(pattern, actions)
                return
        self.loops.append(Loop(pattern, actions))


def _actions(attempts: Iterable[_Attempt]) -> list[Action]:
    return [each.action for each in attempts]


def _are_distinct_attempts(attempts: list[_Attempt]) -> bool:
    """True unless a call came twice, or all still send a figure that the error names."""
    figures = (v.key for v in values(attempts[-1].result.error) if v.kind == "number")
    sent = [normalize(each.action.text) for each in attempts]
    ignored = any(len(key) > 1 and all(mentions(key, text) for text in sent) for key in figures)
    return not ignored and len({each.action.signature for each in attempts}) == len(attempts)


def _request_key(action: Action, result: CallResult) -> Hashable:
    """A key for what was asked: the files shown, by any range or viewer, else the signature."""
    paths = tuple(path for step in action.steps for path in step.shown_paths)
    shown = action.effect == "read" and not result.failed and len(result.text) > _TRIVIAL_RESULT
    return paths if paths and shown else action.signature


def _may_change(action: Action, result: CallResult) -> bool:
    if action.effect == "write":
        return not result.failed or bool(action.command and action.changed_targets)
    return action.effect == "run" and bool(action.command) and not (result.failed or result.checks)


def _may_accumulate(action: Action, result: CallResult) -> bool:
    """True if each repeat may do more: a batch, the next match replaced, one more keystroke."""
    if action.effect == "write":
        replaces = bool(action.removed) and action.removed not in action.added
        return replaces or " limit " in normalize(action.command)
    return action.effect == "run" and bool(action.command) and not (result.text or result.checks)


def _is_empty_poll(action: Action, result: CallResult) -> bool:
    """True if it asks for whatever a running process has said since, and there was nothing."""
    return not (result.text or action.command or any(step.shown_paths for step in action.steps))


def _query(action: Action) -> str:
    """Its one argument in a natural language, as opposed to a pattern, a path or an id."""
    texts = [value for value in action.arguments.values() if isinstance(value, str)]
    wordy = [text for text in texts if " " in text or not text.isascii()]
    plain = len(wordy) == 1 and len(wordy[0]) < 200 and not any(m in wordy[0] for m in "\\|*(")
    return normalize(wordy[0]) if plain else ""
