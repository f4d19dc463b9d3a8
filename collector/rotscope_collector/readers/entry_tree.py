"""Replay a log in which each entry names its parent, as those of pi and Qwen Code do."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field

from rotscope_analyzers.model import Part, TurnInfo
from rotscope_collector.readers.recorder import Recorder


@dataclass(eq=False, slots=True)
class TreeEntry:
    parent: TreeEntry | None
    parts: list[Part] = field(default_factory=list)
    call: TurnInfo | None = None  # if a model wrote the parts
    compacts: bool = False  # the parts replace the history,
    first_kept: TreeEntry | None = None  # except from this entry on


def replay(entries: Iterable[TreeEntry]) -> Recorder:
    """A recorder with the entries' turns. A parent must come before its children."""
    recorder = Recorder()
    turn_of: dict[TreeEntry, int] = {}
    recorded: dict[TreeEntry, list[Part]] = {}  # as the window holds them
    waiting: list[TreeEntry] = []
    previous = None

    def add_waiting() -> None:
        for entry in waiting:
            if entry.compacts:
                kept = (
                    p for e in _path(entry.parent, entry.first_kept) for p in recorded.get(e, ())
                )
                recorder.replace_history([*entry.parts, *kept])
            else:
                old_length = len(recorder.window)
                recorder.add(entry.parts)
                recorded[entry] = [block.part for block in recorder.window[old_length:]]
        waiting.clear()

    for entry in entries:
        if entry.parent is not previous:  # a branch: go back to the last call on its path
            waiting.clear()
            earlier: TreeEntry | None = entry.parent
            while earlier and earlier not in turn_of:
                waiting.append(earlier)
                earlier = earlier.parent
            waiting.reverse()
            recorder.rewind(turn_of[earlier] if earlier else 0)
        previous = entry
        if entry.call is None:
            waiting.append(entry)
            continue
        add_waiting()
        turn = recorder.record_turn(entry.parts, entry.call)
        turn_of[entry], recorded[entry] = turn.number, [block.part for block in turn.output]
    add_waiting()
    return recorder


def _path(last: TreeEntry | None, first: TreeEntry | None) -> list[TreeEntry]:
    """The entries from one to the other; none if the first is not an ancestor."""
    path = []
    while last and first:
        path.append(last)
        if last is first:
            return path[::-1]
        last = last.parent
    return []
