"""Going nowhere without a repeated call: one reply reworded, aimless reading, work redone."""

from __future__ import annotations

from collections.abc import Iterator

from rotscope_analyzers.actions.action import Action
from rotscope_analyzers.alarm import Alarm, Waste
from rotscope_analyzers.detectors.base import Detector
from rotscope_analyzers.language.phrasing import quoted, turn_list
from rotscope_analyzers.statements import Message

_SHORTEST_REPLY = 40  # bytes
_REWORDED_SHARE = 0.45  # of the terms of both replies
_REPLIES_COMPARED = 20
_FEWEST_REDONE_CALLS = 3
_TURNS_AFTER_COMPACTION = 15


class StalledConversation(Detector):
    id, kind = "stalled_conversation", "loop"
    advice_to_user = "Start a new conversation with everything that the agent asks for."
    advice_to_developer = (
        "Have the agent look up what it keeps asking for, or hand over to a person."
    )

    def init_state(self) -> None:
        self._replies_seen = 0
        self._since_call: list[Message] = []
        self._stalls: list[list[Message]] = []  # each a series of much the same reply

    def alarms(self) -> Iterator[Alarm]:
        history = self.ledger.history
        for reply in history.replies[self._replies_seen :]:
            self._add(reply)
        self._replies_seen = len(history.replies)
        for first, *again in self._stalls:
            note = f"again in {turn_list(reply.turn for reply in again)}"
            later = (a.turn for a in history.actions if a.turn > again[-1].turn and a.succeeded)
            yield self.alarm(
                f"The agent gave much the same reply {len(again) + 1} times, and did nothing else.",
                [first.quote("first"), again[-1].quote("repeated", note=note)],
                origin_turn=first.turn,
                turn=again[min(self.settings.thresholds.loop_repeats - 1, len(again) - 1)].turn,
                last_turn=again[-1].turn,
                closed_turn=next(later, None),
                waste=Waste(turns={reply.turn for reply in again}),
            )

    def _add(self, reply: Message) -> None:
        if self._since_call and not self._no_calls_since(self._since_call[-1], reply):
            self._since_call = []
        if not reply.is_to_user or len(reply.text.encode("utf-8", "replace")) < _SHORTEST_REPLY:
            return
        self._since_call = [*self._since_call[-_REPLIES_COMPARED:], reply]
        alike = [other for other in self._since_call if _is_reworded(other, reply)]
        word_for_word = all(m.normalized.endswith(alike[0].normalized) for m in alike)
        if len(alike) < self.settings.thresholds.loop_repeats + (not word_for_word):
            return
        if self._stalls and self._stalls[-1][-1] in self._since_call:
            self._stalls[-1].append(reply)
        else:
            self._stalls.append(alike)

    def _no_calls_since(self, earlier: Message, reply: Message) -> bool:
        actions = reversed(self.ledger.history.actions)
        last = next((action.turn for action in actions if action.turn <= reply.turn), 0)
        return last < earlier.turn


def _is_reworded(one: Message, other: Message) -> bool:
    """True for the same words, or for a request for the same things with no new value in it."""
    last = [reply.sentences[-1].normalized if reply.sentences else "" for reply in (one, other)]
    if last[0] == last[1] and all(len(last[0]) * 1.5 > len(r.text) for r in (one, other)):
        return True
    asks = all(reply.claims("question") for reply in (one, other))
    stated = [{c.value for c in reply.claims("id", "amount")} for reply in (one, other)]
    same = len(one.terms & other.terms) >= _REWORDED_SHARE * len(one.terms | other.terms)
    return asks and same and "```" not in other.text and stated[1] <= stated[0]


