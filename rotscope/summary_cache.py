"""The summaries of the runs in some files, analysing only the files that have changed.

Files that share calls or sub-agents are a family, which is analysed whole or not at all.
"""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Iterable, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec
from msgspec import Struct, field

from rotscope import cache
from rotscope.batch.results import Analyzed, BatchResult, Skipped
from rotscope_analyzers.report import SourceError
from rotscope_analyzers.views.summary import RunSummary, summarize

if TYPE_CHECKING:
    from rotscope_collector.readers import Source

Analyze = Callable[[Sequence["Source"]], Iterable[BatchResult]]

_NON_SESSION_LINK = b"loose"  # the link of every file that is no coding agent's session


class Family(Struct):
    """Files that must be analysed together, and their results."""

    files: dict[bytes, bytes | None] = field(default_factory=dict)  # by name, its digest
    links: set[bytes] = field(default_factory=set)
    runs: list[RunSummary] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)
    errors: list[SourceError] = field(default_factory=list)
    priced_on: str | None = None  # the day, if a call has no time and so got that day's prices


def uncached(sources: Sequence[Source], analyze: Analyze) -> list[Family]:
    return _families(analyze(sources), {})


def cached(
    sources: Sequence[Source], analyze: Analyze, entry: cache.CacheEntry, stamp: bytes
) -> list[Family]:
    digests = {
        _key(source.name): cache.file_digest(Path(source.base, source.name))
        if source.data is None
        else None
        for source in sources
    }
    stored = entry.load(stamp)
    known = msgspec.msgpack.decode(stored, type=list[Family]) if stored else []
    kept = [family for family in known if _is_current(family, digests)]
    fresh: list[Family] = []
    # Only reading a new file tells whose relative it is, so that may take a second round.
    while True:
        done = {name for family in kept for name in family.files}
        if due := [source for source in sources if _key(source.name) not in done]:
            fresh = _families(analyze(due), digests)
        links = {link for family in fresh for link in family.links}
        unrelated = [family for family in kept if links.isdisjoint(family.links)]
        if len(unrelated) == len(kept):
            break
        kept = unrelated
    if fresh or len(kept) < len(known):
        _save(entry, stamp, kept + fresh)
    return kept + fresh


def _save(entry: cache.CacheEntry, stamp: bytes, families: list[Family]) -> None:
    """Cache the families, except one with a file name that is not UTF-8: it cannot be encoded."""
    encoded = []
    for family in families:
        try:
            encoded.append(msgspec.Raw(msgspec.msgpack.encode(family)))
        except (UnicodeEncodeError, OverflowError):
            continue
    entry.save(stamp, msgspec.msgpack.encode(encoded))


def _is_current(family: Family, digests: dict[bytes, bytes | None]) -> bool:
    is_same = all(digest and digests.get(name) == digest for name, digest in family.files.items())
    return is_same and family.priced_on in (None, _today())


def _families(results: Iterable[BatchResult], digests: dict[bytes, bytes | None]) -> list[Family]:
    non_sessions = Family(links={_NON_SESSION_LINK})
    sessions: dict[tuple[str, ...], Family] = {}
    family_by_file: dict[str, Family] = {}
    for result in results:
        if isinstance(result, Analyzed):
            names, family = result.files, non_sessions
            if result.relation_keys:
                if result.relation_keys not in sessions:
                    sessions[result.relation_keys] = Family(
                        links=set(map(_link, result.relation_keys))
                    )
                family = sessions[result.relation_keys]
            family.runs.append(summarize(result.report))
            if any(turn.started_at is None for turn in result.report.turns):
                family.priced_on = _today()
        else:
            names, family = (result.source,), family_by_file.get(result.source, non_sessions)
            if isinstance(result, Skipped):
                family.skipped.append(result)
            else:
                family.errors.append(result)
        family_by_file |= dict.fromkeys(names, family)
        family.files |= {_key(name): digests.get(_key(name)) for name in names}
    return [family for family in (*sessions.values(), non_sessions) if family.files]


def _key(name: str) -> bytes:
    return name.encode("utf-8", "surrogateescape")


def _link(relation_key: str) -> bytes:
    return hashlib.blake2b(relation_key.encode("utf-8", "replace"), digest_size=8).digest()


def _today() -> str:
    return str(datetime.now(UTC).date())
