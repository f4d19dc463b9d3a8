"""`rotscope.Guard`."""

from __future__ import annotations

import logging
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any

from rotscope import settings
from rotscope.chat import plain_message, plain_tools
from rotscope.guard.history import HistoryWatcher
from rotscope.guard.note import note_for
from rotscope.guard.stops import record_stop
from rotscope.guard.triggers import Triggers
from rotscope_analyzers.analysis import Analysis, Status
from rotscope_analyzers.customization import Customization
from rotscope_analyzers.diagnosis.verdict import KINDS_BY_VERDICT
from rotscope_analyzers.model import GuardStop
from rotscope_analyzers.remedies.brief import brief
from rotscope_analyzers.report import Finding, RunReport, Totals, Verdict
from rotscope_analyzers.views import number_formats
from rotscope_collector.check_loading import CheckSources, find_checks, load_checks
from rotscope_collector.errors import InputError, RotscopeError
from rotscope_collector.messages import parse_message
from rotscope_collector.messages.parser import is_output, unwrap_message
from rotscope_collector.readers.chat_run import ChatRun

_ESTIMATED_WARNING = (
    "the budget rests on estimates, which can be far too low: pass each reply's usage as"
    " check(messages, usage=...)"
)
_NO_SYSTEM_WARNING = (
    "the guard sees no system prompt, so its rules go unchecked: pass it as system=, or"
    ' system="" if there is none'
)
_SHARED_WARNING = (
    "one guard is being given several conversations, so its findings and its budget are mixed up:"
    " use rotscope.Guards"
)


@dataclass(frozen=True, slots=True)
class Check:
    """What `Guard.check` found."""

    verdict: Verdict
    findings: list[Finding]  # those that are new, more severe than before, or not over after all
    note: str | None  # to append as a user message, when a new finding calls for one
    tokens: int  # spent so far, input and output, restarts included
    cost_usd: float | None  # None when the price is unknown
    warnings: tuple[str, ...] = ()  # what keeps the guard from doing its job; each is logged once


class _GuardError(RotscopeError):
    def __init__(self, message: str, check: Check) -> None:
        super().__init__(message, check)  # both, so that it can cross to another process
        self.check = check

    def __str__(self) -> str:
        return str(self.args[0])


class RotDetected(_GuardError):
    """The run has something that the guard's `raise_on` names."""

    finding: Finding | None = None  # that tripped it; None for a verdict such as "unknown"


class BudgetExceeded(_GuardError):
    """The run has spent more than the guard's `max_tokens` or `max_usd`."""


