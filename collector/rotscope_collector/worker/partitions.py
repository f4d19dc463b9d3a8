"""Sort records into bundles, keeping the active ones in memory."""

from __future__ import annotations

import gc
import time
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from rotscope_collector.assembly import ParsedRecord
from rotscope_collector.assembly.incremental import Assembler
from rotscope_collector.store.records import StoredBundle
from rotscope_collector.store.results import CROWDED, Results
from rotscope_collector.worker.crash_marker import Steps
from rotscope_collector.worker.decoding import Decoder, Item, failure
from rotscope_collector.worker.file_copies import relatives
from rotscope_collector.worker.overused_ids import Crowds
from rotscope_collector.worker.run_analyzer import KnownRuns
from rotscope_collector.worker.trace_group import Group, link_of

if TYPE_CHECKING:  # the worker's process has no use for DuckDB
    from rotscope_collector.store.feed import Feed

# Idle bundles are dropped above the first weight, and active ones too above the second.
COMFORTABLE_WEIGHT = 24 << 20
GREATEST_WEIGHT = 128 << 20
IDLE_SECONDS = 10
BUNDLE_WEIGHT = 16 << 10
RECENT_BUNDLES = 4  # of spans, never dropped: decoding a very long conversation again is slow


@dataclass(eq=False, slots=True)
class Bundle:
    id: int  # the sequence number of one of its records
    assembler: Assembler
    groups: dict[int, Group] = field(default_factory=dict)  # by their links
    files: list[Item] = field(default_factory=list)  # the items that are runs already
    links: set[int] = field(default_factory=set)
    memory: KnownRuns = field(default_factory=KnownRuns)
    weight: int = BUNDLE_WEIGHT
    used_at: float = 0
    # What the store does not know yet.
    new_items: list[Item] = field(default_factory=list)
    new_links: set[int] = field(default_factory=set)
    absorbed: list[int] = field(default_factory=list)
    is_analysed: bool = True

    def add(self, items: list[Item], parsed_records: list[ParsedRecord]) -> None:
        self.assembler.add(parsed_records)
        self.files += (item for item in items if item.runs)
        self.weight += sum(item.weight for item in items)

    def parsed_records(self) -> Iterable[ParsedRecord]:
        return (parsed for group in self.groups.values() for parsed in group.used)


