"""A conversation's outlook in one line."""

from __future__ import annotations

from rotscope_analyzers.outlook import ACTION_NAMES, Outlook
from rotscope_analyzers.views import number_formats


def status_line(outlook: Outlook, is_cold: bool) -> str:
    size = f"{outlook.tokens / 1000:,.0f}k" if outlook.tokens >= 1000 else str(outlook.tokens)
    limit, left = outlook.window_limit, outlook.turns_left
    parts = [
        f"{outlook.tokens / limit:.0%} full ({size})" if limit else f"{size} tokens",
        f"{outlook.dead_share:.0%} dead",
    ]
    if left is not None:
        parts.append(f"~{number_formats.counted(left, 'turn')} to compaction")
    if outlook.cold_usd is not None:
        cost = number_formats.dollars(outlook.cold_usd)
        parts.append(f"cache cold, next turn {cost}" if is_cold else f"next turn {cost} if cold")
    return " · ".join([*parts, f"{ACTION_NAMES[outlook.action]}: {outlook.reason}"])
