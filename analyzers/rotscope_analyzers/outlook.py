"""How a conversation stands for its next turn, and whether to carry on, compact or clear."""

from __future__ import annotations

from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from rotscope_analyzers.coding_agents import compacts_at

Action = Literal["carry_on", "compact", "restart"]
ACTION_NAMES: dict[Action, str] = {
    "carry_on": "carry on",
    "compact": "compact",
    "restart": "clear and restart",
}

LARGE_WINDOW = 60_000  # tokens; below this a summary and the reading after it save nothing
FULL_SHARE = 0.7  # of the limit; from here on, compacting is advised
DEAD_SHARE = 0.25  # of the window in dead blocks; likewise
_DEAD_TOKENS = 25_000  # fewer do not pay for the summary
COSTLY_WINDOW = 200_000  # tokens, whatever the limit


class Outlook(Struct, kw_only=True):
    tokens: int  # that the next call starts with
    window_limit: int | None = None
    dead_share: float = 0.0
    growth: int = 0  # tokens a turn, of late
    turns_left: int | None = None  # until the program compacts by itself
    warm_usd: float | None = None  # what sending the window costs from the cache
    cold_usd: float | None = None  # and once the cache has expired
    cache_expires_at: float | None = None  # Unix seconds, where the provider promises a lifetime
    action: Action = "carry_on"
    reason: str = ""

    @property
    def advice(self) -> str:
        return f"{ACTION_NAMES[self.action].capitalize()}: {self.reason}."


def with_window_limit(outlook: Outlook, limit: int | None, agent: str | None) -> Outlook:
    """The outlook in a window of `limit` tokens. Advice to restart stays, whatever the limit."""
    room = max(compacts_at(agent, limit) - outlook.tokens, 0) if limit else None
    turns = room // outlook.growth if room is not None and outlook.growth > 0 else None
    outlook = replace(outlook, window_limit=limit, turns_left=turns)
    if outlook.action == "restart":
        return outlook
    if reason := reason_to_compact(outlook.tokens, outlook.dead_share, limit):
        return replace(outlook, action="compact", reason=reason)
    return replace(outlook, action="carry_on", reason="there is room")


def reason_to_compact(tokens: int, dead_share: float, limit: int | None) -> str:
    """Why a window should be compacted; "" if it need not be."""
    if dead_share >= DEAD_SHARE and tokens * dead_share >= _DEAD_TOKENS:
        return f"{dead_share:.0%} of the window is stale or repeated"
    if limit and tokens >= limit * FULL_SHARE:
        return f"the window is {tokens / limit:.0%} full"
    if tokens >= COSTLY_WINDOW:
        return f"every turn pays for {tokens // 1000:,}k tokens"
    return ""
