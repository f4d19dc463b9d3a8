"""What `opencode export` writes: a session, and its messages with their parts."""

from __future__ import annotations

from collections.abc import Iterator

from msgspec.structs import replace

from rotscope_analyzers.builder import run_id
from rotscope_analyzers.model import Part, Run, TurnInfo
from rotscope_collector.messages import parse_usage
from rotscope_collector.messages.attributes import workspace_attributes
from rotscope_collector.messages.parts import (
    as_injected,
    call_part,
    media_part,
    reasoning_part,
    result_parts,
    text_parts,
)
from rotscope_collector.messages.values import (
    Json,
    as_count,
    as_dict,
    as_dicts,
    as_dollars,
    as_name,
    as_text,
    as_time,
    dig,
    first,
)
from rotscope_collector.readers.base import (
    Document,
    Reading,
    deduplicated_reading,
    unknown_type_warnings,
)
from rotscope_collector.readers.recorder import Recorder, side_run

_AGENT = "opencode"
_KNOWN_TYPES = frozenset(
    {
        *("user", "assistant"),
        *("text", "reasoning", "tool", "file", "step-start", "step-finish"),
        *("compaction", "subtask", "agent", "patch", "snapshot", "retry"),
    }
)


def recognises(value: Json) -> bool:
    return any(
        "role" in as_dict(m.get("info")) and "parts" in m
        for m in as_dicts(value.get("messages"))[:1]
    )


def read(document: Document) -> Reading:
    exports = list(filter(recognises, document.objects))
    messages = [message for export in exports for message in as_dicts(export["messages"])]
    types = [part.get("type") for message in messages for part in as_dicts(message.get("parts"))]
    types += (dig(message, "info", "role") for message in messages)
    runs = (run for export in exports for run in _SessionReader(export).runs(document.name))
    return deduplicated_reading(runs, unknown_type_warnings(types, _KNOWN_TYPES))


class _SessionReader:
    def __init__(self, export: Json) -> None:
        self._session = as_dict(export.get("info"))
        self._recorder = Recorder()
        self._summaries: list[tuple[TurnInfo, list[Part]]] = []
        self._pruned_at: dict[str | None, float] = {}  # when a call's result was cleared
        self._first_block_ids: dict[str | None, int] = {}  # by message
        self._kept_from: str | None = None  # the first message that the next summary leaves
        for number, message in enumerate(as_dicts(export["messages"]), 1):
            meta, parts = as_dict(message.get("info")), as_dicts(message.get("parts"))
            window = self._recorder.window
            self._first_block_ids[as_name(meta.get("id"))] = max(
                (b.id + 1 for b in window[-1:]), default=0
            )
            if meta.get("role") != "assistant":
                self._read_prompt(parts)
                continue
            for call_parts in _split_by_call(parts):
                self._read_call(call_parts, meta, f"message {number}")

    def runs(self, name: str) -> Iterator[Run]:
        session, parent = (as_name(self._session.get(key)) for key in ("id", "parentID"))
        run = self._recorder.build(
            run_id(_AGENT, session or self._recorder.id_from_first_turn(name)),
            kind="subagent" if parent else "main",
            conversation_id=session,
            parent_id=run_id(_AGENT, parent) if parent else None,
            agent=_AGENT,
            agent_version=as_name(self._session.get("version")),
            attributes=workspace_attributes(self._session.get("directory")),
            warnings=tuple(self._recorder.shrinkage_warnings()),
        )
        yield run
        yield from (side_run(run, *summary) for summary in self._summaries)

    def _read_prompt(self, parts: list[Json]) -> None:
        for part in parts:
            if part.get("type") == "text" and not part.get("ignored"):
                said = text_parts(part.get("text"), "user")
                self._recorder.add(as_injected(said) if part.get("synthetic") else said)
            elif part.get("type") == "compaction":
                self._kept_from = as_name(part.get("tail_start_id"))
            elif (mime := as_text(part.get("mime"))).startswith(("image/", "application/pdf")):
                self._recorder.add([media_part("file", mime)])  # a text file follows as text

    def _read_call(self, parts: list[Json], meta: Json, locator: str) -> None:
        recorder, info = self._recorder, _turn_info(meta, parts[-1] if parts else {}, locator)
        output = [each for part in parts for each in _output(part)]
        if meta.get("summary") is True:
            self._read_summary(info, output)
            return
        if not (info.usage.input_tokens or info.error or meta.get("finish")):
            recorder.add(output)  # still being written, or stopped by the user
            return
        if due := {id for id, time in self._pruned_at.items() if time <= (info.started_at or 0)}:
            recorder.clear_results(due)
            self._pruned_at = {id: t for id, t in self._pruned_at.items() if id not in due}
        ids = [part.call_id for part in output if part.call_id]
        if len(set(ids)) < len(ids):  # redacted
            output = [replace(part, call_id=None) for part in output]
        calls = [
            b.part
            for b in recorder.record_turn(output, info).output
            if b.part.category == "tool_calls"
        ]
        states = (as_dict(part.get("state")) for part in parts if part.get("type") == "tool")
        for call, state in zip(calls, states, strict=True):
            recorder.add(_result(call, state))
            if time := as_time(dig(state, "time", "compacted")):
                self._pruned_at[call.call_id] = time

    def _read_summary(self, info: TurnInfo, output: list[Part]) -> None:
        self._summaries.append((info, output))
        text = "\n".join(part.text for part in output if part.category == "assistant")
        if text and not info.error:
            start = self._first_block_ids.get(self._kept_from or "")
            self._recorder.compact(lambda block: start is not None and block.id >= start)
            self._recorder.add([Part("summary", text)])


def _split_by_call(parts: list[Json]) -> list[list[Json]]:
    """The parts of each call. Older versions put a whole tool loop in one message."""
    ends = [at + 1 for at, part in enumerate(parts) if part.get("type") == "step-finish"]
    if len(ends) < 2:
        return [parts]
    return [parts[start:end] for start, end in zip([0, *ends], ends, strict=False)]


def _turn_info(meta: Json, last_part: Json, locator: str) -> TurnInfo:
    counted = last_part if "tokens" in last_part else meta
    error = as_dict(meta.get("error"))
    failed = error and error.get("name") != "MessageAbortedError"
    created = dig(meta, "time", "created")
    return TurnInfo(
        replace(parse_usage(counted.get("tokens")), cost_usd=as_dollars(counted.get("cost"))),
        as_name(meta.get("modelID")),
        as_name(meta.get("providerID")),
        as_time(created),
        error=as_name(dig(error, "data", "message") or error.get("name")) if failed else None,
        locator=locator,
        message_id=as_name(created),  # a fork gives its copies new ids
    )


def _output(part: Json) -> list[Part]:
    match part.get("type"):
        case "text":
            return text_parts(part.get("text"), "assistant")
        case "reasoning":
            return [reasoning_part(part.get("text"))]
        case "tool":
            return [call_part(part.get("tool"), dig(part, "state", "input"), part.get("callID"))]
    return []


def _result(call: Part, state: Json) -> list[Part]:
    if state.get("status") not in ("completed", "error"):
        return []
    failed = state["status"] == "error" or bool(as_count(dig(state, "metadata", "exit")))
    return result_parts(first(state, "output", "error"), call.call_id, call.name, failed)
