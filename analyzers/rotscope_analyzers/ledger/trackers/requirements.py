"""The goal, and everything that the user asked for after it. Rules are listed apart."""

from __future__ import annotations

from collections import deque

from rotscope_analyzers.actions.action import Action
from rotscope_analyzers.language.quotes import shorten
from rotscope_analyzers.language.terms import fraction_in
from rotscope_analyzers.ledger.beliefs import Beliefs, set_state
from rotscope_analyzers.ledger.tracker import Tracker
from rotscope_analyzers.report import Belief
from rotscope_analyzers.statements import Message, UserAct

# A brief must keep these whole. Only a pasted log or file is longer.
_LONGEST_GOAL = 12_000
_LONGEST_REQUIREMENT = 3_000
_SHORT_ANSWER = 60  # characters
_FEWEST_TERMS = 3


class Requirements(Tracker):
    def __init__(self, beliefs: Beliefs) -> None:
        self.task = ""  # the opening request, with its rules
        self._beliefs = beliefs
        self._recent: deque[tuple[Belief, set[str]]] = deque(maxlen=50)
        self._last_question = ""
        self._harness_task: Message | None = None

    def on_reply(self, reply: Message) -> None:
        asked = [s.text for s in reply.sentences[-3:] if s.is_question] if reply.is_to_user else []
        self._last_question = shorten(" ".join(asked), 240)

    def on_harness_task(self, message: Message) -> None:
        if self._harness_task is None or len(message.text) > len(self._harness_task.text):
            self._harness_task = message

    def on_call(self, action: Action) -> None:
        # The work began before any person spoke, so the goal is whatever was handed over.
        if not self.task and self._harness_task:
            goal, part = (
                _cut_middle(self._harness_task.text, _LONGEST_GOAL),
                self._harness_task.block.part,
            )
            self.task = f"/{part.name}" if part.category == "skills" and part.name else goal
            self._beliefs.add("goal", goal, "system", "stated", self._harness_task.block)

    def on_user(self, message: Message) -> None:
        question, self._last_question = self._last_question, ""
        text = message.text
        for rule in message.rules():
            text = text.replace(rule.text, "", 1)
        acts = message.acts("requests", "corrects", "symptom", "permits", "asks", "approves")
        is_answer = bool(question) and len(text) <= _SHORT_ANSWER and not message.acts("asks")
        if not self.task and (len(message.terms) > 1 or not message.acts("approves")):
            self.task = _cut_middle(message.text, _LONGEST_GOAL)
            goal = _cut_middle(text, _LONGEST_GOAL) if acts else self.task
            self._beliefs.add("goal", goal, "user", "stated", message.block)
        elif acts and (is_answer or any(map(_has_substance, acts))):
            text = (
                f"{question} → {text.strip()}"
                if is_answer
                else _cut_middle(text, _LONGEST_REQUIREMENT)
            )
            words = {word for word in message.terms if not word.isdigit()}
            if message.acts("replaces"):
                self._supersede(words, message.turn)
            belief = self._beliefs.add("requirement", text, "user", "stated", message.block)
            if len(message.sentences) == 1:
                self._recent.append((belief, words))

    def _supersede(self, new: set[str], turn: int) -> None:
        """Supersede a one-sentence requirement that the new terms restate.

        No other is superseded, as losing a requirement costs more than keeping one.
        """
        for belief, old in reversed(self._recent):
            if len(old & new) >= 2 and fraction_in(old, new) >= 0.6:
                set_state(belief, turn, "superseded")
                return


def _has_substance(act: UserAct) -> bool:
    """False for a yes, a thank-you, a question of a word or two, or one that an answer settles."""
    sentence = act.sentence
    if act.subject == "information":
        return False
    needed = 2 if act.kind == "requests" else _FEWEST_TERMS + (act.kind == "approves")
    return bool(sentence.values) or len(sentence.terms) >= needed


def _cut_middle(text: str, length: int) -> str:
    text = text.strip()
    return text if len(text) <= length else f"{text[: length * 2 // 3]} … {text[-length // 3 :]}"
