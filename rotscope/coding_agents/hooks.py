"""Answer a hook of Claude Code, Codex or Gemini CLI."""

from __future__ import annotations

import json
import sys
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from rotscope import cache
from rotscope.coding_agents.hook_log import log_error
from rotscope.coding_agents.snapshot import LatestEvent, Note, snapshot_of

_AFTER_TOOL = ("PostToolBatch", "PostToolUse", "PostToolUseFailure", "AfterTool")
_STOP = ("Stop", "SubagentStop", "AfterAgent")


class Event(Struct):
    """What a coding agent gives a hook on standard input."""

    hook_event_name: str
    transcript_path: str | None = None
    session_id: str | None = None
    agent_id: str | None = None
    agent_transcript_path: str | None = None
    stop_hook_active: bool | None = None
    source: Any = None
    tool_name: str | None = None
    tool_use_id: str | None = None
    tool_response: Any = None
    error: Any = None


def answer_standard_input() -> None:
    """Read a hook's event, and print the answer.

    It never raises: a hook that fails would disturb the agent at every step.
    """
    try:
        # A result that was cut between two surrogates is not valid Unicode.
        given = json.dumps(json.loads(sys.stdin.buffer.read()), ensure_ascii=False)
        if text := _answer(msgspec.json.decode(given.encode("utf-8", "replace"), type=Event)):
            sys.stdout.buffer.write(text.encode("utf-8", "replace") + b"\n")
            sys.stdout.flush()
    except Exception as error:
        log_error(f"{type(error).__name__}: {error}")


def _answer(event: Event) -> str:
    """What to print; "" to let the agent go on."""
    name = event.hook_event_name
    is_after_compaction = name == "SessionStart" and event.source == "compact"
    is_stop = name in _STOP and not event.stop_hook_active
    is_wanted = is_stop or is_after_compaction or name in (*_AFTER_TOOL, "PreCompact")
    if not is_wanted or (log := _log_of(event)) is None:
        return ""
    snapshot = snapshot_of(log, newest=_newest(event, is_after_compaction))
    if name == "PreCompact":  # only Claude Code adds what is printed to the instructions
        return snapshot.to_keep if snapshot.agent == "claude-code" else ""
    if is_stop:
        reason = _claim_note(log, snapshot.false_claims)
        return reason and json.dumps({"decision": "block", "reason": reason})
    notes = [
        _claim_note(log, [snapshot.lost_rules] if snapshot.lost_rules else []),
        "" if is_after_compaction else _claim_note(log, snapshot.loops),
    ]
    context = "\n".join(filter(None, notes))
    output = {"hookEventName": name, "additionalContext": context}
    return context and json.dumps({"hookSpecificOutput": output})


def _log_of(event: Event) -> Path | None:
    """The log of the event's conversation; None for a sub-agent that has none yet.

    In a sub-agent, Claude Code names the parent's log, and the sub-agent's lies beside it.
    """
    if not (named := event.agent_transcript_path or event.transcript_path):
        raise ValueError(f"{event.hook_event_name} came with no transcript_path")
    log = Path(named).expanduser()
    if event.agent_id and log.stem == event.session_id:
        own = log.with_suffix("") / "subagents" / f"agent-{Path(event.agent_id).name}.jsonl"
        return own if own.is_file() else None
    return log


def _newest(event: Event, compacted: bool) -> LatestEvent:
    if event.hook_event_name not in _AFTER_TOOL or not event.tool_name:
        return LatestEvent(compacted=compacted)
    response, failure = event.tool_response, event.error
    if isinstance(response, dict):
        failure = failure or response.get("error")
        response = response.get("llmContent", response.get("stdout", response))
    result = response or failure or ""
    return LatestEvent(
        tool=event.tool_name,
        call_id=event.tool_use_id,
        result=result if isinstance(result, str) else json.dumps(result, ensure_ascii=False),
        is_error=True if failure else None,
    )


def _claim_note(log: Path, notes: list[Note]) -> str:
    """The first note's text, or "" if any was given before. All are then marked as given.

    The notes describe one problem.
    """
    is_new = [cache.CacheEntry("given", (log.absolute(), note.key)).claim() for note in notes]
    return notes[0].text if notes and all(is_new) else ""
