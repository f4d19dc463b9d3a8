"""What a user adds to the analysis besides its settings."""

from __future__ import annotations

from dataclasses import dataclass, field

from rotscope_analyzers.dismissals import Dismissals
from rotscope_analyzers.user_checks import CallCheck


@dataclass(frozen=True, slots=True)
class Customization:
    checks: tuple[CallCheck, ...] = ()
    dismissals: Dismissals = field(default_factory=Dismissals)
