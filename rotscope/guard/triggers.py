"""Which finding trips a guard."""

from __future__ import annotations

from collections.abc import Collection, Iterable

from rotscope.gate import FINGERPRINT, finding_names, names_of
from rotscope_analyzers.diagnosis.verdict import KINDS_BY_VERDICT
from rotscope_analyzers.report import SEVERITIES, VERDICTS, Finding
from rotscope_analyzers.user_checks import CallCheck


class Triggers:
    def __init__(
        self, raise_on: Collection[str], ignore: Collection[str], checks: Iterable[CallCheck]
    ) -> None:
        self.raise_on, self._ignored = _as_set(raise_on), _as_set(ignore)
        known = finding_names(checks)
        for name in self.raise_on - known - {*VERDICTS, *SEVERITIES}:
            raise ValueError(
                f"raise_on takes verdicts ({', '.join(VERDICTS)}), severities"
                f" ({', '.join(SEVERITIES)}), kinds and detectors, not {name!r}"
            )
        for name in (name for name in self._ignored - known if not FINGERPRINT.fullmatch(name)):
            raise ValueError(f"ignore takes kinds, detectors and fingerprints, not {name!r}")
        self._kinds = {
            k
            for verdict, kinds in KINDS_BY_VERDICT.items()
            if verdict in self.raise_on
            for k in kinds
        }
        least = min((SEVERITIES.index(s) for s in SEVERITIES if s in self.raise_on), default=None)
        self._severities = () if least is None else SEVERITIES[least:]

    def not_ignored(self, findings: Iterable[Finding]) -> list[Finding]:
        return [each for each in findings if self._ignored.isdisjoint(names_of(each))]

    def first_match(self, findings: Iterable[Finding]) -> Finding | None:
        """The first open finding that was named, whatever worse verdict the run has besides."""
        return next((f for f in findings if f.closed_turn is None and self._matches(f)), None)

    def _matches(self, finding: Finding) -> bool:
        if finding.severity in self._severities or finding.detector in self.raise_on:
            return True
        return finding.severity != "info" and finding.kind in self._kinds | self.raise_on


def _as_set(names: Collection[str]) -> set[str]:
    return {names} if isinstance(names, str) else set(names)
