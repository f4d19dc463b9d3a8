"""Find the turn where an agent's context started to rot.

The names in `__all__`, and the modules `testing`, `checks` and `adapters`, are the public API.
"""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from rotscope.api import analyze
    from rotscope.guard import BudgetExceeded, Check, Guard, Guards, RotDetected
    from rotscope.instrumentation import instrument
    from rotscope_analyzers.report import Finding, Report, RunReport
    from rotscope_collector.errors import RotscopeError

__all__ = [
    "BudgetExceeded",
    "Check",
    "Finding",
    "Guard",
    "Guards",
    "Report",
    "RotDetected",
    "RotscopeError",
    "RunReport",
    "analyze",
    "instrument",
]

# Imported on first use: an agent that only sends telemetry does not load the analysis.
_LAZY_NAMES = {
    "rotscope.api": ("analyze",),
    "rotscope.guard": ("BudgetExceeded", "Check", "Guard", "Guards", "RotDetected"),
    "rotscope.instrumentation": ("instrument",),
    "rotscope_analyzers.report": ("Finding", "Report", "RunReport"),
    "rotscope_collector.errors": ("RotscopeError",),
}


def __getattr__(name: str) -> Any:
    for module, names in _LAZY_NAMES.items():
        if name in names:
            return getattr(import_module(module), name)
    raise AttributeError(f"module 'rotscope' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
