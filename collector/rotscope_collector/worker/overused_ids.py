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
from rotscope_collector.worker.trace_group import link_hash

MOST_CALLERS = 20_000


class OverusedIds:
    def __init__(self, links: set[int]) -> None:
        self.links = links
        self._callers: dict[Key, int] = {}  # for a tool call, the group that last made it

    def is_overused(self, key: Key) -> bool:
        return bool(self.links) and link_hash(key) in self.links

    def find(self, chats: list[LinkedCall], parsed_records: Iterable[ParsedRecord]) -> set[int]:
        """Record and return the links that these chats newly show to be overused."""
        if len(chats) <= shared_ids.MAX_CHATS_PER_ID:
            return set()
        parents = {
            (parsed.group, parsed.span_id): parsed.parent_id
            for parsed in parsed_records
            if parsed.is_span
        }
        visible = (call for call in chats if not call.lacks_input_text)
        ancestor_counts = Counter(
            key for call in visible for key in _ancestors(call.parsed, parents)
        )
        keys = shared_ids.overused(chats) | {
            k for k, n in ancestor_counts.items() if n > shared_ids.MAX_CHATS_PER_ID
        }
        found = set(map(link_hash, keys)) - self.links
        self.links |= found
        return found

    def group_in_overused_trace(self, parsed: ParsedRecord, seq: int) -> int:
        own = link_hash(("span", parsed.group, parsed.span_id))
        return own if parsed.span_id and own not in self.links else link_hash(("record", seq))

    def links_in_overused_trace(self, parsed: ParsedRecord, group: int) -> Iterator[int]:
        """The links from a span of an overused trace to its chat. Call it in order of time."""
        parent = link_hash(("span", parsed.group, parsed.parent_id))
        has_parent = bool(parsed.parent_id) and parent not in self.links
        if has_parent:
            yield parent
        match parsed.fact:
            case ModelCall(output=output):
                if len(self._callers) > MOST_CALLERS:
                    self._callers = dict(list(self._callers.items())[MOST_CALLERS // 2 :])
                for part in (part for part in output if part.category == "tool_calls"):
                    self._callers |= dict.fromkeys(_tool_keys(parsed, part), group)
            case ToolRun(call=call) if not has_parent:
                callers = (self._callers.get(key) for key in _tool_keys(parsed, call))
                yield next(filter(None, callers), link_hash(("id", call.call_id or group)))
            case SessionEvent():
                yield link_hash(("session", parsed.conversation_id or parsed.group))


def _ancestors(parsed: ParsedRecord, parents: dict[tuple[str, str], str]) -> set[Key]:
    found: set[Key] = set()
    span_id = parsed.parent_id
    while span_id and (key := ("span", parsed.group, span_id)) not in found:
        found.add(key)
        span_id = parents.get((parsed.group, span_id), "")
    return found


def _tool_keys(parsed: ParsedRecord, call: Part) -> list[Key]:
    """Keys that match a tool call to its execution, the surest first."""
    text = hash(call.text)
    keys: list[Key] = [(call.call_id, text), (call.call_id,)] if call.call_id else []
    return [(parsed.group, call.name, *key) for key in (*keys, (None, text))]
