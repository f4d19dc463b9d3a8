"""Which findings fail a CI job or a test."""

from __future__ import annotations

import re
from collections.abc import Iterable
from difflib import get_close_matches
from pathlib import Path

import msgspec
from msgspec import Struct

from rotscope_analyzers.detectors.registry import DETECTORS
from rotscope_analyzers.report import SEVERITIES, Finding, RunReport, Severity
from rotscope_analyzers.user_checks import CHECK_FAILED_PREFIX, CallCheck
from rotscope_collector.errors import InputError, RotscopeError
from rotscope_collector.readers.decoding import to_utf8, unpack
from rotscope_collector.readers.sources import Source

FINGERPRINT = re.compile(r"[0-9a-f]{16}")
_OTHER_DETECTORS = ("judge", "guard")


class _KnownFinding(Struct):
    severity: Severity
    fingerprint: str
    detector: str


class _KnownRun(Struct):
    findings: list[_KnownFinding]


class _Baseline(Struct):
    runs: list[_KnownRun]


class Gate:
    def __init__(
        self, level: Severity, ignore: Iterable[str] = (), baseline: Path | None = None
    ) -> None:
        """`ignore` has kinds, detectors and fingerprints; `baseline` is an earlier JSON report."""
        self.level = level
        self._severities = SEVERITIES[SEVERITIES.index(level) :]
        self._ignored = set(ignore)
        runs = _read_baseline(baseline).runs if baseline else []
        self._known = {
            (each.fingerprint, each.detector)
            for run in runs
            for each in run.findings
            if each.severity in self._severities
        }

    def failures(self, run: RunReport) -> list[Finding]:
        return [each for each in run.findings if self._is_gated(each) and not self._is_known(each)]

    def known(self, run: RunReport) -> list[Finding]:
        """The findings that pass only because the baseline has their problem."""
        return [each for each in run.findings if self._is_gated(each) and self._is_known(each)]

    def _is_gated(self, finding: Finding) -> bool:
        return finding.severity in self._severities and self._ignored.isdisjoint(names_of(finding))

    def _is_known(self, finding: Finding) -> bool:
        return (finding.fingerprint, finding.detector) in self._known


def names_of(finding: Finding) -> tuple[str, ...]:
    """The names that an ignore list can know a finding by."""
    return finding.kind, finding.detector, finding.fingerprint


def finding_names(checks: Iterable[CallCheck]) -> set[str]:
    """Every kind and every detector."""
    own = (name for detector in DETECTORS for name in (detector.kind, detector.id))
    return {*own, *_OTHER_DETECTORS, *(each.id for each in checks)}


def require_names(option: str, given: Iterable[str], known: set[str]) -> None:
    for name in given:
        if name not in known and not FINGERPRINT.fullmatch(name):
            near = "".join(
                f" (did you mean {n}?)" for n in get_close_matches(name, sorted(known), 1)
            )
            raise RotscopeError(f"{option}: {name!r} is no kind, detector or fingerprint{near}")


def broken_checks(run: RunReport) -> list[str]:
    """What the user's checks raised. A gate must not pass a run that they could not check."""
    return [warning for warning in run.warnings if warning.startswith(CHECK_FAILED_PREFIX)]


def _read_baseline(path: Path) -> _Baseline:
    try:
        return msgspec.json.decode(
            to_utf8(unpack(Source(str(path)).load(), []), []), type=_Baseline
        )
    except (InputError, msgspec.DecodeError) as error:
        raise InputError(
            f"the baseline {path} is no JSON report with fingerprints ({error}): write one with"
            " `rotscope analyze PATH -o FILE.json`"
        ) from None
