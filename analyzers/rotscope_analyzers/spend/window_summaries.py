"""Each call's window in a few numbers: what filled it, and what missed the cache and why."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Set
from dataclasses import dataclass
from typing import Literal

from rotscope_analyzers.spend.slices import Cause
from rotscope_analyzers.tokens.metered_call import MeteredCall
from rotscope_analyzers.tokens.window import WindowBlock

TokenSource = tuple[Cause, str]  # a cause, and the tool if the tokens are a call or a result

SHORT_LIFETIME = 300  # seconds that a cache outlives its last use, unless more is paid for
LONG_LIFETIME = 3_600
PREAMBLE = ("system", "tool_definitions", "skills", "memory")
_SMALLEST_MISS = 1_500  # tokens; providers cache in pages
_MCP_PREFIX = "mcp__"


@dataclass(slots=True, kw_only=True)
class WindowSummary:
    call: MeteredCall
    by_source: dict[TokenSource, float]  # tokens, which sum to the call's input
    new_by_source: dict[TokenSource, float]  # the part that is sent for the first time
    prompt_tokens: float  # of the fixed prompt and the tools
    dead_tokens: float
    unused_server_tokens: float  # of the definitions of MCP servers that the run never calls
    missed_tokens: int  # that the call before had sent, and the cache did not have
    miss_cause: Literal["pause", "cache_break"]
    pause_seconds: float  # since the call before
    cache_lifetime: int  # in seconds, of the cache that this call leaves
    is_cached: bool  # this call or an earlier one used the cache


class WindowSummarizer:
    """Summarises each call's window in turn. It visits only the blocks that changed."""

    def __init__(self, used_servers: Set[str | None], missing_history: bool) -> None:
        self.last: WindowSummary | None = None
        self._used_servers = used_servers
        self._sources: dict[WindowBlock, TokenSource] = {}
        self._visible_tokens: Counter[TokenSource] = Counter()
        self._unused_server_tokens = 0
        self._missing_history = missing_history
        self._hidden_prompt_tokens: int | None = None

    def summarize(self, call: MeteredCall, changed: Iterable[WindowBlock]) -> WindowSummary | None:
        """None for an unbilled call. `changed` are the blocks that came, left, died or revived."""
        for window_block in changed:
            self._recount(window_block, call.number)
        if not call.billed:
            return None
        unseen = max(call.input_tokens - call.visible_tokens, 0)
        # What the first call counts beyond the trace is the prompt, unless history is missing too.
        self._missing_history &= not call.turn.compacted
        if self._hidden_prompt_tokens is None and not (call.estimated or self._missing_history):
            self._hidden_prompt_tokens = unseen
        by_source = defaultdict(
            float, {key: n * call.scale for key, n in self._visible_tokens.items() if n}
        )
        prompt = min(unseen, self._hidden_prompt_tokens or 0)
        by_source["prompt", ""] += prompt
        by_source["history", ""] += unseen - prompt
        new: dict[TokenSource, float] = defaultdict(float)
        for window_block in call.new_blocks:
            new[self._sources[window_block]] += window_block.tokens * call.scale

        last, pause = self.last, 0.0
        lifetime, was_cached = (
            (last.cache_lifetime, last.is_cached) if last else (SHORT_LIFETIME, False)
        )
        if last and (then := last.call.turn.info.started_at) and (now := call.turn.info.started_at):
            pause = now - then
        paid_lifetime = LONG_LIFETIME if call.usage.hour_write_tokens else SHORT_LIFETIME
        self.last = WindowSummary(
            call=call,
            by_source=by_source,
            new_by_source=new if last else by_source,
            prompt_tokens=by_source["prompt", ""],
            dead_tokens=sum(tokens for (cause, _), tokens in by_source.items() if cause == "dead"),
            unused_server_tokens=self._unused_server_tokens * call.scale,
            missed_tokens=_missed_tokens(last.call, call) if last and was_cached else 0,
            miss_cause="pause" if pause > lifetime else "cache_break",
            pause_seconds=pause,
            cache_lifetime=paid_lifetime if call.cache_write_tokens else lifetime,
            is_cached=was_cached or bool(call.cache_read_tokens or call.cache_write_tokens),
        )
        return self.last

    def _recount(self, window_block: WindowBlock, number: int) -> None:
        """Take a block out of the running totals, and add it as it stands on turn `number`."""
        part = window_block.block.part
        server = server_of(part.name) if part.category == "tool_definitions" else None
        unused = window_block.tokens if server and server not in self._used_servers else 0
        if old_source := self._sources.pop(window_block, None):
            self._visible_tokens[old_source] -= window_block.tokens
            self._unused_server_tokens -= unused
        if window_block.is_in(number):
            source = self._sources[window_block] = _source_of(window_block, number)
            self._visible_tokens[source] += window_block.tokens
            self._unused_server_tokens += unused


def server_of(tool: str | None) -> str | None:
    """The MCP server that offers a tool, if its name tells."""
    return tool.split("__")[1] if tool and tool.startswith(_MCP_PREFIX) else None


def _source_of(window_block: WindowBlock, number: int) -> TokenSource:
    part = window_block.block.part
    call = window_block.call.part if window_block.call else part
    tool = call.name or "" if call.category in ("tool_calls", "tool_results") else ""
    if number in window_block.dead_turns:
        return "dead", tool
    return (
        ("prompt", "") if part.category in PREAMBLE and not window_block.call else ("history", tool)
    )


def _missed_tokens(before: MeteredCall, call: MeteredCall) -> int:
    """How many tokens could have come from the cache and did not; 0 if few or unknown."""
    if before.estimated or call.estimated:
        return 0
    reusable = min(before.input_tokens, call.input_tokens - round(call.new_tokens * call.scale))
    missed = reusable - call.cache_read_tokens
    return missed if missed >= _SMALLEST_MISS else 0
