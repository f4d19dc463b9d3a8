"""The parts that every message shape is made of."""

from __future__ import annotations

import re
from typing import Any

from msgspec.structs import replace

from rotscope_analyzers.model import Category, Part
from rotscope_collector.messages.embedded import split_prompt, split_reminders
from rotscope_collector.messages.values import (
    Json,
    as_dict,
    as_flag,
    as_name,
    as_text,
    dig,
    first,
    from_json,
)

_TEXT_TYPES = (None, "text", "input_text", "output_text", "summary_text", "reasoning_text")
# The call was stopped by a person or by the harness: the tool neither answered nor failed.
_NOT_RUN = re.compile(
    r"""(?P<rejected>The\ user\ doesn't\ want\ to\ (?:proceed|take\ this\ action)
    |Permission\ for\ this\ tool\ use)
    (?P<said>.{0,300}?(?:the\ user\ said|reason\ for\ the\ rejection):\s*)?
    |\[Request\ interrupted\ by\ user|Interrupted\ by\ user$
    |\[Operation\ Cancelled\](?P<declined>\ Reason:\ User\ (?:denied|did\ not\ allow))?
    |<tool_use_error>(?:Sibling\ tool\ call\ errored|Cancelled:\ parallel\ tool\ call)
    |aborted(?:\ by\ user|$)|(?P<denied>(?:exec\ command|patch)\ rejected\ by\ user)""",
    re.VERBOSE | re.DOTALL,
)
_MEDIA_WORDS = ("image", "audio", "video", "screenshot")


def text_parts(text: Any, role: Category) -> list[Part]:
    """The parts of a text from `role`; what a prompt embeds gets parts of its own."""
    text = as_text(text)
    if not text or text.isspace():
        return []
    return split_prompt(text, role) if role in ("system", "user") else [Part(role, text)]


def reasoning_part(text: Any) -> Part:
    """A reasoning part, hidden if the text is empty: it was encrypted or withheld."""
    text = as_text(text)
    return Part("reasoning", text, hidden=not text)


def call_part(name: Any, arguments: Any, call_id: Any) -> Part:
    """A tool call. Arguments that are no JSON (free-form, or cut short) stay as they are."""
    text = as_text(from_json(arguments)) or "{}"
    return Part("tool_calls", text, as_name(name), as_name(call_id))


def result_parts(content: Any, call_id: Any, name: Any = None, is_error: Any = None) -> list[Part]:
    """A tool's result: always one part for its text, then whatever came along with it."""
    text, media = flatten(content)
    text, notes = split_reminders(text)
    result = Part("tool_results", text, as_name(name), as_name(call_id), as_flag(is_error))
    if not (refusal := _NOT_RUN.match(text)):
        return [result, *notes, *media]
    notice, said = (text[: refusal.end()], text[refusal.end() :]) if refusal["said"] else (text, "")
    rejected = any(refusal.group("rejected", "denied", "declined"))
    result = replace(result, text=notice, is_error=False, injected=True, rejected=rejected)
    return [result, *text_parts(said, "user"), *notes, *media]


def media_part(kind: Any, label: Any = None) -> Part:
    """A placeholder that names the media's kind and its type, name or address, never its data."""
    shown = as_name(label) or ""
    if shown.startswith("data:"):
        shown = shown[5:60].partition(";")[0].partition(",")[0]
    return Part("media", f"[{as_name(kind) or 'file'}{': ' if shown else ''}{shown[:200]}]")


def is_from_person(part: Part) -> bool:
    """Whether a person wrote it."""
    return part.category == "user" and not part.injected


def as_injected(parts: list[Part]) -> list[Part]:
    """The parts, with the user's text marked as written by the harness."""
    return [replace(part, injected=True) if is_from_person(part) else part for part in parts]


def flatten(content: Any) -> tuple[str, list[Part]]:
    """The text and the media of content that is a string, a list of blocks, or plain data."""
    if not isinstance(content, list) or not any(map(_is_block, content)):
        return as_text(content), []
    texts, media = [], []
    for block in content:
        if kind := media_kind(as_dict(block)):
            media.append(media_part(kind, dig(block, "source", "media_type")))
        else:
            texts.append(as_text(first(block, "text", "content") if _is_block(block) else block))
    return "\n".join(texts), media


def media_kind(block: Json) -> str | None:
    """The word of `_MEDIA_WORDS` that the block's `type` contains, if any."""
    kind = block.get("type")
    return (
        next((word for word in _MEDIA_WORDS if word in kind), None)
        if isinstance(kind, str)
        else None
    )


def _is_block(value: Any) -> bool:
    """True for a content block; False for a tool's own data that happens to have a `text`."""
    if not isinstance(value, dict):
        return False
    if value.get("type") is None:
        return len(value) == 1 and "text" in value
    if value["type"] in _TEXT_TYPES:
        return isinstance(first(value, "text", "content"), str)
    return bool(media_kind(value)) and any(
        key in value for key in ("source", "image_url", "data", "image")
    )
