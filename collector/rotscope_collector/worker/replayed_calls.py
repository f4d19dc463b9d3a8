"""Bill each call once, though a fork, a side question or a sub-agent's file repeats it."""

from __future__ import annotations

from bisect import bisect_right

from msgspec.structs import replace

from rotscope_analyzers.builder import RunBuilder, run_id
from rotscope_analyzers.model import Block, Run, Turn, apply_turn

_RANDOM_ID_LENGTH = 20


def billed_once(runs: list[Run]) -> list[Run]:
    """The runs, in which a call that an earlier one made is only history. None is left empty."""
    if len(runs) < 2:
        return runs
    by_id = {run.id: run for run in runs}
    seen: set[object] = set()
    own: dict[str, list[int]] = {}  # the numbers of each run's own turns
    for run in sorted(runs, key=lambda run: _ownership_order(run, by_id)):
        own[run.id] = _own_turns(run, seen)
        seen.update(key for turn in run.turns for key in _copy_keys(turn))
    billed = []
    for run in runs:
        if run.parent_turn and run.parent_id in own:
            turn = bisect_right(own[run.parent_id or ""], run.parent_turn) or None
            run = replace(run, parent_turn=turn)
        if len(own[run.id]) == len(run.turns):
            billed.append(run)
        elif own[run.id]:
            billed.append(_with_turns(run, own[run.id]))
    return billed


def call_key(turn: Turn) -> str:
    """A key that a call and its copies share. A short id may be a counter, or be redacted."""
    info = turn.info
    if len(info.message_id or "") >= _RANDOM_ID_LENGTH:
        return run_id(info.message_id)
    last = [(block.part.call_id, block.part.text) for block in turn.output[-1:]]
    return run_id(info.message_id, info.model, info.usage.input_tokens, last)


def _ownership_order(run: Run, by_id: dict[str, Run]) -> tuple[int, float, int, str]:
    """A sort key, least for the run that owns a shared call: an ancestor, else the first to end."""
    ancestors: set[str] = set()
    older: Run | None = run
    while older and (origin := older.forked_from or older.parent_id) and origin not in ancestors:
        ancestors.add(origin)
        older = by_id.get(origin)
    ended = run.turns[-1].info.started_at if run.turns else None
    return len(ancestors), ended or 0, len(run.turns), run.id


def _own_turns(run: Run, seen: set[object]) -> list[int]:
    """The numbers of the run's turns that are not copies of the calls in `seen`."""
    own: list[int] = []
    for turn in run.turns:
        if turn.info.message_id:
            is_copy = call_key(turn) in seen
        elif own or not turn.info.usage.input_tokens:
            is_copy = False
        elif run.forked_from or (run.parent_id and not turn.output):
            is_copy = turn.info.usage in seen  # a replay may keep the counts and drop the replies
        else:
            is_copy = bool(run.parent_id) and call_key(turn) in seen
        if not is_copy:
            own.append(turn.number)
    return own


def _copy_keys(turn: Turn) -> tuple[object, ...]:
    return call_key(turn), turn.info.usage


def _with_turns(run: Run, numbers: list[int]) -> Run:
    """The run with only these turns. What the others said and saw stays in their windows."""
    builder, kept = RunBuilder(), set(numbers)
    window: list[Block] = []
    for turn in run.turns:
        apply_turn(window, turn)
        if turn.number not in kept:
            continue
        if builder.turns and turn.rewound_to is not None:
            builder.rewind(bisect_right(numbers, turn.rewound_to))
        if builder.turns and turn.compacted:
            builder.mark_compaction()
        builder.sync([block.part for block in window])
        builder.record_turn([block.part for block in turn.output], turn.info)
    builder.add(block.part for block in run.tail if numbers[-1] == len(run.turns))
    built = builder.build(run.id)
    return replace(run, turns=built.turns, tail=built.tail, missing_history=True)
