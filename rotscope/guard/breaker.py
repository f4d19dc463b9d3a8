"""`rotscope.Guard`."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from rotscope import settings
from rotscope.chat import plain_message
from rotscope.guard.history import History
from rotscope.guard.note import note_for
from rotscope.output import figures
from rotscope_analyzers.analysis import Analysis, Status
from rotscope_analyzers.remedies.brief import brief
from rotscope_analyzers.report import VERDICTS, Finding, RunReport, Totals, Verdict
from rotscope_collector.errors import InputError, RotscopeError
from rotscope_collector.readers.chat import ChatRun


@dataclass(frozen=True, slots=True)
class Check:
    verdict: Verdict
    findings: list[Finding]  # those that are new, more severe than before, or not over after all
    note: str | None  # to append as a user message, when a new finding calls for one
    tokens: int  # spent so far, input and output, restarts included
    cost_usd: float | None  # None when the price is unknown


class _Tripped(RotscopeError):
    def __init__(self, message: str, check: Check) -> None:
        super().__init__(message, check)  # both, so that it can cross to another process
        self.check = check

    def __str__(self) -> str:
        return str(self.args[0])


class RotDetected(_Tripped):
    """The verdict is one of those in the guard's `raise_on`."""


class BudgetExceeded(_Tripped):
    """The run has spent more than the guard's `max_tokens` or `max_usd`."""


class Guard:
    """Watches one conversation from inside the agent. It needs no server and no network.

    `model`, `system` and `tools` are what you send beside the messages; they count towards the
    tokens and the price. `config` is a settings file, or its tables as a dict.
    """

    def __init__(
        self,
        *,
        raise_on: Collection[Verdict] = (),
        max_tokens: int | None = None,
        max_usd: float | None = None,
        model: str | None = None,
        system: Any = None,
        tools: Any = None,
        config: settings.Config = None,
    ) -> None:
        self._raise_on: set[str] = {raise_on} if isinstance(raise_on, str) else set(raise_on)
        if not self._raise_on <= set(VERDICTS):
            raise ValueError(f"raise_on takes verdicts ({', '.join(VERDICTS)}), not {raise_on!r}")
        if not all(budget is None or budget > 0 for budget in (max_tokens, max_usd)):
            raise ValueError("max_tokens and max_usd should be more than zero")
        self._max_tokens, self._max_usd = max_tokens, max_usd
        self._request = plain_message({"model": model, "system": system, "tools": tools})
        self._settings = settings.resolve(config).analysis
        self._totals = Totals()
        self._earlier_tokens, self._earlier_usd = 0, 0.0  # spent before a reset or a rewind
        self.reset()

    def check(self, messages: Iterable[Any]) -> Check:
        """Look at the whole history so far. Only what has changed in it is read."""
        if isinstance(messages, str | bytes | Mapping) or not isinstance(messages, Iterable):
            raise InputError(f"check() takes a list of messages, not {type(messages).__name__}")
        change = self._history.update(list(messages))
        if change.kept is not None and change.is_rewind:
            self._go_back_to(change.kept)
        elif change.kept is not None:
            self._chat.rewrite(change.kept)
        status = self._follow(change.new)
        new = self._first_seen(status.findings)
        tokens, usd = self._spent()
        is_priced = not self._totals.unpriced_turns or not _tokens(self._totals)
        check = Check(status.verdict, new, note_for(new), tokens, usd if is_priced else None)
        self._enforce(check)
        return check

    def brief(self) -> str:
        """A prompt to start a fresh conversation with. Call `reset` when you do."""
        return brief(self.report())

    def report(self) -> RunReport:
        """The full report as of the last check."""
        return self._analysis.report()

    def reset(self) -> None:
        """Forget the conversation. What it spent still counts against the budget."""
        self._history = History()
        self._go_back_to([])

    def _go_back_to(self, messages: list[dict[str, Any]]) -> None:
        tokens, usd = self._spent()
        self._chat = ChatRun(self._request, "guard")
        self._analysis = Analysis(self._settings)
        self._was_open: dict[tuple[str, int, str], bool] = {}  # of each finding told
        self._first_seen(self._follow(messages).findings)
        self._earlier_tokens = tokens - _tokens(self._totals)
        self._earlier_usd = usd - (self._totals.cost_usd or 0)

    def _follow(self, messages: list[dict[str, Any]]) -> Status:
        self._chat.extend(messages)
        self._analysis.update(self._chat.run())
        status = self._analysis.status()
        self._totals = status.totals
        return status

    def _first_seen(self, findings: list[Finding]) -> list[Finding]:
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

    def _enforce(self, check: Check) -> None:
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
                spent, budget = figures.dollars(check.cost_usd), figures.dollars(self._max_usd)
                raise BudgetExceeded(f"spent {spent} of a budget of {budget}", check)
        if check.verdict in self._raise_on:
            report = self.report()
            since = f" since turn {report.onset.turn}" if report.onset else ""
            raise RotDetected(f"{check.verdict}{since}: {report.headline}", check)


def _tokens(totals: Totals) -> int:
    return totals.input_tokens + totals.output_tokens
