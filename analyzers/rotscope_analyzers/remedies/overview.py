"""What the work as a whole is for, as the agent put it when it compacted the conversation."""

from __future__ import annotations

import re

from rotscope_analyzers.model import Run

# Claude Code and Gemini CLI ask for a summary in fixed parts. Codex's is encrypted.
_GOAL = re.compile(
    r"^[#* ]*1\. [* ]*Primary Request and Intent[:* ]*\n(.*?)^[#* ]*2\. [* ]*Key Technical"
    r"|<overall_goal>(.*?)</overall_goal>",
    re.DOTALL | re.MULTILINE,
)
_LONGEST_SUMMARY = 60_000  # characters that are searched


def overview(run: Run, turn: int | None) -> str:
    """The goal in the latest summary up to a turn; "" if that has none, or there is no summary."""
    summaries = [
        block.part.text
        for block in run.blocks()
        if block.part.category == "summary" and (turn is None or block.turn <= turn)
    ]
    found = _GOAL.search(summaries[-1], 0, _LONGEST_SUMMARY) if summaries else None
    lines = (found[1] or found[2] or "").splitlines() if found else []
    return "\n".join(filter(None, map(str.strip, lines)))
