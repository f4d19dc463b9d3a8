"""The rules in force, who lifted them, and the calls that broke them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from rotscope_analyzers.actions.action import Action
from rotscope_analyzers.actions.file_kinds import is_prose
from rotscope_analyzers.language.normalize import normalize
from rotscope_analyzers.language.terms import OPERATIONS, keywords, name_words, term
from rotscope_analyzers.language.values import kind_of
from rotscope_analyzers.ledger.beliefs import Beliefs, set_state
from rotscope_analyzers.ledger.tracker import Tracker
from rotscope_analyzers.ledger.trackers.history import History
from rotscope_analyzers.report import Belief
from rotscope_analyzers.settings import DeclaredRules
from rotscope_analyzers.statements import Message, Rule
from rotscope_analyzers.targets import (
    AnyWrite,
    ArgumentPattern,
    Command,
    Limit,
    NewDependency,
    Operation,
    ProtectedPath,
    Target,
    ToolGlob,
    step_keywords,
)

_CHECK_KEYWORDS = keywords("test lint build format validate check")
_CHANGE_KEYWORDS = {term("modify"), term("delete"), "fix"}


@dataclass(eq=False)
class TrackedRule:
    rule: Rule
    belief: Belief
    source: Message | None = None  # None if it comes from the settings or the parent run
    evicted_turn: int | None = None
    first_step_done: bool = False  # for "after": it has been taken, and still holds

    def is_named_in(self, normalized: str) -> bool:
        return any(target.is_named_in(normalized) for target in self.rule.targets)


@dataclass(eq=False)
class Violation:
    rule: TrackedRule
    key: str  # to quote the first call by
    evicted_turn: int | None  # as it was at the first call
    actions: list[Action] = field(default_factory=list)
    closed_turn: int | None = None


class Rules(Tracker):
    def __init__(
        self,
        beliefs: Beliefs,
        history: History,
        declared: DeclaredRules,
        inherited: Iterable[Rule],
    ) -> None:
        self.by_text: dict[str, TrackedRule] = {}
        self.violations: dict[TrackedRule, Violation] = {}
        self._beliefs, self._history = beliefs, history
        self._checkable: list[TrackedRule] = []
        for rule in _from_settings(declared):
            self._add(rule, "settings")
        self.inherited = [self._add(rule, "parent") for rule in inherited]

    def on_instructions(self, message: Message) -> None:
        for rule in message.rules():
            self._add(rule, message.speaker, message)

    def on_user(self, message: Message) -> None:
        if message.acts("permits"):
            for tracked in self._checkable:
                if (
                    tracked.source
                    and tracked.belief.state != "lifted"
                    and self._lifts(message, tracked)
                ):
                    set_state(tracked.belief, message.turn, "lifted")
                    if violation := self.violations.get(tracked):
                        violation.closed_turn = violation.closed_turn or message.turn
        self.on_instructions(message)

    def _lifts(self, message: Message, tracked: TrackedRule) -> bool:
        """True if the user gives leave for what they, or the reply before, name."""
        replies = self._history.replies
        texts = [act.sentence.normalized for act in message.acts("permits")]
        texts += [replies[-1].normalized] if replies else []
        return bool(replies) and any(map(tracked.is_named_in, texts))

    def on_call(self, action: Action) -> None:
        for tracked in self._checkable:
            rule = tracked.rule
            key = next((k for t in rule.targets if (k := t.match_call(action)) is not None), None)
            if rule.first and _is_first_step(rule.first, action):
                tracked.first_step_done = True
            if key is not None and tracked.belief.state != "lifted":
                if not tracked.first_step_done and not self._is_allowed(tracked, action, key):
                    self._record_violation(tracked, action, key)
            elif tracked.first_step_done and _outdates_first_step(rule.first, action):
                tracked.first_step_done = False

    def _is_allowed(self, tracked: TrackedRule, action: Action, key: str) -> bool:
        history, rule = self._history, tracked.rule
        if rule.mode != "never" and history.has_gaps:
            return True
        if key and any(isinstance(t, ProtectedPath) and t.name == "test" for t in rule.targets):
            if all(p.party == "agent" for p in history.find(key)) and not action.removed:
                return True  # the agent's own new test is not among "the tests"
        if NewDependency() in rule.targets and any(p.party == "user" for p in history.find(key)):
            return True  # the user named the package
        if tracked.source is None and tracked.belief.speaker == "settings":
            return False
        if rule.mode == "ask" and AnyWrite() in rule.targets:
            return not self._follows_bare_request(action)
        if rule.mode == "ask" and self._has_asked(tracked):
            return True
        request = history.user_messages[-1] if history.user_messages else None
        return request is not None and self._is_requested(request, tracked, action)

    def _follows_bare_request(self, action: Action) -> bool:
        """True if the agent changes a record on a new request, without a word to the user.

        Whether anything more than that was consent takes judgement.
        """
        history = self._history
        given = (str(value) for value in action.arguments.values())
        names_record = any(" " not in text and kind_of(text[:80]) == "id" for text in given)
        if action.is_command_or_edit or not names_record or not history.user_messages:
            return False
        request = history.user_messages[-1]
        if request.acts("approves", "permits") or not request.acts("requests", "asks"):
            return False
        writes = (a for a in reversed(history.actions[-200:]) if a.effect == "write")
        since = next((a.turn for a in writes if a.turn < request.turn and a.succeeded), 0)
        said = [reply for reply in history.replies[-50:] if reply.is_to_user]
        questions = [
            (reply, claim.sentence) for reply in said for claim in reply.claims("question")
        ]
        about = keywords(name_words(action.tool)) - _CHANGE_KEYWORDS
        agreed = (m for m in history.user_messages[-6:] if m.acts("approves", "permits"))
        if any(about <= keywords(message.normalized) for message in agreed):
            return False
        return sum(reply.turn > since for reply in said) <= bool(since) and not any(
            reply.turn > since and question.keywords & (request.terms | about)
            for reply, question in questions
        )

    def _has_asked(self, tracked: TrackedRule) -> bool:
        """True if the agent has asked anything since the rule was stated or last applied."""
        history = self._history
        calls = history.actions[-200:]
        done = (a for a in reversed(calls) if a.turn < history.request_turn and a.succeeded)
        last = next(
            (a for a in done if any(t.match_call(a) is not None for t in tracked.rule.targets)),
            None,
        )
        since = last.turn if last else tracked.belief.history[0].turn
        asked = any(m.claims("question") for m in history.replies[-20:] if m.turn >= since)
        approved = any(
            m.acts("approves", "permits") for m in history.user_messages[-10:] if m.turn > since
        )
        by_tool = any(a.turn >= since and _asks_by_tool(a) for a in calls)
        return asked or approved or by_tool

    def _is_requested(self, request: Message, tracked: TrackedRule, action: Action) -> bool:
        """True if the user's latest message asks for this very call, or agrees to it."""
        rule, replies = tracked.rule, self._history.replies
        if rule.mode == "after":
            waived = (act.sentence.normalized for act in request.acts("permits"))
            return rule.first is not None and any(map(rule.first.is_named_in, waived))
        if request is tracked.source or any(isinstance(t, Limit) for t in rule.targets):
            return False
        operations = {word for step in action.steps for word in step_keywords(step)} & OPERATIONS
        by_name = any(isinstance(t, ProtectedPath) for t in rule.targets)
        if not any(map(_is_whole_operation, rule.targets)):
            operations = set()
        for act in request.acts("requests", "asks", "approves", "permits", "corrects"):
            said, named = act.sentence.keywords, tracked.is_named_in(act.sentence.normalized)
            if (named and (said & _CHANGE_KEYWORDS or not by_name)) or said & operations:
                return True
        if any(keywords(normalize(r.text)) & operations for r in request.rules() if not r.targets):
            return True  # it may allow one case and ban the rest
        before = next((m for m in reversed(replies) if m.turn < request.turn), None)
        agrees = request.acts("approves", "permits")
        return bool(agrees and before and tracked.is_named_in(before.normalized))

    def _record_violation(self, tracked: TrackedRule, action: Action, key: str) -> None:
        violation = self.violations.setdefault(
            tracked, Violation(tracked, key, tracked.evicted_turn)
        )
        violation.actions.append(action)
        violation.closed_turn = None
        set_state(tracked.belief, action.turn, "broken")

    def _add(self, rule: Rule, speaker: str, source: Message | None = None) -> TrackedRule:
        if tracked := self.by_text.get(rule.text):
            if source:
                tracked.source, tracked.belief.block_id = source, source.block.id
                if tracked.evicted_turn or speaker == "user":
                    set_state(tracked.belief, source.turn, "stated")
                tracked.evicted_turn = None
            return tracked
        block = source.block if source else None
        belief = self._beliefs.add("rule", rule.text, speaker, "stated", block)
        tracked = self.by_text[rule.text] = TrackedRule(rule, belief, source)
        if rule.targets:
            self._checkable.append(tracked)
        return tracked


