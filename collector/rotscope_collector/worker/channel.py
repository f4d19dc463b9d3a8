"""Calls from the worker to the collector's feed, over the worker's standard input and output.

Only the collector and its own child hold these pipes, so pickles are safe on them.
"""

from __future__ import annotations

import pickle
from functools import partial
from typing import IO, Any

from rotscope_collector.responses import Busy
from rotscope_collector.store.results import Stale


def send(pipe: IO[bytes], value: object) -> None:
    pickle.dump(value, pipe, pickle.HIGHEST_PROTOCOL)
    pipe.flush()


def answer_calls(target: object, calls: IO[bytes], replies: IO[bytes]) -> None:
    """Call the methods of `target` that the worker names, and reply, until the worker is gone."""
    try:
        while True:
            method, arguments = pickle.load(calls)
            try:
                reply = getattr(target, method)(*arguments)
            except (Busy, Stale) as error:
                reply = error
            send(replies, reply)
    except (EOFError, OSError, pickle.UnpicklingError):
        return


class Remote:
    """A proxy for the object that `answer_calls` serves."""

    def __init__(self, calls: IO[bytes], replies: IO[bytes]) -> None:
        self._calls = calls
        self._replies = replies

    def __getattr__(self, method: str) -> Any:
        return partial(self._call, method)

    def _call(self, method: str, *arguments: object) -> Any:
        send(self._calls, (method, arguments))
        reply = pickle.load(self._replies)
        if isinstance(reply, Exception):
            raise reply
        return reply
