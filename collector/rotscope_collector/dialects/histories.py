"""The latest history of each live conversation.

Comparing a history with the one before it runs at the speed of `memcmp`, several times faster
than looking up its messages one by one.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Generic, TypeVar

MAX_HISTORIES = 64
MIN_HISTORY_CHARS = 20_000  # a shorter one is as quickly looked up

History = TypeVar("History")


class Histories(Generic[History]):
    def __init__(self, limit: int) -> None:
        self._entries: list[tuple[History, int]] = []
        self._size_left = limit

    def pop_matching(self, is_continued: Callable[[History], bool]) -> History | None:
        """Remove and return the first history that passes the test, to store its longer form."""
        for position, (history, size) in enumerate(self._entries):
            if is_continued(history):
                del self._entries[position]
                self._size_left += size
                return history
        return None

    def store(self, history: History, size: int) -> None:
        if size < MIN_HISTORY_CHARS:
            return
        self._entries.append((history, size))
        self._size_left -= size
        while self._size_left < 0 or len(self._entries) > MAX_HISTORIES:
            self._size_left += self._entries.pop(0)[1]