class Guard:
    """Watches one conversation from inside the agent. It needs no server and no network.

    `raise_on` names verdicts, severities, kinds or detectors, and `ignore` kinds, detectors or
    fingerprints. `checks` are your own, as functions, files or modules.

    `model`, `system` and `tools` are what you send beside the messages; they count towards the
    tokens and the price. `config` is a settings file, or its tables as a dict.
    """

    def __init__(
        self,
        *,
        raise_on: Collection[str] = (),
        ignore: Collection[str] = (),
        checks: CheckSources = None,
        max_tokens: int | None = None,
        max_usd: float | None = None,
        model: str | None = None,
        system: Any = None,
        tools: Any = None,
        config: settings.Config = None,
    ) -> None:
        self._custom = Customization(load_checks(find_checks(checks)))
        self._triggers = Triggers(raise_on, ignore, self._custom.checks)
        if not all(budget is None or budget > 0 for budget in (max_tokens, max_usd)):
            raise ValueError("max_tokens and max_usd should be more than zero")
        self._max_tokens, self._max_usd = max_tokens, max_usd
        self._request = plain_message(
            {"model": model, "system": system, "tools": plain_tools(tools)}
        )
        self._has_system = system is not None
        self._has_calls = False
        self._settings = settings.resolve(config).analysis
        self._totals = Totals()
        self._earlier_tokens, self._earlier_usd = 0, 0.0  # spent before a reset or a rewind
        self.reset()

    def check(self, messages: Iterable[Any], usage: Any = None) -> Check:
        """Look at the whole history so far. Only what has changed in it is read.

        `usage` is the provider's, for the newest reply, where that does not carry its own.
        """
        if isinstance(messages, str | bytes | Mapping) or not isinstance(messages, Iterable):
            raise InputError(f"check() takes a list of messages, not {type(messages).__name__}")
        counts = None if usage is None else _plain_usage(usage)
        change = self._history.update(list(messages))
        self._inspect_new(change.new, counts)
        if change.kept is not None and change.is_rewind:
            self._restart_from(change.kept)
        elif change.kept is not None:
            self._chat.rewrite(change.kept)
        status = self._analyse_new(change.new)
        findings = self._triggers.not_ignored(status.findings)
        new = self._newly_reported(findings)
        tokens, usd = self._spent()
        is_priced = not self._totals.unpriced_turns or not _tokens(self._totals)
        warnings = tuple(map(_logged_once, self._warnings()))
        cost = usd if is_priced else None
        check = Check(status.verdict, new, note_for(new), tokens, cost, warnings)
        try:
            self._enforce_budget(check)
        except BudgetExceeded as error:
            record_stop(GuardStop("token_growth", f"It {error}."), self._chat.run())
            raise
        self._enforce_triggers(check, findings)
        return check

    def brief(self) -> str:
        """A prompt to start a fresh conversation with. Call `reset` when you do."""
        return brief(self._chat.run(), self.report(), self._settings.tools)

    def report(self) -> RunReport:
        """The full report as of the last check."""
        return self._analysis.report()

    def reset(self) -> None:
        """Forget the conversation. What it spent still counts against the budget."""
        self._history = HistoryWatcher()
        self._restart_from([])

    def _restart_from(self, messages: list[dict[str, Any]]) -> None:
        tokens, usd = self._spent()
        self._chat = ChatRun(self._request, "guard")
        self._analysis = Analysis(self._settings, custom=self._custom)
        self._was_open: dict[tuple[str, int, str], bool] = {}  # of each finding reported
        self._newly_reported(self._analyse_new(messages).findings)
        self._earlier_tokens = tokens - _tokens(self._totals)
        self._earlier_usd = usd - (self._totals.cost_usd or 0)

    def _inspect_new(self, new: list[dict[str, Any]], usage: dict[str, Any] | None) -> None:
        """Put `usage` on the newest reply, and note any system prompt or tool call."""
        for message in reversed(new if usage or not self._has_system else []):
            parts = parse_message(unwrap_message(message))
            self._has_system |= any(part.category == "system" for part in parts)
            self._has_calls |= any(part.category == "tool_calls" for part in parts)
            if usage and any(map(is_output, parts)):
                message["usage"], usage = usage, None

    def _warnings(self) -> Iterator[str]:
        if self._totals.tokens_estimated and (self._max_tokens or self._max_usd):
            yield _ESTIMATED_WARNING
        if self._has_calls and not self._has_system:
            yield _NO_SYSTEM_WARNING
        if self._history.is_shared:
            yield _SHARED_WARNING
        yield from self._analysis.check_failures()

    def _analyse_new(self, messages: list[dict[str, Any]]) -> Status:
        self._chat.extend(messages)
        self._analysis.update(self._chat.run())
        status = self._analysis.status()
        self._totals = status.totals
        return status

    def _newly_reported(self, findings: list[Finding]) -> list[Finding]:
        """The findings that are new, more severe or open again. They then count as reported."""
        new = []
        for finding in findings:
            key, is_open = (finding.kind, finding.turn, finding.severity), not finding.closed_turn
            if key not in self._was_open or (is_open and not self._was_open[key]):
                new.append(finding)
                self._was_open[key] = is_open
        return new

    def _spent(self) -> tuple[int, float]:
        usd = self._totals.cost_usd or 0
        return self._earlier_tokens + _tokens(self._totals), self._earlier_usd + usd

    def _enforce_budget(self, check: Check) -> None:
        if self._max_tokens is not None and check.tokens > self._max_tokens:
            message = f"spent {check.tokens:,} tokens of a budget of {self._max_tokens:,}"
            raise BudgetExceeded(message, check)
        if self._max_usd is not None:
            if check.cost_usd is None:
                raise RotscopeError(
                    "max_usd needs the model's price: pass model=, and if rotscope does not know"
                    " that model, price it under [models] in the settings"
                )
            if check.cost_usd > self._max_usd:
                spent, budget = (
                    number_formats.dollars(check.cost_usd),
                    number_formats.dollars(self._max_usd),
                )
                raise BudgetExceeded(f"spent {spent} of a budget of {budget}", check)

    def _enforce_triggers(self, check: Check, findings: list[Finding]) -> None:
        if cause := self._triggers.first_match(findings):
            verdict = next(
                (name for name, kinds in KINDS_BY_VERDICT.items() if cause.kind in kinds), None
            )
            name = verdict if verdict in self._triggers.raise_on else cause.kind
            error = RotDetected(f"{name} since turn {cause.origin_turn}: {cause.summary}", check)
            error.finding = cause
            record_stop(GuardStop(cause.kind, cause.summary, cause.fingerprint), self._chat.run())
            raise error
        if check.verdict in self._triggers.raise_on and check.verdict not in KINDS_BY_VERDICT:
            raise RotDetected(f"{check.verdict}: {self.report().headline}", check)


def _plain_usage(usage: Any) -> dict[str, Any]:
    plain = plain_message({"usage": usage})["usage"]
    if not isinstance(plain, dict):
        raise InputError(f"usage should be the provider's usage object, not {type(usage).__name__}")
    return plain


@cache
def _logged_once(warning: str) -> str:
    """Log a warning and return it; once, since each of a server's guards would say the same."""
    logging.getLogger("rotscope").warning("rotscope: %s", warning)
    return warning


def _tokens(totals: Totals) -> int:
    return totals.input_tokens + totals.output_tokens
