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


def link_hash(key: Key) -> int:
    """A 64-bit hash of a key, so that the store's indexes hold no text."""
    return int.from_bytes(hashlib.blake2b(_encode(key), digest_size=8).digest())


@dataclass(slots=True)
class TraceGroup:
    """A trace's records. Spans with no call below them, often nearly all, are not assembled."""

    records: list[DecodedRecord] = field(default_factory=list)
    used: list[ParsedRecord] = field(default_factory=list)  # those that assembly is given
    _unused: dict[str, list[ParsedRecord]] = field(default_factory=dict)  # by span id
    _ancestors: set[str] = field(default_factory=set)
    _conversations: set[str | None] = field(default_factory=lambda: {None})

    def add(self, records: list[DecodedRecord], use_all: bool = False) -> list[ParsedRecord]:
        """Add records, and return the parsed ones that assembly needs from now on."""
        self.records += records
        before = len(self.used)
        for record in records:
            if (parsed := record.parsed) is None:
                continue
            has_new_conversation = parsed.conversation_id not in self._conversations
            if (
                use_all
                or has_new_conversation
                or parsed.span_id in self._ancestors
                or not is_context(parsed)
            ):
                self._conversations.add(parsed.conversation_id)
                self._use(parsed)
            else:
                self._unused.setdefault(parsed.span_id, []).append(parsed)
        return self.used[before:]

    def links(self, new: list[ParsedRecord]) -> Iterable[int]:
        """The links that these records, which were just added, may have given it."""
        near = self.used
        if len(near) > LARGE_GROUP:
            since, ids = (
                min(each.start_ns for each in new),
                {each.span_id for each in new if each.span_id},
            )
            near = [parsed for parsed in near if parsed.end_ns >= since or parsed.span_id in ids]
        return map(link_hash, link_keys(near))

    def _use(self, parsed: ParsedRecord) -> None:
        waiting = [parsed]
        while waiting:
            self.used.append(parsed := waiting.pop())
            for span_id in (parsed.span_id, parsed.parent_id):
                self._ancestors.add(span_id)
                waiting += self._unused.pop(span_id, ())
