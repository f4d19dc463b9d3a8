"""Replace secrets in what arrives, before any of it is stored."""

from __future__ import annotations

import json
import re
from contextlib import suppress
from hashlib import sha256

import msgspec
from google.protobuf.message import Message
from opentelemetry.proto.common.v1.common_pb2 import AnyValue, KeyValue

from rotscope_collector.server import secrets
from rotscope_collector.server.secrets import PLACEHOLDER
from rotscope_collector.settings import RedactSettings

MOST_CACHED_BYTES = 16 << 20
_ENTRY_BYTES = 150
MOST_NESTED_JSON = 8

_JSON_VALUE = re.compile(r'("(?:[^"\\\n]++|\\.?)*+"?)(\s*+:\s*)?|-?\d[\d.eE+-]*')
_ESCAPES = re.compile(r"(?:\\{1,8}u[0-9a-fA-F]{4})+")
_HEX = re.compile(r"[0-9a-fA-F]{4}")


class Redactor:
    def __init__(self, settings: RedactSettings) -> None:
        self.settings = settings
        self._patterns = [re.compile(pattern) for pattern in settings.patterns]
        # Each call repeats the history before it. By digest: the result, or None if it was clean.
        self._cache: dict[bytes, str | None] = {}
        self._cached_bytes = 0

    def message(self, message: Message) -> None:
        """Redact an OTLP message in place: every value, name and status, but no id or key."""
        if isinstance(message, KeyValue):
            if self._is_secret_name(message.key) and message.HasField("value"):
                message.value.string_value = PLACEHOLDER
            else:
                self.message(message.value)
            return
        for field, value in message.ListFields():
            if isinstance(value, str):
                if (redacted := self.text(value)) != value:
                    setattr(message, field.name, redacted)
            elif isinstance(value, bytes) and isinstance(message, AnyValue):
                text = self._redact_plain(value.decode("utf-8", "surrogateescape"))
                message.bytes_value = text.encode("utf-8", "surrogateescape")
            elif isinstance(value, Message):
                self.message(value)
            elif field.message_type:
                for item in value:
                    self.message(item)

    def file(self, text: str) -> str:
        """A file's text, redacted as JSON or JSON Lines; a banner or broken line as plain text."""
        if _is_json(text):
            return self.text(text)
        return "\n".join(
            self.text(line) if _is_json(line) else self._redact_plain(self._redact_json(line, 0))
            for line in text.split("\n")
        )

    def text(self, text: str, depth: int = 0) -> str:
        """Any text, redacted. JSON stays valid."""
        digest = sha256(text.encode("utf-8", "surrogatepass")).digest()
        if (known := self._cache.get(digest, "")) != "":
            return known or text
        is_json = depth < MOST_NESTED_JSON and _is_json(text)
        redacted = self._redact_json(text, depth) if is_json else self._redact_plain(text)
        if self._cached_bytes > MOST_CACHED_BYTES:
            self._cache, self._cached_bytes = {}, 0
        self._cache[digest] = changed = None if redacted == text else redacted
        self._cached_bytes += _ENTRY_BYTES + len(changed or "")
        return redacted

    def _redact_json(self, text: str, depth: int) -> str:
        """Redact JSON value by value, so that escapes hide nothing and it stays valid."""
        parts: list[str] = []
        copied_to, secret_at, previous, in_private_key = 0, -1, "", False
        for match in _JSON_VALUE.finditer(text):
            literal = match[1] or match[0]
            value = _unquoted(literal) if match[1] else literal
            is_named = match.start() == secret_at and bool(match[1])
            # A command may be a list of its arguments, and a key a list of its lines.
            is_item = self.settings.secrets and bool(match[1]) and not match[2]
            in_private_key = in_private_key and is_item and secrets.is_private_key_line(value)
            is_secret = (
                is_named or in_private_key or (is_item and secrets.is_secret_option(previous))
            )
            redacted = PLACEHOLDER if is_secret else self.text(value, depth + 1)
            previous, in_private_key = (
                value,
                in_private_key or (is_item and secrets.starts_private_key(value)),
            )
            if match[2] and self._is_secret_name(value):
                secret_at = match.end()
            if redacted != value:
                parts += text[copied_to : match.start()], json.dumps(redacted)
                copied_to = match.start() + len(literal)
        return "".join([*parts, text[copied_to:]])

    def _redact_plain(self, text: str) -> str:
        if "\\u" in text:  # JSON that was cut short may spell Chinese in escapes
            spelt = _ESCAPES.sub(_unescaped, text)
            if (redacted := self._apply_rules(spelt)) != spelt:
                return redacted
        return self._apply_rules(text)

    def _apply_rules(self, text: str) -> str:
        if self.settings.secrets:
            text = secrets.without_secrets(text)
        for pattern in self._patterns:
            text = pattern.sub(lambda m: PLACEHOLDER if m[0] else "", text)
        return text

    def _is_secret_name(self, key: str) -> bool:
        return self.settings.secrets and secrets.is_secret_name(key)


def make_redactor(settings: RedactSettings) -> Redactor | None:
    return Redactor(settings) if settings.secrets or settings.patterns else None


def rule_digests(settings: RedactSettings) -> list[str]:
    """A name for each rule that is on. A pattern may be a secret itself, so it is not spelt out."""
    patterns = (sha256(ascii(pattern).encode()).hexdigest()[:8] for pattern in settings.patterns)
    return [*(["secrets"] if settings.secrets else []), *patterns]


def _is_json(text: str) -> bool:
    if not text[:64].lstrip().startswith(("{", "[", '"')):
        return False
    try:
        msgspec.json.decode(text, type=msgspec.Raw)
    except (ValueError, RecursionError):
        return False
    return True


def _unquoted(literal: str) -> str:
    if "\\" in literal:
        with suppress(ValueError):
            return str(json.loads(literal, strict=False))
    return literal[1:].removesuffix('"')


def _unescaped(match: re.Match[str]) -> str:
    return bytes.fromhex("".join(_HEX.findall(match[0]))).decode("utf-16-be", "replace")
