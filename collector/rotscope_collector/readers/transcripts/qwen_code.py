"""Qwen Code's chats: a tree of lines like Claude Code's, with messages in Gemini's shape."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from msgspec.structs import replace

from rotscope_analyzers.builder import RunBuilder, run_id
from rotscope_analyzers.model import Part, Run, TurnInfo
from rotscope_collector.messages import parse_content, parse_messages, parse_usage
from rotscope_collector.messages.attributes import workspace_attributes
from rotscope_collector.messages.parts import as_injected, text_parts
from rotscope_collector.messages.shell_results import gemini_result
from rotscope_collector.messages.values import (
    Json,
    as_count,
    as_dict,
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
from rotscope_collector.readers.entry_tree import TreeEntry, replay

_AGENT = "qwen-code"
_TYPES = ("user", "assistant", "tool_result", "system")
_INJECTED_SUBTYPES = ("notification", "cron")


def recognises(value: Json) -> bool:
    has_body = "systemPayload" in value or "parts" in as_dict(value.get("message"))
    return has_body and "uuid" in value and value.get("type") in _TYPES


def read(document: Document) -> Reading:
    threads: dict[tuple[str | None, str | None], Lines] = defaultdict(list)
    for line, record in document.numbered_objects():
        threads[as_name(record.get("sessionId")), as_name(record.get("agentId"))].append(
            (line, record)
        )
    runs = (run for key, lines in threads.items() for run in _runs(*key, lines))
    return deduplicated_reading(
        runs, unknown_type_warnings((r.get("type") for r in document.objects), _TYPES)
    )


def _runs(session: str | None, agent: str | None, lines: Lines) -> Iterator[Run]:
    entries: dict[str, TreeEntry] = {}
    for line, record in lines:
        last = next(reversed(entries.values()), None)
        parent = as_name(record.get("parentUuid"))
        fresh = TreeEntry(entries.get(parent, last) if parent else None)
        # The pieces of one message share its id.
        _fill_entry(
            entries.setdefault(as_name(record.get("uuid")) or f"line {line}", fresh), record, line
        )
    recorder, main_id = replay(entries.values()), run_id(_AGENT, session)
    origin = as_name(dig(lines[0][1], "forkedFrom", "sessionId"))
    run = recorder.build(
        run_id(main_id, agent) if agent else main_id,
        kind="subagent" if agent else "main",
        conversation_id=session,
        parent_id=main_id if agent else None,
        agent=_AGENT,
        agent_version=as_name(lines[0][1].get("version")),
        attributes=workspace_attributes(lines[0][1].get("cwd"), lines[0][1].get("gitBranch")),
        forked_from=run_id(_AGENT, origin) if origin else None,
        warnings=tuple(recorder.shrinkage_warnings()),
    )
    yield run
    yield from _child_runs(run, lines)


def _fill_entry(entry: TreeEntry, record: Json, line: int) -> None:
    content = dig(record, "message", "parts")
    match record.get("type"):
        case "assistant":
            entry.parts += parse_content(content, "assistant")
            known = entry.call or TurnInfo(
                started_at=as_time(record.get("timestamp")),
                locator=f"line {line}",
                message_id=as_name(record.get("uuid")),
            )
            usage = parse_usage(record.get("usageMetadata"))
            entry.call = replace(
                known,
                usage=usage if usage.input_tokens else known.usage,
                model=as_name(record.get("model")) or known.model,
                window_limit=as_count(record.get("contextWindowSize")) or known.window_limit,
            )
        case "user" | "tool_result":
            parts = list(map(gemini_result, parse_content(content, "user")))
            by_person = record["type"] == "user" and record.get("subtype") not in _INJECTED_SUBTYPES
            entry.parts += parts if by_person else as_injected(parts)
        case "system" if history := parse_messages(
            dig(record, "systemPayload", "compressedHistory")
        ):
            entry.parts = [Part("summary", history[0].text), *map(gemini_result, history[1:])]
            entry.compacts = True


def _child_runs(parent: Run, lines: Lines) -> Iterator[Run]:
    """Sub-agents and summarisers, whose calls the file holds only as copies of their telemetry."""
    in_chat = {turn.info.usage.input_tokens for turn in parent.turns}
    builders: dict[str, RunBuilder] = defaultdict(RunBuilder)
    for line, record in lines:
        event = as_dict(dig(record, "systemPayload", "uiEvent"))
        usage = parse_usage({key: n for key, n in event.items() if key.endswith("_token_count")})
        if usage.input_tokens and ("subagent_name" in event or usage.input_tokens not in in_chat):
            prompt = as_text(event.get("prompt_id"))  # a sub-agent's is <session>#<agent>#<round>
            info = TurnInfo(
                usage,
                as_name(event.get("model")),
                started_at=as_time(record.get("timestamp")),
                locator=f"line {line}",
                message_id=as_name(record.get("uuid")),
            )
            builder = builders[prompt.rpartition("#")[0] or f"line {line}"]
            builder.record_turn(text_parts(event.get("response_text"), "assistant"), info)
    for name, builder in builders.items():
        yield builder.build(
            run_id(parent.id, name),
            kind="subagent" if "#" in name else "side",
            conversation_id=parent.conversation_id,
            parent_id=parent.id,
            agent=_AGENT,
            agent_version=parent.agent_version,
            attributes=parent.attributes,
            missing_history=True,
        )
