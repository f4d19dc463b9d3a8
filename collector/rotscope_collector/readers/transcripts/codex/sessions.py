"""A rollout file: the lines of each session in it, in the order that the replay needs."""

from __future__ import annotations

from collections.abc import Iterator

from rotscope_collector.messages import parse_message
from rotscope_collector.messages.parser import is_output
from rotscope_collector.messages.values import Json, as_dict, as_name, dig
from rotscope_collector.readers.base import (
    Document,
    Lines,
    Reading,
    deduplicated_reading,
    unknown_type_warnings,
)
from rotscope_collector.readers.transcripts.codex.rollout import Rollout, parent_of

_LINE_TYPES = ("session_meta", "turn_context", "response_item", "event_msg", "compacted")
# The types of lines and of events that are read, or that repeat or add nothing to the window.
_KNOWN_TYPES = frozenset(
    """session_meta turn_context response_item compacted world_state token_usage_record
    inter_agent_communication_metadata token_count user_message item_completed thread_rolled_back
    task_started task_complete turn_aborted agent_message agent_reasoning error context_compacted
    agent_reasoning_raw_content mcp_tool_call_end patch_apply_end web_search_end exec_command_end
    image_generation_end view_image_tool_call thread_settings_applied thread_goal_updated
    thread_name_updated sub_agent_activity entered_review_mode exited_review_mode undo_completed
    collab_agent_spawn_end collab_waiting_end collab_close_end collab_agent_interaction_end
    guardian_assessment dynamic_tool_call_request dynamic_tool_call_response""".split()  # noqa: SIM905
)


def recognises(value: Json) -> bool:
    return value.get("type") in _LINE_TYPES and isinstance(value.get("payload"), dict)


def read(document: Document) -> Reading:
    runs = (Rollout(list(_usage_after_replies(lines))).finish() for lines in _sessions(document))
    return deduplicated_reading(
        runs, unknown_type_warnings(map(_type_of, document.objects), _KNOWN_TYPES)
    )


def _type_of(record: Json) -> object:
    is_event = record.get("type") == "event_msg"
    return dig(record, "payload", "type") if is_event else record.get("type")


def _sessions(document: Document) -> list[Lines]:
    """The lines of each session, since files may have been joined.

    A resume repeats its own header and a fork its parent's, so neither starts a session.
    """
    sessions: list[Lines] = [[]]
    ids: set[str | None] = set()
    for line, record in document.numbered_objects():
        if record.get("type") == "session_meta":
            meta = as_dict(record.get("payload"))
            if ids and as_name(meta.get("id")) not in ids:
                sessions.append([])
                ids = set()
            ids |= {as_name(meta.get("id")), as_name(meta.get("forked_from_id")), parent_of(meta)}
        sessions[-1].append((line, record))
    return sessions


def _usage_after_replies(lines: Lines) -> Iterator[tuple[int, Json]]:
    """The lines, with each usage event moved below its call's items if it was written above."""
    delayed: Lines = []
    usage_is_first = None
    for line, record in lines:
        payload = as_dict(record.get("payload"))
        is_usage = bool(dig(payload, "info", "last_token_usage"))
        if usage_is_first is None and (is_usage or _is_reply(record)):
            usage_is_first = is_usage
        if is_usage or payload.get("role") == "user" or record.get("type") == "compacted":
            yield from delayed
            delayed = []
        if is_usage and usage_is_first:
            delayed = [(line, record)]
        else:
            yield line, record
    yield from delayed


def _is_reply(record: Json) -> bool:
    is_item = record.get("type") == "response_item"
    return is_item and any(map(is_output, parse_message(record.get("payload"))))
