"""Follow the feed: decode what arrives, and now and then analyse it and hand back the reports.

What was sent comes first. Imports and reports that are out of date fill the time in between, a
little at a time.
"""

from __future__ import annotations

import time
from typing import TYPE_CHECKING

from rotscope_analyzers.customization import Customization
from rotscope_analyzers.dismissals import Dismissals
from rotscope_analyzers.model import Run
from rotscope_collector.alerts.compose import compose, compose_exports
from rotscope_collector.check_loading import load_checks
from rotscope_collector.store.records import PieceReader
from rotscope_collector.store.results import Results
from rotscope_collector.worker.crash_marker import CrashMarker
from rotscope_collector.worker.decoding import DecodedRecord, Decoder, unreadable_run
from rotscope_collector.worker.file_copies import latest_versions
from rotscope_collector.worker.partitions import Partition, Partitions
from rotscope_collector.worker.run_analyzer import RunAnalyzer, find_successors
from rotscope_collector.worker.start_options import StartOptions

if TYPE_CHECKING:  # the worker's process has no use for DuckDB
    from rotscope_collector.store.feed import Feed

# Each round costs more as its runs grow, so the pause after it grows too: analysis then takes a
# fixed share of the time, however often a run's spans arrive.
PAUSE_PER_SECOND_SPENT = 6
SHORTEST_PAUSE, LONGEST_PAUSE = 0.05, 0.75
LONGEST_PAUSE_WHEN_BEHIND = 5.0
MOST_WAITING_WEIGHT = 16 << 20  # of decoded records; a weight is roughly bytes of memory
BACKLOG_WEIGHT = 2 << 20  # a live span may have to wait for this much
IDLE_WAIT = 5.0  # seconds


class Engine:
    """The worker's main loop. It raises Stale after a removal, and a new one must take over."""

    def __init__(self, feed: Feed, options: StartOptions, crash_marker: CrashMarker) -> None:
        self._feed = feed
        self._alerts, self._export = options.alerts, options.export
        self._crash_marker = crash_marker
        self._saved_position, overused = feed.start()
        self._read_seq = self._saved_position.live
        self._decoder = Decoder(PieceReader(feed.pieces), crash_marker)
        self._partitions = Partitions(feed, self._decoder, crash_marker, overused)
        custom = Customization(load_checks(options.checks), Dismissals(feed.dismissals()))
        self._analyzer = RunAnalyzer(options.settings, crash_marker, custom)
        self._pending: list[DecodedRecord] = []
        self._pending_weight = 0
        self._has_backlog = False
        self._last_round_at = 0.0
        self._pause = 0.0

    def run_forever(self) -> None:
        while True:
            self.step()

    def step(self) -> None:
        """Read what was sent, then analyse it if that is due, or else some of the backlog."""
        unsaved = self._read_seq > self._saved_position.live
        caught_up = self._read_live(self._time_left(LONGEST_PAUSE) if unsaved else IDLE_WAIT)
        pause_left = self._time_left(LONGEST_PAUSE if caught_up else LONGEST_PAUSE_WHEN_BEHIND)
        if not pause_left or self._pending_weight > MOST_WAITING_WEIGHT:
            self._live_round()
        if caught_up and self._has_backlog:
            self._backlog_round(renew=True)
        elif caught_up and pause_left:
            time.sleep(min(pause_left, SHORTEST_PAUSE))  # reading many records costs as much as one

    def catch_up(self, renew: bool = True) -> None:
        """Analyse all that is stored; without `renew`, reports that are out of date stay so."""
        while not self._read_live(0):
            if self._pending_weight > MOST_WAITING_WEIGHT:
                self._live_round()
        self._live_round()
        while self._has_backlog and self._backlog_round(renew):
            pass

    def _time_left(self, longest: float) -> float:
        pause = min(max(self._pause, SHORTEST_PAUSE), longest)
        return max(0.0, self._last_round_at + pause - time.monotonic())

    def _read_live(self, wait: float) -> bool:
        """Decode the next page of what was sent, and say whether it was the last."""
        page, is_last, self._has_backlog = self._feed.live_page(self._read_seq, wait)
        for record in self._decoder.decode(page.records):
            self._pending.append(record)
            self._pending_weight += record.weight
            self._read_seq = record.seq
            if self._pending_weight > MOST_WAITING_WEIGHT:
                return False
        self._read_seq = page.seq
        return is_last

    def _live_round(self) -> None:
        if self._read_seq > self._saved_position.live:
            began = time.process_time()
            results = Results(self._saved_position._replace(live=self._read_seq))
            self._partitions.place(self._pending, results)
            self._analyse(results)
            self._pending, self._pending_weight = [], 0
            self._pause = PAUSE_PER_SECOND_SPENT * (time.process_time() - began)
            self._last_round_at = time.monotonic()
        self._partitions.evict()

    def _backlog_round(self, renew: bool) -> bool:
        """Analyse some backlog, or else some outdated partitions. False if there is neither."""
        records, last_seq = self._feed.backlog_page(self._saved_position.backlog)
        decoded, weight = [], 0
        for record in self._decoder.decode(records):
            decoded.append(record)
            if (weight := weight + record.weight) > BACKLOG_WEIGHT:
                last_seq = record.seq
                break
        results = Results(self._saved_position._replace(backlog=last_seq))
        if last_seq > self._saved_position.backlog:
            self._partitions.place(decoded, results)
        elif outdated := self._feed.outdated_partitions(renew):
            self._partitions.renew(outdated, results)
        else:
            return False
        self._analyse(results)
        self._partitions.evict()
        return True

    def _analyse(self, results: Results) -> None:
        assembled: dict[Partition, list[Run]] = {}
        while waiting := self._partitions.unanalysed():
            for partition in waiting:
                assembled[partition], partition.is_analysed = self._assemble(partition), True
                if self._partitions.split(partition, results):
                    break  # the others may have merged with its parts
        current = {
            partition: assembled[partition]
            for partition in self._partitions.changed() & assembled.keys()
        }
        reviews = self._feed.reviews([run.id for runs in current.values() for run in runs])
        for partition, runs in sorted(current.items(), key=lambda each: each[0].id):
            reports = self._analyzer.update(
                partition.id, runs, partition.known_runs, results, reviews
            )
            if self._alerts and any(map(self._is_live, partition.new_records)):
                results.alerts += [alert for r in reports for alert in compose(r, self._alerts)]
            if self._export and any(map(self._is_live, partition.new_records)):
                results.exports += [e for r in reports for e in compose_exports(r, self._export)]
        if dissolved_runs := self._partitions.dissolved_runs:
            runs = [run for each in current.values() for run in each]
            results.replaced_by |= find_successors(dissolved_runs, runs, related=len(current) == 1)
        self._partitions.finish(results)
        self._feed.save(results)
        self._saved_position = results.position

    def _is_live(self, record: DecodedRecord) -> bool:
        return record.seq > self._saved_position.live and not record.imported

    def _assemble(self, partition: Partition) -> list[Run]:
        files = sorted(partition.files, key=lambda record: record.seq)
        runs = latest_versions(run for file in files for run in file.runs)
        try:
            with self._crash_marker.during(f"partition {partition.id}"):
                return runs + partition.assembler.runs()
        except Exception as error:
            return [*runs, unreadable_run(f"partition {partition.id}", error)]
