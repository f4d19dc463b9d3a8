"""The events of a run, as the hooks of whatever keeps track of them."""

from __future__ import annotations

from dataclasses import dataclass

from rotscope_analyzers.actions.action import Action
from rotscope_analyzers.model import Block
from rotscope_analyzers.statements import Message


@dataclass(frozen=True, slots=True)
class Eviction:
    """Blocks left the window before a turn."""

    turn: int
    block_ids: frozenset[int]
    replacements: tuple[Message, ...]  # any prose that entered meanwhile, read as a summary
    compacted: bool


class Tracker:
    """Override the hooks that matter. Each block is seen once, in order."""

    def on_instructions(self, message: Message) -> None:
        """The system prompt, or standing instructions from memory."""

    def on_harness_task(self, message: Message) -> None:
        """What the harness put in the user's place before the first turn: a plan, a command."""

    def on_user(self, message: Message) -> None:
        """Something that a person wrote."""

    def on_reply(self, reply: Message) -> None:
        """Any text of the agent's, also beside tool calls. For an answer, see `is_to_user`."""

    def on_call(self, action: Action) -> None:
        """A tool call, before its result."""

    def on_result(self, action: Action) -> None:
        """The same call, now with its result. Results come in the order of their arrival."""

    def on_context(self, block: Block) -> None:
        """Any other block: reasoning, a document, a note of the harness, a hidden message."""

    def on_eviction(self, eviction: Eviction) -> None:
        """Seen after that turn's new messages, and before its reply."""
