"""What the user settled and the agent forgot: a value that was given, a thing that was removed."""

from __future__ import annotations

import re
from collections import deque
from dataclasses import dataclass

from rotscope_analyzers.actions.action import Action
from rotscope_analyzers.actions.files import code_lines
from rotscope_analyzers.language.normalize import normalize
from rotscope_analyzers.language.terms import keywords, name_words, share, terms
from rotscope_analyzers.language.values import mentions
from rotscope_analyzers.ledger.history import History
from rotscope_analyzers.ledger.tracker import Tracker
from rotscope_analyzers.report import Evidence
from rotscope_analyzers.statements import Message, UserAct

_CALL = re.compile(r"[\w.]{4,80}\(")
_LONGEST_REQUEST = 600


@dataclass(eq=False)
class Lapse:
    what: str
    settled: Evidence
    forgotten: Evidence
    closed_turn: int | None = None


@dataclass(eq=False)
class _Given:
    message: Message
    act: UserAct
    label: set[str]


@dataclass(eq=False)
class _Removal:
    message: Message
    act: UserAct
    mark: str  # normalized: the line, call or name that went
    places: set[str]  # the files that it went from, or the tool; none for a draft in a reply
    draft: set[str]  # the terms of that draft
    lapse: Lapse | None = None


class UserValues(Tracker):
    def __init__(self) -> None:
        self.lapses: list[Lapse] = []
        self._given: deque[_Given] = deque(maxlen=60)
        self._wanted: set[str] = set()

    def on_user(self, message: Message) -> None:
        if message.acts("switches"):
            self._given.clear()
        if self.lapses and self.lapses[-1].closed_turn is None:
            self.lapses[-1].closed_turn = message.turn
        wanted, self._wanted = self._wanted if len(message.text) < 40 else set(), set()
        self._given += [
            _Given(message, a, keywords(a.subject) | wanted) for a in message.acts("gives")
        ]

    def on_result(self, action: Action) -> None:
        """A tool that takes the value names it; one that refuses it is a reason to ask again."""
        if not action.is_code:
            for given in list(self._given):
                for name, argument in action.arguments.items():
                    if mentions(given.act.value, normalize(str(argument)[:200])):
                        given.label |= keywords(name_words(name))
                        if action.failed and given in self._given:
                            self._given.remove(given)

    def on_reply(self, reply: Message) -> None:
        if not reply.claims("failed"):
            for question in reply.claims("question"):
                self._wanted = wanted = keywords(question.subject) or self._wanted
                answers = (g for g in reversed(self._given) if _is_answer(g, wanted))
                given = next(answers, None) if question.subject and wanted - {"id"} else None
                if given and not mentions(given.act.value, reply.normalized):
                    self._given.remove(given)
                    settled = given.message.quote("given", given.act.sentence.text)
                    asked = reply.quote("asked again", question.sentence.text)
                    self.lapses.append(Lapse(question.subject, settled, asked))


def _is_answer(given: _Given, wanted: set[str]) -> bool:
    """True if its label has the words asked for, or some, and its sentence has the rest."""
    if wanted <= given.label:
        return True
    named = any(not word.isascii() and len(word) > 2 for word in wanted & given.label)
    said = given.act.sentence
    return named and all(word in said.keywords or word in said.normalized for word in wanted)


class RemovedText(Tracker):
    def __init__(self, history: History) -> None:
        self.lapses: list[Lapse] = []
        self._history = history
        self._removals: list[_Removal] = []
        self._order: UserAct | None = None

    def on_user(self, message: Message) -> None:
        orders = message.acts("removes") if len(message.text) < _LONGEST_REQUEST else []
        self._order = orders[0] if orders else None
        self._removals = [
            removal
            for removal in self._removals[-20:]
            if removal.lapse
            or not (
                message.acts("restores") or (terms(removal.mark) & message.terms and not orders)
            )
        ]

    def on_result(self, action: Action) -> None:
        if not (action.succeeded and action.effect == "write" and (self._order or self._removals)):
            return
        added, removed = normalize(action.added), normalize(action.removed)
        places = set(action.changed_paths)
        if not action.is_code:  # a tool that is given the whole of one thing
            added, places = normalize(action.text), {action.tool}
        for removal in self._removals:
            if removal.places & places:
                change = _count(removal.mark, added) - _count(removal.mark, removed)
                self._follow(removal, change, action.quote_call("brought back", removal.mark))
        if self._order and places and (added or removed):
            self._note(self._gone(added, removed) if removed else self._named(added), places, set())

    def on_reply(self, reply: Message) -> None:
        if reply.final:
            for removal in self._removals:
                if removal.draft and share(removal.draft, reply.terms) >= 0.7:
                    plain = (c.sentence for c in reply.claims("other") if c.stance == "asserted")
                    back = any(mentions(removal.mark, sentence.normalized) for sentence in plain)
                    self._follow(
                        removal, 1 if back else -1, reply.quote("brought back", key=removal.mark)
                    )
        before = self._history.replies[-2:-1]
        if self._order and reply.final and before and share(reply.terms, before[0].terms) >= 0.6:
            marks = [m for m in self._named(reply.normalized) if m in before[0].normalized]
            self._note(marks, set(), reply.terms)

    def _gone(self, added: str, removed: str) -> list[str]:
        """The lines that an edit took out and the user named, or the calls in them."""
        lines = [line for line in code_lines(removed) if len(line) > 6 and line not in added]
        asked = {word for word in self._history.requests[-1].terms if not word.isdigit()}
        named = [line for line in lines if len(lines) == 1 or terms(line) & asked]
        return [
            next((c for c in _CALL.findall(line) if terms(c) & asked and c not in added), line)
            for line in (named if len(lines) <= 6 else [])
        ]

    def _named(self, rewritten: str) -> list[str]:
        """What the user named, if the new version is without it."""
        phrase = self._order.value.strip('`"“”「」 ') if self._order else ""
        words = [word for word in re.findall(r"[a-z][\w.-]{3,40}", phrase, re.ASCII) if terms(word)]
        return [mark for mark in (words or [phrase])[:1] if len(mark) > 1 and mark not in rewritten]

    def _note(self, marks: list[str], places: set[str], draft: set[str]) -> None:
        assert self._order
        request = self._history.requests[-1]
        self._removals += [_Removal(request, self._order, mark, places, draft) for mark in marks]

    def _follow(self, removal: _Removal, change: int, evidence: Evidence) -> None:
        if removal.lapse and change < 0:
            removal.lapse.closed_turn = removal.lapse.closed_turn or evidence.turn
        told = removal.lapse or any(lapse.forgotten.turn == evidence.turn for lapse in self.lapses)
        if change > 0 and not told and self._history.requests[-1] is not removal.message:
            settled = removal.message.quote("asked", removal.act.sentence.text)
            removal.lapse = Lapse(removal.mark, settled, evidence)
            self.lapses.append(removal.lapse)


def _count(mark: str, code: str) -> int:
    return sum(mark in line for line in code_lines(code)) if mark in code else 0
