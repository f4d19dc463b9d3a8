"""What every detector is."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import Any, ClassVar

from rotscope_analyzers.alarm import Alarm
from rotscope_analyzers.audience import audience_of
from rotscope_analyzers.ledger.ledger import Ledger
from rotscope_analyzers.report import Evidence, Severity
from rotscope_analyzers.settings import AnalysisSettings
from rotscope_analyzers.tokens.meter import Meter


class Detector(ABC):
    """Turns the ledger and the meter into alarms.

    It only reads, so the order of detectors does not matter. `alarms` may be called often.
    """

    id: ClassVar[str]
    kind: ClassVar[str]
    # "warning" needs a measured precision on real runs: see docs/accuracy.md.
    severity: ClassVar[Severity] = "warning"
    # Which advice a report shows depends on its audience: see `audience.py`.
    advice_to_user: ClassVar[str]  # for "user", who is talking to the agent
    advice_to_developer: ClassVar[str]  # for "operator" and "task_author", who can change it

    def __init__(self, ledger: Ledger, meter: Meter, settings: AnalysisSettings) -> None:
        self.ledger = ledger
        self.meter = meter
        self.settings = settings
        self.init_state()

    def init_state(self) -> None:  # noqa: B027
        """Set up what is kept between calls of `alarms`, such as how far the ledger was read.

        State that needs the run's events, or that other detectors read, belongs in a tracker.
        """

    @abstractmethod
    def alarms(self) -> Iterable[Alarm]:
        """Every alarm as of now."""

    def alarm(self, summary: str, evidence: list[Evidence], **fields: Any) -> Alarm:
        """An alarm of this detector's, by default at the turn of the last evidence."""
        to_user = audience_of(self.ledger.history) == "user"
        turn = fields.get("turn", evidence[-1].turn)
        defaults = {
            "severity": self.severity,
            "advice": self.advice_to_user if to_user else self.advice_to_developer,
            "origin_turn": turn,
            "turn": turn,
            "last_turn": turn,
        }
        return Alarm(kind=self.kind, summary=summary, evidence=evidence, **defaults | fields)
