"""What every way of reaching a model has in common."""

from __future__ import annotations

from typing import NamedTuple, Protocol

from rotscope_collector.errors import RotscopeError

LARGEST_ANSWER = 1 << 20  # bytes


class JudgeError(RotscopeError):
    """The model gave no answer. The message never holds the key."""


class TimedOut(JudgeError):
    """The model did not answer in time. The request may have been billed all the same."""


class Refused(JudgeError):
    """The model would not take this request, though it may take another."""


class Reply(NamedTuple):
    text: str
    input_tokens: int | None = None
    total_tokens: int | None = None
    is_cut_off: bool = False


class Model(Protocol):
    name: str  # as reports show it; answers are kept under it
    destination: str  # where the text goes

    def ask(self, prompt: str) -> Reply:
        """The model's reply. Raises JudgeError if there is none."""
