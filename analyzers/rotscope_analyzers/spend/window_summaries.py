"""Each call's window in a few numbers: what filled it, and what missed the cache and why."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Set
from dataclasses import dataclass
from typing import Literal

from rotscope_analyzers.spend.slices import Cause
from rotscope_analyzers.tokens.metered_call import MeteredCall
from rotscope_analyzers.tokens.window import WindowBlock

Holding = tuple[Cause, str]  # with the tool whose call or result it is, or ""

SHORT_LIFETIME = 300  # seconds that a cache outlives its last use, unless more is paid for
LONG_LIFETIME = 3_600
PREAMBLE = ("system", "tool_definitions", "skills", "memory")
_SMALLEST_MISS = 1_500  # tokens; providers cache in pages
_MCP_PREFIX = "mcp__"


@dataclass(slots=True, kw_only=True)
class WindowSummary:
    step: MeteredCall
    held: dict[Holding, float]  # tokens, which sum to the call's input
    new: dict[Holding, float]  # the part of them that is sent for the first time
    fixed: float  # the prompt and the tools
    dead: float
    unused: float  # the definitions of MCP servers that the run never calls
    missed: int  # tokens that the call before had sent, and the cache did not have
    miss: Literal["pause", "cache_break"]
    pause: float  # seconds since the call before
    lifetime: int  # of the cache that this call leaves
    is_cached: bool  # this call or an earlier one used the cache


class WindowSummarizer:
    """Follows a window from call to call, at a cost that follows its changes."""

    def __init__(self, used_servers: Set[str | None], missing_history: bool) -> None:
        self.last: WindowSummary | None = None
        self._used_servers = used_servers
        self._holdings: dict[WindowBlock, Holding] = {}
        self._visible: Counter[Holding] = Counter()
        self._unused = 0
        self._missing_history = missing_history
        self._hidden_prompt: int | None = None

    def read(self, step: MeteredCall, changed: Iterable[WindowBlock]) -> WindowSummary | None:
        """None for a refused call. `changed` are the blocks that came, left, died or revived."""
        for window_block in changed:
            self._refile(window_block, step.number)
        if not step.billed:
            return None
        unseen = max(step.input_tokens - step.visible_tokens, 0)
        # What the first call counts beyond the trace is the prompt, unless history is missing too.
        self._missing_history &= not step.turn.compacted
        if self._hidden_prompt is None and not (step.estimated or self._missing_history):
            self._hidden_prompt = unseen
        held = defaultdict(float, {key: n * step.scale for key, n in self._visible.items() if n})
        prompt = min(unseen, self._hidden_prompt or 0)
        held["prompt", ""] += prompt
        held["history", ""] += unseen - prompt
        new: dict[Holding, float] = defaultdict(float)
        for window_block in step.new:
            new[self._holdings[window_block]] += window_block.tokens * step.scale

        last, pause = self.last, 0.0
        lifetime, was_cached = (last.lifetime, last.is_cached) if last else (SHORT_LIFETIME, False)
        if last and (then := last.step.turn.info.started_at) and (now := step.turn.info.started_at):
            pause = now - then
        paid_for = LONG_LIFETIME if step.usage.hour_write_tokens else SHORT_LIFETIME
        self.last = WindowSummary(
            step=step,
            held=held,
            new=new if last else held,
            fixed=held["prompt", ""],
            dead=sum(tokens for (cause, _), tokens in held.items() if cause == "dead"),
            unused=self._unused * step.scale,
            missed=_missed(last.step, step) if last and was_cached else 0,
            miss="pause" if pause > lifetime else "cache_break",
            pause=pause,
            lifetime=paid_for if step.cache_write_tokens else lifetime,
            is_cached=was_cached or bool(step.cache_read_tokens or step.cache_write_tokens),
        )
        return self.last

    def _refile(self, window_block: WindowBlock, number: int) -> None:
        part = window_block.block.part
        server = server_of(part.name) if part.category == "tool_definitions" else None
        unused = window_block.tokens if server and server not in self._used_servers else 0
        if old := self._holdings.pop(window_block, None):
            self._visible[old] -= window_block.tokens
            self._unused -= unused
        if window_block.is_in(number):
            holding = self._holdings[window_block] = _holding(window_block, number)
            self._visible[holding] += window_block.tokens
            self._unused += unused


def server_of(tool: str | None) -> str | None:
    """The MCP server that offers a tool, if its name tells."""
    return tool.split("__")[1] if tool and tool.startswith(_MCP_PREFIX) else None


def _holding(window_block: WindowBlock, number: int) -> Holding:
    part = window_block.block.part
    call = window_block.call.part if window_block.call else part
    tool = call.name or "" if call.category in ("tool_calls", "tool_results") else ""
    if number in window_block.dead:
        return "dead", tool
    return (
        ("prompt", "") if part.category in PREAMBLE and not window_block.call else ("history", tool)
    )


def _missed(before: MeteredCall, step: MeteredCall) -> int:
    if before.estimated or step.estimated:
        return 0
    reusable = min(before.input_tokens, step.input_tokens - round(step.new_tokens * step.scale))
    missed = reusable - step.cache_read_tokens
    return missed if missed >= _SMALLEST_MISS else 0
