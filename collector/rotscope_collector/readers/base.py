"""What a reader is given, and what it hands back."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Container, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from msgspec.structs import replace

from rotscope_analyzers.builder import run_id
from rotscope_analyzers.model import Run
from rotscope_collector.errors import InputError
from rotscope_collector.messages.values import Json, as_dicts, as_text
from rotscope_collector.telemetry.otlp import Request
from rotscope_collector.telemetry.records import Record

Lines = list[tuple[int, Json]]  # objects, each after the number of its line


class NotATrace(InputError):
    """The input is something else: an error if it was named, a note if it lay in a folder."""


@dataclass
class Document:
    """The JSON of one file."""

    name: str
    roots: list[tuple[int, Any]]  # each top-level value, after the line on which it starts

    def numbered_objects(self) -> Iterator[tuple[int, Json]]:
        """Each top-level object after its line, those in an array or an array of arrays too."""
        for line, root in self.roots:
            for item in root if isinstance(root, list) else [root]:
                for value in [item] if isinstance(item, dict) else as_dicts(item):
                    yield line, value

    def split_joined_files(self, is_header: Callable[[Json], bool]) -> list[Lines]:
        """The objects of each of the files that were joined into this one."""
        files: list[Lines] = []
        for line, value in self.numbered_objects():
            if not files or is_header(value):
                files.append([])
            files[-1].append((line, value))
        return files

    @cached_property
    def objects(self) -> list[Json]:
        """As `numbered_objects`, without the line numbers."""
        return [value for _, value in self.numbered_objects()]


@dataclass
class Reading:
    """What a reader returns: runs from a transcript, or records to be pooled and assembled."""

    runs: list[Run] = field(default_factory=list)
    records: list[Record] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)  # those that no run of the file carries
    requests: list[Request] = field(default_factory=list)  # the records as OTLP, if the file is so
    may_share_history: bool = False  # other files may hold its parent, a copy of it, or a fork


@dataclass(frozen=True)
class Reader:
    """A JSON format. The first top-level object that any reader recognises decides for the file."""

    name: str
    recognises: Callable[[Json], bool]
    read: Callable[[Document], Reading]


@dataclass(frozen=True)
class BinaryReader:
    """A format that is not text. `read` gives None for data that is not its own."""

    name: str
    read: Callable[[bytes], Reading | None]


def numbered(noun: str, numbers: list[int]) -> str:
    """For a warning: "line 3", or "lines 3, 8, 9, 12, 20 and 4 more"."""
    more = f" and {len(numbers) - 5} more" if len(numbers) > 5 else ""
    return f"{noun}{'s' * (len(numbers) > 1)} {', '.join(map(str, numbers[:5]))}{more}"


def unknown_role_warnings(noun: str, numbers: list[int]) -> tuple[str, ...]:
    """A warning that lists these places, if any: a reply under an unknown role loses its turn."""
    where = numbered(noun, numbers)
    return (f"The role is not known at {where}, so it was read as input.",) if numbers else ()


def unknown_type_warnings(types: Iterable[object], known: Container[str]) -> list[str]:
    """A warning that counts the unknown types, if any: the first sign of a changed format."""
    names = (as_text(kind)[:40] for kind in types if kind is not None)
    counts = Counter(name for name in names if name not in known)
    listed = ", ".join(f"{name} ({count})" for name, count in counts.most_common(5))
    more = f" and {len(counts) - 5} more" if len(counts) > 5 else ""
    note = f"Skipped records of a type that rotscope does not know: {listed}{more}."
    return [note] if counts else []


def deduplicated_reading(runs: Iterable[Run], warnings: list[str]) -> Reading:
    """The reading of a log that other files may repeat. Runs with no turn are left out.

    A copy of a run is then reported once. A turn that a fork repeats is billed once if it has a
    `TurnInfo.message_id`.
    """
    return Reading(
        with_unique_ids(run for run in runs if run.turns), warnings=warnings, may_share_history=True
    )


def with_unique_ids(runs: Iterable[Run]) -> list[Run]:
    """The runs, with repeats of an id numbered in order, so that a growing file keeps its ids."""
    distinct, seen = [], Counter[str]()
    for run in runs:
        distinct.append(replace(run, id=run_id(run.id, seen[run.id])) if seen[run.id] else run)
        seen[run.id] += 1
    return distinct
