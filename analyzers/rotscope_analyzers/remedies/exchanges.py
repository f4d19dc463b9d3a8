"""A conversation as what the user asked, and what the agent did and answered each time."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from rotscope_analyzers.actions.action import Action
from rotscope_analyzers.actions.calls import read_call
from rotscope_analyzers.events import EventEmitter, Hook
from rotscope_analyzers.extractors.requests import (
    accepts_offer,
    only_thanks,
    states_decision,
    states_rule,
)
from rotscope_analyzers.language.terms import fraction_in
from rotscope_analyzers.ledger.tracker import Tracker
from rotscope_analyzers.model import Block, Run
from rotscope_analyzers.settings import ToolSettings
from rotscope_analyzers.statements import Message

_RESENT_SHARE = 0.9  # of a message's terms, in the one that follows it
_SHORTEST_PLAN = _SHORTEST_COPY = 200  # characters
_MOST_COMPARED = 5
_CHOICE = re.compile(r'"([^"\n]+)"="([^"\n]+)"')


class UserRequest(NamedTuple):
    kind: Literal["message", "command", "plan", "answers", "summary"]
    text: str
    accepts_offer: bool = False  # it accepts or picks what the agent had proposed
    states_decision: bool = True
    states_rule: bool = False
    interrupted_reply: str = ""  # what the agent had just said, if it was still at work


@dataclass
class UserExchange:
    """The user's requests, and all that the agent did and said until it answered them."""

    turn: int
    requests: list[UserRequest] = field(default_factory=list)
    actions: list[Action] = field(default_factory=list)
    replies: list[Message] = field(default_factory=list)

    @property
    def write_count(self) -> int:
        return sum(action.effect == "write" and action.succeeded for action in self.actions)

    @property
    def answer(self) -> Message | None:
        """The reply that ended it; None if the agent was still at work."""
        last = self.replies[-1] if self.replies else None
        is_last = last and not (self.actions and self.actions[-1].turn > last.turn)
        return last if last and last.is_to_user and is_last else None


def exchanges_of(run: Run, tools: ToolSettings, turn: int | None = None) -> list[UserExchange]:
    """The exchanges up to a turn. At turn 0, there is only what the user opened with."""
    collector = _ExchangeCollector()
    events = EventEmitter(collector.on_event, tools)
    for each in run.turns[:turn]:
        events.add_turn(each)
    if turn is None:
        events.add_inputs(run.tail)
        # A log can end inside a call, before its usage is written.
        for block in (block for block in run.tail if block.turn > len(run.turns)):
            if block.part.category == "assistant":
                collector.on_reply(Message(block, "agent"))
            elif block.part.category == "tool_calls":
                collector.on_call(read_call(block, tools))
    elif turn == 0 and run.turns:
        events.add_inputs(block for _, block in run.turns[0].added)
    return collector.exchanges


def _is_contained_in(message: Message, whole: Message) -> bool:
    """True if each of its lines is in the other, as when a long paste arrives again in pieces."""
    return all(line.strip() in whole.text for line in message.text.splitlines())


class _ExchangeCollector(Tracker):
    def __init__(self) -> None:
        self.exchanges: list[UserExchange] = []
        self._unanswered: list[Message] = []

    def on_event(self, hook: Hook, event: Any) -> None:
        getattr(self, hook.__name__)(event)

    def on_user(self, message: Message) -> None:
        if self.exchanges and self.exchanges[-1].answer and only_thanks(message):
            return
        exchange = self._open_exchange(message.turn)
        for earlier in self._unanswered:
            if fraction_in(earlier.terms, message.terms) >= _RESENT_SHARE:
                exchange.requests = [r for r in exchange.requests if r.text != earlier.text]
            elif len(message.text) >= _SHORTEST_COPY and _is_contained_in(message, earlier):
                return
        since = self._unanswered[-1].turn if self._unanswered else message.turn
        said = [reply.text for reply in exchange.replies[-1:] if reply.turn >= since]
        traits = accepts_offer(message), states_decision(message), states_rule(message)
        exchange.requests.append(UserRequest("message", message.text, *traits, *said))
        self._unanswered = [*self._unanswered[-_MOST_COMPARED:], message]

    def on_harness_task(self, message: Message) -> None:
        if message.block.part.category == "skills":
            self.on_context(message.block)
        elif len(message.text) >= _SHORTEST_PLAN:
            self._open_exchange(message.turn).requests.append(UserRequest("plan", message.text))

    def on_context(self, block: Block) -> None:
        part = block.part
        if part.category == "skills" and part.name and not part.call_id:
            if not (self.exchanges and self._is_at_work()):  # else loaded again after a compaction
                self._open_exchange(block.turn).requests.append(
                    UserRequest("command", f"/{part.name}")
                )
        elif part.category == "summary" and part.text and not self.exchanges:
            self._open_exchange(block.turn).requests.append(UserRequest("summary", part.text))

    def on_reply(self, reply: Message) -> None:
        if reply.text.strip():
            self._last_exchange(reply.turn).replies.append(reply)
        if reply.is_to_user:
            self._unanswered = []

    def on_call(self, action: Action) -> None:
        self._last_exchange(action.turn).actions.append(action)

    def on_result(self, action: Action) -> None:
        """Record as a request the user's decision on a plan or on questions that a tool showed."""
        if not (action.succeeded and action.result):
            return
        plan, requests = action.arguments.get("plan"), self._last_exchange(action.turn).requests
        if isinstance(plan, str) and len(plan) >= _SHORTEST_PLAN:
            requests.append(UserRequest("plan", plan))
        elif isinstance(action.arguments.get("questions"), list):
            choices = map(" → ".join, _CHOICE.findall(action.result.text))
            requests.append(UserRequest("answers", "; ".join(choices) or action.result.text))

    def _is_at_work(self) -> bool:
        return bool(self.exchanges[-1].actions) and self.exchanges[-1].answer is None

    def _open_exchange(self, turn: int) -> UserExchange:
        """The last exchange if the agent has not yet answered it; else a new one."""
        if not self.exchanges or self.exchanges[-1].answer:
            self.exchanges.append(UserExchange(turn))
        return self.exchanges[-1]

    def _last_exchange(self, turn: int) -> UserExchange:
        return self.exchanges[-1] if self.exchanges else self._open_exchange(turn)
