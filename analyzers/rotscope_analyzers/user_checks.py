"""Users' own checks: functions over a tool call and what the agent had seen by then."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import Any

from rotscope_analyzers.actions.action import Action
from rotscope_analyzers.alarm import Alarm, Waste
from rotscope_analyzers.language.quotes import shorten
from rotscope_analyzers.ledger.tracker import Tracker
from rotscope_analyzers.report import SEVERITIES, Severity
from rotscope_analyzers.statements import Message

CHECK_FAILED_PREFIX = (
    "Your check "  # starts the warning for a check that raised; a gate looks for it
)


@dataclass(slots=True)
class Call:
    """A tool call. The one that is being checked has no result yet."""

    tool: str
    arguments: dict[str, Any]
    turn: int
    result: Any = None  # decoded, if it was JSON
    failed: bool = False


@dataclass(slots=True)
class Seen:
    """All that came before a call, oldest first."""

    calls: list[Call] = field(default_factory=list)
    user_messages: list[str] = field(default_factory=list)
    replies: list[str] = field(default_factory=list)

    def records(self, **fields: object) -> Iterator[dict[str, Any]]:
        """The objects with these values, at any depth of a successful result, newest first."""
        stack = [call.result for call in self.calls if not call.failed]
        while stack:
            item = stack.pop()
            if isinstance(item, list):
                stack += reversed(item)
            elif isinstance(item, dict):
                if fields.items() <= item.items():
                    yield item
                stack += reversed(item.values())

    def record(self, **fields: object) -> dict[str, Any] | None:
        """The newest object with these values, or None if the agent has seen none."""
        return next(self.records(**fields), None)


CheckFunction = Callable[[Call, Seen], str | None]


@dataclass(frozen=True, slots=True)
class CallCheck:
    """A function that `check` has marked. It can still be called, as in a test of its own."""

    function: CheckFunction
    tools: tuple[str, ...]
    severity: Severity
    fix: str

    @property
    def id(self) -> str:
        return self.function.__name__

    def __call__(self, call: Call, seen: Seen) -> str | None:
        return self.function(call, seen)


def check(
    *tools: str, severity: Severity = "warning", fix: str | None = None
) -> Callable[[CheckFunction], CallCheck]:
    """Mark a function as a check of the calls to these tools: names or globs, by default all.

    The function returns a sentence that says what is wrong, or None.
    """
    if not all(isinstance(tool, str) for tool in tools):
        raise TypeError('write @check("tool_name"), or @check() for every tool')
    if severity not in SEVERITIES:
        raise ValueError(f"severity should be one of {', '.join(SEVERITIES)}, not {severity!r}")
    advice = fix or "Enforce this in the tool, and state it in the prompt."
    return lambda function: CallCheck(function, tools or ("*",), severity, advice)


class OwnChecks(Tracker):
    """Runs each check as a call is made, so that a guard can stop the call."""

    def __init__(self, checks: Sequence[CallCheck]) -> None:
        self.alarms: list[Alarm] = []
        self.failures: dict[str, str] = {}  # by the id of a check that raised
        self._checks = checks
        self._seen = Seen()
        self._unanswered: dict[Action, Call] = {}

    def on_user(self, message: Message) -> None:
        self._seen.user_messages.append(message.text)

    def on_reply(self, reply: Message) -> None:
        self._seen.replies.append(reply.text)

    def on_call(self, action: Action) -> None:
        call = self._unanswered[action] = Call(action.tool, dict(action.arguments), action.turn)
        for each in self._checks:
            applies = any(fnmatchcase(call.tool, pattern) for pattern in each.tools)
            if applies and (complaint := self._run_check(each, call)):
                self.alarms.append(_alarm(each, action, complaint))
        self._seen.calls.append(call)

    def on_result(self, action: Action) -> None:
        if (call := self._unanswered.pop(action, None)) and (result := action.result):
            call.result = result.text if result.data is None else result.data
            call.failed = not action.succeeded

    def _run_check(self, call_check: CallCheck, call: Call) -> str | None:
        try:
            answer = call_check(call, self._seen)
            if answer is None or isinstance(answer, str):
                return answer
            cause = f"it should return a sentence or None, not {answer!r}"
        except Exception as error:
            cause = repr(error)
        name = CHECK_FAILED_PREFIX + call_check.id
        message = f"{name} failed at turn {call.turn}: {shorten(cause, 120)}"
        self.failures.setdefault(call_check.id, message)
        return None


def _alarm(raised_by: CallCheck, action: Action, complaint: str) -> Alarm:
    return Alarm(
        kind="broken_constraint",
        severity=raised_by.severity,
        origin_turn=action.turn,
        turn=action.turn,
        last_turn=action.turn,
        summary=shorten(complaint, 300),
        advice=raised_by.fix,
        evidence=[action.quote_call("broken")],
        tool=action.tool,
        waste=Waste(turns={action.turn}),
        detector=raised_by.id,
    )
