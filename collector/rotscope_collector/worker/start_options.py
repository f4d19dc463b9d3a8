"""What a worker is told when it starts."""

from __future__ import annotations

from dataclasses import dataclass

from rotscope_analyzers.settings import AnalysisSettings
from rotscope_collector.check_loading import CheckSource
from rotscope_collector.settings import AlertSettings, ExportSettings


@dataclass(frozen=True)
class StartOptions:
    settings: AnalysisSettings
    alerts: AlertSettings | None = None
    skipped: frozenset[str] = frozenset()  # steps that stopped earlier workers
    export: ExportSettings | None = None
    checks: tuple[CheckSource, ...] = ()
