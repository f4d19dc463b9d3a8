"""A call's usage, under the names of any provider or instrumentation library."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from msgspec.structs import replace

from rotscope_analyzers.model import ServerPass, Usage
from rotscope_collector.messages.values import (
    Json,
    as_count,
    as_dict,
    as_dicts,
    as_dollars,
    as_name,
)

# Names are compared as lower-case words, without "token", "count" and "details". So
# `prompt_tokens_details.cached_tokens` is "prompt cached", and `promptTokenCount` is "prompt".
_COUNT_NAMES = {
    "input": "prompt|input|prompt eval",
    "output": "completion|output|candidates|eval|response|generation",
    "total": "total",
    "reasoning": "((completion|output) )?(reasoning|thinking)",
    "thoughts": "thoughts?",  # Gemini counts them apart from the output
    "tool_input": "tool use prompt",  # and what its own tools read apart from the input
    "read": "((prompt|input) )?(cached|cache read|cache hit|cached content)( input)?",
    "written": "((prompt|input) )?cache (write|creation)( input)?",
    "hour": "(input )?(cache (creation|write) )?(ephemeral )?1h( input)?",
    "minutes": "(input )?(cache creation )?ephemeral 5m input",
    "audio_input": "(prompt|input) audio|audio input",
    "audio_output": "(completion|output|candidates) audio|audio output",
    "searches": "server tool use web search requests",
}
_KIND = re.compile("|".join(f"(?P<{kind}>{names})" for kind, names in _COUNT_NAMES.items()))
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+[a-z]?")
_IGNORED_WORDS = frozenset({"token", "tokens", "count", "details"})
# Anthropic, Bedrock and pi leave the cache out of the input, and are known by these names.
_CACHE_APART_KEYS = frozenset(
    {
        "cache_read_input_tokens",
        "cache_creation_input_tokens",
        "cacheReadInputTokens",
        "cacheWriteInputTokens",
        "cacheCreationInputTokens",
        "cacheRead",
        "cache",
    }
)
_PRICED_TIERS = ("fast", "ultrafast", "priority", "flex", "batch")


def parse_usage(value: Any) -> Usage:
    """A provider's usage object. An input of zero is a placeholder, so unknown."""
    fields = as_dict(value)
    if not fields:
        return Usage()
    usage = _usage_of_pass(fields)
    passes = as_dicts(fields.get("iterations"))
    replies = [each for each in passes if each.get("type", "message") == "message"]
    if len(passes) < 2 or not replies:
        return usage
    # The top level sums the passes that wrote the reply, and leaves all others out.
    others = (
        ServerPass(
            replace(_usage_of_pass(each), tier=None if "model" in each else usage.tier),
            as_name(each.get("model")),
        )
        for each in passes
        if each not in replies
    )
    earlier = (
        replace(_usage_of_pass(each), output_tokens=None, tier=usage.tier) for each in replies[:-1]
    )
    return replace(
        _usage_of_pass(replies[-1]),
        output_tokens=usage.output_tokens,
        web_searches=usage.web_searches,
        tier=usage.tier,
        cost_usd=usage.cost_usd,
        passes=(*map(ServerPass, earlier), *others),
    )


def parse_usage_with_tier(value: Any, response: Json) -> Usage:
    """As `parse_usage`, plus the `service_tier` that the whole response gives, if any."""
    usage = parse_usage(value)
    return replace(usage, tier=usage.tier or priced_tier(response.get("service_tier")))


def counts_in(fields: Json) -> dict[str, int]:
    """The counts, by the keys of `_COUNT_NAMES`. Of two names for one, the less nested wins."""
    counts: dict[str, int] = {}
    for name, value in sorted(_leaves(fields), key=lambda leaf: leaf[0].count(".")):
        if (kind := _kind_of_count(name)) and (count := as_count(value)) is not None:
            counts.setdefault(kind, count)
    return counts


def from_counts(counts: dict[str, int], cache_apart: bool, total_has_thoughts: bool) -> Usage:
    """The usage with the cache inside the input, and reasoning inside the output.

    Sources differ on both, so a total decides where there is one. `cache_apart` says that the
    input leaves the cache out, and `total_has_thoughts` that any excess in the total is reasoning.
    """
    get = counts.get
    window, output, read, written = get("input", 0), get("output"), get("read"), get("written")
    if by_lifetime := get("hour", 0) + get("minutes", 0):  # LangChain then gives no sum
        written = max(written or 0, by_lifetime)
    cached, tool_input = (read or 0) + (written or 0), get("tool_input", 0)
    gap = counts["total"] - window - (output or 0) - tool_input if get("total") else None
    reasoning = get("thoughts") or get("reasoning") or 0
    if window < cached or (cache_apart if gap is None else gap in (cached, cached + reasoning)):
        window, gap = window + cached, gap and gap - cached
    elif cache_apart and gap == 0:  # a total that leaves the cache out too
        window += cached
    if gap is None:
        output = (output or 0) + counts["thoughts"] if get("thoughts") else output
    elif gap > 0 and window and output is not None and (total_has_thoughts or gap == reasoning):
        output += gap
    if not window:
        return Usage(output_tokens=output or None)
    return Usage(
        window,
        output,
        read,
        written,
        hour_write_tokens=get("hour") or None,
        audio_input_tokens=get("audio_input") or None,
        audio_output_tokens=get("audio_output") or None,
        web_searches=get("searches") or None,
        passes=(ServerPass(Usage(tool_input)),) if tool_input else (),
    )


def minus(total: Usage, part: Usage) -> Usage:
    """The counts that are left of a total, none below zero."""

    def less(name: str) -> int | None:
        count: int | None = getattr(total, name)
        return None if count is None else max(0, count - (getattr(part, name) or 0))

    kinds = ("input", "output", "cache_read", "cache_write", "hour_write")
    counts: Json = {f"{kind}_tokens": less(f"{kind}_tokens") for kind in kinds}
    return Usage(**counts, web_searches=less("web_searches"))


def priced_tier(*names: Any) -> str | None:
    """The first that names a speed or a service tier with prices of its own."""
    return next((name for name in names if name in _PRICED_TIERS), None)


def _usage_of_pass(fields: Json) -> Usage:
    """The usage in one object, leaving out the passes under its `iterations`."""
    apart = "prompt_tokens" not in fields and not _CACHE_APART_KEYS.isdisjoint(fields)
    input_has_cache = "prompt_tokens" in fields or "promptTokenCount" in fields
    cost = fields.get("cost")
    return replace(
        from_counts(counts_in(fields), apart, total_has_thoughts=input_has_cache),
        tier=priced_tier(fields.get("speed"), fields.get("service_tier")),
        cost_usd=as_dollars(as_dict(cost).get("total", cost)),
    )


def _leaves(fields: Json) -> Iterator[tuple[str, Any]]:
    for name, value in fields.items():
        if isinstance(value, dict):
            yield from ((f"{name}.{key}", item) for key, item in value.items())
        elif isinstance(value, list):  # Gemini's counts by modality
            for item in as_dicts(value):
                count = item.get("tokenCount", item.get("token_count"))
                yield f"{name}.{item.get('modality')}", count
        else:
            yield name, value


@lru_cache(maxsize=1024)
def _kind_of_count(name: str) -> str | None:
    words = (
        word for word in map(str.lower, _WORD.findall(name[:100])) if word not in _IGNORED_WORDS
    )
    match = _KIND.fullmatch(" ".join(words))
    return match.lastgroup if match else None
