"""Sort records into partitions, keeping the active ones in memory."""

from __future__ import annotations

import gc
import time
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from rotscope_collector.assembly import ParsedRecord
from rotscope_collector.assembly.incremental import Assembler
from rotscope_collector.store.records import StoredPartition
from rotscope_collector.store.results import OVERUSED, Results
from rotscope_collector.worker.crash_marker import CrashMarker
from rotscope_collector.worker.decoding import DecodedRecord, Decoder, log_failure
from rotscope_collector.worker.file_copies import relation_keys
from rotscope_collector.worker.overused_ids import OverusedIds
from rotscope_collector.worker.run_analyzer import KnownRuns
from rotscope_collector.worker.trace_group import TraceGroup, link_hash

if TYPE_CHECKING:  # the worker's process has no use for DuckDB
    from rotscope_collector.store.feed import Feed

# Idle partitions are unloaded above the first weight, and active ones too above the second.
SOFT_WEIGHT_LIMIT = 24 << 20
HARD_WEIGHT_LIMIT = 128 << 20
IDLE_SECONDS = 10
EMPTY_PARTITION_WEIGHT = 16 << 10
RECENT_PARTITIONS = 4  # of spans, never unloaded: decoding a very long conversation again is slow


@dataclass(eq=False, slots=True)
class Partition:
    """Records that must be assembled together, and what is known of their runs."""

    id: int  # the sequence number of one of its records
    assembler: Assembler
    groups: dict[int, TraceGroup] = field(default_factory=dict)  # by their links
    files: list[DecodedRecord] = field(default_factory=list)  # the records that hold runs
    links: set[int] = field(default_factory=set)  # hashed keys that other records can join it by
    known_runs: KnownRuns = field(default_factory=KnownRuns)
    weight: int = EMPTY_PARTITION_WEIGHT
    used_at: float = 0
    # What the store does not know yet.
    new_records: list[DecodedRecord] = field(default_factory=list)
    new_links: set[int] = field(default_factory=set)
    merged_ids: list[int] = field(default_factory=list)
    is_analysed: bool = True

    def add(self, records: list[DecodedRecord], parsed_records: list[ParsedRecord]) -> None:
        self.assembler.add(parsed_records)
        self.files += (record for record in records if record.runs)
        self.weight += sum(record.weight for record in records)

    def parsed_records(self) -> Iterable[ParsedRecord]:
        return (parsed for group in self.groups.values() for parsed in group.used)


