"""Lists that are spread over attributes, as in `llm.input_messages.3.message.role`."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import Any, NamedTuple

from rotscope_analyzers.model import Part
from rotscope_collector.dialects.facts import UNSEEN, Parts, RecordedWindow
from rotscope_collector.dialects.parsing import Parser
from rotscope_collector.messages.values import Json, as_text
from rotscope_collector.telemetry.records import Span

Item = list[Any]  # field, value, field, value: flat, so that it makes a cheap key
Items = dict[int, Item]
Parse = Callable[[Json], list[Part]]

_INDEXED = re.compile(r"([a-z_.]+)\.([0-9]{1,9})\.(.+)", re.DOTALL)
# Libraries write these after the input, so an input that they follow has its end.
_AFTER_INPUT = ("llm.output_messages.", "llm.token_count.", "gen_ai.completion.", "gen_ai.usage.")


class _HistoryAttributes(NamedTuple):
    """An unbroken stretch of attributes that held all of a call's input messages."""

    keys: list[str]
    values: list[Any]
    last_index: int
    parts: Parts
    size: int


def read(
    span: Span, name: str, parse: Parse, parser: Parser
) -> tuple[RecordedWindow, dict[str, Items]]:
    """The input messages, which are the list of that name, and all the other lists."""
    if span.dropped_attributes:
        found = lists(span.attributes.items())
        return _damaged_window(span, name, found.pop(name, {}), parse, parser), found
    keys, values = list(span.attributes), list(span.attributes.values())
    start = next((at for at, key in enumerate(keys) if key.startswith(name)), 0)

    def is_continued(history: _HistoryAttributes) -> bool:
        end = start + len(history.keys)
        if end >= len(keys) or values[end - 1] != history.values[-1]:
            return False
        return values[start:end] == history.values and keys[start:end] == history.keys

    known = parser.flattened.pop_matching(is_continued) or _HistoryAttributes([], [], -1, (), 0)
    end = start + len(known.keys)
    found = lists(zip(keys[:start] + keys[end:], values[:start] + values[end:], strict=True))
    items = found.pop(name, {})
    if min(items, default=known.last_index + 1) <= known.last_index:  # an old message grew
        return read(span, name, parse, parser)
    messages = known.parts + joined(parts(items, parse, parser))
    new = slice(end, end + sum(map(len, items.values())) // 2)
    if items and all((slot := _split_key(key)) and slot[0] == name for key in keys[new]):
        size = known.size + sum(len(value) for value in values[new] if isinstance(value, str))
        stretch = slice(start, new.stop)
        history = _HistoryAttributes(keys[stretch], values[stretch], max(items), messages, size)
        parser.flattened.store(history, size)
    return RecordedWindow.of(messages), found


def lists(pairs: Iterable[tuple[str, Any]]) -> dict[str, Items]:
    """By the list's name, its items by their index."""
    found: dict[str, Items] = {}
    for key, value in pairs:
        if slot := _split_key(key):
            name, index, field = slot
            found.setdefault(name, {}).setdefault(index, []).extend((field, value))
    return found


def fields(item: Item) -> Json:
    return dict(zip(item[::2], item[1::2], strict=True))


def nested(values: Json, name: str) -> list[Json]:
    """A list inside an item."""
    items = lists(values.items()).get(name, {})
    return [fields(items[index]) for index in sorted(items)]


def parts(items: Items, parse: Parse, parser: Parser) -> list[Parts]:
    """The parts of each item, in order."""
    found = []
    for index in sorted(items):
        item = items[index]
        try:
            found.append(parser.cached((parse, *item), _parse_item, parse, item))
        except TypeError:  # a list or a map where text belongs
            found.append(parser.cached((parse, *map(as_text, item)), _parse_item, parse, item))
    return found


def joined(groups: list[Parts]) -> Parts:
    return tuple([part for group in groups for part in group])


def _damaged_window(
    span: Span, name: str, items: Items, parse: Parse, parser: Parser
) -> RecordedWindow:
    """The window of a span whose SDK, over its limit, dropped the oldest keys, newest or both."""
    if not items:
        return UNSEEN
    messages = parts(items, parse, parser)
    keys = list(span.attributes)
    last = max(position for position, key in enumerate(keys) if key.startswith(name))
    has_end = any(key.startswith(_AFTER_INPUT) for key in keys[last:])
    has_start = bool(messages[0]) and any(key.endswith("role") for key in fields(items.get(0, [])))
    # The message at a cut may have lost any of its keys.
    kept = joined(messages[0 if has_start else 1 : None if has_end else -1])
    fragment = () if has_end else messages[-1]
    if has_start:
        return RecordedWindow.of(kept, "nothing" if has_end else "end", fragment)
    return RecordedWindow((), kept, "start" if has_end else "both ends", fragment)


def _parse_item(parse: Parse, item: Item) -> list[Part]:
    return parse(fields(item))


@lru_cache(maxsize=2**15)
def _split_key(key: str) -> tuple[str, int, str] | None:
    """The list's name, the index and the field in an indexed key; None for any other key."""
    match = _INDEXED.fullmatch(key)
    return (match[1], int(match[2]), match[3]) if match else None
