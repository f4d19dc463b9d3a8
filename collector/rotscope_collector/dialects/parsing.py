"""Parse each distinct message once, though every call repeats the whole history."""

from __future__ import annotations

import json
from collections.abc import Callable, Hashable
from typing import Any

import msgspec
from msgspec import Raw
from msgspec.structs import replace

from rotscope_analyzers.model import Part
from rotscope_collector.dialects.facts import UNSEEN, Parts, RecordedWindow
from rotscope_collector.dialects.histories import Histories
from rotscope_collector.messages import parse_content, parse_message, parse_tools, role_of
from rotscope_collector.messages.values import Json, as_dict, as_list, as_text, dig, first

CACHE_BYTES = 16_000_000  # in each of two generations
ENTRY_BYTES = 400  # what an entry costs beside its text
# What libraries write in place of text that they withhold.
PLACEHOLDERS = frozenset(
    {"__REDACTED__", "<elided>", "<REDACTED>", "[REDACTED]", "redacted-by-litellm"}
)

_COMMON_LIMITS = (1000, 2000, 4000, 5000, 8000, 10_000)
_split_list = msgspec.json.Decoder(list[Raw]).decode


class Parser:
    """Turns JSON text or decoded values into parts, and gives the same parts for a repeat."""

    def __init__(self, cache_bytes: int = CACHE_BYTES) -> None:
        self._limit = cache_bytes
        self._size = 0
        self._recent: dict[Hashable, Parts] = {}
        self._older: dict[Hashable, Parts] = {}
        self._json_histories: Histories[tuple[str, Parts]] = Histories(cache_bytes)
        self.flattened: Histories[Any] = Histories(cache_bytes)

    def cached(self, key: Hashable, parse: Callable[..., list[Part]], *arguments: Any) -> Parts:
        """`parse(*arguments)`, cached by `key` for as long as there is room."""
        parts = self._recent.get(key)
        if parts is None:
            parts = self._older.get(key)
            if parts is None:
                parts = tuple(map(without_placeholder, parse(*arguments)))
            self._size += _entry_bytes(key)
            if self._size > self._limit:
                self._older, self._recent, self._size = self._recent, {}, 0
            self._recent[key] = parts
        return parts

    def window(self, value: Any, cut: bool = False) -> RecordedWindow:
        """A list of input messages. `cut` says that what held the list was cut short within it."""
        if value is None:
            return UNSEEN
        known, rest = self._split_known_prefix(value)
        items, cut_here = split_list(rest)
        cut = cut or cut_here
        fragment = self.message(items.pop()) if cut and items else ()
        parts = known + tuple([part for item in items for part in self.message(item)])
        if isinstance(value, str) and items and isinstance(items[0], Raw):  # so it is sound JSON
            self._json_histories.store((value.rstrip()[:-1], parts), len(value))
        return RecordedWindow.of(parts, "end" if cut else "nothing", fragment)

    def output(self, value: Any) -> Parts:
        items, _ = split_list(value)
        return tuple(part for item in items for part in self.message(item, output=True))

    def message(self, item: Any, output: bool = False) -> Parts:
        key = _encoded(item)
        return self.cached((output, key), _parse_message, key, output)

    def system(self, value: Any) -> Parts:
        return self.cached(("system", _encoded(value)), _parse_system, value) if value else ()

    def tools(self, value: Any) -> Parts:
        return self.cached(("tools", _encoded(value)), _parse_tools, value) if value else ()

    def _split_known_prefix(self, value: Any) -> tuple[Parts, Any]:
        """The parts of a recent history that this one extends, and the list of what follows."""
        if isinstance(value, str):
            known = self._json_histories.pop_matching(
                lambda h: value.startswith(",", len(h[0])) and value.startswith(h[0])
            )
            if known and _raw_items(rest := "[" + value[len(known[0]) + 1 :]):
                return known[1], rest
        return (), value