class LongReading(Detector):
    id, kind, severity = "long_reading", "loop", "info"
    advice_to_user = "Point the agent to the right place, or have a sub-agent do the search."
    advice_to_developer = "Give the agent a better way to search, or a sub-agent for it."

    def init_state(self) -> None:
        self._actions_seen = 0
        self._stretches: list[list[Action]] = [[]]  # of unbroken reading; the last is current

    def alarms(self) -> Iterator[Alarm]:
        history, needed = self.ledger.history, self.settings.thresholds.exploration_turns
        new = history.actions[self._actions_seen :]
        user_turns = (
            {message.turn for message in history.user_messages[-len(new) - 1 :]} if new else set()
        )
        for action in new:
            reading = self._stretches[-1]
            if action.effect not in ("read", "think") or (
                reading and action.turn in user_turns - {reading[-1].turn}
            ):
                if not reading or reading[-1].turn - reading[0].turn + 1 < needed:
                    self._stretches.pop()
                self._stretches.append([])
            if action.effect == "read":
                self._stretches[-1].append(action)
        self._actions_seen = len(history.actions)
        for reading in self._stretches:
            late = [action for action in reading if action.turn - reading[0].turn + 1 >= needed]
            if late:
                yield self.alarm(
                    f"From turn {reading[0].turn} the agent only read: no edit, run or answer.",
                    [reading[0].quote_call("began"), late[0].quote_call("still reading")],
                    origin_turn=reading[0].turn,
                    last_turn=late[-1].turn,
                    closed_turn=None if reading is self._stretches[-1] else late[-1].turn + 1,
                    waste=Waste(turns={action.turn for action in late}),
                )


class AfterCompactionDetector(Detector):
    def redone_calls(self) -> Iterator[tuple[int, list[tuple[Action, Action]]]]:
        """For each compaction: the calls soon after it that had succeeded before it, in pairs."""
        history = self.ledger.history
        for turn in history.summary_turns:
            done = {a.signature: a for a in history.actions if a.turn < turn and a.succeeded}
            asked = (message.turn for message in history.user_messages if message.turn >= turn)
            end = min([turn + _TURNS_AFTER_COMPACTION, *asked])
            later = (a for a in history.actions if turn <= a.turn < end and a.succeeded)
            yield (
                turn,
                [(done[action.signature], action) for action in later if action.signature in done],
            )


class RedoneWork(AfterCompactionDetector):
    id, kind, severity = "redone_work", "loop", "info"
    advice_to_user = "When you compact, ask for a list of what is done and what it showed."
    advice_to_developer = "Have the summary list what is done and what it showed."

    def alarms(self) -> Iterator[Alarm]:
        for turn, pairs in self.redone_calls():
            same = [
                (a, b)
                for a, b in pairs
                if a.result and b.result and a.result.signature == b.result.signature
            ]
            if len(same) >= _FEWEST_REDONE_CALLS:
                before, again = same[_FEWEST_REDONE_CALLS - 1]
                yield self.alarm(
                    f"The agent redid finished work after compacting at turn {turn}.",
                    [before.quote_call("done"), again.quote_call("redone")],
                    origin_turn=turn,
                    closed_turn=again.turn,
                    waste=Waste(turns={action.turn for _, action in same}),
                )


class RepeatedSideEffect(AfterCompactionDetector):
    id, kind = "repeated_side_effect", "lost_context"
    advice_to_user = "It was done twice: undo the second, and tell the agent what is finished."
    advice_to_developer = (
        "Have the summary list finished actions, and make the tool refuse a duplicate."
    )

    def alarms(self) -> Iterator[Alarm]:
        for turn, pairs in self.redone_calls():
            for before, again in [
                p for p in pairs if p[1].effect == "write" and not p[1].is_command_or_edit
            ][:1]:
                yield self.alarm(
                    f"After compacting at turn {turn}, the agent did {quoted(again.describe())} "
                    f"again, as at turn {before.turn}.",
                    [before.quote_call("done"), again.quote_call("done again")],
                    origin_turn=turn,
                    tool=again.tool,
                    waste=Waste(turns={again.turn}),
                )
