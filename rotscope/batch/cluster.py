"""Run tasks on a Dask cluster. What a dead worker held, Dask makes again from the files."""

from __future__ import annotations

import asyncio
import logging
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from importlib.metadata import version
from operator import itemgetter
from typing import Any, TypeVar, cast

from rotscope.batch.workers import Pending, Workers
from rotscope_collector.errors import RotscopeError

T = TypeVar("T")

CONNECT_SECONDS = 10
WORKER_WAIT_SECONDS = 60


class ClusterWorkers:
    def __init__(self, client: Any) -> None:
        self._client = client
        self._max_pending = 4 * max(sum(client.nthreads().values()), 4)

    def max_pending(self) -> int:
        return self._max_pending

    def submit(self, task: Callable[..., T], *args: Any) -> Pending[T]:
        return cast("Pending[T]", self._start(task, *args).result)

    def submit_storing_blobs(
        self, task: Callable[..., tuple[T, list[bytes]]], *args: Any
    ) -> Pending[tuple[T, Any]]:
        both = self._start(task, *args)
        result, kept = self._start(itemgetter(0), both), self._start(itemgetter(1), both)
        return lambda: (result.result(), kept)

    def pick(self, handle: Any, indexes: list[int]) -> Iterable[bytes]:
        return cast("Iterable[bytes]", self._start(_select, handle, indexes))

    def _start(self, task: Callable[..., Any], *args: Any) -> Any:
        # Not pure: a file may have grown since an earlier client asked for the same task.
        return self._client.submit(task, *args, pure=False)


@contextmanager
def cluster_workers(address: str) -> Iterator[Workers]:
    try:
        import distributed
        from distributed.comm.core import CommClosedError
    except ImportError:
        raise RotscopeError(
            "--scheduler needs Dask: install rotscope with its `dask` extra"
        ) from None
    logging.getLogger("distributed.client").addFilter(_is_worth_logging)
    with _connect(distributed, address) as client:
        try:
            _check_workers(client, address)
            yield ClusterWorkers(client)
        except distributed.KilledWorker:
            raise RotscopeError(
                "one task killed several workers in turn, perhaps for lack of memory"
            ) from None
        except Exception as error:
            # What a client raises once it has given up on the scheduler varies with the version.
            is_disconnected = isinstance(error, distributed.CancelledError | CommClosedError)
            if not is_disconnected and client.status == "running":
                raise
            raise RotscopeError(f"lost the Dask scheduler at {address}") from None


def _is_worth_logging(record: logging.LogRecord) -> bool:
    """False for the error and traceback that a client logs if it is closed while it reconnects."""
    return not (record.exc_info and record.exc_info[0] is asyncio.CancelledError)


def _connect(distributed: Any, address: str) -> Any:
    try:
        return distributed.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, RuntimeError) as error:
        raise RotscopeError(f"cannot reach a Dask scheduler at {address}: {error}") from None


def _check_workers(client: Any, address: str) -> None:
    try:
        client.wait_for_workers(1, timeout=WORKER_WAIT_SECONDS)
    except TimeoutError:
        raise RotscopeError(f"the Dask scheduler at {address} has no workers") from None
    ours = version("rotscope")
    for worker, theirs in client.run(version, "rotscope", on_error="return").items():
        if theirs != ours and not isinstance(theirs, OSError):  # that one has just died
            raise RotscopeError(f"install rotscope {ours} on the Dask worker at {worker}")


def _select(blobs: list[bytes], indexes: list[int]) -> list[bytes]:
    return [blobs[index] for index in indexes]
