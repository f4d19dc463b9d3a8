"""What can be asked of a store, by the API or by a command that has opened the file itself."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress

import msgspec

from rotscope_analyzers.judge.review import Review
from rotscope_analyzers.model import Run
from rotscope_analyzers.problems.grouping import Problems
from rotscope_analyzers.remedies.blame import blame
from rotscope_analyzers.remedies.brief import brief
from rotscope_analyzers.report import Candidate, RunReport
from rotscope_analyzers.settings import ToolSettings
from rotscope_analyzers.views.turn import TurnView, turn_view
from rotscope_collector.responses import (
    BlockPage,
    Busy,
    Conflict,
    Damaged,
    Deleted,
    Imported,
    NotFound,
    RunContent,
    RunPage,
    Stats,
)
from rotscope_collector.server.importing import import_file
from rotscope_collector.server.redaction import Redactor
from rotscope_collector.server.triage import Triage
from rotscope_collector.store import partitions
from rotscope_collector.store.entries import restore_request
from rotscope_collector.store.overviews import MOST_PROBLEMS, Filters
from rotscope_collector.store.queries import Queries
from rotscope_collector.store.records import PieceReader, StoredRecord
from rotscope_collector.store.store import Store
from rotscope_collector.telemetry.otlp_json import request_to_json

BLOCK_PAGE_CHARS = 20_000
EXPORT_CHUNK_BYTES = 1 << 18


class Service(Triage):
    def __init__(
        self,
        store: Store,
        tools: ToolSettings,
        redactor: Redactor | None,
        catch_up: Callable[[], bool],
    ) -> None:
        """`catch_up` returns once all that is stored is analysed, or False if it cannot wait."""
        self.store = store
        self.queries = Queries(store)
        self._tools = tools
        self._redactor = redactor
        self._catch_up = catch_up
        self.worker_problem: Callable[[], str | None] = lambda: None

    def problem(self) -> str | None:
        """What keeps the collector from storing or analysing everything, if anything does."""
        return self.store.database.problem() or self.worker_problem()

    def stats(self) -> Stats:
        archive = self.store.archive
        pending = self.store.pending()  # first, so that the counts are no older than a 0 here
        runs = 0
        with suppress(Damaged):
            runs = self.queries.count() if self.store.has_reports else 0
        counts = archive.span_count, archive.log_count, runs, pending, archive.file_count
        return Stats(*counts, self.problem(), self.store.database.is_damaged)

    def wait_for_analysis(self) -> Stats:
        """Wait for the analysis to catch up, and return the stats."""
        self._catch_up()
        return self.stats()

    def runs(self, *, offset: int, limit: int) -> RunPage:
        return self.queries.runs(offset=offset, limit=limit)

    def problems(
        self,
        *,
        since: str | None = None,
        until: str | None = None,
        where: Sequence[str] = (),
        by: str | None = None,
        limit: int = MOST_PROBLEMS,
    ) -> Problems:
        return self.queries.overviews.problems(Filters(since, until, tuple(where)), by, limit)

    def run(self, run_id: str) -> RunReport:
        return msgspec.json.decode(self.queries.report_json(run_id), type=RunReport)

    def turn(
        self, run_id: str, number: int, offset: int, limit: int, whole: str | None = None
    ) -> TurnView:
        return turn_view(*self._open_with_turn(run_id, number), number, offset, limit, whole)

    def block(self, run_id: str, block_id: int, offset: int) -> BlockPage:
        run, _ = self.queries.open(run_id)
        block = next((block for block in run.blocks() if block.id == block_id), None)
        if block is None:
            raise NotFound(f"the run has no block {block_id}")
        part = block.part
        text = part.text[offset : offset + BLOCK_PAGE_CHARS]
        return BlockPage(
            block.id, block.turn, part.category, part.name, text, offset, len(part.text)
        )

    def blame(self, run_id: str, turn: int, text: str | None = None) -> list[Candidate]:
        return blame(*self._open_with_turn(run_id, turn), self._tools, turn, text)

    def brief(self, run_id: str, turn: int | None = None) -> str:
        run, report = self.queries.open(run_id)
        if turn is not None:
            _check_turn(report, turn)
        return brief(run, report, self._tools, turn)

    def content(self, run_id: str) -> RunContent:
        run, _ = self.queries.open(run_id)
        return RunContent(run, self.store.reviews([run.id]).get(run.id))

    def save_review(self, run_id: str, review: Review, turns: int) -> None:
        """Store the review of a run that had so many turns, and wait for its new report."""
        with self.store.locked():
            id = self.queries.partition(run_id)[0]
            kept = self.store.reviews([id]).get(id)
            if kept and not review.parts:  # a failure takes nothing away
                review = msgspec.structs.replace(
                    kept, warnings=review.warnings, interrupted=review.interrupted
                )
            self.store.save_review(id, review, 0 if review.interrupted else turns)
        self._catch_up()

    def import_bytes(self, data: bytes, name: str) -> Imported:
        return import_file(self.store, self._redactor, data, name, self._stored_run)

    def delete(self, run_id: str, with_related: bool = False) -> Deleted:
        """Delete a run's whole partition, since its text is in every record there.

        Raises Conflict if that holds unrelated runs, unless `with_related`.
        """
        self._require_analysis()
        with self.store.locked():
            id, partition = self.queries.partition(run_id)
            others = _unrelated_runs(id, self.queries.parents(partition))
            if others and not with_related:
                shown = ", ".join(others[:5]) + (", ..." if len(others) > 5 else "")
                raise Conflict(
                    f"run {id} shares its traces or its file with {len(others)} more ({shown}), "
                    "which would go too: confirm with --with-related"
                )
            try:
                deleted = self.store.remove([partition])
            except Busy as error:
                size = self.store.database.path.stat().st_size / 1e6
                needs = f"which writes a new copy of the store ({size:,.0f} MB)"
                raise Busy(f"the delete, {needs}, changed nothing: {error}") from error
        self.queries.clear_caches()
        return Deleted(deleted)

    def expire(self, before: float) -> None:
        self._require_analysis()
        if self.store.expire(before):
            self.queries.clear_caches()

    def export(self, run_id: str | None = None) -> Iterator[bytes]:
        """OTLP JSON Lines: everything, or the traces that a run was recorded in."""
        if run_id is None:
            return self._lines(self.store.archive.all())
        self._require_analysis()
        (partition,) = partitions.read(self.store, [self.queries.partition(run_id)[1]])
        return self._lines(partition.records)

    def _lines(self, records: Iterable[StoredRecord]) -> Iterator[bytes]:
        epoch, chunk = self.store.epoch, bytearray()
        telemetry = (record for record in records if record.kind != "file")
        for record, pieces in PieceReader(self.store.archive.pieces).read(telemetry):
            if self.store.epoch != epoch:
                raise Busy("runs were deleted during the export; start it again")
            if not pieces:  # the store is damaged, and `stats` says so from now on
                continue
            assert record.kind != "file"
            chunk += msgspec.json.encode(request_to_json(restore_request(record.kind, pieces)))
            chunk += b"\n"
            if len(chunk) >= EXPORT_CHUNK_BYTES:
                yield bytes(chunk)
                chunk.clear()
        yield bytes(chunk)

    def _open_with_turn(self, run_id: str, turn: int) -> tuple[Run, RunReport]:
        run, report = self.queries.open(run_id)
        _check_turn(report, turn)
        return run, report

    def _stored_run(self, run_id: str) -> Run | None:
        try:
            return self.queries.open(run_id)[0]
        except NotFound:
            return None

    def _require_analysis(self) -> None:
        """Wait for the analysis, or raise Busy. Until then a record's run is not known."""
        if not self._catch_up():
            raise Busy("the store is still being analysed; try again when nothing is pending")


def _check_turn(report: RunReport, turn: int) -> None:
    if not 1 <= turn <= len(report.turns):
        raise NotFound(f"there is no turn {turn}: the run has {len(report.turns)}")


def _unrelated_runs(root: str, parents: dict[str, str | None]) -> list[str]:
    """The runs that are neither this one nor its sub-agents and side calls."""
    family, rest = {root}, set(parents) - {root}
    while children := {id for id in rest if parents[id] in family}:
        family |= children
        rest -= children
    return sorted(rest)
