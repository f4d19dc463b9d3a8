"""Where tasks run on one machine, and the interface that a cluster shares with it."""

from __future__ import annotations

import gc
import os
import signal
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any, Protocol, TypeVar

from rotscope.batch import GC_THRESHOLDS
from rotscope_collector.errors import RotscopeError
from rotscope_collector.exit_with_parent import exit_when_gone

if TYPE_CHECKING:
    from concurrent.futures import Executor

T = TypeVar("T")
Pending = Callable[[], T]  # waits for a task, and gives its result

# A task is large enough to hide the cost of sending it, and small enough to share out evenly.
TASK_BYTES = 1 << 20
TASK_ITEMS = 64


class HasBlob(Protocol):
    @property
    def blob(self) -> int: ...


class Workers(Protocol):
    """Runs tasks, and holds what one task leaves for a later one outside the caller's memory."""

    def max_pending(self) -> int:
        """How many tasks to start before waiting for the first."""

    def submit(self, task: Callable[..., T], *args: Any) -> Pending[T]: ...

    def submit_storing_blobs(
        self, task: Callable[..., tuple[T, list[bytes]]], *args: Any
    ) -> Pending[tuple[T, Any]]:
        """Run a task that also returns blobs. In their place comes a handle for `pick`."""

    def pick(self, handle: Any, indexes: list[int]) -> Iterable[bytes]:
        """Some of the kept blobs. Only a task can read them: pass them as an argument."""


def chunks(items: Iterable[T], size: Callable[[T], int]) -> Iterator[list[T]]:
    chunk: list[T] = []
    total = 0
    for item in items:
        chunk.append(item)
        total += size(item)
        if total >= TASK_BYTES or len(chunk) == TASK_ITEMS:
            yield chunk
            chunk, total = [], 0
    if chunk:
        yield chunk


def blobs_of(
    groups: Iterable[Sequence[tuple[Any, HasBlob]]], workers: Workers
) -> list[list[Iterable[bytes]]]:
    """For a task, the blobs of each group of items. An item comes after its blob's handle."""
    picked = []
    for group in groups:
        handles = {id(handle): handle for handle, _ in group}
        indexes: dict[int, list[int]] = defaultdict(list)
        for handle, item in group:
            indexes[id(handle)].append(item.blob)
        picked.append([workers.pick(handle, indexes[key]) for key, handle in handles.items()])
    return picked


def in_order(pending: Iterable[Pending[T]], workers: Workers) -> Iterator[T]:
    """The tasks' results in order. Tasks start only as results are taken, so none pile up."""
    started: deque[Pending[T]] = deque()
    for task in pending:
        started.append(task)
        while len(started) > workers.max_pending():
            yield started.popleft()()
    while started:
        yield started.popleft()()


class LocalWorkers:
    """A process pool, or this process alone. Blobs wait in temporary files."""

    def __init__(self, folder: Path, pool: Executor | None, jobs: int) -> None:
        self._paths = (folder / str(number) for number in count())
        self._pool = pool
        self._jobs = jobs

    def max_pending(self) -> int:
        return 4 * self._jobs if self._pool else 0

    def submit(self, task: Callable[..., T], *args: Any) -> Pending[T]:
        if self._pool is None:
            return lambda: task(*args)
        _block_interrupts(True)  # a worker that starts now inherits this
        try:
            return self._pool.submit(task, *args).result
        finally:
            _block_interrupts(False)

    def submit_storing_blobs(
        self, task: Callable[..., tuple[T, list[bytes]]], *args: Any
    ) -> Pending[tuple[T, Any]]:
        return self.submit(_run_and_write_blobs, next(self._paths), task, *args)

    def pick(self, handle: list[BlobLocation], indexes: list[int]) -> Iterable[bytes]:
        return _BlobsOnDisk([handle[index] for index in indexes])


@contextmanager
def local_workers(folder: Path, jobs: int) -> Iterator[Workers]:
    with _process_pool(jobs) if jobs > 1 else nullcontext() as pool:
        yield LocalWorkers(folder, pool, jobs)


def usable_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


@contextmanager
def _process_pool(jobs: int) -> Iterator[Executor]:
    from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
    from multiprocessing import get_context

    # Forking is unsafe beside the progress bar's thread.
    pool = ProcessPoolExecutor(jobs, get_context("spawn"), _start_worker, (os.getpid(),))
    try:
        yield pool
    except BrokenExecutor:
        raise RotscopeError(
            "a worker process was killed, perhaps for lack of memory: try fewer --jobs"
        ) from None
    finally:
        pool.shutdown(cancel_futures=True)


def _start_worker(parent: int) -> None:
    """End without a word on Ctrl-C, and do not outlive the parent."""
    gc.set_threshold(*GC_THRESHOLDS)
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    _block_interrupts(False)
    exit_when_gone(parent)


def _block_interrupts(block: bool) -> None:
    """Block or unblock Ctrl-C, which would print a traceback in a worker that is still loading."""
    if hasattr(signal, "pthread_sigmask"):
        signal.pthread_sigmask(signal.SIG_BLOCK if block else signal.SIG_UNBLOCK, {signal.SIGINT})


def _run_and_write_blobs(
    path: Path, task: Callable[..., tuple[T, list[bytes]]], *args: Any
) -> tuple[T, list[BlobLocation]]:
    result, blobs = task(*args)
    return result, write_blobs(path, blobs)


@dataclass(frozen=True, slots=True)
class _BlobsOnDisk:
    locations: Sequence[BlobLocation]

    def __iter__(self) -> Iterator[bytes]:
        return map(BlobLocation.read, self.locations)


@dataclass(frozen=True, slots=True)
class BlobLocation:
    path: Path
    offset: int
    size: int

    def read(self) -> bytes:
        with self.path.open("rb") as file:
            file.seek(self.offset)
            return file.read(self.size)


def write_blobs(path: Path, blobs: Iterable[bytes]) -> list[BlobLocation]:
    """Append the blobs to a file."""
    try:
        with path.open("ab") as file:
            return [BlobLocation(path, file.tell(), file.write(blob)) for blob in blobs]
    except OSError as error:
        raise _temporary_file_error(error) from None


def temporary_folder() -> TemporaryDirectory[str]:
    """A temporary folder that only its owner can read."""
    try:
        return TemporaryDirectory(prefix="rotscope-", ignore_cleanup_errors=True)
    except OSError as error:
        raise _temporary_file_error(error) from None


def _temporary_file_error(error: OSError) -> RotscopeError:
    return RotscopeError(f"cannot write temporary files ({error.strerror}): set TMPDIR to a folder")
