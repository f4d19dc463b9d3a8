"""A transcript file: the main conversation, a sub-agent's, or in old versions both."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable

from msgspec.structs import replace

from rotscope_analyzers.builder import run_id
from rotscope_analyzers.model import Run
from rotscope_collector.messages.attributes import workspace_attributes
from rotscope_collector.messages.parts import as_injected
from rotscope_collector.messages.values import Json, as_dict, as_flag, as_name, dig, first
from rotscope_collector.readers.base import (
    Document,
    Lines,
    Reading,
    deduplicated_reading,
    unknown_type_warnings,
)
from rotscope_collector.readers.recorder import MISSING_HISTORY
from rotscope_collector.readers.transcripts.claude_code.replay import replay
from rotscope_collector.readers.transcripts.claude_code.tree import Tree

_AGENT = "claude-code"
_SHARED_WITH_PARENT = ("sessionId", "version", "timestamp", "cwd", "gitBranch")
_LINE_TYPES = ("user", "assistant", "system", "attachment", "progress")
# Calls that the program makes for itself are filed like sub-agents, under such ids.
_SIDE_CALL_PREFIXES = ("acompact", "aprompt_suggestion", "aside_question")
# The other types of lines that are read, or that add nothing to the window.
_OTHER_TYPES = frozenset(
    """queue-operation cost-state api-request-shape api-request api-request-blob api-request-route
    call-started tools-used atis-latch file-history-snapshot summary last-prompt ai-title
    custom-title tag mode permission-mode pr-link agent-name agent-color agent-setting frame-link
    started result relocated worktree-state bridge-session attribution-snapshot stream_event
    rate_limit_event""".split()  # noqa: SIM905
)
_READ_FROM_PARENT_WARNING = (
    "This sub-agent was read from its parent's file, which lacks its replies in words and its "
    "last call. Give its own file too, if there is one."
)


def recognises(value: Json) -> bool:
    """True for a transcript's line, or one of `claude -p --output-format stream-json` (no tree)."""
    is_line = value.get("type") in _LINE_TYPES
    if is_line and ("parentUuid" in value or "isSidechain" in value):
        return True
    return is_line and dig(value, "message", "role") == value["type"]


def read(document: Document) -> Reading:
    runs = []
    for session in _sessions(document):
        threads = _lines_by_agent(session)
        main = _run(None, threads.pop(None, []))
        runs += [main] if main else []
        for agent, lines in threads.items():
            if run := _run(agent, lines):
                runs.append(_with_parent(run, main, lines) if main else run)
        for agent, lines in _lines_from_progress(session).items():
            if agent not in threads and (run := _run(agent, lines)):
                run = replace(run, warnings=(*run.warnings, _READ_FROM_PARENT_WARNING))
                runs.append(_with_parent(run, main, lines) if main else run)
    types = (record.get("type") for record in document.objects)
    return deduplicated_reading(runs, unknown_type_warnings(types, _OTHER_TYPES.union(_LINE_TYPES)))


def _sessions(document: Document) -> Iterable[Lines]:
    """The lines of each joined session. A new id whose parent line is known continues that one."""
    sessions: list[Lines] = [[]]
    by_id: dict[str, Lines] = {}
    by_uuid: dict[str | None, Lines] = {}
    current = sessions[0]
    for line, record in document.numbered_objects():
        session, uuid = (
            as_name(first(record, "sessionId", "session_id")),
            as_name(record.get("uuid")),
        )
        if session and uuid and session not in by_id:
            parent = as_name(first(record, "parentUuid", "logicalParentUuid"))
            if by_id and parent not in by_uuid:
                sessions.append([])
            by_id[session] = by_uuid.get(parent, sessions[-1])
        current = by_id.get(session or "", current)
        current.append((line, record))
        if uuid:
            by_uuid[uuid] = current
    return sessions


def _lines_by_agent(session: Lines) -> dict[str | None, Lines]:
    """The lines of each sub-agent by its id, and those of the main conversation under None."""
    threads: dict[str | None, Lines] = defaultdict(list)
    agent_of: dict[str | None, str] = {}
    for line, record in session:
        agent = as_name(record.get("parent_tool_use_id"))
        if as_flag(record.get("isSidechain")):
            uuid = as_name(record.get("uuid")) or "unnamed"
            inherited = agent_of.get(as_name(record.get("parentUuid")), uuid)
            agent = agent_of[uuid] = as_name(record.get("agentId")) or inherited
        elif "uuid" not in record and "shapeHash" in record:
            agent = as_name(record.get("agentId"))
        threads[agent].append((line, record))
    return threads


def _lines_from_progress(session: Lines) -> dict[str, Lines]:
    """The lines of each sub-agent that older versions copy into the parent's progress lines."""
    threads: dict[str, Lines] = defaultdict(list)
    for line, record in session:
        inner = as_dict(dig(record, "data", "message"))
        agent = as_name(dig(record, "data", "agentId") or record.get("parentToolUseID"))
        if record.get("type") == "progress" and agent and "message" in inner:
            envelope = {key: record.get(key) for key in _SHARED_WITH_PARENT}
            threads[agent].append((line, envelope | inner))
    return threads


def _run(agent: str | None, lines: Lines) -> Run | None:
    tree = Tree(lines)
    if not tree.calls:
        return None
    is_side = agent is not None and agent.startswith(_SIDE_CALL_PREFIXES)
    if is_side:
        for node in tree.nodes:
            node.parts = as_injected(node.parts)
    recorder = replay(tree)
    # A file can open with a line of the session that handed over to it, so ask the first call.
    opening = tree.calls[0].records[0]
    session = as_name(first(opening, "sessionId", "session_id"))
    session_run = run_id(_AGENT, session or as_name(dig(opening, "message", "id")) or opening)
    origin = as_name(dig(opening, "forkedFrom", "sessionId") or opening.get("requestSessionId"))
    first_window = [block.part.category for _, block in recorder.turns[0].added]
    midway = is_side or (tree.starts_midway and "summary" not in first_window)
    return recorder.build(
        session_run if agent is None else run_id(session_run, agent),
        kind="side" if is_side else "main" if agent is None else "subagent",
        conversation_id=session,
        parent_id=None if agent is None else session_run,
        agent=_AGENT,
        agent_version=as_name(opening.get("version")),
        attributes=workspace_attributes(opening.get("cwd"), opening.get("gitBranch")),
        missing_history=midway,
        forked_from=run_id(_AGENT, origin) if origin and origin != session and not agent else None,
        warnings=(*([MISSING_HISTORY] if midway else []), *recorder.shrinkage_warnings()),
    )


def _with_parent(run: Run, parent: Run, lines: Lines) -> Run:
    """The sub-agent's run, as a child of the parent's last call above its first line."""
    start = lines[0][0]
    above = (t.number for t in parent.turns if int(t.info.locator.removeprefix("line ")) < start)
    return replace(run, parent_id=parent.id, parent_turn=max(above, default=None))
