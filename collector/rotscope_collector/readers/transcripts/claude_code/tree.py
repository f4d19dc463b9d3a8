"""The lines of one agent's transcript as a tree of model calls and what came between them."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field

from rotscope_analyzers.model import Part
from rotscope_collector.messages import parse_content
from rotscope_collector.messages.parts import flatten
from rotscope_collector.messages.values import Json, as_dict, as_name, dig, first, from_json
from rotscope_collector.readers.base import Lines
from rotscope_collector.readers.transcripts.claude_code import lines


@dataclass(eq=False, slots=True)
class TranscriptCall:
    """One model call. Its reply is written as one line per block, with results in between."""

    number: int
    line: int
    records: list[Json] = field(default_factory=list)
    output: list[Part] = field(default_factory=list)
    results: list[Node] = field(default_factory=list)
    preamble: list[Part] = field(default_factory=list)  # its tools and system prompt


@dataclass(eq=False, slots=True)
class Node:
    record: Json
    parent: Node | None
    call: TranscriptCall | None = None  # the call that this line is part of
    parts: list[Part] = field(default_factory=list)  # what it adds to the next window
    command: str | None = None  # a slash command whose text the next user line may be


class Tree:
    """The lines as `nodes`, in file order. A parent always comes before its children."""

    def __init__(self, records: Lines) -> None:
        self.nodes: list[Node] = []
        self.calls: list[TranscriptCall] = []
        self.starts_midway = False
        self.preamble_parts: set[Part] = set()  # of every preamble in the file
        self.stated_costs: tuple[int, Json] = 0, {}  # after how many calls, and by model
        self._by_uuid: dict[str, Node] = {}
        self._by_message: dict[str, TranscriptCall] = {}
        self._callers: dict[str | None, tuple[TranscriptCall, Part]] = {}
        self._queue: dict[str, object] = {}
        self._last_node: Node | None = None
        self._preamble: list[Part] = []
        self._preamble_by_shape: dict[str | None, list[Part]] = {}
        # Newer versions write queued text a second time, where it entered the window.
        self._queued_attachments = Counter(
            flatten(dig(record, "attachment", "prompt"))[0]
            for _, record in records
            if dig(record, "attachment", "type") == "queued_command"
        )
        for line, record in records:
            self._update_preamble(record)
            if record.get("type") == "queue-operation":
                self._apply_queue_operation(record)
            elif record.get("type") == "cost-state" and not record.get("hasUnknownModelCost"):
                self.stated_costs = len(self.calls), as_dict(record.get("modelUsage"))
            elif "uuid" in record or ("message" in record and "hash" not in record):
                self._add_node(line, record)

    def find(self, uuid: object) -> Node | None:
        return self._by_uuid.get(as_name(uuid) or "")

    def _update_preamble(self, record: Json) -> None:
        """Take the preamble from the request shape that a line gives or names, if there is one.

        A shape holds all that a snapshot of the prompt does, so a snapshot counts only without one.
        """
        parts, shape = lines.preamble_parts(record), as_name(record.get("shapeHash"))
        self.preamble_parts.update(parts)
        if parts and "shape" in record:
            self._preamble = self._preamble_by_shape[shape] = parts
        elif shape in self._preamble_by_shape and shape:
            self._preamble = self._preamble_by_shape[shape]
        elif parts and not self._preamble_by_shape:
            self._preamble = parts

    def _add_node(self, line: int, record: Json) -> None:
        uuid = as_name(record.get("uuid"))
        if uuid in self._by_uuid:
            return  # a resume can write the history again
        node = Node(record, self._parent(record))
        node.command = node.parent.command if node.parent else None
        match record.get("type"):
            case "assistant" if dig(record, "message", "model") != "<synthetic>":
                self._add_reply(line, node)
            case "user":
                self._add_user(node)
            case "attachment":
                node.parts = lines.attachment_parts(record)
        if uuid:
            self._by_uuid[uuid] = node
        self.nodes.append(node)
        self._last_node = node

    def _parent(self, record: Json) -> Node | None:
        """The line's parent; the line before, if the one that it names is not in the file."""
        uuid = as_name(first(record, "parentUuid", "logicalParentUuid"))
        if uuid is None and "parentUuid" in record and record.get("type") != "system":
            return None
        self.starts_midway |= uuid is not None and self._last_node is None
        return self._by_uuid.get(uuid or "", self._last_node)

    def _add_reply(self, line: int, node: Node) -> None:
        message = as_dict(node.record.get("message"))
        key = as_name(message.get("id") or node.record.get("requestId")) or f"line {line}"
        if key not in self._by_message:
            self.calls.append(TranscriptCall(len(self.calls) + 1, line, preamble=self._preamble))
            self._by_message[key] = self.calls[-1]
        node.call = call = self._by_message[key]
        node.command = None
        call.records.append(node.record)
        for part in parse_content(message.get("content"), "assistant"):
            if part.category == "tool_calls":
                if part.call_id and self._callers.get(part.call_id, (None,))[0] is call:
                    continue
                self._callers[part.call_id] = call, part
            call.output.append(part)

    def _add_user(self, node: Node) -> None:
        record, command = node.record, node.command
        if caller := self._callers.get(as_name(record.get("sourceToolUseID")) or ""):
            arguments = as_dict(from_json(caller[1].text))
            command = as_name(first(arguments, "skill", "command"))
        node.parts = lines.user_parts(record, command)
        node.command = lines.invoked_command(node.parts)
        results = (p for p in node.parts if p.category == "tool_results")
        if (result := next(results, None)) and (caller := self._callers.get(result.call_id)):
            caller[0].results.append(node)
        elif self._queue:
            self._queue.pop(flatten(dig(record, "message", "content"))[0], None)

    def _apply_queue_operation(self, record: Json) -> None:
        """Update the queue. Removed text gets a node: the agent saw it, and no line may hold it."""
        text, _ = flatten(record.get("content"))
        match record.get("operation"):
            case "enqueue":
                self._queue[text] = record.get("content")
            case "dequeue" if self._queue:
                del self._queue[next(iter(self._queue))]
            case "popAll":
                self._queue.clear()
            case "remove" if self._queue:
                text = text if text in self._queue else next(iter(self._queue))
                content = self._queue.pop(text)
                if self._queued_attachments[text]:
                    self._queued_attachments[text] -= 1
                else:
                    self.nodes.append(
                        Node(record, self._last_node, parts=lines.queued_parts(content))
                    )
