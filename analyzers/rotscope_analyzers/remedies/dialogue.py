"""The parts of a brief that quote the conversation, each within a length."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from itertools import groupby

from rotscope_analyzers.remedies.excerpts import passage, reply_ending, reply_line, request_line
from rotscope_analyzers.remedies.exchanges import Exchange, Request

# Characters for an old request and for its reply, from roomy to tight.
_WIDTHS = ((3000, 600), (700, 400), (400, 300), (300, 220), (220, 160), (160, 140))
_RECENT_FACTORS = (2.5, 1.7, 1.3)  # the latest first
_OFFER = 500
_MOST_REQUESTS = 6  # of one exchange
_GAP = 30  # characters for a line that says how many were left out


class Dialogue:
    def __init__(
        self,
        exchanges: Sequence[Exchange],
        words: dict[str, str],
        wrong: Collection[str],
        warning: Callable[[str], str],
    ) -> None:
        """`wrong` are sentences never to repeat; `warning` gives what to add after a request."""
        self._exchanges, self._words = exchanges, words
        self._wrong, self._warning = wrong, warning

    def task(self, length: int) -> str:
        *earlier, current = self._exchanges
        requests = _first_and_latest(current.requests)
        lines = []
        if requests and requests[0].takes_up_offer and earlier and (reply := earlier[-1].answer):
            offer = reply_ending(reply.text, _OFFER, self._wrong)
            lines.append(self._words["in_answer_to"].format(offer))
            length -= len(offer)
        for request, share in zip(requests, _shares(requests, max(length, _OFFER)), strict=True):
            text = self._words[request.kind].format(passage(request.text, share))
            lines.append(text + self._warning(request.text))
        return "\n".join(lines)

    def earlier(self, length: int) -> str:
        """As fully as fits. All shrink first; then talk is left out before changes."""
        positions = range(len(self._exchanges) - 1)
        entries: list[str] = []
        for widths in _WIDTHS:
            entries = [self._entry(position, *widths) for position in positions]
            if sum(len(entry) + 1 for entry in entries) <= length:
                return "\n".join(filter(None, entries))
        kept: set[int] = set()
        for position in sorted(positions, key=self._importance, reverse=True):
            is_apart = kept.isdisjoint((position - 1, position + 1))
            if (size := len(entries[position]) + 1 + _GAP * is_apart) <= length - _GAP:
                kept.add(position)
                length -= size
        lines: list[str] = []
        for is_kept, run in groupby(positions, kept.__contains__):
            texts = [entries[position] for position in run]
            lines += texts if is_kept else [f"- {self._words['left_out'].format(len(texts))}"]
        return "\n".join(filter(None, lines))

    def _importance(self, position: int) -> tuple[bool, bool, int, int]:
        exchange, age = self._exchanges[position], len(self._exchanges) - 2 - position
        decides = 2 * exchange.has_changes + (not all(r.is_question for r in exchange.requests))
        return 0 in (age, position), age < len(_RECENT_FACTORS), decides, position

    def _entry(self, position: int, request_width: int, reply_width: int) -> str:
        exchange, age = self._exchanges[position], len(self._exchanges) - 2 - position
        factor = _RECENT_FACTORS[age] if age < len(_RECENT_FACTORS) else 1
        requests = _first_and_latest(exchange.requests)
        room = request_width * max(factor, 2 if position == 0 else 1) * (len(requests) + 1) / 2
        said = [
            self._words[request.kind].format(request_line(request.text, share))
            + self._warning(request.text)
            for request, share in zip(requests, _shares(requests, round(room)), strict=True)
        ]
        if reply := self._reply(position, round(reply_width * factor), is_latest=age == 0):
            said.append(self._words["agent"].format(reply) + self._warning(reply))
        return "- " + "\n  ".join(said) if said else ""

    def _reply(self, position: int, width: int, is_latest: bool) -> str:
        """Its opening; and its end, if the user's next words take up what it offers there."""
        reply = self._exchanges[position].answer
        if reply is None:
            return ""
        following = self._exchanges[position + 1].requests[:1]
        is_taken_up = following and following[0].takes_up_offer and not is_latest
        opening = reply_line(reply.text, width, self._wrong)
        if not (is_taken_up and opening.endswith("]")):
            return opening
        ending = reply_ending(reply.text, min(width, _OFFER // 2), self._wrong)
        return f"{opening.removesuffix('[…]')}{ending}" if ending.startswith("[") else ending


def _first_and_latest(requests: list[Request]) -> list[Request]:
    return [*requests[:1], *requests[1:][1 - _MOST_REQUESTS :]]


def _shares(requests: Sequence[Request], length: int) -> list[int]:
    """Equal lengths, with what the short ones do not need going to the long."""
    shares = [0] * len(requests)
    by_length = sorted(range(len(requests)), key=lambda n: len(requests[n].text))
    for done, position in enumerate(by_length):
        shares[position] = min(len(requests[position].text), length // (len(requests) - done))
        length -= shares[position]
    return shares