class Partitions:
    """The partitions in memory. A round is any `place`, `renew` and `split`, then `finish`."""

    def __init__(
        self, feed: Feed, decoder: Decoder, crash_marker: CrashMarker, overused: set[int]
    ) -> None:
        self._feed = feed
        self._crash_marker = crash_marker
        self._decoder = decoder
        self._overused_ids = OverusedIds(overused)
        self._loaded: dict[int, Partition] = {}  # least recently used first
        self._by_link: dict[int, Partition] = {}
        self._changed: dict[Partition, None] = {}
        self._unloaded_weight = 0
        self._evicted_at = 0.0
        # Where the runs of dissolved partitions began, by their ids.
        self.dissolved_runs: dict[str, str] = {}

    def changed(self) -> set[Partition]:
        return set(self._changed)

    def unanalysed(self) -> list[Partition]:
        return [partition for partition in self._changed if not partition.is_analysed]

    def place(self, records: list[DecodedRecord], results: Results) -> None:
        """Put records in their partitions."""
        while records:
            arrived = self._by_group(records)
            stored = self._stored_partition_ids(arrived, results)
            for link in [
                link for link, new in arrived.items() if self._has_only_context(link, new, stored)
            ]:
                self._store_unanalysed(link, arrived.pop(link), stored.pop(link, None), results)
            for link, more in self._by_group(self._load(stored, results)).items():
                arrived[link] = more + arrived.get(link, [])
            extended = {link: self._extend_group(link, new) for link, new in arrived.items()}
            wanted = set().union(*(links for _, _, links in extended.values()))
            records = self._load(self._stored_partition_ids(wanted, results), results)
            for link, (group, parsed_records, links) in extended.items():
                new = arrived[link]
                partition = self._partition_for(links, new[0].seq)
                partition.groups[link] = group
                partition.add(new, parsed_records)
                partition.new_records += new
                partition.is_analysed &= not parsed_records and not any(each.runs for each in new)

    def renew(self, outdated: list[StoredPartition], results: Results) -> None:
        """Dissolve outdated partitions, and place their records anew."""
        for loaded in filter(None, (self._loaded.get(each.id) for each in outdated)):
            self._unload(loaded)  # it was reviewed since it was loaded
        self.place(self._dissolve(outdated, results), results)

    def split(self, partition: Partition, results: Results) -> bool:
        """Place its records anew and return True, if its last assembly showed an overused id."""
        if not (
            found := self._overused_ids.find(partition.assembler.chats, partition.parsed_records())
        ):
            return False
        results.links += [(link, OVERUSED) for link in found]
        results.dissolved.update((partition.id, *partition.merged_ids))
        self.dissolved_runs |= partition.known_runs.locators
        self._unload(partition)
        del self._changed[partition]
        self.place([each for group in partition.groups.values() for each in group.records], results)
        return True

    def finish(self, results: Results) -> None:
        """Note in `results` what the round changed."""
        for partition in self._changed:
            results.members[partition.id] = [record.seq for record in partition.new_records]
            results.links += [(link, partition.id) for link in partition.new_links]
            results.merged |= dict.fromkeys(partition.merged_ids, partition.id)
            partition.new_records, partition.new_links, partition.merged_ids = [], set(), []
        self._changed, self.dissolved_runs = {}, {}

    def evict(self) -> None:
        """Unload the least recently used partitions while the total weight is over its limit."""
        weight = sum(partition.weight for partition in self._loaded.values())
        # From the last eviction, or a slow round would make its own partitions look idle.
        idle_since, self._evicted_at = self._evicted_at - IDLE_SECONDS, time.monotonic()
        recent = [partition for partition in self._loaded.values() if not partition.files][
            -RECENT_PARTITIONS:
        ]
        # A file that is imported as it grows would otherwise stay here in all its versions.
        for partition in [
            partition for partition in self._loaded.values() if partition not in recent
        ]:
            cheap = partition.used_at < idle_since or partition.known_runs.holds_no_analysis
            if weight > (SOFT_WEIGHT_LIMIT if cheap else HARD_WEIGHT_LIMIT):
                weight -= partition.weight
                self._unload(partition)
        if self._unloaded_weight > SOFT_WEIGHT_LIMIT // 2:
            self._unloaded_weight = 0
            gc.collect()  # an analysis is full of cycles, and too old for the usual sweeps

    def _by_group(self, records: list[DecodedRecord]) -> dict[int, list[DecodedRecord]]:
        named: dict[str, list[DecodedRecord]] = defaultdict(list)
        for record in records:
            named[record.group].append(record)
        groups: dict[int, list[DecodedRecord]] = {}
        for name, members in named.items():
            if (link := link_hash(("trace", name))) not in self._overused_ids.links:
                groups[link] = members
                continue
            for record in sorted(
                members, key=lambda record: record.parsed.start_ns if record.parsed else 0
            ):
                own = record.parsed and self._overused_ids.group_in_overused_trace(
                    record.parsed, record.seq
                )
                groups.setdefault(own or link_hash(("record", record.seq)), []).append(record)
        return groups

    def _in_overused_trace(self, record: DecodedRecord) -> bool:
        return self._overused_ids.is_overused(("trace", record.group))

    def _has_only_context(
        self, link: int, new: list[DecodedRecord], stored: dict[int, int]
    ) -> bool:
        """True for a group that has nothing to analyse so far."""
        if link in self._by_link or stored.get(link, -1) > 0:
            return False
        return all(record.is_context_only for record in new) and not self._in_overused_trace(new[0])

    def _store_unanalysed(
        self, link: int, new: list[DecodedRecord], id: int | None, results: Results
    ) -> None:
        """Put a group in a partition with a negative id, which is stored and not analysed."""
        if id is None:
            results.links.append((link, id := -new[0].seq))
        results.members.setdefault(id, []).extend([record.seq for record in new])

    def _extend_group(
        self, link: int, new: list[DecodedRecord]
    ) -> tuple[TraceGroup, list[ParsedRecord], set[int]]:
        """The group with the new records, the parsed ones that it now uses, and its links."""
        partition, in_overused_trace = self._by_link.get(link), self._in_overused_trace(new[0])
        group = (partition and partition.groups.get(link)) or TraceGroup()
        parsed_records = group.add(new, use_all=in_overused_trace)
        runs = (run for record in new for run in record.runs)
        links = {link_hash(("run", id)) for run in runs for id in relation_keys(run)}
        try:
            if parsed_records:
                with self._crash_marker.during(f"links {link}"):
                    links.update(group.links(parsed_records))
        except Exception as error:
            log_failure(f"the links of {new[0].group}", error)
        if in_overused_trace:
            for parsed in parsed_records:
                links.update(self._overused_ids.links_in_overused_trace(parsed, link))
        return group, parsed_records, (links | {link}) - self._overused_ids.links

    def _partition_for(self, wanted: set[int], seq: int) -> Partition:
        """The one partition that holds these links, merging or making one if need be."""
        holders = {self._by_link[link] for link in wanted if link in self._by_link}
        partition = max(
            holders, key=lambda each: (each.weight, -each.id), default=None
        ) or self._new_partition(seq)
        for other in holders - {partition}:
            for group in other.groups.values():
                partition.add(group.records, group.used)
            partition.groups |= other.groups
            partition.known_runs.merge(other.known_runs)
            partition.new_records += other.new_records
            partition.new_links |= other.new_links
            partition.merged_ids += (other.id, *other.merged_ids)
            partition.is_analysed = False
            self._add_links(partition, other.links)
            del self._loaded[other.id]
            self._changed.pop(other, None)
        partition.new_links |= wanted - partition.links
        self._add_links(partition, wanted)
        self._touch(partition)
        self._changed[partition] = None
        return partition

    def _stored_partition_ids(self, links: Iterable[int], results: Results) -> dict[int, int]:
        """By link, the id of its stored partition, for the links that no loaded partition has."""
        unknown = [link for link in links if link not in self._by_link]
        stored = self._feed.partitions_with(unknown) if unknown else {}
        return {link: id for link, id in stored.items() if id not in results.dissolved}

    def _load(self, stored: dict[int, int], results: Results) -> list[DecodedRecord]:
        """Load these partitions. Returns the records of those that must be placed anew instead."""
        ids = sorted(set(stored.values()) - {OVERUSED})
        found = self._feed.partitions(ids) if ids else []
        for each in (each for each in found if each.id > 0 and not each.is_outdated):
            partition = self._new_partition(each.id)
            partition.known_runs.locators = each.locators
            for link, records in self._by_group(list(self._decoder.decode(each.records))).items():
                group = partition.groups[link] = TraceGroup()
                partition.add(
                    records, group.add(records, use_all=self._in_overused_trace(records[0]))
                )
            self._add_links(partition, each.links)
            self._touch(partition)
        return self._dissolve([each for each in found if each.id < 0 or each.is_outdated], results)

    def _dissolve(self, stored: list[StoredPartition], results: Results) -> list[DecodedRecord]:
        """Note that these partitions are dissolved, and return their records."""
        for each in stored:
            results.dissolved.add(each.id)
            self.dissolved_runs |= each.locators
        return list(self._decoder.decode(record for each in stored for record in each.records))

    def _new_partition(self, id: int) -> Partition:
        return Partition(id, Assembler(self._overused_ids.is_overused))

    def _unload(self, partition: Partition) -> None:
        del self._loaded[partition.id]
        for link in partition.links:
            del self._by_link[link]
        self._unloaded_weight += 0 if partition.known_runs.holds_no_analysis else partition.weight

    def _add_links(self, partition: Partition, links: Iterable[int]) -> None:
        partition.links.update(links)
        self._by_link.update(dict.fromkeys(links, partition))

    def _touch(self, partition: Partition) -> None:
        partition.used_at = time.monotonic()
        self._loaded[partition.id] = self._loaded.pop(partition.id, partition)
