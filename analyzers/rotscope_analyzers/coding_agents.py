"""The programs whose user can compact, clear and resume a conversation."""

from __future__ import annotations

# By a run's `agent`, the command that reopens a conversation when its id is added. The
# keys are also all the agents that count as coding agents.
RESUME_COMMANDS: dict[str | None, tuple[str, ...]] = {
    "claude-code": ("claude", "--resume"),
    "codex": ("codex", "resume"),
    "gemini-cli": ("gemini", "--resume"),
    "copilot-cli": ("copilot", "--resume"),
    "cursor": ("cursor-agent", "--resume"),
    "opencode": ("opencode", "--session"),
    "pi": ("pi", "--session"),
    "qwen-code": ("qwen", "--resume"),
}

DEFAULT_WINDOWS: dict[str | None, int] = {"gemini-cli": 1_048_576}  # tokens, if none is listed
_CLAUDE_RESERVE = 33_000  # tokens that it keeps free for the reply and the summary
_COMPACTS_AT_SHARE: dict[str | None, float] = {"codex": 0.9, "gemini-cli": 0.5}


def is_coding_agent(agent: str | None) -> bool:
    return agent in RESUME_COMMANDS


def compacts_at(agent: str | None, limit: int) -> int:
    """The size at which the program compacts by default; the limit, if that is not known."""
    if agent == "claude-code" and limit > 2 * _CLAUDE_RESERVE:
        return limit - _CLAUDE_RESERVE
    return round(limit * _COMPACTS_AT_SHARE.get(agent, 1))
