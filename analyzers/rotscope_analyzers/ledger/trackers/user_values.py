"""Values that the user gave, and whether the agent asks for them again."""

from __future__ import annotations

from collections import deque
from dataclasses import dataclass

from rotscope_analyzers.actions.action import Action
from rotscope_analyzers.language.normalize import normalize
from rotscope_analyzers.language.terms import keywords, name_words
from rotscope_analyzers.language.values import mentions
from rotscope_analyzers.ledger.forgotten import Forgotten
from rotscope_analyzers.ledger.tracker import Tracker
from rotscope_analyzers.statements import Message, UserAct


@dataclass(eq=False)
class _GivenValue:
    message: Message
    act: UserAct
    label: set[str]  # keywords for what the value is


class UserValues(Tracker):
    def __init__(self) -> None:
        self.forgotten: list[Forgotten] = []
        self._given: deque[_GivenValue] = deque(maxlen=60)
        self._asked_for: set[str] = set()  # keywords of the agent's last question

    def on_user(self, message: Message) -> None:
        if message.acts("switches"):
            self._given.clear()
        if self.forgotten and self.forgotten[-1].closed_turn is None:
            self.forgotten[-1].closed_turn = message.turn
        asked_for, self._asked_for = self._asked_for if len(message.text) < 40 else set(), set()
        self._given += [
            _GivenValue(message, a, keywords(a.subject) | asked_for) for a in message.acts("gives")
        ]

    def on_result(self, action: Action) -> None:
        """Label a value by its argument. Forget one that is refused, as asking again is right."""
        if not action.is_command_or_edit:
            for given in list(self._given):
                for name, argument in action.arguments.items():
                    if mentions(given.act.value, normalize(str(argument)[:200])):
                        given.label |= keywords(name_words(name))
                        if action.failed and given in self._given:
                            self._given.remove(given)

    def on_reply(self, reply: Message) -> None:
        if not reply.claims("failed"):
            for question in reply.claims("question"):
                self._asked_for = asked_for = keywords(question.subject) or self._asked_for
                answers = (g for g in reversed(self._given) if _is_answer(g, asked_for))
                given = next(answers, None) if question.subject and asked_for - {"id"} else None
                if given and not mentions(given.act.value, reply.normalized):
                    self._given.remove(given)
                    given_at = given.message.quote("given", given.act.sentence.text)
                    asked = reply.quote("asked again", question.sentence.text)
                    self.forgotten.append(Forgotten(question.subject, given_at, asked))


def _is_answer(given: _GivenValue, asked_for: set[str]) -> bool:
    """True if its label has the words asked for, or some, and its sentence has the rest."""
    if asked_for <= given.label:
        return True
    named = any(not word.isascii() and len(word) > 2 for word in asked_for & given.label)
    said = given.act.sentence
    return named and all(word in said.keywords or word in said.normalized for word in asked_for)