def decode(value: Any) -> tuple[Any, bool]:
    """What JSON text holds, and whether it was cut short. Any other value stays as it is."""
    if isinstance(value, Raw):
        return _loads(bytes(value)), False
    if not isinstance(value, str) or value[:64].lstrip()[:1] not in ("{", "[", '"'):
        return value, False
    try:
        return _loads(value), False
    except (ValueError, RecursionError):
        pass
    if value.lstrip("[ \n")[:1] not in ("{", '"') or value[0] == '"':
        return value, False
    from pydantic_core import from_json  # only damaged traces need it

    try:
        return from_json(as_text(value), allow_partial="trailing-strings"), True
    except ValueError:
        return value, False


def is_cut(value: Any) -> bool:
    """Whether JSON text stops midway. It is decoded only if its last characters raise doubt."""
    if not isinstance(value, str) or value.endswith(("}]", "]}", '"}', "}}")):
        return False
    return decode(value)[1]


def has_round_length(text: str) -> bool:
    """True if the length is a common limit: plain text shows no other sign of a cut."""
    length = len(text)
    return length >= 1000 and (length.bit_count() == 1 or length in _COMMON_LIMITS)


def split_list(value: Any) -> tuple[list[Any], bool]:
    """The items of a list, left undecoded where possible, and whether it was cut short."""
    if isinstance(value, str | Raw) and (items := _raw_items(value)):
        return items, False
    decoded, cut = decode(value)
    return list(decoded) if isinstance(decoded, list) else [decoded], cut


def _raw_items(text: str | Raw) -> list[Raw] | None:
    try:
        return _split_list(text)
    except (ValueError, RecursionError):
        return None


def without_placeholder(part: Part) -> Part:
    masked = len(part.text) < 24 and part.text in PLACEHOLDERS
    return replace(part, text="", hidden=True) if masked else part


def _loads(text: str | bytes) -> Any:
    try:
        return msgspec.json.decode(text)
    except ValueError:
        return json.loads(text)  # it also takes NaN, lone surrogates and huge numbers


def _encoded(value: Any) -> bytes:
    if isinstance(value, Raw):
        return bytes(value)
    try:
        return msgspec.json.encode(value)
    except (ValueError, OverflowError):
        return json.dumps(value, default=str).encode()


def _entry_bytes(key: Hashable) -> int:
    if isinstance(key, tuple):
        return ENTRY_BYTES + sum(len(item) for item in key if isinstance(item, str | bytes))
    return ENTRY_BYTES


def _parse_message(encoded: bytes, output: bool) -> list[Part]:
    try:
        message = _loads(encoded)
    except ValueError:  # a number with more digits than Python converts
        return []
    if not isinstance(message, dict):
        return parse_message(message, output)
    message = _unwrapped(message)
    if role_of(message) == "tool_results" and "function" in as_dict(message.get("content")):
        return parse_tools(message["content"])  # Langfuse lists LangChain's tools as messages
    return parse_message(message, output)


def _unwrapped(message: Json) -> Json:
    """The message inside LangChain's serialisations."""
    if "lc" in message and (fields := as_dict(message.get("kwargs"))):
        class_name = as_text((as_list(message.get("id")) or [""])[-1])
        message = fields | {"role": fields.get("role") or class_name.partition("Message")[0]}
    elif "type" in message and "content" in as_dict(message.get("data")):
        message = {"type": message["type"], **message["data"]}
    calls = message.get("tool_calls") or dig(message, "additional_kwargs", "tool_calls")
    return message | {"tool_calls": calls} if calls else message


def _parse_system(value: Any) -> list[Part]:
    decoded, _ = decode(value)
    blocks = first(as_dict(decoded), "parts", "content") or decoded
    if isinstance(value, str) and isinstance(blocks, dict) and "text" not in blocks:
        blocks = value  # a prompt that happens to be JSON
    return parse_content(blocks, "system")


def _parse_tools(value: Any) -> list[Part]:
    return parse_tools(decode(value)[0])
