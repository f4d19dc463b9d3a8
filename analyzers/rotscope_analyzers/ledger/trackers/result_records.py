"""The records in tools' results, by the ids that name them."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Any

from rotscope_analyzers.actions.action import Action, CallResult
from rotscope_analyzers.language.normalize import normalize
from rotscope_analyzers.language.terms import keywords, name_words
from rotscope_analyzers.language.values import kind_of, mentions
from rotscope_analyzers.ledger.tracker import Tracker

_MAX_DEPTH = 8
_LONGEST_RESULT = 200_000
_NUMERIC = re.compile(r"[$€£¥￥]?(-?\d{1,3}(?:,?\d{3}){0,3}(?:\.\d{1,6})?) ?[%元]?")
_STATUS = re.compile(r"^(?:\w*_)?(?:status|state|\w*状态|\w*狀態)$", re.I)
_MONEY = keywords("amount balance fee rate paid refund discount")
_FIELD_LINE = re.compile(r"^ *([^\W\d][\w ]{0,29})(?:: |：)(\S.{0,80})$", re.M)
_SHORTEST_NUMERIC_ID = 6


@dataclass(eq=False)
class Record:
    """An object in a result. Objects inside it are its fields; those in its lists are records."""

    action: Action
    names: set[str] = field(default_factory=set)  # normalized ids
    texts: dict[str, str] = field(default_factory=dict)
    numbers: dict[str, float] = field(default_factory=dict)
    flags: dict[str, bool] = field(default_factory=dict)
    lists: list[list[Record]] = field(default_factory=list)
    stale: bool = False  # a later call may have changed it

    @property
    def status(self) -> str:
        return " ".join(text for name, text in self.texts.items() if _STATUS.search(name))

    @cached_property
    def prices(self) -> list[str]:
        """The fields whose names say money; failing that, all of a flat record's numbers."""
        named = [name for name in self.numbers if _is_money(name)]
        return named or ([] if self.lists else list(self.numbers))

    def all_numbers(self) -> set[float]:
        inner = (number for items in self.lists for item in items for number in item.all_numbers())
        return {*self.numbers.values(), *inner}

    def sums(self) -> set[float]:
        """The total of each price over each of its lists, and over the lists inside those."""
        found: set[float] = set()
        for items in self.lists:
            for name in {name for item in items for name in item.prices}:
                found.add(sum(item.numbers.get(name, 0) for item in items))
            found.update(total for item in items for total in item.sums())
        return found


class ResultRecords(Tracker):
    def __init__(self) -> None:
        self.roots: list[Record] = []  # one for each structured result
        self._by_name: dict[str, list[Record]] = defaultdict(list)
        self._by_number: dict[float, list[Record]] = defaultdict(list)

    def named(self, key: str) -> list[Record]:
        """The records that hold an id, oldest first."""
        return self._by_name.get(key, [])

    def with_number(self, number: float) -> list[Record]:
        return self._by_number.get(number, [])

    def names(self) -> Iterator[str]:
        return reversed(self._by_name)

    def on_result(self, action: Action) -> None:
        result = action.result
        if result is None or result.failed or action.effect == "think":
            return
        if action.effect != "read":
            self._mark_stale(action)
        if (data := _structured_data(action, result)) is not None:
            asked = list(action.arguments.values()) if isinstance(data, dict) else []
            self.roots.append(self._add(action, data, asked, 0))

    def _mark_stale(self, write: Action) -> None:
        """Mark as stale the records named by a call that may change something.

        There is no telling what code changes, or whether a write concerns a record with no name.
        """
        sent = normalize(write.text[:4000])
        for root in self.roots[-100:]:
            for record in _flatten(root):
                named = any(name in sent and mentions(name, sent) for name in record.names)
                unnamed = not record.names and write.effect == "write"
                record.stale |= named or unnamed or write.is_command_or_edit

    def _add(self, action: Action, data: Any, keys: list[Any], depth: int) -> Record:
        record = Record(action, {_normalized_id(key) for key in keys if _is_id(key)})
        self._fill(record, data if isinstance(data, dict) else {"": data}, "", depth)
        for name in record.names:
            self._by_name[name].append(record)
        for number in set(record.numbers.values()):
            self._by_number[number].append(record)
        return record

    def _fill(self, record: Record, data: dict[str, Any], prefix: str, depth: int) -> None:
        by_id = [key for key, value in data.items() if isinstance(value, dict) and _is_id(key)]
        if by_id and depth < _MAX_DEPTH:
            record.lists.append([self._add(record.action, data[k], [k], depth + 1) for k in by_id])
        for key, value in data.items():
            if isinstance(value, dict) and depth < _MAX_DEPTH and key not in by_id:
                self._fill(record, value, f"{prefix}{key}.", depth + 1)
            elif isinstance(value, list) and depth < _MAX_DEPTH:
                record.lists.append([self._add(record.action, v, [], depth + 1) for v in value])
            elif _is_id(value) and (isinstance(value, str) or key.lower().endswith("id")):
                record.names.add(_normalized_id(value))
            elif isinstance(value, bool):
                record.flags[prefix + key] = value
            elif type(value) in (int, float) and abs(value) < 1e15:
                record.numbers[prefix + key] = abs(value)
            elif isinstance(value, str) and (numeric := _NUMERIC.fullmatch(value)):
                record.numbers[prefix + key] = abs(float(numeric[1].replace(",", "")))
            elif isinstance(value, str):
                record.texts[prefix + key] = value


def _structured_data(action: Action, result: CallResult) -> Any:
    """JSON, or a short answer made of "name: value" lines; None for anything else."""
    if len(result.text) > _LONGEST_RESULT or action.changed_targets:
        return None
    if result.data is not None:
        return result.data if result.text.startswith(("{", "[")) else None
    if action.command or any(step.shown_paths for step in action.steps) or len(result.text) > 1000:
        return None
    lines = _FIELD_LINE.findall(result.text)
    return dict(lines) if len(dict(lines)) == len(lines) > 1 else None


@lru_cache(maxsize=4096)
def _is_money(field: str) -> bool:
    """True if the field's name says money. In "total_items", the last word says what it is."""
    return bool(keywords(name_words(field).replace("total ", "")) & _MONEY) or "费" in field


def _flatten(record: Record) -> Iterator[Record]:
    yield record
    for item in (item for items in record.lists for item in items):
        yield from _flatten(item)


def _is_id(value: Any) -> bool:
    text = str(value).lstrip("#") if isinstance(value, str | int) else ""
    if text.isdigit():
        return len(text) >= _SHORTEST_NUMERIC_ID
    return 2 < len(text) < 64 and text.isascii() and " " not in text and kind_of(text) == "id"


def _normalized_id(value: Any) -> str:
    return normalize(str(value)).lstrip("#")
