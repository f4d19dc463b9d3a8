"""`rotscope.Guards`."""

from __future__ import annotations

import threading
from collections import OrderedDict
from collections.abc import Hashable
from typing import Any

from rotscope.guard.breaker import Guard

MOST_CONVERSATIONS = 1000


class Guards:
    """A guard for each conversation, for a server or a middleware that sees many.

    It takes the arguments of `Guard`. The least recently used conversation is forgotten
    first; if it goes on, a new guard reads its history again.
    """

    def __init__(self, **options: Any) -> None:
        Guard(**options)  # a wrong option fails now, and not in the first conversation
        self._options = options
        self._guards: OrderedDict[Hashable, Guard] = OrderedDict()
        self._lock = threading.Lock()

    def get(self, conversation: Hashable, **request: Any) -> Guard:
        """A conversation's guard. `request` has the `model`, `system` and `tools` of a new one."""
        with self._lock:
            if conversation not in self._guards:
                self._guards[conversation] = Guard(**request | self._options)
            self._guards.move_to_end(conversation)
            if len(self._guards) > MOST_CONVERSATIONS:
                self._guards.popitem(last=False)
            return self._guards[conversation]

    def rename(self, old: Hashable, new: Hashable) -> None:
        """Move a guard to another key, for frameworks with no lasting id for a conversation."""
        with self._lock:
            if old in self._guards:
                self._guards[new] = self._guards.pop(old)
