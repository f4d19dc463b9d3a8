"""How a finding names and quotes a block."""

from __future__ import annotations

from rotscope_analyzers.language.quotes import shorten
from rotscope_analyzers.model import Block, Category
from rotscope_analyzers.report import Evidence

_QUOTE_CHARS = 140  # enough to recognise a block by
_NOUNS: dict[Category, str] = {
    "system": "the system prompt",
    "tool_definitions": "a tool definition",
    "skills": "a skill",
    "memory": "a memory item",
    "retrieved": "a retrieved document",
    "summary": "the summary",
    "user": "a user message",
    "assistant": "a reply",
    "reasoning": "the model's reasoning",
    "tool_calls": "a tool call",
    "tool_results": "a tool result",
    "media": "an attachment",
}


def describe(block: Block) -> str:
    part = block.part
    if part.category == "tool_results" and part.name:
        return f"a result of {part.name[:60]}"
    noun = _NOUNS.get(part.category, "a message")
    return f"{noun} ({part.name[:60]})" if part.name else noun


def tool_of(block: Block) -> str | None:
    return block.part.name if block.part.category in ("tool_calls", "tool_results") else None


def cite(block: Block, label: str, note: str = "", around: int = 0) -> Evidence:
    """Quote a block from its start, or from just before a position in it."""
    start = max(around - _QUOTE_CHARS // 2, 0)
    quote = "…" * (start > 0) + shorten(
        block.part.text[start : start + 5 * _QUOTE_CHARS], _QUOTE_CHARS
    )
    return Evidence(block.turn, quote, label, speaker(block), note, block.id)


def speaker(block: Block) -> str:
    part = block.part
    if part.category in ("assistant", "reasoning", "tool_calls"):
        return "agent"
    if part.category == "user":
        return "user"
    return (part.name or "tool")[:60] if part.call_id or tool_of(block) else "system"
