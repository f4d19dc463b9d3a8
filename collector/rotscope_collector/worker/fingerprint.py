"""A digest of everything that a report depends on, besides the records."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable
from importlib.metadata import version
from pathlib import Path

import rotscope_analyzers
import rotscope_collector
from rotscope_analyzers.settings import AnalysisSettings
from rotscope_collector.check_loading import CheckSource, checks_digest


def fingerprint(
    settings: AnalysisSettings, timeout: float, checks: Iterable[CheckSource] = ()
) -> str:
    """A digest of the settings, checks and code, so that no version number has to be raised."""
    digest = hashlib.sha256(settings.model_dump_json().encode())
    digest.update(f"{version('genai-prices')} {timeout:g} {checks_digest(checks)}".encode())
    for package in (rotscope_analyzers, rotscope_collector):
        for path in sorted(Path(package.__path__[0]).rglob("*")):
            if path.is_file() and "__pycache__" not in path.parts:
                digest.update(path.read_bytes())
    return digest.hexdigest()
