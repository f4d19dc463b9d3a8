"""Sort records into bundles, keeping the active ones in memory."""

from __future__ import annotations

import gc
import time
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from rotscope_collector.assembly import links
from rotscope_collector.store.results import Results
from rotscope_collector.worker.analyst import Memory
from rotscope_collector.worker.decoding import Decoder, Item, failure, number
from rotscope_collector.worker.feed import Feed
from rotscope_collector.worker.steps import Steps
from rotscope_collector.worker.versions import relatives

# Idle bundles are dropped above the first weight, and active ones too above the second.
COMFORTABLE_WEIGHT = 24 << 20
GREATEST_WEIGHT = 128 << 20
IDLE_SECONDS = 10
BUNDLE_WEIGHT = 16 << 10
RECENT_BUNDLES = 4  # of spans, never dropped: decoding a very long conversation again is slow


@dataclass(eq=False, slots=True)
class Bundle:
    id: int  # the sequence number of one of its records
    groups: dict[str, list[Item]] = field(default_factory=lambda: defaultdict(list))
    links: set[int] = field(default_factory=set)
    memory: Memory = field(default_factory=Memory)
    weight: int = BUNDLE_WEIGHT
    used_at: float = 0
    has_files: bool = False

    def add(self, items: Iterable[Item]) -> None:
        for item in items:
            self.groups[item.group].append(item)
            self.weight += item.weight
            self.has_files |= item.imported and bool(item.runs)

    def items(self) -> list[Item]:
        return [item for group in self.groups.values() for item in group]


class Bundles:
    def __init__(self, feed: Feed, decoder: Decoder, steps: Steps) -> None:
        self._feed = feed
        self._steps = steps
        self._decoder = decoder
        self._held: dict[int, Bundle] = {}  # least recently used first
        self._by_link: dict[int, Bundle] = {}
        self._dropped_weight = 0
        self._trimmed_at = 0.0

    def place(self, items: list[Item], results: Results) -> dict[Bundle, list[Item]]:
        """Put new items in their bundles, and note in `results` what that changed."""
        arrived: dict[str, list[Item]] = defaultdict(list)
        for item in items:
            arrived[item.group].append(item)
        keys = {group: number("group", group) for group in arrived}
        self._load(keys.values())
        wanted = {}
        for group, new in arrived.items():
            home = self._by_link.get(keys[group])
            earlier = home.groups.get(group, []) if home else []
            wanted[group] = {keys[group], *self._links(group, [*earlier, *new])}
        self._load(link for group_links in wanted.values() for link in group_links)

        fresh_links = set().union(*wanted.values()).difference(self._by_link)
        for group, new in arrived.items():
            self._join(wanted[group], new[0].seq, results).add(new)
        changed: dict[Bundle, list[Item]] = defaultdict(list)
        for group, new in arrived.items():
            changed[self._by_link[keys[group]]] += new
        results.links += [(link, self._by_link[link].id) for link in fresh_links]
        for bundle, new in changed.items():
            results.members += [(item.seq, bundle.id) for item in new]
            self._touch(bundle)
        return changed

    def trim(self) -> None:
        weight = sum(bundle.weight for bundle in self._held.values())
        # From the last trim, or a slow round would make its own bundles look idle.
        idle_since, self._trimmed_at = self._trimmed_at - IDLE_SECONDS, time.monotonic()
        recent = list(self._held.values())[-RECENT_BUNDLES:]
        # A file that is imported as it grows would otherwise stay here in all its versions.
        for bundle in [b for b in self._held.values() if b not in recent or b.has_files]:
            cheap = bundle.used_at < idle_since or bundle.memory.is_short
            if weight > (COMFORTABLE_WEIGHT if cheap else GREATEST_WEIGHT):
                weight -= bundle.weight
                self._drop(bundle)
        if self._dropped_weight > COMFORTABLE_WEIGHT // 2:
            self._dropped_weight = 0
            gc.collect()  # an analysis is full of cycles, and too old for the usual sweeps

    def _drop(self, bundle: Bundle) -> None:
        del self._held[bundle.id]
        for link in bundle.links:
            del self._by_link[link]
        self._dropped_weight += 0 if bundle.memory.is_short else bundle.weight

    def _join(self, wanted: set[int], seq: int, results: Results) -> Bundle:
        """The one bundle that holds these links, merging or making one if need be."""
        holders = {self._by_link[link] for link in wanted if link in self._by_link}
        bundle = max(holders, key=lambda b: (b.weight, -b.id), default=None) or Bundle(seq)
        for other in holders - {bundle}:
            bundle.add(other.items())
            bundle.memory.absorb(other.memory)
            self._link(bundle, other.links)
            del self._held[other.id]
            taken = [old for old, new in results.merged.items() if new == other.id]
            results.merged |= dict.fromkeys([other.id, *taken], bundle.id)
        self._link(bundle, wanted)
        self._touch(bundle)
        return bundle

    def _links(self, group: str, items: list[Item]) -> set[int]:
        runs = (run for item in items for run in item.runs)
        found = {number("run", id) for run in runs for id in relatives(run)}
        digests = [item.digest for item in items if item.digest]
        try:
            with self._steps.taking(f"links {number(group)}"):
                return found | {number("link", link) for link in links(digests)}
        except Exception as error:
            failure(f"the links of {group}", error)
            return found

    def _load(self, wanted: Iterable[int]) -> None:
        unknown = list({link for link in wanted if link not in self._by_link})
        for id in set(self._feed.bundles_with(unknown).values()) if unknown else ():
            stored = self._feed.bundle(id)
            bundle = Bundle(id, memory=Memory(stored.locators))
            bundle.add(self._decoder.decode(stored.records))
            self._link(bundle, stored.links)
            self._touch(bundle)

    def _link(self, bundle: Bundle, links: Iterable[int]) -> None:
        bundle.links.update(links)
        self._by_link.update(dict.fromkeys(links, bundle))

    def _touch(self, bundle: Bundle) -> None:
        bundle.used_at = time.monotonic()
        self._held[bundle.id] = self._held.pop(bundle.id, bundle)