class Bundles:
    """A round is any number of `place`, `renew` and `split`, and then `finish`."""

    def __init__(self, feed: Feed, decoder: Decoder, steps: Steps, crowded: set[int]) -> None:
        self._feed = feed
        self._steps = steps
        self._decoder = decoder
        self._crowds = Crowds(crowded)
        self._held: dict[int, Bundle] = {}  # least recently used first
        self._by_link: dict[int, Bundle] = {}
        self._changed: dict[Bundle, None] = {}
        self._dropped_weight = 0
        self._trimmed_at = 0.0
        self.orphans: dict[str, str] = {}  # where the runs of dissolved bundles began, by their ids

    def changed(self) -> set[Bundle]:
        return set(self._changed)

    def unanalysed(self) -> list[Bundle]:
        return [bundle for bundle in self._changed if not bundle.is_analysed]

    def place(self, items: list[Item], results: Results) -> None:
        """Put items in their bundles."""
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
                bundle = self._join(links, new[0].seq)
                bundle.groups[link] = group
                bundle.add(new, parsed_records)
                bundle.new_items += new
                bundle.is_analysed &= not parsed_records and not any(item.runs for item in new)

    def renew(self, outdated: list[StoredBundle], results: Results) -> None:
        for held in filter(None, (self._held.get(each.id) for each in outdated)):
            self._drop(held)  # it was reviewed since it was loaded
        self.place(self._dissolve(outdated, results), results)

    def split(self, bundle: Bundle, results: Results) -> bool:
        """Place its records anew, if its last assembly showed that an id is crowded."""
        if not (found := self._crowds.find(bundle.assembler.chats, bundle.parsed_records())):
            return False
        results.links += [(link, CROWDED) for link in found]
        results.dissolved.update((bundle.id, *bundle.absorbed))
        self.orphans |= bundle.memory.locators
        self._drop(bundle)
        del self._changed[bundle]
        self.place([item for group in bundle.groups.values() for item in group.items], results)
        return True

    def finish(self, results: Results) -> None:
        """Note in `results` what the round changed."""
        for bundle in self._changed:
            results.members[bundle.id] = [item.seq for item in bundle.new_items]
            results.links += [(link, bundle.id) for link in bundle.new_links]
            results.merged |= dict.fromkeys(bundle.absorbed, bundle.id)
            bundle.new_items, bundle.new_links, bundle.absorbed = [], set(), []
        self._changed, self.orphans = {}, {}

    def trim(self) -> None:
        weight = sum(bundle.weight for bundle in self._held.values())
        # From the last trim, or a slow round would make its own bundles look idle.
        idle_since, self._trimmed_at = self._trimmed_at - IDLE_SECONDS, time.monotonic()
        recent = [bundle for bundle in self._held.values() if not bundle.files][-RECENT_BUNDLES:]
        # A file that is imported as it grows would otherwise stay here in all its versions.
        for bundle in [bundle for bundle in self._held.values() if bundle not in recent]:
            cheap = bundle.used_at < idle_since or bundle.memory.is_short
            if weight > (COMFORTABLE_WEIGHT if cheap else GREATEST_WEIGHT):
                weight -= bundle.weight
                self._drop(bundle)
        if self._dropped_weight > COMFORTABLE_WEIGHT // 2:
            self._dropped_weight = 0
            gc.collect()  # an analysis is full of cycles, and too old for the usual sweeps

    def _by_group(self, items: list[Item]) -> dict[int, list[Item]]:
        named: dict[str, list[Item]] = defaultdict(list)
        for item in items:
            named[item.group].append(item)
        groups: dict[int, list[Item]] = {}
        for name, members in named.items():
            if (link := link_of(("trace", name))) not in self._crowds.links:
                groups[link] = members
                continue
            for item in sorted(
                members, key=lambda item: item.parsed.start_ns if item.parsed else 0
            ):
                own = item.parsed and self._crowds.group_in_crowd(item.parsed, item.seq)
                groups.setdefault(own or link_of(("record", item.seq)), []).append(item)
        return groups

    def _in_crowd(self, item: Item) -> bool:
        return self._crowds.is_shared(("trace", item.group))

    def _is_idle(self, link: int, new: list[Item], stored: dict[int, int]) -> bool:
        """True for a group that has nothing to analyse so far."""
        if link in self._by_link or stored.get(link, -1) > 0:
            return False
        return all(item.is_idle for item in new) and not self._in_crowd(new[0])

    def _park(self, link: int, new: list[Item], id: int | None, results: Results) -> None:
        if id is None:
            results.links.append((link, id := -new[0].seq))
        results.members.setdefault(id, []).extend([item.seq for item in new])

    def _grow(self, link: int, new: list[Item]) -> tuple[Group, list[ParsedRecord], set[int]]:
        """The group with the new items, the records that they bring into use, and its links."""
        home, in_crowd = self._by_link.get(link), self._in_crowd(new[0])
        group = (home and home.groups.get(link)) or Group()
        parsed_records = group.add(new, use_all=in_crowd)
        runs = (run for item in new for run in item.runs)
        links = {link_of(("run", id)) for run in runs for id in relatives(run)}
        try:
            if parsed_records:
                with self._steps.taking(f"links {link}"):
                    links.update(group.links(parsed_records))
        except Exception as error:
            failure(f"the links of {new[0].group}", error)
        if in_crowd:
            for parsed in parsed_records:
                links.update(self._crowds.links_in_crowd(parsed, link))
        return group, parsed_records, (links | {link}) - self._crowds.links

    def _join(self, wanted: set[int], seq: int) -> Bundle:
        """The one bundle that holds these links, merging or making one if need be."""
        holders = {self._by_link[link] for link in wanted if link in self._by_link}
        bundle = max(holders, key=lambda b: (b.weight, -b.id), default=None) or self._new(seq)
        for other in holders - {bundle}:
            for group in other.groups.values():
                bundle.add(group.items, group.used)
            bundle.groups |= other.groups
            bundle.memory.absorb(other.memory)
            bundle.new_items += other.new_items
            bundle.new_links |= other.new_links
            bundle.absorbed += (other.id, *other.absorbed)
            bundle.is_analysed = False
            self._link(bundle, other.links)
            del self._held[other.id]
            self._changed.pop(other, None)
        bundle.new_links |= wanted - bundle.links
        self._link(bundle, wanted)
        self._touch(bundle)
        self._changed[bundle] = None
        return bundle

    def _look_up(self, links: Iterable[int], results: Results) -> dict[int, int]:
        """The stored bundles of the links that no held bundle has."""
        unknown = [link for link in links if link not in self._by_link]
        stored = self._feed.bundles_with(unknown) if unknown else {}
        return {link: id for link, id in stored.items() if id not in results.dissolved}

    def _load(self, stored: dict[int, int], results: Results) -> list[Item]:
        """Hold these bundles. Returns the items of those that must be placed anew instead."""
        ids = sorted(set(stored.values()) - {CROWDED})
        found = self._feed.bundles(ids) if ids else []
        for each in (each for each in found if each.id > 0 and not each.is_outdated):
            bundle = self._new(each.id)
            bundle.memory.locators = each.locators
            for link, items in self._by_group(list(self._decoder.decode(each.records))).items():
                group = bundle.groups[link] = Group()
                bundle.add(items, group.add(items, use_all=self._in_crowd(items[0])))
            self._link(bundle, each.links)
            self._touch(bundle)
        return self._dissolve([each for each in found if each.id < 0 or each.is_outdated], results)

    def _dissolve(self, stored: list[StoredBundle], results: Results) -> list[Item]:
        for each in stored:
            results.dissolved.add(each.id)
            self.orphans |= each.locators
        return list(self._decoder.decode(record for each in stored for record in each.records))

    def _new(self, id: int) -> Bundle:
        return Bundle(id, Assembler(self._crowds.is_shared))

    def _drop(self, bundle: Bundle) -> None:
        del self._held[bundle.id]
        for link in bundle.links:
            del self._by_link[link]
        self._dropped_weight += 0 if bundle.memory.is_short else bundle.weight

    def _link(self, bundle: Bundle, links: Iterable[int]) -> None:
        bundle.links.update(links)
        self._by_link.update(dict.fromkeys(links, bundle))

    def _touch(self, bundle: Bundle) -> None:
        bundle.used_at = time.monotonic()
        self._held[bundle.id] = self._held.pop(bundle.id, bundle)
