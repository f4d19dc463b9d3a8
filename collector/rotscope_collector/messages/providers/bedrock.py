"""Amazon Bedrock's Converse shape, which Strands also uses: a block is named by its only key."""

from __future__ import annotations

from rotscope_analyzers.model import Category, Part
from rotscope_collector.messages.parts import call_part, media_part, reasoning_part, result_parts
from rotscope_collector.messages.values import Json, as_dict, as_dicts, as_text, dig

_MEDIA = ("image", "video", "document")


def parse_block(block: Json, role: Category) -> list[Part] | None:
    if len(block) != 1:
        return None
    ((kind, value),) = block.items()
    body = as_dict(value)
    match kind:
        case "toolUse":
            return [call_part(body.get("name"), body.get("input"), body.get("toolUseId"))]
        case "toolResult":
            return _result(body)
        case "reasoningContent":
            return [reasoning_part(dig(body, "reasoningText", "text"))]
        case "cachePoint":
            return []
    return [media_part(kind, body.get("format"))] if kind in _MEDIA else None


def _result(result: Json) -> list[Part]:
    blocks = as_dicts(result.get("content"))
    texts = [as_text(block[key]) for block in blocks for key in ("text", "json") if key in block]
    media = [media_part(kind) for block in blocks for kind in _MEDIA if kind in block]
    failed = result.get("status") == "error" or None
    return [*result_parts("\n".join(texts), result.get("toolUseId"), is_error=failed), *media]
