"""Find a model in the list of genai-prices, however a trace spells it."""

from __future__ import annotations

import ipaddress
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from genai_prices.types import ModelInfo

LARGE_WINDOW_SUFFIX = "[1m]"

_LONGEST_NAME = 200
_BEDROCK_NAME = re.compile(r"(?:[a-z-]+\.){1,2}([a-z].+?)(?:-v\d+(?::\d+)?)?")
# Not in the list yet. The costs that Claude Code 2.1.358 states for it are at these rates.
_PRICED_LIKE = {"claude-opus-5-6": "claude-opus-5-5"}

_LOCAL_RUNNER = re.compile(r"ollama|(?:hosted_)?vllm|lm[_-]?studio|llama[._-]?cpp", re.IGNORECASE)
# A size or a quantisation after a colon, as Ollama names them, or a file of weights.
_LOCAL_BUILD = re.compile(r":(?:[\dx.]+b|q\d)\b|gguf", re.IGNORECASE)
_CLOSED_WEIGHTS = re.compile(
    r"claude|gemini|grok|gpt-(?!oss)|\bo\d|deepseek-(?:chat|reasoner)", re.IGNORECASE
)


@lru_cache(maxsize=1024)
def look_up(model: str, provider: str | None, server: str | None) -> ModelInfo | None:
    """The list's entry. A model that is run locally has none: a host's terms do not apply."""
    if len(model) > _LONGEST_NAME or _is_local(model, provider or "", server or ""):
        return None
    # Imported here: it takes a quarter of a second, and many traces name no model.
    from genai_prices.data_snapshot import get_snapshot

    for name, seller in _spellings(model.lower().removesuffix(LARGE_WINDOW_SUFFIX), provider):
        with suppress(LookupError):
            return get_snapshot().find_provider_model(name, None, seller, None)[1]
    return None


def _is_local(model: str, provider: str, server: str) -> bool:
    if _LOCAL_RUNNER.match(model) or _LOCAL_RUNNER.match(provider) or _LOCAL_BUILD.search(model):
        return True
    # A private server that answers for a closed model is a proxy, and the maker still bills.
    return _is_private_host(server.rpartition(":")[0].strip("[]")) and not _CLOSED_WEIGHTS.search(
        model
    )


def _is_private_host(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_private
    except ValueError:
        return bool(host) and ("." not in host or host.endswith((".local", ".internal")))


def _spellings(model: str, provider: str | None) -> Iterator[tuple[str, str | None]]:
    """Ways to read a model's name, the most literal first.

    A trace's provider is often only the client library, so the name alone is tried too.
    """
    name = model.rpartition("/")[2]
    bedrock = _BEDROCK_NAME.fullmatch(name)
    if provider:
        yield model, provider
        yield model, "azure" if provider.startswith("az.") else provider.partition(".")[0]
    yield model, None
    for separator in "/:":
        prefix, found, rest = model.partition(separator)
        if found:
            yield rest, prefix
    if bedrock:
        yield name, "aws"
        yield bedrock[1], None
    yield name, None
    if like := _PRICED_LIKE.get(name):
        yield like, None
