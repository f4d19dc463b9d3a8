"""Find the calls that repeat and bring nothing new."""

from __future__ import annotations

from collections import Counter, defaultdict, deque
from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from functools import partial

from rapidfuzz import fuzz

from rotscope_analyzers.actions.action import Action, CallResult
from rotscope_analyzers.language.normalize import normalize
from rotscope_analyzers.language.terms import share, terms
from rotscope_analyzers.language.values import mentions, values
from rotscope_analyzers.ledger.loop import Loop, Pattern
from rotscope_analyzers.ledger.tracker import Eviction, Tracker
from rotscope_analyzers.ledger.trackers.history import History
from rotscope_analyzers.settings import Thresholds
from rotscope_analyzers.statements import Message

Found = tuple[Pattern, list[Action]] | None

_REMEMBERED = 60
_TRIVIAL_RESULT = 40


@dataclass(slots=True)
class _Try:
    action: Action
    result: CallResult
    number: int  # among the calls that count
    news: int  # how many of those had brought something new, this one included


class Repetitions(Tracker):
    """A repeat counts only if nothing moved since: no word from the user, no new change."""

    def __init__(self, history: History, thresholds: Thresholds) -> None:
        self.loops: list[Loop] = []
        self._history, self._thresholds = history, thresholds
        self._needed = thresholds.loop_repeats
        self._count = self._news = 0
        self._user_at = self._paused_at = self._edited_at = self._wrote_at = 0  # by that count
        self._seen: Counter[Hashable] = Counter()
        self._changes: dict[int, int] = {}  # writes made only once, in order, by their key
        self._tries: dict[Hashable, deque[_Try]] = defaultdict(partial(deque, maxlen=_REMEMBERED))
        self._errors: dict[str, list[_Try]] = {}  # by tool, since it last worked
        self._in_window: dict[Hashable, Action] = {}
        self._rereads: list[Action] = []
        self._asked_to_repeat = False

    def on_user(self, message: Message) -> None:
        self._user_at, self._rereads = self._count, []
        self._asked_to_repeat = len(message.text) < 1000 and bool(message.acts("repeats"))

    def on_eviction(self, eviction: Eviction) -> None:
        self._in_window.clear()

    def on_result(self, action: Action) -> None:
        result = action.result
        if result is None or not result.is_captured or action.effect == "think":
            return
        if any(step.effect == "wait" for step in action.steps):
            self._paused_at = self._count + 1
            if action.succeeded and len(result.text) < _TRIVIAL_RESULT and len(action.steps) == 1:
                return
        self._count += 1
        same = _question(action, result), result.signature
        self._seen[same] += 1
        is_new = self._seen[same] == 1
        self._news += is_new and not result.failed and len(result.text) > 1
        attempt = _Try(action, result, self._count, self._news)
        if not is_new:
            self._changes.pop(action.signature, None)
        checks = (self._undone, self._same_call, self._same_check, self._same_error)
        found = [check(attempt, same) for check in (*checks, self._reworded, self._read_again)]
        if is_new and _may_change(action, result):
            self._changes.pop(action.signature, None)
            self._changes[action.signature] = self._count
        if action.succeeded and action.changed_paths:
            self._edited_at = self._count
        if first := next(filter(None, found), None):
            self._record(*first)
        else:
            for loop in self.loops[-5:]:
                loop.follow(action, is_new)

    def _since_progress(self, key: Hashable, attempt: _Try) -> list[_Try]:
        """This try and its like, one for each turn, back to when something last moved."""
        tries = self._tries[key]
        if not tries or tries[-1].action.turn != attempt.action.turn:
            tries.append(attempt)
        moved = max(self._user_at, next(reversed(self._changes.values()), 0))
        return [each for each in tries if each.number > moved]

    def _same_call(self, attempt: _Try, same: Hashable) -> Found:
        action, result = attempt.action, attempt.result
        tries = self._since_progress(same, attempt)
        if len(tries) < self._needed:
            return None
        paused = self._paused_at > tries[-2].number
        if result.is_pending or paused or self._asked_to_repeat or _is_empty_poll(action, result):
            waited = len(tries) >= self._thresholds.wait_repeats
            return ("wait", _actions(tries)) if waited else None
        # Looking again is a loop only when little else is learnt in between.
        learnt = attempt.news - tries[-2].news
        rereads = learnt == 1 and len(tries) > self._needed and action.effect == "read"
        in_vain = not (learnt or _may_add_up(action, result))
        return ("call", _actions(tries)) if result.failed or rereads or in_vain else None

    def _undone(self, attempt: _Try, same: Hashable) -> Found:
        """Out, back and out again is how a fix is proved; back once more is a loop."""
        action = attempt.action
        if action.effect != "write" or action.failed or action.removed in ("", action.added):
            return None
        key = "undo", *action.changed_paths, hash(frozenset((action.added, action.removed)))
        flips = self._tries[key]
        if flips and flips[-1].action.added != action.removed:
            flips.clear()
        flips.append(attempt)
        recent = [each for each in flips if each.number > self._user_at]
        return ("undo", _actions(recent)) if len(recent) > self._needed else None

    def _same_check(self, attempt: _Try, same: Hashable) -> Found:
        """Edit and check, with the very same failure every time."""
        if attempt.action.effect != "run":
            return None
        runs, result = self._tries["check", attempt.action.signature], attempt.result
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
        return ("check", _actions(recent)) if len(recent) > self._needed else None

    def _same_error(self, attempt: _Try, same: Hashable) -> Found:
        """One error under varied arguments."""
        action, result = attempt.action, attempt.result
        if not result.failed:
            self._errors.pop(action.tool, None)
        if not result.failed or result.is_pending or result.checks or not result.error:
            return None
        if action.command:
            # Trying a few spellings of a command is how one finds the right one.
            tries = self._since_progress((action.tool, result.error_signature), attempt)
            alike = [t for t in tries if fuzz.ratio(t.action.text[:2000], action.text[:2000]) >= 55]
            enough = len(alike) > self._needed and not self._asked_to_repeat
            return ("error", _actions(alike)) if enough and not self._is_batch(alike) else None
        if result.judged_by_wording and action.effect != "write":
            return None  # a diagnostic tool rightly keeps saying that something is wrong
        # A tool that gives one error whatever it is asked is broken, whatever else goes on.
        streak = self._errors.setdefault(action.tool, [])
        if streak and self._is_users_idea(action, streak[-1].action):
            streak.clear()
        streak[:] = [*streak[-_REMEMBERED:], attempt]
        alike = [t for t in streak if t.result.error_signature == result.error_signature]
        # Each new idea deserves a try, so it takes one more if every call had one.
        needed = self._needed + _are_new_ideas(alike)
        if len({t.action.turn for t in alike}) < needed or self._is_batch(alike):
            return None
        retried = self._asked_to_repeat and len({t.action.signature for t in alike}) == 1
        return None if retried else ("error", _actions(alike))

    def _is_users_idea(self, action: Action, before: Action) -> bool:
        """True if what is new in a call comes from a message that the user has sent since."""
        said = [m.normalized for m in self._history.user_messages[-3:] if m.turn > before.turn]
        new = set(normalize(action.text).splitlines()) - set(normalize(before.text).splitlines())
        return bool(new) and all(any(mentions(value, text) for text in said) for value in new)

    def _is_batch(self, tries: list[_Try]) -> bool:
        """True if each call is for another item of a list that the agent was given."""
        if not tries[-1].result.missing or len({t.action.signature for t in tries}) < len(tries):
            return False
        if any(value.kind == "path" for value in values(tries[-1].result.error)):
            return False
        named = [{value.key for value in values(t.action.text[:300])} for t in tries[-6:]]
        shared = set.intersection(*named)
        return all(any(map(self._history.source_of, own - shared)) for own in named)

    def _reworded(self, attempt: _Try, same: Hashable) -> Found:
        action, result = attempt.action, attempt.result
        if result.failed or action.effect == "write" or action.command or not _query(action):
            return None
        tries = self._since_progress((action.tool, "answer", result.signature), attempt)
        wanted = terms(_query(action))
        alike = [each for each in tries if share(wanted, terms(_query(each.action))) >= 0.4]
        queries = {_query(each.action) for each in alike}
        requests = self._history.user_messages[-3:]
        listed = all(any(query in m.normalized for m in requests) for query in queries)
        enough = len(alike) >= self._needed and len(queries) > 1 and not listed
        return ("search", _actions(alike)) if enough else None

    def _read_again(self, attempt: _Try, same: Hashable) -> Found:
        """Turn after turn of lookups whose answers are still in the window."""
        action, first = attempt.action, self._in_window.setdefault(same, attempt.action)
        if action.effect == "write":
            self._wrote_at = attempt.number
        # After a write, looking again is how to see what it did.
        if (
            first is action
            or self._wrote_at > self._user_at
            or action.effect != "read"
            or action.is_code
            or attempt.result.is_pending
        ):
            self._rereads = []
            return None
        self._rereads.append(action)
        turns, calls = ({getattr(a, name) for a in self._rereads} for name in ("turn", "signature"))
        enough = min(len(turns), len(calls)) > self._needed and not self._asked_to_repeat
        return ("rereads", self._rereads[:]) if enough else None

    def _record(self, pattern: Pattern, actions: list[Action]) -> None:
        for loop in reversed(self.loops[-5:]):
            if loop.goes_on_with(pattern, actions):
                loop.extend(pattern, actions)
                return
        self.loops.append(Loop(pattern, actions))


def _actions(tries: Iterable[_Try]) -> list[Action]:
    return [each.action for each in tries]


def _are_new_ideas(tries: list[_Try]) -> bool:
    """False if a call came twice, or all still send a figure that the error names."""
    figures = (v.key for v in values(tries[-1].result.error) if v.kind == "number")
    sent = [normalize(each.action.text) for each in tries]
    ignored = any(len(key) > 1 and all(mentions(key, text) for text in sent) for key in figures)
    return not ignored and len({each.action.signature for each in tries}) == len(tries)


def _question(action: Action, result: CallResult) -> Hashable:
    """Whatever range or viewer is named, a file that shows the same text was asked the same."""
    paths = tuple(path for step in action.steps for path in step.shown_paths)
    shown = action.effect == "read" and not result.failed and len(result.text) > _TRIVIAL_RESULT
    return paths if paths and shown else action.signature


def _may_change(action: Action, result: CallResult) -> bool:
    if action.effect == "write":
        return not result.failed or bool(action.command and action.changed_paths)
    return action.effect == "run" and bool(action.command) and not (result.failed or result.checks)


def _may_add_up(action: Action, result: CallResult) -> bool:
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
