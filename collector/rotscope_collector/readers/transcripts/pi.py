"""The session files of the pi coding agent: a header, then entries that form a tree."""

from __future__ import annotations

from pathlib import PureWindowsPath

from rotscope_analyzers.builder import run_id
from rotscope_analyzers.model import Part, Run, TurnInfo
from rotscope_collector.messages import parse_content, parse_usage
from rotscope_collector.messages.attributes import workspace_attributes
from rotscope_collector.messages.parts import as_injected, call_part, result_parts
from rotscope_collector.messages.values import (
    Json,
    as_count,
    as_dict,
    as_dicts,
    as_name,
    as_text,
    as_time,
    first,
)
from rotscope_collector.readers.base import (
    Document,
    Lines,
    Reading,
    deduplicated_reading,
    unknown_type_warnings,
)
from rotscope_collector.readers.entry_tree import TreeEntry, replay

_AGENT = "pi"
_KNOWN_TYPES = frozenset(
    {
        *("session", "message", "compaction", "branch_summary", "custom_message"),
        *("model_change", "thinking_level_change", "custom", "label", "session_info"),
    }
)


def recognises(value: Json) -> bool:
    is_header = value.get("type") == "session" and {"id", "cwd"} <= value.keys()
    message = as_dict(value.get("message"))
    return is_header or (value.get("type") == "message" and {"api", "stopReason"} <= message.keys())


def read(document: Document) -> Reading:
    types = (record.get("type") for record in document.objects)
    runs = (_run(lines, document.name) for lines in document.split_joined_files(_is_header))
    return deduplicated_reading(runs, unknown_type_warnings(types, _KNOWN_TYPES))


def _is_header(record: Json) -> bool:
    return record.get("type") == "session"


def _run(lines: Lines, name: str) -> Run:
    entries: list[TreeEntry] = []
    by_id: dict[str | None, TreeEntry] = {}
    for line, record in lines:
        last = entries[-1] if entries else None
        is_root = record.get("parentId", "") is None  # the first format has no ids, nor branches
        entry = TreeEntry(
            None if is_root else by_id.get(as_name(record.get("parentId")) or "", last)
        )
        _fill_entry(entry, record, line)
        if entry.compacts:
            index = as_count(record.get("firstKeptEntryIndex"))
            numbered = entries[index] if index is not None and index < len(entries) else None
            entry.first_kept = by_id.get(as_name(record.get("firstKeptEntryId")) or "", numbered)
        entries.append(entry)
        by_id[as_name(record.get("id"))] = entry
    recorder = replay(entries)
    header = lines[0][1] if _is_header(lines[0][1]) else {}
    session = as_name(header.get("id"))
    # A session's file is named <time>_<id>.jsonl.
    origin = PureWindowsPath(as_text(first(header, "parentSession", "branchedFrom"))).stem
    return recorder.build(
        run_id(_AGENT, session or recorder.id_from_first_turn(name)),
        conversation_id=session,
        agent=_AGENT,
        attributes=workspace_attributes(header.get("cwd")),
        forked_from=run_id(_AGENT, origin.rpartition("_")[2]) if origin else None,
        warnings=tuple(recorder.shrinkage_warnings()),
    )


def _fill_entry(entry: TreeEntry, record: Json, line: int) -> None:
    message = as_dict(record.get("message")) or record
    match message.get("role") or record.get("type"):
        case "user":
            entry.parts = parse_content(message.get("content"), "user")
        case "assistant":
            entry.parts = [
                part for block in as_dicts(message.get("content")) for part in _output(block)
            ]
            entry.call = _turn_info(message, line, bool(entry.parts))
        case "toolResult":
            entry.parts = result_parts(
                *(message.get(key) for key in ("content", "toolCallId", "toolName", "isError"))
            )
        case "bashExecution" if not message.get("excludeFromContext"):  # a command of the user's
            text = f"$ {as_text(message.get('command'))}\n{as_text(message.get('output'))}"
            entry.parts = [Part("user", text, injected=True)]
        case "custom_message" | "custom" | "hookMessage":
            entry.parts = as_injected(parse_content(message.get("content"), "user"))
        case "compaction" | "branch_summary" as kind:
            entry.parts = [Part("summary", as_text(record.get("summary")))]
            entry.compacts = kind == "compaction"


def _output(block: Json) -> list[Part]:
    if block.get("type") == "toolCall":
        return [call_part(block.get("name"), block.get("arguments"), block.get("id"))]
    return parse_content(block, "assistant")


def _turn_info(message: Json, line: int, has_output: bool) -> TurnInfo | None:
    """The call's details; None if the user stopped it before it had any usage or output."""
    usage, reason = parse_usage(message.get("usage")), message.get("stopReason")
    if reason == "aborted" and not (usage.input_tokens or has_output):
        return None
    return TurnInfo(
        usage,
        as_name(message.get("model")),
        as_name(message.get("provider")),
        as_time(message.get("timestamp")),
        error=as_name(message.get("errorMessage")) or "error" if reason == "error" else None,
        locator=f"line {line}",
        message_id=as_name(first(message, "responseId", "timestamp")),
    )
