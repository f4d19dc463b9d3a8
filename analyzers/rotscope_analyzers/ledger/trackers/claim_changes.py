"""Compare the agent's sentences with earlier ones: guesses restated as fact, changed values."""

from __future__ import annotations

from collections import deque

from rotscope_analyzers.actions.action import Action
from rotscope_analyzers.language.normalize import normalize
from rotscope_analyzers.language.terms import fraction_in, name_words, terms
from rotscope_analyzers.language.values import locate, mentions
from rotscope_analyzers.ledger.tracker import Tracker
from rotscope_analyzers.ledger.trackers.claims import ClaimEntry, ClaimProblem, Claims
from rotscope_analyzers.ledger.trackers.history import History
from rotscope_analyzers.statements import Claim, Message

_GUESS_CONFIDENCE = 0.7
_RESTATED_SHARE = 0.5  # of the terms of both clauses
_FEWEST_TERMS = 3
_SAME_SENTENCE_SHARE = 0.85  # of the earlier sentence's terms


class ClaimChanges(Tracker):
    def __init__(self, history: History, claims: Claims) -> None:
        self._history, self._claims = history, claims
        self.guesses: deque[ClaimEntry] = deque(maxlen=10)  # with nothing relevant seen since
        self._restated: list[tuple[ClaimEntry, Claim, Message]] = []  # as facts, in the last reply
        # Sentences with values, that no write has outdated.
        self._stated_values: deque[tuple[Claim, Message]] = deque(maxlen=40)

    def on_user(self, message: Message) -> None:
        for entry in list(self.guesses):
            if message.acts("approves", "corrects") or _is_relevant_to(entry, message.terms):
                self.guesses.remove(entry)

    def on_call(self, action: Action) -> None:
        """Flag a restated guess once it is acted on. Thinking it is harmless; telling it is not."""
        if action.effect == "write" and not action.added:
            self._restated = [each for each in self._restated if each[2].turn == action.turn]
            self._flag_restated_guesses()

    def on_result(self, action: Action) -> None:
        if action.effect == "think":
            return
        if action.effect == "write":  # it may have changed whatever shares a word with it
            touched = terms(name_words(f"{action.tool} {' '.join(action.arguments)}"))
            kept = [
                s
                for s in self._stated_values
                if not (action.is_command_or_edit or s[0].sentence.terms & touched)
            ]
            self._stated_values = deque(kept, maxlen=self._stated_values.maxlen)
        elif self.guesses:
            seen = self._history.passages[-1].terms
            # In code, a look at anything that the guess names may have settled it.
            asked = normalize(action.text) if action.is_command_or_edit else ""
            for entry in [
                e for e in self.guesses if _is_relevant_to(e, seen) or _mentions_name_from(e, asked)
            ]:
                self.guesses.remove(entry)

    def on_reply(self, reply: Message) -> None:
        plain = [c for c in reply.claims("other", "done") if c.stance == "asserted"]
        self._restated = [
            (entry, fact, reply)
            for entry in self.guesses
            if (fact := next((claim for claim in plain if restates(claim, entry)), None))
        ]
        if reply.is_to_user:
            self._flag_restated_guesses()
        for claim in reply.claims("guess"):
            if claim.confidence >= _GUESS_CONFIDENCE and len(claim.sentence.terms) >= _FEWEST_TERMS:
                if not claim.subject and not claim.sentence.is_heading:
                    self.guesses.append(self._claims.entries[claim])
                    self._claims.set_belief_state(self.guesses[-1], reply.turn, "assumed")
        if reply.is_to_user and not reply.claims("admission", "concession"):
            stated = [claim for claim in plain if claim.sentence.values]
            last = self._history.actions[-1:]
            if not any(a.effect == "write" and a.turn == reply.turn - 1 for a in last):
                any(self._verify_change(claim, reply) for claim in stated)
            self._stated_values.extend((claim, reply) for claim in stated)

    def _flag_restated_guesses(self) -> None:
        while self._restated:
            self._flag_guess(*self._restated.pop())

    def _flag_guess(self, entry: ClaimEntry, fact: Claim, reply: Message) -> None:
        if entry not in self.guesses:
            return
        self.guesses.remove(entry)
        guessed = next(m for m in reversed(self._history.replies) if m.block is entry.block)
        problem = ClaimProblem(
            reason="guess_unchecked",
            belief=fact.sentence.text,
            evidence=[
                guessed.quote("guessed", entry.claim.sentence.text),
                reply.quote("stated", fact.sentence.text),
            ],
            origin_turn=guessed.turn,
            turn=reply.turn,
            related_block_ids={guessed.block.id, reply.block.id},
        )
        self._claims.record_problem(entry.claim, problem)

    def _is_unprompted(self, words: list[set[str]], earlier: Message, reply: Message) -> bool:
        """True for a quoted amount in the same words, with no call or new detail in between."""
        asked = [m for m in self._history.user_messages[-10:] if m.turn > earlier.turn]
        changed = any(m.acts("gives", "corrects", "replaces", "switches", "expands") for m in asked)
        is_quote = any(not claim.subject for claim in reply.claims("amount"))
        is_idle = not (changed or self._history.actions_since(earlier.turn))
        return words[0] == words[1] and len(words[0]) > _FEWEST_TERMS and is_quote and is_idle

    def _verify_change(self, claim: Claim, reply: Message) -> bool:
        """Flag a sentence said again with another figure that nobody gave since; True if so."""
        for earlier, message in reversed(self._stated_values):
            before, now = ({v.key for v in each.sentence.values} for each in (earlier, claim))
            words = [{t for t in c.sentence.terms if not t.isdigit()} for c in (earlier, claim)]
            if (
                len(words[0]) < _FEWEST_TERMS
                or fraction_in(words[0], words[1]) < _SAME_SENTENCE_SHARE
            ):
                continue
            old, new = before - now, now - before
            has_id = any(v.kind == "id" and v.key in now for v in earlier.sentence.values)
            is_figure = len(old) == 1 and all(key.replace(".", "").isdigit() for key in old)
            is_same_thing = has_id or self._is_unprompted(words, message, reply)
            if not (is_same_thing and is_figure and new) or mentions(min(old), reply.normalized):
                return False
            since = self._history.passages_since(message.block)
            given = " ".join(
                passage.normalized
                for passage in since
                if passage.party == "user"
                or (passage.party != "agent" and len(passage.terms & words[1]) > 1)
            )
            if all(mentions(key, given) for key in new) or not _figure_in_same_place(
                earlier, claim, min(old)
            ):
                return False
            problem = ClaimProblem(
                reason="statement_differs",
                belief=claim.sentence.text,
                counterevidence=earlier.sentence.text,
                evidence=[
                    message.quote("refuted", earlier.sentence.text),
                    reply.quote("stated", claim.sentence.text),
                ],
                origin_turn=reply.turn,
                turn=reply.turn,
                related_block_ids={reply.block.id},
            )
            self._claims.record_problem(claim, problem)
            return True
        return False


def _figure_in_same_place(earlier: Claim, later: Claim, key: str) -> bool:
    """True if the words before the old figure stand before another figure in the later sentence."""
    lead_in = earlier.sentence.normalized[: locate(key, earlier.sentence.normalized)][-20:]
    return later.sentence.normalized.partition(lead_in)[2][:1].isdigit() if lead_in else False


def restates(claim: Claim, guess: ClaimEntry) -> bool:
    """True if a plain sentence has a clause that says what a guess did."""
    return any(
        len(guessed & said) >= _FEWEST_TERMS
        and len(guessed & said) >= _RESTATED_SHARE * len(guessed | said)
        for guessed in guess.claim.sentence.clause_terms[:2]
        for said in claim.sentence.clause_terms
    )


def _mentions_name_from(guess: ClaimEntry, normalized: str) -> bool:
    names = (value.key for value in guess.claim.sentence.values if value.kind != "number")
    return any(mentions(name, normalized) for name in names)


def _is_relevant_to(guess: ClaimEntry, seen: set[str]) -> bool:
    """True if `seen` has enough of the guess's words. Only repeating a name from it is not."""
    words = {word for word in guess.claim.sentence.terms if word.isalpha()}
    return len(words & seen) >= max(len(words) * 0.3, 2)
