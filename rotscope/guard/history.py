"""Work out what an agent did to its chat history since the last look."""

from __future__ import annotations

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import cached_property
from typing import Any

from rotscope.chat import plain_message, require_roles
from rotscope_analyzers.matching import shared_prefix_length
from rotscope_analyzers.model import Part
from rotscope_collector.messages import parse_message

Json = dict[str, Any]

_MUTABLE_KEYS = ("content", "parts", "tool_calls")
_REMEMBERED_HISTORIES = 16


@dataclass(frozen=True, slots=True)
class HistoryChange:
    new: list[Json]
    kept: list[Json] | None = None  # what stands before `new`, if that is not as it was
    is_rewind: bool = False  # the agent went back to `kept`, as if the rest had never happened


class _SeenMessage:
    def __init__(self, original: Any) -> None:
        self.original = original
        self.plain = plain_message(original)
        self.snapshot = _snapshot(original)

    @cached_property
    def parts(self) -> tuple[Part, ...]:
        """What the model sees of it, without such things as a cache marker that moves."""
        return tuple(parse_message(self.plain))

    def has(self, *categories: str) -> bool:
        return any(part.category in categories for part in self.parts)

    @property
    def is_reply(self) -> bool:
        return self.has("assistant", "tool_calls")


class HistoryWatcher:
    def __init__(self) -> None:
        self._seen: list[_SeenMessage] = []
        self._snapshots: list[Any] = []
        # The length and the hash of each history that it switched away from.
        self._abandoned: deque[tuple[int, int]] = deque(maxlen=_REMEMBERED_HISTORIES)
        self.is_shared = False  # it went back and forth between two conversations

    def update(self, messages: list[Any]) -> HistoryChange:
        seen, count = self._seen, len(self._seen)
        if messages[:count] == self._snapshots and not self._has_slid(messages):
            new = [_SeenMessage(message) for message in messages[count:]]
            if not seen:
                require_roles(_plain(new))
            seen += new
            self._snapshots += [message.snapshot for message in new]
            return HistoryChange(_plain(new))
        known = {id(message.original): message for message in seen}
        now = [
            same
            if (same := known.get(id(given))) and same.snapshot == given
            else _SeenMessage(given)
            for given in messages
        ]
        self._seen, self._snapshots = now, [message.snapshot for message in now]
        self._detect_switch(_parts(seen), _parts(now))
        return _change(seen, now)

    def _detect_switch(self, old: list[tuple[Part, ...]], new: list[tuple[Part, ...]]) -> None:
        """Set `is_shared` if the history has switched back to a conversation that it had left.

        Trimming keeps the last message and going back adds none, so neither is a switch.
        """
        if not old or old[-1] in new or new == old[: len(new)]:
            return
        self.is_shared |= any(
            n < len(new) and hash(tuple(new[:n])) == h for n, h in self._abandoned
        )
        self._abandoned.append((len(old), hash(tuple(old))))

    def _has_slid(self, messages: list[Any]) -> bool:
        """True if the last message seen has moved, as in a window that slides along a loop."""
        count = len(self._seen)
        last = self._seen[-1].original if count else None
        if not count or messages[count - 1] is last:
            return False
        return any(message is last for message in messages[:count])


def _change(before: list[_SeenMessage], now: list[_SeenMessage]) -> HistoryChange:
    end = _end_of_old(before, now)
    kept, new = now[:end], now[end:]
    is_prefix = _parts(kept) == _parts(before[:end])
    if is_prefix and end == len(before):
        return HistoryChange(_plain(new))
    summaries = 0
    while summaries < len(new) and new[summaries].has("summary"):
        summaries += 1
    # With no reply left, a new opening message is more likely a summary in the agent's own words.
    resumes = any(message.is_reply for message in kept) or not new or new[0].is_reply
    is_cut_short = is_prefix and before[-1] not in kept
    undoes_reply = is_cut_short and any(message.is_reply for message in before[end:])
    is_rewind = undoes_reply and resumes and not any(message.has("summary") for message in new)
    return HistoryChange(_plain(new[summaries:]), _plain(kept + new[:summaries]), is_rewind)


def _end_of_old(before: list[_SeenMessage], now: list[_SeenMessage]) -> int:
    """The position just after the last message that was there before."""
    if before and now.count(before[-1]) == 1:
        return now.index(before[-1]) + 1
    old, new = _parts(before), _parts(now)
    shared = shared_prefix_length(old, new)
    matcher = SequenceMatcher(None, old[shared:], new[shared:], autojunk=False)
    end = shared
    for match in matcher.get_matching_blocks()[:-1]:
        # "OK" or "continue" may just have been said again; a survivor reaches the old end.
        if match.size > 1 or shared + match.a + match.size == len(old):
            end = shared + match.b + match.size
    return end


def _snapshot(value: Any) -> Any:
    """A copy of only what is edited in place, so that comparing is mostly comparing pointers."""
    if isinstance(value, dict):
        return value | {key: _snapshot(value[key]) for key in _MUTABLE_KEYS if key in value}
    return [_snapshot(item) for item in value] if isinstance(value, list) else value


def _parts(messages: Sequence[_SeenMessage]) -> list[tuple[Part, ...]]:
    return [message.parts for message in messages]


def _plain(messages: Sequence[_SeenMessage]) -> list[Json]:
    return [message.plain for message in messages]
