"""The records that always go together, such as those of a trace, and what links them to others."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass, field

import msgspec

from rotscope_collector.assembly import Digest
from rotscope_collector.assembly.calls import Key
from rotscope_collector.assembly.pipeline import link_keys
from rotscope_collector.worker.decoding import Item
from rotscope_collector.worker.shapes import is_context

LARGE_GROUP = 64  # digests; beyond this, links are sought only around the new ones

_encode = msgspec.msgpack.Encoder().encode


def link_of(key: Key) -> int:
    """A 64-bit stand-in for a key, so that the store's indexes hold no text."""
    return int.from_bytes(hashlib.blake2b(_encode(key), digest_size=8).digest())


@dataclass(slots=True)
class Group:
    """Keeps from assembly the spans that no call descends from, which may be nearly all."""

    items: list[Item] = field(default_factory=list)
    used: list[Digest] = field(default_factory=list)
    _spare: dict[str, list[Digest]] = field(default_factory=dict)  # by span id
    _ancestors: set[str] = field(default_factory=set)
    _conversations: set[str | None] = field(default_factory=lambda: {None})

    def add(self, items: list[Item], use_all: bool = False) -> list[Digest]:
        """Returns the digests that assembly needs from now on."""
        self.items += items
        before = len(self.used)
        for item in items:
            if (digest := item.digest) is None:
                continue
            is_named = digest.conversation_id not in self._conversations
            if use_all or is_named or digest.span_id in self._ancestors or not is_context(digest):
                self._conversations.add(digest.conversation_id)
                self._use(digest)
            else:
                self._spare.setdefault(digest.span_id, []).append(digest)
        return self.used[before:]

    def links(self, new: list[Digest]) -> Iterable[int]:
        """The links that these digests, which were just added, may have given it."""
        near = self.used
        if len(near) > LARGE_GROUP:
            since, ids = min(d.start_ns for d in new), {d.span_id for d in new if d.span_id}
            near = [digest for digest in near if digest.end_ns >= since or digest.span_id in ids]
        return map(link_of, link_keys(near))

    def _use(self, digest: Digest) -> None:
        waiting = [digest]
        while waiting:
            self.used.append(digest := waiting.pop())
            for span_id in (digest.span_id, digest.parent_id):
                self._ancestors.add(span_id)
                waiting += self._spare.pop(span_id, ())
