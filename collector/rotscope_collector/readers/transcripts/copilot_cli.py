"""GitHub Copilot CLI's `events.jsonl`: the events of a session and of its sub-agents."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator

from rotscope_analyzers.builder import run_id
from rotscope_analyzers.model import Part, Run, TurnInfo
from rotscope_collector.messages import parse_usage
from rotscope_collector.messages.attributes import workspace_attributes
from rotscope_collector.messages.parts import (
    as_injected,
    call_part,
    reasoning_part,
    result_parts,
    text_parts,
)
from rotscope_collector.messages.values import (
    Json,
    as_count,
    as_dict,
    as_dicts,
    as_flag,
    as_name,
    as_text,
    as_time,
    dig,
)
from rotscope_collector.readers.base import (
    Document,
    Lines,
    Reading,
    deduplicated_reading,
    unknown_type_warnings,
)
from rotscope_collector.readers.recorder import Recorder, is_preamble, side_run

_AGENT = "copilot-cli"
_OPENING_TYPES = ("session.start", "user.message", "assistant.message")
# Events of these families are read, or add nothing to the window.
_KNOWN_FAMILIES = ("session", "hook", "permission", "subagent", "skill", "mcp", "external_tool")
_KNOWN_TYPES = frozenset(
    {
        *_KNOWN_FAMILIES,
        *("user.message", "system.message", "system.notification", "abort", "assistant.message"),
        *("assistant.turn_start", "assistant.turn_end", "assistant.reasoning"),
        *("tool.execution_start", "tool.execution_complete", "tool.user_requested"),
        *("tool_search.activated", "human_response.recorded"),
    }
)
# The shell's number differs on every run.
_EXIT_CODE = re.compile(r"<(?:shellId: \S+ completed|exited) with exit code (-?\d{1,9})>\s*$")


def recognises(value: Json) -> bool:
    return value.get("type") in _OPENING_TYPES and isinstance(value.get("data"), dict)


def read(document: Document) -> Reading:
    sessions = document.split_joined_files(lambda event: event.get("type") == "session.start")
    runs = (run for lines in sessions for run in _runs(lines, document.name))
    return deduplicated_reading(
        runs, unknown_type_warnings(map(_type_of, document.objects), _KNOWN_TYPES)
    )


def _type_of(event: Json) -> str:
    kind = as_text(event.get("type"))
    family = kind.partition(".")[0]
    return family if family in _KNOWN_FAMILIES else kind


def _runs(lines: Lines, name: str) -> Iterator[Run]:
    readers: dict[str | None, _AgentReader] = defaultdict(_AgentReader)
    main = readers[None]
    for line, event in lines:
        data = as_dict(event.get("data"))
        agent = as_name(event.get("agentId") or data.get("parentToolCallId"))
        if agent not in readers:
            readers[agent].parent_turn = len(main.recorder.turns) or None
        readers[agent].read_event(event, data, line)
    header = as_dict(lines[0][1].get("data"))
    session = as_name(header.get("sessionId"))
    main_id = run_id(_AGENT, session or main.recorder.id_from_first_turn(name))
    for agent, reader in readers.items():
        run = reader.recorder.build(
            run_id(main_id, agent) if agent else main_id,
            kind="subagent" if agent else "main",
            conversation_id=session,
            parent_id=main_id if agent else None,
            parent_turn=reader.parent_turn,
            agent=_AGENT,
            agent_version=as_name(header.get("copilotVersion")),
            attributes=workspace_attributes(
                dig(header, "context", "cwd"), dig(header, "context", "branch")
            ),
            warnings=tuple(reader.recorder.shrinkage_warnings()),
        )
        yield run
        yield from (side_run(run, *summary) for summary in reader.summaries)


class _AgentReader:
    def __init__(self) -> None:
        self.recorder = Recorder()
        self.parent_turn: int | None = None
        self.summaries: list[tuple[TurnInfo, list[Part]]] = []  # the calls that wrote a summary
        self._model: str | None = None
        self._next_usage: Json = {}  # of the reply that comes next
        self._reply_parts: list[Part] = []
        self._system: list[Part] = []

    def read_event(self, event: Json, data: Json, line: int) -> None:
        recorder = self.recorder
        model = data.get("newModel") or data.get("selectedModel")
        self._model = as_name(model) or self._model
        match event.get("type"):
            case "system.message":
                old, self._system = self._system, text_parts(data.get("content"), "system")
                rest = [block.part for block in recorder.window if block.part not in old]
                recorder.sync([*self._system, *rest])
            case "user.message":
                said = text_parts(data.get("content"), "user")
                by_person = not recorder.turns or data.get("source") in (None, "user")
                recorder.add(said if by_person else as_injected(said))
            case "system.notification":
                recorder.add(as_injected(text_parts(data.get("content"), "user")))
            case "skill.invoked":
                recorder.add(
                    [Part("skills", as_text(data.get("content")), as_name(data.get("name")))]
                )
            case "session.usage_record":
                self._next_usage = as_dict(data.get("usage"))
            case "assistant.message":
                self._read_reply(event, data, line)
            case "tool.execution_complete":
                recorder.add(_result(data))
            case "session.compaction_complete" if as_flag(data.get("success")):
                self._compact(event, data, line)
            case "session.context_cleared":
                recorder.compact(is_preamble)

    def _read_reply(self, event: Json, data: Json, line: int) -> None:
        thought = data.get("reasoningText")
        self._reply_parts += [reasoning_part(thought)] if thought else []
        self._reply_parts += text_parts(data.get("content"), "assistant")
        for request in as_dicts(data.get("toolRequests")):
            self._reply_parts.append(
                call_part(*map(request.get, ("name", "arguments", "toolCallId")))
            )
        if (as_count(data.get("chunkIndex")) or 0) + 1 >= (as_count(data.get("chunkCount")) or 0):
            self.recorder.record_turn(
                self._reply_parts, self._turn_info(event, data | self._next_usage, line)
            )
            self._reply_parts, self._next_usage = [], {}

    def _compact(self, event: Json, data: Json, line: int) -> None:
        text = as_text(data.get("summaryContent"))
        info = self._turn_info(event, as_dict(data.get("compactionTokensUsed")), line)
        if info.usage.input_tokens:
            self.summaries.append((info, text_parts(text, "assistant")))
        self.recorder.compact(is_preamble)
        self.recorder.add([Part("summary", text, hidden=not text)])

    def _turn_info(self, event: Json, details: Json, line: int) -> TurnInfo:
        # Its `cost` counts premium requests, not dollars.
        usage = parse_usage({key: n for key, n in details.items() if key.endswith("Tokens")})
        return TurnInfo(
            usage,
            as_name(details.get("model")) or self._model,
            None if details.get("isByok") else "github-copilot",
            as_time(event.get("timestamp")),
            window_limit=as_count(details.get("maxPromptTokens")),
            locator=f"line {line}",
            message_id=as_name(details.get("messageId") or event.get("id")),
        )


def _result(data: Json) -> list[Part]:
    text = as_text(dig(data, "result", "content") or dig(data, "error", "message"))
    failed = as_flag(data.get("success")) is False
    if code := _EXIT_CODE.search(text, max(len(text) - 200, 0)):
        text, failed = f"{text[: code.start()]}Exit code: {code[1]}", int(code[1]) != 0
    return result_parts(text, data.get("toolCallId"), is_error=failed)
