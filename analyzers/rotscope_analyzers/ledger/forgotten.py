"""Something that the user settled and the agent then forgot."""

from __future__ import annotations

from dataclasses import dataclass

from rotscope_analyzers.report import Evidence


@dataclass(eq=False)
class Forgotten:
    what: str
    user_evidence: Evidence  # where the user settled it
    agent_evidence: Evidence  # where it showed that the agent forgot
    closed_turn: int | None = None
