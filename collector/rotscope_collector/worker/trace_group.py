"""The records that always go together, such as those of a trace, and what links them to others."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass, field

import msgspec

from rotscope_collector.assembly import ParsedRecord
from rotscope_collector.assembly.calls import Key
from rotscope_collector.assembly.pipeline import link_keys
from rotscope_collector.worker.decoding import DecodedRecord
from rotscope_collector.worker.span_shape_cache import is_context

LARGE_GROUP = 64  # records; beyond this, links are sought only around the new ones

_encode = msgspec.msgpack.Encoder().encode


def link_of(key: Key) -> int:
    """A 64-bit stand-in for a key, so that the store's indexes hold no text."""
    return int.from_bytes(hashlib.blake2b(_encode(key), digest_size=8).digest())


@dataclass(slots=True)
class TraceGroup:
    """Keeps from assembly the spans that no call descends from, which may be nearly all."""

    items: list[DecodedRecord] = field(default_factory=list)
    used: list[ParsedRecord] = field(default_factory=list)
    _spare: dict[str, list[ParsedRecord]] = field(default_factory=dict)  # by span id
    _ancestors: set[str] = field(default_factory=set)
    _conversations: set[str | None] = field(default_factory=lambda: {None})

    def add(self, items: list[DecodedRecord], use_all: bool = False) -> list[ParsedRecord]:
        """Returns the records that assembly needs from now on."""
        self.items += items
        before = len(self.used)
        for item in items:
            if (parsed := item.parsed) is None:
                continue
            is_named = parsed.conversation_id not in self._conversations
            if use_all or is_named or parsed.span_id in self._ancestors or not is_context(parsed):
                self._conversations.add(parsed.conversation_id)
                self._use(parsed)
            else:
                self._spare.setdefault(parsed.span_id, []).append(parsed)
        return self.used[before:]

    def links(self, new: list[ParsedRecord]) -> Iterable[int]:
        """The links that these records, which were just added, may have given it."""
        near = self.used
        if len(near) > LARGE_GROUP:
            since, ids = min(d.start_ns for d in new), {d.span_id for d in new if d.span_id}
            near = [parsed for parsed in near if parsed.end_ns >= since or parsed.span_id in ids]
        return map(link_of, link_keys(near))

    def _use(self, parsed: ParsedRecord) -> None:
        waiting = [parsed]
        while waiting:
            self.used.append(parsed := waiting.pop())
            for span_id in (parsed.span_id, parsed.parent_id):
                self._ancestors.add(span_id)
                waiting += self._spare.pop(span_id, ())
