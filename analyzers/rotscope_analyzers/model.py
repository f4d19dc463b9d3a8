"""A run as the analyzers see it, whatever it was read from."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Literal

from msgspec import Struct, field

Category = Literal[
    "system",
    "tool_definitions",
    "skills",
    "memory",
    "retrieved",
    "summary",
    "user",
    "assistant",
    "reasoning",
    "tool_calls",
    "tool_results",
    "media",
    "unattributed",
]
RunKind = Literal["main", "subagent", "side"]


class Part(Struct, frozen=True, cache_hash=True, omit_defaults=True):
    """One piece of a message.

    The text of a tool call is its arguments as JSON, in the trace's key order and with
    characters unescaped. The text of media is a short description, never the data.
    """

    category: Category
    text: str
    name: str | None = None  # of the tool, skill, memory file or document
    call_id: str | None = None
    is_error: bool | None = None  # None when the trace has no flag
    injected: bool = False  # written by the harness, though it travels as the user or a tool
    hidden: bool = False  # the part exists, but its text was not captured
    tokens: int | None = None  # its size, when that is known and the text does not give it
    rejected: bool = False  # in place of a result: the user would not let the call run


class Block(Struct, frozen=True):
    """One occurrence of a part. Ids count from 0 in the order that the run met them."""

    id: int
    turn: int  # a result belongs to the turn that called, a message to the turn that answers
    part: Part


class Usage(Struct, frozen=True, omit_defaults=True):
    """The provider's counts. None is unknown, which is not zero."""

    input_tokens: int | None = None  # the whole window, cached tokens included
    output_tokens: int | None = None  # reasoning included
    cache_read_tokens: int | None = None
    cache_write_tokens: int | None = None
    hour_write_tokens: int | None = None  # the cache writes that last an hour
    audio_input_tokens: int | None = None  # part of the input
    audio_output_tokens: int | None = None  # part of the output
    web_searches: int | None = None  # that the provider ran
    tier: str | None = None  # "fast", "priority", "flex" or "batch"
    cost_usd: float | None = None  # of the whole call, when the trace states it
    passes: tuple[ServerPass, ...] = ()  # further model work that the provider billed


class ServerPass(Struct, frozen=True, omit_defaults=True):
    """Work that the provider billed for a call besides its window, such as asking an advisor."""

    usage: Usage
    model: str | None = None  # if not the call's


class TurnInfo(Struct, frozen=True, omit_defaults=True):
    """What is known of a model call besides its messages."""

    usage: Usage = Usage()
    model: str | None = None
    provider: str | None = None
    started_at: float | None = None  # Unix seconds
    error: str | None = None
    window_limit: int | None = None  # when the trace states it
    locator: str = ""  # where the trace holds it: "line 12", or "span <trace id>/<span id>"
    other_model_name: str | None = None  # the requested or canonical name, to price an alias by
    server: str | None = None  # "host:port"
    # Set only if a fork or a replay can repeat this call in another file. It is then billed once.
    message_id: str | None = None
    branch: str | None = None  # that a coding agent had checked out
    folder: str | None = None  # that it was working in


class Turn(Struct, frozen=True, omit_defaults=True):
    """One model call. Its window is kept as the changes from the turn before it."""

    number: int
    info: TurnInfo
    added: tuple[tuple[int, Block], ...] = ()  # (position in this window, block), ascending
    removed: tuple[Block, ...] = ()
    output: tuple[Block, ...] = ()  # reasoning, reply and tool calls; in the next window's `added`
    compacted: bool = False  # history was replaced by a summary, or cut on purpose, before it
    rewound_to: int | None = None  # the turn it continues from, if not the one before; 0 for none
    abandoned: bool = False  # a later rewind left it behind


class Outcome(Struct, frozen=True):
    """How a run ended, as someone other than rotscope judged it."""

    passed: bool | None = None
    score: float | None = None


class GuardStop(Struct, frozen=True):
    """What a guard inside the agent stopped the run for."""

    kind: str  # of the finding
    summary: str
    fingerprint: str = ""
    time: float = 0  # Unix seconds


class Run(Struct, frozen=True, omit_defaults=True):
    """The turns that share one context window."""

    id: str
    turns: tuple[Turn, ...]
    tail: tuple[Block, ...] = ()  # results and messages that came after the last call
    source: str = ""
    kind: RunKind = "main"
    conversation_id: str | None = None
    parent_id: str | None = None
    parent_turn: int | None = None
    agent: str | None = None
    agent_version: str | None = None
    missing_history: bool = False  # the trace starts in mid-conversation
    warnings: tuple[str, ...] = ()
    forked_from: str | None = None  # the id of the run whose history it started with
    attributes: dict[str, str] = field(default_factory=dict)  # user, release, project...
    outcome: Outcome | None = None
    stop: GuardStop | None = None

    def blocks(self) -> Iterator[Block]:
        """Every block once, in the order of their ids."""
        next_id = 0
        groups = (turn_blocks(turn) for turn in self.turns)
        for group in (*groups, self.tail):
            for block in group:
                if block.id >= next_id:
                    next_id = block.id + 1
                    yield block

    def window(self, number: int) -> list[Block]:
        """The blocks that the model was given on a turn, in order."""
        window: list[Block] = []
        for turn in self.turns[:number]:
            apply_turn(window, turn)
        return window


def turn_blocks(turn: Turn) -> list[Block]:
    """What entered the window on a turn, oldest first, then what the model wrote."""
    return [*sorted((block for _, block in turn.added), key=lambda b: b.id), *turn.output]


def apply_turn(window: list[Block], turn: Turn) -> None:
    """Change the previous turn's window into this turn's."""
    if turn.removed:
        gone = {block.id for block in turn.removed}
        window[:] = [block for block in window if block.id not in gone]
    for position, block in turn.added:
        window.insert(position, block)
