"""The parts of a brief that quote the conversation, each within a length."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Sequence
from itertools import groupby

from rotscope_analyzers.extractors.requests import has_only_pronoun_object
from rotscope_analyzers.remedies.excerpts import (
    excerpt,
    from_first_detail,
    reply_ending,
    reply_line,
    request_line,
)
from rotscope_analyzers.remedies.exchanges import UserExchange, UserRequest

# Characters for an old request and for its reply, from roomy to tight.
_WIDTHS = ((3000, 600), (700, 400), (400, 300), (300, 220), (220, 160), (160, 140))
_RECENT_FACTORS = (2.5, 1.7, 1.3)  # by which the latest exchanges are wider, the latest first
_OFFER_CHARS = 500
_INTERRUPTED_CHARS = 160
_MOST_REQUESTS = 6  # of one exchange
_LARGEST_EXCHANGES = 3  # by their writes; their replies are kept before other old ones
_GAP_CHARS = 30  # for a line that says how many were left out


class Dialogue:
    def __init__(
        self,
        exchanges: Sequence[UserExchange],
        words: dict[str, str],
        wrong: Collection[str],
        warning: Callable[[str], str],
    ) -> None:
        """`wrong` are sentences never to repeat; `warning` gives what to add after a request."""
        self._exchanges, self._words = exchanges, words
        self._wrong, self._warning = wrong, warning

    def task(self, length: int) -> str:
        """The requests of the current exchange, in about `length` characters."""
        *earlier, current = self._exchanges
        requests = _first_and_latest(current.requests)
        lines = []
        if requests and requests[0].accepts_offer and earlier and (reply := earlier[-1].answer):
            offer = reply_ending(reply.text, _OFFER_CHARS, self._wrong)
            lines.append(self._words["in_answer_to"].format(offer))
            length -= len(offer)
        interrupted = {r: self._interrupted_line(r) for r in requests[-3:] if r.interrupted_reply}
        length -= sum(map(len, interrupted.values()))
        for request, share in zip(
            requests, _share_length(requests, max(length, _OFFER_CHARS)), strict=True
        ):
            if request in interrupted:
                lines.append(self._words["agent"].format(interrupted[request]))
            text = self._words[request.kind].format(excerpt(request.text, share))
            lines.append(text + self._warning(request.text))
        return "\n".join(lines)

    def earlier(self, length: int) -> str:
        """The earlier exchanges, as fully as fits. All shrink; then replies go, then requests."""
        positions = range(len(self._exchanges) - 1)
        entries: list[str] = []
        for widths in _WIDTHS:
            entries = [self._entry(position, *widths) for position in positions]
            if sum(len(entry) + 1 for entry in entries) <= length:
                return "\n".join(filter(None, entries))
        kept: dict[int, str] = {}
        for position, is_whole in self._by_priority():
            text = entries[position] if is_whole else self._entry(position, _WIDTHS[-1][0], 0)
            gaps = sum(p in positions and p not in kept for p in (position - 1, position + 1)) - 1
            growth = len(text) - len(kept[position]) if position in kept else len(text) + 1
            growth += 0 if position in kept else gaps * _GAP_CHARS
            if len(text) > len(kept.get(position, "")) and growth <= length - _GAP_CHARS:
                kept[position] = text
                length -= growth
        lines: list[str] = []
        for is_kept, run in groupby(positions, kept.__contains__):
            texts = [kept.get(position, "") for position in run]
            lines += texts if is_kept else [f"- {self._words['left_out'].format(len(texts))}"]
        return "\n".join(lines)

    def _by_priority(self) -> Iterator[tuple[int, bool]]:
        """Positions by need, and whether to keep the reply too. Decisions are in the requests."""
        *earlier, _ = self._exchanges
        latest = list(reversed(range(len(earlier))))
        by_work = sorted(latest, key=lambda position: -earlier[position].write_count)
        largest = [
            position for position in by_work[:_LARGEST_EXCHANGES] if earlier[position].write_count
        ]
        yield from ((p, True) for p in (*latest[:1], 0, *latest[1:2], *largest))
        yield from ((p, False) for p in latest if any(r.states_rule for r in earlier[p].requests))
        for position in latest:
            if earlier[position].write_count or any(
                r.states_decision for r in earlier[position].requests
            ):
                yield position, False
        yield from ((position, True) for position in by_work)

    def _entry(self, position: int, request_width: int, reply_width: int) -> str:
        """The bullet for one earlier exchange. A `reply_width` of 0 leaves its reply out."""
        exchange, age = self._exchanges[position], len(self._exchanges) - 2 - position
        factor = _RECENT_FACTORS[age] if age < len(_RECENT_FACTORS) else 1
        requests = _first_and_latest(exchange.requests)
        room = request_width * max(factor, 2 if position == 0 else 1) * (len(requests) + 1) / 2
        said = [
            self._words[request.kind].format(request_line(request.text, share))
            + self._warning(request.text)
            for request, share in zip(requests, _share_length(requests, round(room)), strict=True)
        ]
        for number, request in enumerate(requests):
            if request.interrupted_reply and _needs_context(request):
                said[number] += self._words["answering"].format(self._interrupted_line(request))
        if offer := self._offer(position, request_width):
            said[0] += self._words["answering"].format(offer) + self._warning(offer)
        if reply_width and (answer := exchange.answer):
            text = from_first_detail(answer.text) if exchange.write_count else answer.text
            # An old guess has since been settled one way or the other.
            guesses = [claim.sentence.text for claim in answer.claims("guess") if age]
            reply = reply_line(text, round(reply_width * factor), [*self._wrong, *guesses])
            said.append(self._words["agent"].format(reply) + self._warning(reply))
        return "- " + "\n  ".join(said) if said else ""

    def _interrupted_line(self, request: UserRequest) -> str:
        return reply_line(request.interrupted_reply, _INTERRUPTED_CHARS, self._wrong)

    def _offer(self, position: int, width: int) -> str:
        """The end of the reply before, if the user's words take up what it offers."""
        requests = self._exchanges[position].requests
        reply = self._exchanges[position - 1].answer if position else None
        if not (reply and requests and _needs_context(requests[0])):
            return ""
        return reply_ending(reply.text, min(width, _OFFER_CHARS // 2), self._wrong).removeprefix(
            "[…] "
        )


def _needs_context(request: UserRequest) -> bool:
    """True if the request cannot be understood without what the agent had just said."""
    return request.accepts_offer or (
        request.states_rule and has_only_pronoun_object(request.text[:80])
    )


def _first_and_latest(requests: list[UserRequest]) -> list[UserRequest]:
    return [*requests[:1], *requests[1:][1 - _MOST_REQUESTS :]]


def _share_length(requests: Sequence[UserRequest], length: int) -> list[int]:
    """Equal lengths, with what the short ones do not need going to the long."""
    shares = [0] * len(requests)
    by_length = sorted(range(len(requests)), key=lambda n: len(requests[n].text))
    for done, position in enumerate(by_length):
        shares[position] = min(len(requests[position].text), length // (len(requests) - done))
        length -= shares[position]
    return shares
