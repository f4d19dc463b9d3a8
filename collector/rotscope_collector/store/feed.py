"""All that the worker may ask of the store."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from rotscope_analyzers.dismissals import Dismissal
from rotscope_analyzers.judge.review import Review
from rotscope_collector.responses import Damaged
from rotscope_collector.store import partitions
from rotscope_collector.store.records import Page, StoredPartition
from rotscope_collector.store.results import Position, Results, Stale
from rotscope_collector.store.store import Store


class Feed:
    """The worker's view of the store. Its methods are called by name, over the worker's channel.

    After a removal, calls raise Stale until `start` is called again.
    """

    def __init__(self, store: Store) -> None:
        self._store = store
        self._epoch, self._saved_position = store.epoch, store.position

    def start(self) -> tuple[Position, set[int]]:
        """Where analysis stands, and the links that are overused."""
        with self._store.locked():
            self._epoch, self._saved_position = self._store.epoch, self._store.position
            with self._rebuilding_if_damaged():
                return self._saved_position, partitions.overused_links(self._store)

    def dismissals(self) -> list[Dismissal]:
        """The stored dismissals. A change in them makes later calls raise Stale."""
        return self._store.dismissals

    def live_page(self, after: int, wait: float) -> tuple[Page, bool, bool]:
        """The next live records, whether they are the last, and whether there is a backlog.

        With no backlog, it waits up to `wait` seconds for a record.
        """
        store = self._store
        if not self._has_backlog():
            store.archive.wait(
                after, wait, lambda: store.needs_reanalysis or self._epoch != store.epoch
            )
        last = store.archive.last_seq
        page = store.live_page(after)
        self._raise_if_stale()
        return page, page.seq >= last, self._has_backlog()

    def backlog_page(self, after: int) -> Page:
        page = self._store.backlog_page(after)
        self._raise_if_stale()
        return page

    def outdated_partitions(self, renew: bool) -> list[StoredPartition]:
        """A few partitions to analyse again.

        Without `renew`, only those that have a new review or dismissal.
        """
        store = self._store
        with self._rebuilding_if_damaged():
            is_due = store.outdated_count if renew else store.needs_reanalysis
            return partitions.outdated(store) if is_due else []

    def reviews(self, run_ids: list[str]) -> dict[str, Review]:
        with suppress(Damaged):  # the reports must not depend on them
            return self._store.reviews(run_ids, for_reports=True)
        return {}

    def pieces(self, ids: list[int]) -> dict[int, bytes]:
        pieces = self._store.archive.pieces(ids)
        self._raise_if_stale()
        return pieces

    def partitions_with(self, links: list[int]) -> dict[int, int]:
        with self._rebuilding_if_damaged():
            return partitions.with_links(self._store, links)

    def partitions(self, ids: list[int]) -> list[StoredPartition]:
        with self._rebuilding_if_damaged():
            return partitions.read(self._store, ids)

    def save(self, results: Results) -> None:
        with self._store.locked(), self._rebuilding_if_damaged():
            self._raise_if_stale()
            if self._saved_position is not self._store.position:
                raise Stale  # a dead worker's last save came in late
            self._store.save(results)
            self._saved_position = results.position

    def _has_backlog(self) -> bool:
        store = self._store
        return bool(store.outdated_count) or store.position.backlog < store.backlog_end

    @contextmanager
    def _rebuilding_if_damaged(self) -> Iterator[None]:
        """On the first damage, empty the derived tables and raise Stale, so they are made again."""
        try:
            yield
        except Damaged:
            if self._store.was_rebuilt_after_damage:
                raise
            self._store.was_rebuilt_after_damage = True
            self._store.drop_reports()
            raise Stale from None

    def _raise_if_stale(self) -> None:
        if self._epoch != self._store.epoch:
            raise Stale
