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
from rotscope_collector.worker.decoding import DecodedRecord, Decoder, failure
from rotscope_collector.worker.file_copies import relatives
from rotscope_collector.worker.overused_ids import OverusedIds
from rotscope_collector.worker.run_analyzer import KnownRuns
from rotscope_collector.worker.trace_group import TraceGroup, link_of

if TYPE_CHECKING:  # the worker's process has no use for DuckDB
    from rotscope_collector.store.feed import Feed

# Idle partitions are dropped above the first weight, and active ones too above the second.
COMFORTABLE_WEIGHT = 24 << 20
GREATEST_WEIGHT = 128 << 20
IDLE_SECONDS = 10
PARTITION_WEIGHT = 16 << 10
RECENT_PARTITIONS = 4  # of spans, never dropped: decoding a very long conversation again is slow


@dataclass(eq=False, slots=True)
class Partition:
    id: int  # the sequence number of one of its records
    assembler: Assembler
    groups: dict[int, TraceGroup] = field(default_factory=dict)  # by their links
    files: list[DecodedRecord] = field(default_factory=list)  # the items that are runs already
    links: set[int] = field(default_factory=set)
    known_runs: KnownRuns = field(default_factory=KnownRuns)
    weight: int = PARTITION_WEIGHT
    used_at: float = 0
    # What the store does not know yet.
    new_items: list[DecodedRecord] = field(default_factory=list)
    new_links: set[int] = field(default_factory=set)
    absorbed: list[int] = field(default_factory=list)
    is_analysed: bool = True

    def add(self, items: list[DecodedRecord], parsed_records: list[ParsedRecord]) -> None:
        self.assembler.add(parsed_records)
        self.files += (item for item in items if item.runs)
        self.weight += sum(item.weight for item in items)

    def parsed_records(self) -> Iterable[ParsedRecord]:
        return (parsed for group in self.groups.values() for parsed in group.used)


