"""What a worker is told when it starts."""

from __future__ import annotations

from dataclasses import dataclass

from rotscope_analyzers.settings import AnalysisSettings
from rotscope_collector.settings import AlertSettings


@dataclass(frozen=True)
class Job:
    settings: AnalysisSettings
    alerts: AlertSettings | None = None
    skipped: frozenset[str] = frozenset()  # steps that stopped earlier workers
