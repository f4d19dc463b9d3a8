"""Everything that was said and done so far, and who first said a value."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile
from typing import Literal

from rotscope_analyzers.actions.action import Action
from rotscope_analyzers.language.normalize import normalize
from rotscope_analyzers.language.quotes import excerpt
from rotscope_analyzers.language.terms import terms
from rotscope_analyzers.language.values import mentions, numbers
from rotscope_analyzers.ledger.tracker import Eviction, Tracker
from rotscope_analyzers.model import Block
from rotscope_analyzers.report import Evidence
from rotscope_analyzers.statements import Message

Party = Literal["agent", "user", "system", "tool"]

_ARITHMETIC = re.compile(r"[\d\s.,()]+(?:[-+*/%][\d\s.,()*]+)+")
_ESCAPE = re.compile(r"\\[nrt]")
_COMPARED_LENGTH = 8000  # characters of a passage whose terms count
_RECENT_CALLS = 200


@dataclass(eq=False)
class Passage:
    """The text of one block: a message, a call's arguments or a result."""

    block: Block
    party: Party  # whose it is: the result of the agent's own sum is the agent's
    text: str
    action: Action | None = None
    message: Message | None = None

    @property
    def turn(self) -> int:
        return self.block.turn

    @cached_property
    def normalized(self) -> str:
        text = normalize(self.text)
        return _ESCAPE.sub(" \n", text) if text.startswith(("{", "[")) else text

    @cached_property
    def terms(self) -> set[str]:
        return terms(self.normalized[:_COMPARED_LENGTH])

    @property
    def is_reply(self) -> bool:
        return self.party == "agent" and self.message is not None

    @property
    def is_call(self) -> bool:
        return self.action is not None and self.action.call is self.block

    @property
    def is_said_or_written(self) -> bool:
        """True if the agent said it to the user, or wrote it down."""
        return self.is_reply or bool(self.is_call and self.action and self.action.effect == "write")

    def is_source_of(self, key: str) -> bool:
        """True if the value comes from outside. An error that echoes the call does not count."""
        echo = self.action and self.action.failed and key in normalize(self.action.text)
        return self.party != "agent" and not echo

    def quote(self, label: str, around: str, note: str = "") -> Evidence:
        if self.action and self.is_call:
            return self.action.quote_call(label, around, note)
        if self.action and self.party == "agent":
            return self.action.quote_call(
                label, note=f"it returned {excerpt(self.text, around, 40)}"
            )
        speaker = self.action.tool if self.action else self.party
        return Evidence(self.turn, excerpt(self.text, around), label, speaker, note, self.block.id)


class History(Tracker):
    def __init__(self) -> None:
        self.passages: list[Passage] = []
        self.user_messages: list[Message] = []
        self.replies: list[Message] = []
        self.actions: list[Action] = []
        self.has_gaps = False  # some of what the agent saw is not in the trace, or is an image
        self.summary_turns: list[int] = []  # where a summary took the place of what came before
        self.has_instructions = False
        self.is_subagent = False
        self.has_code = False  # the agent ran commands or edited files
        # By value: how many passages were searched, and those that hold it.
        self._search_cache: dict[str, tuple[int, list[Passage]]] = {}
        self._given_numbers: dict[float, Passage] = {}
        self._passages_scanned = 0  # for numbers

    def on_instructions(self, message: Message) -> None:
        self.has_instructions = True
        self.on_harness_task(message)

    def on_harness_task(self, message: Message) -> None:
        self.passages.append(Passage(message.block, "system", message.text, message=message))

    def on_user(self, message: Message) -> None:
        self.user_messages.append(message)
        self.passages.append(Passage(message.block, "user", message.text, message=message))

    def on_reply(self, reply: Message) -> None:
        self.replies.append(reply)
        self.passages.append(Passage(reply.block, "agent", reply.text, message=reply))

    def on_call(self, action: Action) -> None:
        self.actions.append(action)
        self.has_code |= action.is_command_or_edit
        self.passages.append(Passage(action.call, "agent", action.text, action))

    def on_result(self, action: Action) -> None:
        assert action.result
        block = action.result.block
        self.has_gaps |= block.part.hidden
        text = action.result.text or block.part.text
        is_agents = action.effect == "think" or (
            len(text) < 40 and _ARITHMETIC.fullmatch(action.text)
        )
        self.passages.append(Passage(block, "agent" if is_agents else "tool", text, action))

    def on_context(self, block: Block) -> None:
        part = block.part
        is_agents = part.category in ("assistant", "reasoning", "tool_calls")
        self.has_gaps |= part.category == "media" or (part.hidden and not is_agents)
        if part.category == "summary" and self.actions:
            self._note_summary(block.turn)
        party: Party = "tool" if part.category == "tool_results" else "system"
        self.passages.append(Passage(block, "agent" if is_agents else party, part.text))

    def on_eviction(self, eviction: Eviction) -> None:
        if eviction.compacted:
            self._note_summary(eviction.turn)

    def _note_summary(self, turn: int) -> None:
        if turn not in self.summary_turns[-1:]:
            self.summary_turns.append(turn)

    def find(self, key: str) -> list[Passage]:
        """The passages that hold a value, oldest first. No passage is searched twice for it."""
        searched, found = self._search_cache.get(key, (0, []))
        found += (p for p in self.passages[searched:] if mentions(key, p.normalized))
        self._search_cache[key] = len(self.passages), found
        return found

    def source_of(self, key: str) -> Passage | None:
        """The latest passage from outside that holds it, even inside a longer value."""
        return next(
            (p for p in reversed(self.passages) if key in p.normalized and p.is_source_of(key)),
            None,
        )

    def given_numbers(self) -> dict[float, Passage]:
        """Each number that came from outside or from a calculator, and where it first did."""
        for passage in self.passages[self._passages_scanned :]:
            if passage.party != "agent" or (passage.action and not passage.is_call):
                for number in numbers(passage.text):
                    self._given_numbers.setdefault(number, passage)
        self._passages_scanned = len(self.passages)
        return self._given_numbers

    def actions_since(self, turn: int) -> list[Action]:
        """The calls of that turn and later ones, out of the last `_RECENT_CALLS`."""
        latest = reversed(self.actions[-_RECENT_CALLS:])
        return list(takewhile(lambda action: action.turn >= turn, latest))[::-1]

    def passages_since(self, block: Block) -> Iterator[Passage]:
        """The passages after a block, the newest first."""
        return takewhile(lambda passage: passage.block is not block, reversed(self.passages))

    @property
    def request_turn(self) -> int:
        """The turn that began to answer the user's latest message."""
        return self.user_messages[-1].turn if self.user_messages else 0
