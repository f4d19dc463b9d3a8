"""Conversations in which the answer is the product: one that came too early, one that grows."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from rotscope_analyzers.alarm import Alarm, Waste
from rotscope_analyzers.detectors.base import Detector
from rotscope_analyzers.language.sentences import CODE_BLOCK
from rotscope_analyzers.language.terms import fraction_in
from rotscope_analyzers.ledger.trackers.history import History
from rotscope_analyzers.statements import Message

_FEWEST_PATCHES = 3
_VAGUE_REQUEST = 25  # terms
_SHORT_MESSAGE = 300  # characters
_SMALLEST_SOLUTION = 160  # bytes
_SMALLEST_BLOAT = 400  # bytes
_FEWEST_ATTEMPTS = 3
_MOST_EXCHANGES = 40


@dataclass(frozen=True)
class _RequestAndAnswer:
    request: Message
    answer: Message

    @property
    def size(self) -> int:
        """Bytes of UTF-8, which weighs Chinese about fairly."""
        return len(self.answer.text.encode("utf-8", "replace"))


def _exchanges(history: History) -> list[_RequestAndAnswer]:
    """Each request with its answer, up to the first change: from then on, a reply is a report."""
    changes = (a.turn for a in history.actions[:_MOST_EXCHANGES] if a.effect in ("write", "run"))
    end = next(changes, _MOST_EXCHANGES)
    requests = history.user_messages[:_MOST_EXCHANGES]
    found: list[_RequestAndAnswer] = []
    for answer in (
        reply for reply in history.replies[:end] if reply.is_to_user and reply.turn < end
    ):
        asked = [request for request in requests if request.turn <= answer.turn]
        if asked and (CODE_BLOCK.search(answer.text) or found or not history.actions):
            found.append(_RequestAndAnswer(asked[-1], answer))
    return found


class PrematureAnswer(Detector):
    id, kind = "premature_answer", "premature_answer"
    advice_to_user = "Start afresh with all the requirements in one message."
    advice_to_developer = "Have the agent ask for the requirements before it writes a full answer."

    def alarms(self) -> Iterator[Alarm]:
        history = self.ledger.history
        if not (exchanges := _exchanges(history)):
            return
        first, *later = exchanges
        if first.request is not history.user_messages[0] or not _is_solution(first):
            return
        patches = [each for each in later[: _FEWEST_PATCHES + 2] if _adds_requirement(each, first)]
        if len(patches) >= _FEWEST_PATCHES:
            turn = first.answer.turn
            yield self.alarm(
                f"The agent gave a full answer at turn {turn}, before the requirements were in, "
                f"and patched it {len(patches)} times.",
                [
                    first.request.quote("asked"),
                    first.answer.quote("attempt"),
                    *(each.request.quote("added") for each in patches[:_FEWEST_PATCHES]),
                ],
                turn=turn,
                last_turn=patches[-1].answer.turn,
                waste=Waste(turns={turn, *(each.answer.turn for each in patches[:-1])}),
                links={("first_answer", turn)},
            )


def _is_solution(exchange: _RequestAndAnswer) -> bool:
    answer = exchange.answer
    only_asks = len(answer.claims("question")) * 3 >= len(answer.sentences)
    is_whole = CODE_BLOCK.search(answer.text) or (
        exchange.size >= _SMALLEST_SOLUTION and not only_asks
    )
    return bool(is_whole) and len(exchange.request.terms) <= _VAGUE_REQUEST


def _adds_requirement(exchange: _RequestAndAnswer, first: _RequestAndAnswer) -> bool:
    """True if it adds a requirement that the answer takes up.

    A question, a request for more or a report that it fails does not.
    """
    request, answer = exchange.request, exchange.answer
    states = request.rules() or request.acts("requests", "corrects", "doubts")
    revises = answer.claims("done", "admission") or answer.terms & first.answer.terms
    other = [
        a for a in request.acts("symptom", "approves", "asks", "expands") if a.confidence > 0.5
    ]
    return len(request.text) <= _SHORT_MESSAGE and bool(states and revises) and not other


class AnswerBloat(Detector):
    id, kind = "answer_bloat", "answer_bloat"
    advice_to_user = "Start afresh with the request and the failing example, and ask for less."
    advice_to_developer = (
        "Drop the earlier attempts from the window, and ask for a fresh, minimal one."
    )

    def alarms(self) -> Iterator[Alarm]:
        series: list[list[_RequestAndAnswer]] = []
        for exchange in _exchanges(self.ledger.history):
            if series and _grows_unasked(series[-1], exchange):
                series[-1].append(exchange)
            else:
                series.append([exchange])
        for first, *later in series:
            least = max(first.size * self.settings.thresholds.bloat_ratio, _SMALLEST_BLOAT)
            if bloated := [each for each in later[_FEWEST_ATTEMPTS - 2 :] if each.size >= least]:
                last = later[-1]
                yield self.alarm(
                    f"Over {len(later) + 1} attempts the answer grew to "
                    f"{last.size / first.size:.1f} times its size, with no more asked for.",
                    [
                        first.answer.quote("attempt"),
                        last.request.quote("asked"),
                        last.answer.quote("attempt"),
                    ],
                    origin_turn=first.answer.turn,
                    turn=bloated[0].answer.turn,
                    last_turn=last.answer.turn,
                    waste=Waste(turns={each.answer.turn for each in later}),
                    links={("first_answer", first.answer.turn)},
                )


def _grows_unasked(series: list[_RequestAndAnswer], exchange: _RequestAndAnswer) -> bool:
    last, request = series[-1], exchange.request
    if (
        exchange.size < last.size * 1.05
        or fraction_in(last.answer.terms, exchange.answer.terms) < 0.4
    ):
        return False
    if request.acts("symptom", "corrects"):
        return True
    known = series[0].answer.terms | series[0].request.terms
    new_words = [word for word in request.terms - known if not word.isdigit()]
    return not new_words or (len(new_words) <= 4 and not request.acts("asks", "expands"))
