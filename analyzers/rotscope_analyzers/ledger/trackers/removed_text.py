"""Text that the user had the agent remove, and whether it comes back."""

from __future__ import annotations

import re
from dataclasses import dataclass

from rotscope_analyzers.actions.action import Action
from rotscope_analyzers.actions.file_kinds import code_lines
from rotscope_analyzers.language.normalize import normalize
from rotscope_analyzers.language.terms import fraction_in, terms
from rotscope_analyzers.language.values import mentions
from rotscope_analyzers.ledger.forgotten import Forgotten
from rotscope_analyzers.ledger.tracker import Tracker
from rotscope_analyzers.ledger.trackers.history import History
from rotscope_analyzers.report import Evidence
from rotscope_analyzers.statements import Message, UserAct

_CALL = re.compile(r"[\w.]{4,80}\(")
_LONGEST_REQUEST = 600


@dataclass(eq=False)
class _Removal:
    message: Message
    act: UserAct
    snippet: str  # normalized: the line, call or name that went
    places: set[str]  # the files that it went from, or the tool; none for a draft in a reply
    draft: set[str]  # the terms of that draft
    forgotten: Forgotten | None = None


class RemovedText(Tracker):
    def __init__(self, history: History) -> None:
        self.forgotten: list[Forgotten] = []
        self._history = history
        self._removals: list[_Removal] = []
        self._request_to_remove: UserAct | None = None

    def on_user(self, message: Message) -> None:
        requests = message.acts("removes") if len(message.text) < _LONGEST_REQUEST else []
        self._request_to_remove = requests[0] if requests else None
        self._removals = [
            removal
            for removal in self._removals[-20:]
            if removal.forgotten
            or not (
                message.acts("restores")
                or (terms(removal.snippet) & message.terms and not requests)
            )
        ]

    def on_result(self, action: Action) -> None:
        if not (
            action.succeeded
            and action.effect == "write"
            and (self._request_to_remove or self._removals)
        ):
            return
        added, removed = normalize(action.added), normalize(action.removed)
        places = set(action.changed_targets)
        if not action.is_command_or_edit:  # a tool that is given the whole of one thing
            added, places = normalize(action.text), {action.tool}
        for removal in self._removals:
            if removal.places & places:
                change = _lines_with(removal.snippet, added) - _lines_with(removal.snippet, removed)
                self._update_removal(
                    removal, change, action.quote_call("brought back", removal.snippet)
                )
        if self._request_to_remove and places and (added or removed):
            self._add_removals(
                self._removed_snippets(added, removed) if removed else self._named_snippets(added),
                places,
                set(),
            )

    def on_reply(self, reply: Message) -> None:
        if reply.is_to_user:
            for removal in self._removals:
                if removal.draft and fraction_in(removal.draft, reply.terms) >= 0.7:
                    plain = (c.sentence for c in reply.claims("other") if c.stance == "asserted")
                    back = any(mentions(removal.snippet, sentence.normalized) for sentence in plain)
                    self._update_removal(
                        removal,
                        1 if back else -1,
                        reply.quote("brought back", around=removal.snippet),
                    )
        before = self._history.replies[-2:-1]
        if (
            self._request_to_remove
            and reply.is_to_user
            and before
            and fraction_in(reply.terms, before[0].terms) >= 0.6
        ):
            snippets = [
                m for m in self._named_snippets(reply.normalized) if m in before[0].normalized
            ]
            self._add_removals(snippets, set(), reply.terms)

    def _removed_snippets(self, added: str, removed: str) -> list[str]:
        """The lines that an edit took out and the user named, or the calls in them."""
        lines = [line for line in code_lines(removed) if len(line) > 6 and line not in added]
        asked = {word for word in self._history.user_messages[-1].terms if not word.isdigit()}
        named = [line for line in lines if len(lines) == 1 or terms(line) & asked]
        return [
            next((c for c in _CALL.findall(line) if terms(c) & asked and c not in added), line)
            for line in (named if len(lines) <= 6 else [])
        ]

    def _named_snippets(self, rewritten: str) -> list[str]:
        """What the user named, if the new version is without it."""
        phrase = self._request_to_remove.value.strip('`"“”「」 ') if self._request_to_remove else ""
        words = [word for word in re.findall(r"[a-z][\w.-]{3,40}", phrase, re.ASCII) if terms(word)]
        return [
            snippet
            for snippet in (words or [phrase])[:1]
            if len(snippet) > 1 and snippet not in rewritten
        ]

    def _add_removals(self, snippets: list[str], places: set[str], draft: set[str]) -> None:
        assert self._request_to_remove
        request = self._history.user_messages[-1]
        self._removals += [
            _Removal(request, self._request_to_remove, snippet, places, draft)
            for snippet in snippets
        ]

    def _update_removal(self, removal: _Removal, count_change: int, evidence: Evidence) -> None:
        """Report the text as forgotten if its count rose, and close that if it fell again."""
        if removal.forgotten and count_change < 0:
            removal.forgotten.closed_turn = removal.forgotten.closed_turn or evidence.turn
        is_reported = removal.forgotten or any(
            forgotten.agent_evidence.turn == evidence.turn for forgotten in self.forgotten
        )
        if (
            count_change > 0
            and not is_reported
            and self._history.user_messages[-1] is not removal.message
        ):
            asked_for = removal.message.quote("asked", removal.act.sentence.text)
            removal.forgotten = Forgotten(removal.snippet, asked_for, evidence)
            self.forgotten.append(removal.forgotten)


def _lines_with(snippet: str, code: str) -> int:
    return sum(snippet in line for line in code_lines(code)) if snippet in code else 0
