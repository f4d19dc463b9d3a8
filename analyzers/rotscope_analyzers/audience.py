"""Who will read the report, since advice must be something that its reader can do."""

from __future__ import annotations

from typing import Literal

from rotscope_analyzers.ledger.trackers.history import History

Audience = Literal[
    "user",  # talks to the agent, and can restart it or change their instructions
    "operator",  # runs it for customers, and can change its prompt and its tools
    "task_author",  # gave it one task, and can change its harness
]


def audience_of(history: History) -> Audience:
    if not history.actions or (history.has_code and len(history.user_messages) > 1):
        return "user"
    serves = history.has_instructions and not history.has_code and len(history.user_messages) > 1
    return "operator" if serves else "task_author"