class Partitions:
    """A round is any number of `place`, `renew` and `split`, and then `finish`."""

    def __init__(
        self, feed: Feed, decoder: Decoder, crash_marker: CrashMarker, overused: set[int]
    ) -> None:
        self._feed = feed
        self._crash_marker = crash_marker
        self._decoder = decoder
        self._overused_ids = OverusedIds(overused)
        self._held: dict[int, Partition] = {}  # least recently used first
        self._by_link: dict[int, Partition] = {}
        self._changed: dict[Partition, None] = {}
        self._dropped_weight = 0
        self._trimmed_at = 0.0
        # Where the runs of dissolved partitions began, by their ids.
        self.orphans: dict[str, str] = {}

    def changed(self) -> set[Partition]:
        return set(self._changed)

    def unanalysed(self) -> list[Partition]:
        return [partition for partition in self._changed if not partition.is_analysed]

    def place(self, items: list[DecodedRecord], results: Results) -> None:
        """Put items in their partitions."""
        while items:
            arrived = self._by_group(items)
            stored = self._look_up(arrived, results)
            for link in [link for link, new in arrived.items() if self._is_idle(link, new, stored)]:
                self._park(link, arrived.pop(link), stored.pop(link, None), results)
            for link, more in self._by_group(self._load(stored, results)).items():
                arrived[link] = more + arrived.get(link, [])
            grown = {link: self._grow(link, new) for link, new in arrived.items()}
            wanted = set().union(*(links for _, _, links in grown.values()))
            items = self._load(self._look_up(wanted, results), results)
            for link, (group, parsed_records, links) in grown.items():
                new = arrived[link]
                partition = self._join(links, new[0].seq)
                partition.groups[link] = group
                partition.add(new, parsed_records)
                partition.new_items += new
                partition.is_analysed &= not parsed_records and not any(item.runs for item in new)

    def renew(self, outdated: list[StoredPartition], results: Results) -> None:
        for held in filter(None, (self._held.get(each.id) for each in outdated)):
            self._drop(held)  # it was reviewed since it was loaded
        self.place(self._dissolve(outdated, results), results)

    def split(self, partition: Partition, results: Results) -> bool:
        """Place its records anew, if its last assembly showed that an id is overused."""
        if not (
            found := self._overused_ids.find(partition.assembler.chats, partition.parsed_records())
        ):
            return False
        results.links += [(link, OVERUSED) for link in found]
        results.dissolved.update((partition.id, *partition.absorbed))
        self.orphans |= partition.known_runs.locators
        self._drop(partition)
        del self._changed[partition]
        self.place([item for group in partition.groups.values() for item in group.items], results)
        return True

    def finish(self, results: Results) -> None:
        """Note in `results` what the round changed."""
        for partition in self._changed:
            results.members[partition.id] = [item.seq for item in partition.new_items]
            results.links += [(link, partition.id) for link in partition.new_links]
            results.merged |= dict.fromkeys(partition.absorbed, partition.id)
            partition.new_items, partition.new_links, partition.absorbed = [], set(), []
        self._changed, self.orphans = {}, {}

    def trim(self) -> None:
        weight = sum(partition.weight for partition in self._held.values())
        # From the last trim, or a slow round would make its own partitions look idle.
        idle_since, self._trimmed_at = self._trimmed_at - IDLE_SECONDS, time.monotonic()
        recent = [partition for partition in self._held.values() if not partition.files][
            -RECENT_PARTITIONS:
        ]
        # A file that is imported as it grows would otherwise stay here in all its versions.
        for partition in [
            partition for partition in self._held.values() if partition not in recent
        ]:
            cheap = partition.used_at < idle_since or partition.known_runs.is_short
            if weight > (COMFORTABLE_WEIGHT if cheap else GREATEST_WEIGHT):
                weight -= partition.weight
                self._drop(partition)
        if self._dropped_weight > COMFORTABLE_WEIGHT // 2:
            self._dropped_weight = 0
            gc.collect()  # an analysis is full of cycles, and too old for the usual sweeps

    def _by_group(self, items: list[DecodedRecord]) -> dict[int, list[DecodedRecord]]:
        named: dict[str, list[DecodedRecord]] = defaultdict(list)
        for item in items:
            named[item.group].append(item)
        groups: dict[int, list[DecodedRecord]] = {}
        for name, members in named.items():
            if (link := link_of(("trace", name))) not in self._overused_ids.links:
                groups[link] = members
                continue
            for item in sorted(
                members, key=lambda item: item.parsed.start_ns if item.parsed else 0
            ):
                own = item.parsed and self._overused_ids.group_in_overused_trace(
                    item.parsed, item.seq
                )
                groups.setdefault(own or link_of(("record", item.seq)), []).append(item)
        return groups

    def _in_overused_trace(self, item: DecodedRecord) -> bool:
        return self._overused_ids.is_shared(("trace", item.group))

    def _is_idle(self, link: int, new: list[DecodedRecord], stored: dict[int, int]) -> bool:
        """True for a group that has nothing to analyse so far."""
        if link in self._by_link or stored.get(link, -1) > 0:
            return False
        return all(item.is_idle for item in new) and not self._in_overused_trace(new[0])

    def _park(self, link: int, new: list[DecodedRecord], id: int | None, results: Results) -> None:
        if id is None:
            results.links.append((link, id := -new[0].seq))
        results.members.setdefault(id, []).extend([item.seq for item in new])

    def _grow(
        self, link: int, new: list[DecodedRecord]
    ) -> tuple[TraceGroup, list[ParsedRecord], set[int]]:
        """The group with the new items, the records that they bring into use, and its links."""
        home, in_overused_trace = self._by_link.get(link), self._in_overused_trace(new[0])
        group = (home and home.groups.get(link)) or TraceGroup()
        parsed_records = group.add(new, use_all=in_overused_trace)
        runs = (run for item in new for run in item.runs)
        links = {link_of(("run", id)) for run in runs for id in relatives(run)}
        try:
            if parsed_records:
                with self._crash_marker.during(f"links {link}"):
                    links.update(group.links(parsed_records))
        except Exception as error:
            failure(f"the links of {new[0].group}", error)
        if in_overused_trace:
            for parsed in parsed_records:
                links.update(self._overused_ids.links_in_overused_trace(parsed, link))
        return group, parsed_records, (links | {link}) - self._overused_ids.links

    def _join(self, wanted: set[int], seq: int) -> Partition:
        """The one partition that holds these links, merging or making one if need be."""
        holders = {self._by_link[link] for link in wanted if link in self._by_link}
        partition = max(holders, key=lambda b: (b.weight, -b.id), default=None) or self._new(seq)
        for other in holders - {partition}:
            for group in other.groups.values():
                partition.add(group.items, group.used)
            partition.groups |= other.groups
            partition.known_runs.absorb(other.known_runs)
            partition.new_items += other.new_items
            partition.new_links |= other.new_links
            partition.absorbed += (other.id, *other.absorbed)
            partition.is_analysed = False
            self._link(partition, other.links)
            del self._held[other.id]
            self._changed.pop(other, None)
        partition.new_links |= wanted - partition.links
        self._link(partition, wanted)
        self._touch(partition)
        self._changed[partition] = None
        return partition

    def _look_up(self, links: Iterable[int], results: Results) -> dict[int, int]:
        """The stored partitions of the links that no held partition has."""
        unknown = [link for link in links if link not in self._by_link]
        stored = self._feed.partitions_with(unknown) if unknown else {}
        return {link: id for link, id in stored.items() if id not in results.dissolved}

    def _load(self, stored: dict[int, int], results: Results) -> list[DecodedRecord]:
        """Hold these partitions. Returns the items of those that must be placed anew instead."""
        ids = sorted(set(stored.values()) - {OVERUSED})
        found = self._feed.partitions(ids) if ids else []
        for each in (each for each in found if each.id > 0 and not each.is_outdated):
            partition = self._new(each.id)
            partition.known_runs.locators = each.locators
            for link, items in self._by_group(list(self._decoder.decode(each.records))).items():
                group = partition.groups[link] = TraceGroup()
                partition.add(items, group.add(items, use_all=self._in_overused_trace(items[0])))
            self._link(partition, each.links)
            self._touch(partition)
        return self._dissolve([each for each in found if each.id < 0 or each.is_outdated], results)

    def _dissolve(self, stored: list[StoredPartition], results: Results) -> list[DecodedRecord]:
        for each in stored:
            results.dissolved.add(each.id)
            self.orphans |= each.locators
        return list(self._decoder.decode(record for each in stored for record in each.records))

    def _new(self, id: int) -> Partition:
        return Partition(id, Assembler(self._overused_ids.is_shared))

    def _drop(self, partition: Partition) -> None:
        del self._held[partition.id]
        for link in partition.links:
            del self._by_link[link]
        self._dropped_weight += 0 if partition.known_runs.is_short else partition.weight

    def _link(self, partition: Partition, links: Iterable[int]) -> None:
        partition.links.update(links)
        self._by_link.update(dict.fromkeys(links, partition))

    def _touch(self, partition: Partition) -> None:
        partition.used_at = time.monotonic()
        self._held[partition.id] = self._held.pop(partition.id, partition)