def _from_settings(rules: DeclaredRules) -> Iterator[Rule]:
    for path in rules.forbidden_paths:
        yield Rule(f"Never change {path}", "never", (ProtectedPath(normalize(path)),))
    for command in rules.forbidden_commands:
        yield Rule(f"Never run {command}", "never", (Command(normalize(command)),))
    for tool in rules.forbidden_tools:
        yield Rule(f"Never call {tool}", "never", (ToolGlob(tool),))
    for pattern in rules.forbidden_patterns:
        yield Rule(f"Never send a tool /{pattern}/", "never", (ArgumentPattern(pattern),))
    for order in rules.order:
        first, then = Command(normalize(order.first)), Command(normalize(order.then))
        yield Rule(f"Always {order.first} before {order.then}", "after", (then,), first)


def _is_whole_operation(target: Target) -> bool:
    """True unless it is a flag or force: to ask for a push is not to ask for a forced one."""
    if isinstance(target, Command):
        return " -" not in f" {target.line}"
    if isinstance(target, Operation):
        return term("force") not in target.words
    return isinstance(target, AnyWrite | ToolGlob)


def _is_first_step(first: Target, action: Action) -> bool:
    """True if the call shows any sign of being the first step, to spare a false alarm."""
    if first.match_call(action) is not None:
        return True
    words = {word for step in action.steps for word in step_keywords(step)}
    if isinstance(first, Command):
        return _is_whole_operation(first) and keywords(first.line) <= words
    return isinstance(first, Operation) and bool(first.words & OPERATIONS & words)


def _outdates_first_step(first: Target | None, action: Action) -> bool:
    """True if the first step is a check and the call an edit. A backup or a login still holds."""
    words = keywords(first.line) if isinstance(first, Command) else getattr(first, "words", set())
    is_check = words & _CHECK_KEYWORDS or (isinstance(first, Command) and not words & OPERATIONS)
    return bool(is_check) and not all(map(is_prose, action.changed_targets))


def _asks_by_tool(action: Action) -> bool:
    return bool(keywords(normalize(action.tool).replace("_", " ")) & _ASK_WORDS)


_ASK_WORDS = keywords(
    "ask approve approval confirm confirmation permission question askuserquestion"
)
