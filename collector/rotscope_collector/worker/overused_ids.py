"""Keep chats in partitions of their own when many of them share an id.

An overused conversation id links nothing. In an overused trace each span is a group by itself, and
is linked by its content and its parent, unless that is overused too.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator

from rotscope_analyzers.model import Part
from rotscope_collector.assembly import ParsedRecord, shared_ids
from rotscope_collector.assembly.calls import Key, LinkedCall
from rotscope_collector.dialects.facts import ModelCall, SessionEvent, ToolRun
from rotscope_collector.worker.trace_group import link_of

REMEMBERED_CALLS = 20_000


class OverusedIds:
    def __init__(self, links: set[int]) -> None:
        self.links = links
        self._callers: dict[Key, int] = {}  # for a tool call, the group that last made it

    def is_shared(self, key: Key) -> bool:
        return bool(self.links) and link_of(key) in self.links

    def find(self, chats: list[LinkedCall], parsed_records: Iterable[ParsedRecord]) -> set[int]:
        """Note and return the links that these chats show to be overused, if they are news."""
        if len(chats) <= shared_ids.MOST_CHATS:
            return set()
        parents = {(d.group, d.span_id): d.parent_id for d in parsed_records if d.is_span}
        seen = (call for call in chats if not call.is_blind)
        above = Counter(key for call in seen for key in _ancestors(call.parsed, parents))
        keys = shared_ids.overused(chats) | {
            k for k, n in above.items() if n > shared_ids.MOST_CHATS
        }
        found = set(map(link_of, keys)) - self.links
        self.links |= found
        return found

    def group_in_overused_trace(self, parsed: ParsedRecord, seq: int) -> int:
        own = link_of(("span", parsed.group, parsed.span_id))
        return own if parsed.span_id and own not in self.links else link_of(("record", seq))

    def links_in_overused_trace(self, parsed: ParsedRecord, group: int) -> Iterator[int]:
        """What ties a span of an overused trace to its chat. LinkedCall it in order of time."""
        parent = link_of(("span", parsed.group, parsed.parent_id))
        has_parent = bool(parsed.parent_id) and parent not in self.links
        if has_parent:
            yield parent
        match parsed.fact:
            case ModelCall(output=output):
                if len(self._callers) > REMEMBERED_CALLS:
                    self._callers = dict(list(self._callers.items())[REMEMBERED_CALLS // 2 :])
                for part in (part for part in output if part.category == "tool_calls"):
                    self._callers |= dict.fromkeys(_tool_keys(parsed, part), group)
            case ToolRun(call=ran) if not has_parent:
                callers = (self._callers.get(key) for key in _tool_keys(parsed, ran))
                yield next(filter(None, callers), link_of(("id", ran.call_id or group)))
            case SessionEvent():
                yield link_of(("session", parsed.conversation_id or parsed.group))


def _ancestors(parsed: ParsedRecord, parents: dict[tuple[str, str], str]) -> set[Key]:
    found: set[Key] = set()
    span_id = parsed.parent_id
    while span_id and (key := ("span", parsed.group, span_id)) not in found:
        found.add(key)
        span_id = parents.get((parsed.group, span_id), "")
    return found


def _tool_keys(parsed: ParsedRecord, call: Part) -> list[Key]:
    """The surest first."""
    text = hash(call.text)
    keys: list[Key] = [(call.call_id, text), (call.call_id,)] if call.call_id else []
    return [(parsed.group, call.name, *key) for key in (*keys, (None, text))]
