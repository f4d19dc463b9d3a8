"""Turn a run's blocks into the events that the ledger is built from."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from rotscope_analyzers.actions.action import Action
from rotscope_analyzers.actions.calls import read_call
from rotscope_analyzers.actions.results import ResultReader
from rotscope_analyzers.extractors.registry import extract, prepare
from rotscope_analyzers.ledger.tracker import Eviction, Tracker
from rotscope_analyzers.matching import find_call
from rotscope_analyzers.model import Block, Part, Turn
from rotscope_analyzers.settings import ToolSettings
from rotscope_analyzers.statements import Message

Hook = Callable[[Tracker, Any], None]
Emit = Callable[[Hook, Any], None]  # passes an event to that hook of every tracker


class EventEmitter:
    """Emits each block once, in order, with its prose and its calls read."""

    def __init__(self, emit: Emit, tools: ToolSettings) -> None:
        self._emit = emit
        self._tools = tools
        self._results = ResultReader(tools)
        self._seen_ids: set[int] = set()
        self._unanswered: list[Action] = []
        self._answered_call_ids: set[str] = set()
        self._added_blocks: dict[int, Block] = {}  # since the last turn that was not abandoned
        self._removed_ids: set[int] = set()
        self._replacements: list[Block] = []  # new messages that may stand for lost ones
        self._last_output: tuple[Block, ...] = ()
        self._user_texts: set[str] = set()
        self._prepared: dict[int, Message] = {}  # by block id

    def prepare(self, turns: Sequence[Turn]) -> None:
        """Classify the sentences of these turns, which come next, in batches for speed."""
        messages = [
            m for turn in turns for m in _messages(turn) if m.block.id not in self._seen_ids
        ]
        self._prepared = {message.block.id: message for message in messages}
        prepare(list(self._prepared.values()))

    def add_turn(self, turn: Turn) -> None:
        # A reply that is cut at once was never in a window, and is lost all the same.
        cut = self._last_output if turn.removed or turn.compacted else ()
        for block in (*turn.removed, *cut):
            self._added_blocks.pop(block.id, None)
            self._removed_ids.add(block.id)
        for _, block in turn.added:
            self._added_blocks[block.id] = block
            self._removed_ids.discard(block.id)
        if turn.abandoned:
            self._seen_ids.update(block.id for block in turn.output)
            return
        self.add_inputs(
            map(self._added_blocks.__getitem__, sorted(self._added_blocks)), bool(self._removed_ids)
        )
        replacements, self._replacements = tuple(self._replacements), []
        if (self._removed_ids and turn.rewound_to is None) or turn.compacted:
            summaries = tuple(extract(Message(block, "summary")) for block in replacements)
            eviction = Eviction(
                turn.number, frozenset(self._removed_ids), summaries, turn.compacted
            )
            self._emit(Tracker.on_eviction, eviction)
        self._added_blocks, self._removed_ids, self._last_output = {}, set(), turn.output
        self._add_output(turn)

    def add_inputs(self, blocks: Iterable[Block], rebuilt: bool = False) -> None:
        """Emit the blocks not yet seen. In a `rebuilt` window, a repeated user text is not new."""
        for block in blocks:
            if block.id in self._seen_ids:
                continue
            self._seen_ids.add(block.id)
            if action := self._pop_answered_call(block):
                action.result = self._results.read(action, block)
                self._emit(Tracker.on_result, action)
            else:
                self._add_input(block, rebuilt)

    def _add_input(self, block: Block, rebuilt: bool) -> None:
        part = block.part
        human = part.category == "user" and not part.injected
        message = self._prepared.get(block.id) if human else Message(block, "system")
        message = message or Message(block, "user")
        if part.category not in ("tool_calls", "tool_results", "media"):
            self._replacements.append(block)
        if part.hidden:
            self._emit(Tracker.on_context, block)
        elif part.category in ("system", "memory"):
            self._emit(Tracker.on_instructions, extract(message))
        elif block.turn == 1 and _sets_task(part):
            self._emit(Tracker.on_harness_task, message)
        elif human and not (rebuilt and part.text in self._user_texts):
            self._user_texts.add(part.text)
            self._emit(Tracker.on_user, extract(message))
        else:
            self._emit(Tracker.on_context, block)

    def _pop_answered_call(self, block: Block) -> Action | None:
        """The call that this block answers, now taken off the unanswered; None if there is none."""
        part = block.part
        is_plain_result = part.category == "tool_results" and not part.injected
        if part.category in ("user", "tool_calls") or not (part.call_id or is_plain_result):
            return None
        may_lack_id = is_plain_result and part.call_id not in self._answered_call_ids
        waiting = [
            action
            for action in self._unanswered
            if (part.call_id and action.call.part.call_id == part.call_id)
            or (may_lack_id and action.turn == block.turn)
        ]
        if action := find_call(part, waiting, lambda each: each.call.part):
            self._unanswered.remove(action)
            self._answered_call_ids.update(filter(None, [action.call.part.call_id]))
        return action

    def _add_output(self, turn: Turn) -> None:
        self._seen_ids.update(b.id for b in turn.output if b.part.category != "tool_results")
        calls = [block for block in turn.output if block.part.category == "tool_calls"]
        for block in turn.output:
            if block.part.category == "assistant" and not block.part.hidden:
                reply = self._prepared.get(block.id) or Message(block, "agent")
                reply.is_to_user = not calls
                self._emit(Tracker.on_reply, extract(reply))
            elif block.part.category == "reasoning":
                self._emit(Tracker.on_context, block)
        # A result that has not come by the next turn but one never will.
        self._unanswered = [a for a in self._unanswered if a.turn >= turn.number - 2]
        for block in calls:
            if not block.part.hidden:
                self._unanswered.append(action := read_call(block, self._tools))
                self._emit(Tracker.on_call, action)
        self.add_inputs(turn.output)  # the results of tools that the provider ran


def _messages(turn: Turn) -> Iterator[Message]:
    """What the user and the agent said in a turn."""
    for _, block in turn.added:
        if block.part.category == "user" and not block.part.injected:
            yield Message(block, "user")
    yield from (Message(b, "agent") for b in turn.output if b.part.category == "assistant")


def _sets_task(part: Part) -> bool:
    """True for a plan or a skill that was handed over, as opposed to a named or tagged note."""
    if part.category == "skills":
        return part.name is not None and part.call_id is None
    is_note = part.name is not None or part.text.startswith("<")
    return part.category == "user" and part.injected and not is_note
