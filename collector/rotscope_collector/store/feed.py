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
    """After a removal, calls raise Stale until `start` is called again."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._epoch, self._saved = store.epoch, store.position

    def start(self) -> tuple[Position, set[int]]:
        """Where analysis stands, and the links that are overused."""
        with self._store.frozen():
            self._epoch, self._saved = self._store.epoch, self._store.position
            with self._using_reports():
                return self._saved, partitions.overused_links(self._store)

    def dismissals(self) -> list[Dismissal]:
        """A change in them makes later calls raise Stale."""
        return self._store.dismissals

    def live(self, after: int, wait: float) -> tuple[Page, bool, bool]:
        """The next records that were sent, whether they are the last, and whether more waits."""
        store = self._store
        if not self._has_more():
            store.archive.wait(
                after, wait, lambda: store.awaits_renewal or self._epoch != store.epoch
            )
        last = store.archive.last_seq
        page = store.live_page(after)
        self._check()
        return page, page.seq >= last, self._has_more()

    def backlog(self, after: int) -> Page:
        page = self._store.backlog_page(after)
        self._check()
        return page

    def outdated(self, renew: bool) -> list[StoredPartition]:
        """Without `renew`, only the partitions that have a new review or dismissal."""
        store = self._store
        with self._using_reports():
            is_due = store.outdated if renew else store.awaits_renewal
            return partitions.outdated(store) if is_due else []

    def reviews(self, run_ids: list[str]) -> dict[str, Review]:
        with suppress(Damaged):  # the reports must not depend on them
            return self._store.reviews(run_ids, for_reports=True)
        return {}

    def pieces(self, ids: list[int]) -> dict[int, bytes]:
        pieces = self._store.archive.pieces(ids)
        self._check()
        return pieces

    def partitions_with(self, links: list[int]) -> dict[int, int]:
        with self._using_reports():
            return partitions.with_links(self._store, links)

    def partitions(self, ids: list[int]) -> list[StoredPartition]:
        with self._using_reports():
            return partitions.read(self._store, ids)

    def save(self, results: Results) -> None:
        with self._store.frozen(), self._using_reports():
            self._check()
            if self._saved is not self._store.position:  # a dead worker's last save came in late
                raise Stale
            self._store.save(results)
            self._saved = results.position

    def _has_more(self) -> bool:
        store = self._store
        return bool(store.outdated) or store.position.backlog < store.backlog_end

    @contextmanager
    def _using_reports(self) -> Iterator[None]:
        """Damage in the derived tables is undone by making them again, once."""
        try:
            yield
        except Damaged:
            if self._store.was_emptied:
                raise
            self._store.was_emptied = True
            self._store.drop_reports()
            raise Stale from None

    def _check(self) -> None:
        if self._epoch != self._store.epoch:
            raise Stale
