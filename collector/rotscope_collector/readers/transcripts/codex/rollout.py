"""One session of Codex: the history as Responses items, with usage in events between them."""

from __future__ import annotations

from dataclasses import dataclass, field

from msgspec.structs import replace

from rotscope_analyzers.builder import run_id
from rotscope_analyzers.model import Part, Run, TurnInfo, Usage
from rotscope_collector.messages import parse_message, parse_tools, parse_usage
from rotscope_collector.messages.attributes import workspace_attributes
from rotscope_collector.messages.parser import is_output
from rotscope_collector.messages.parts import as_injected, flatten, text_parts
from rotscope_collector.messages.shell_results import codex_result
from rotscope_collector.messages.usage import minus, priced_tier
from rotscope_collector.messages.values import (
    Json,
    as_count,
    as_dict,
    as_dicts,
    as_name,
    as_text,
    as_time,
    dig,
)
from rotscope_collector.readers.base import Lines
from rotscope_collector.readers.recorder import MISSING_HISTORY, Recorder, kept_as_evidence
from rotscope_collector.readers.transcripts.codex import code_mode

_AGENT = "codex"


@dataclass
class _PendingReply:
    line: int
    time: float | None
    output: list[Part] = field(default_factory=list)
    next_input: list[Part] = field(default_factory=list)  # results and messages, for the next call


def parent_of(meta: Json) -> str | None:
    spawn = dig(meta, "source", "subagent", "thread_spawn", "parent_thread_id")
    return as_name(spawn or meta.get("parent_thread_id"))


class Rollout:
    """Builds a session's run. A call's usage comes after its results, so replies wait for it."""

    def __init__(self, lines: Lines) -> None:
        payloads = [as_dict(record.get("payload")) for _, record in lines]
        self._typed_texts = {
            text.strip() for text in map(_typed_text, payloads) if text is not None
        }
        # Some versions tell of a prompt in both ways.
        self._has_prompt_events = any(p.get("type") == "user_message" for p in payloads)
        self._recorder = Recorder()
        self._meta: Json = {}
        self._replayed_from: str | None = None  # another session, whose header the file repeats
        self._instructions: list[Part] = []
        self._tier: str | None = None
        self._script_events: list[Json] = []  # what the running script has done
        self._base_info = TurnInfo()
        self._total_usage = Usage()
        self._has_usage = any(dig(p, "info", "last_token_usage") for p in payloads)
        self._pending_input: list[Part] = []
        self._replies: list[_PendingReply] = []
        self._prompt_turns: list[int] = []  # the turn that each prompt of the user follows
        self._current_turn = 0
        for line, record in lines:
            self._read_line(line, record)

    def _read_line(self, line: int, record: Json) -> None:
        payload, time = as_dict(record.get("payload")), as_time(record.get("timestamp"))
        match record.get("type"), payload.get("type"):
            case "session_meta", _ if not self._meta:
                self._meta = payload
                text = dig(payload, "base_instructions", "text")
                self._instructions = text_parts(text, "system")
                self._pending_input[:0] = self._instructions
            case "session_meta", _ if payload.get("id") != self._meta.get("id"):
                self._replayed_from = self._replayed_from or as_name(payload.get("id"))
            case "turn_context", _:
                self._base_info = replace(self._base_info, model=as_name(payload.get("model")))
            case "event_msg", "thread_settings_applied":
                self._tier = priced_tier(dig(payload, "thread_settings", "service_tier"))
            case "event_msg", "task_started" if limit := as_count(
                payload.get("model_context_window")
            ):
                self._base_info = replace(self._base_info, window_limit=limit)
            case "event_msg", "item_completed" if _typed_text(payload) is None:
                self._script_events.append(as_dict(payload.get("item")))
            case "response_item", kind if kind != "ghost_snapshot":
                self._read_item(payload, line, time)
            case "event_msg", "token_count":
                self._read_usage(as_dict(payload.get("info")), line, time)
            case "event_msg", kind if kind == (
                "user_message" if self._has_prompt_events else "item_completed"
            ):
                self._flush_replies()
                self._prompt_turns.append(self._current_turn)
            case "event_msg", "thread_rolled_back":
                self._roll_back(as_count(payload.get("num_turns")) or 0)
            case "compacted", _:
                self._compact(payload)

    def finish(self) -> Run:
        self._flush_replies()
        self._recorder.add(self._pending_input)
        meta, turns = self._meta, self._recorder.turns
        thread = as_name(meta.get("id"))
        parent = parent_of(meta)
        origin = as_name(meta.get("forked_from_id")) or self._replayed_from
        midway = bool(meta.get("history_base"))  # a fork that only points at its parent's file
        return self._recorder.build(
            run_id(_AGENT, thread or (turns and (turns[0].info.started_at, turns[0].output))),
            kind="subagent" if parent or dig(meta, "source", "subagent") else "main",
            conversation_id=thread,
            parent_id=run_id(_AGENT, parent) if parent else None,
            agent=_AGENT,
            agent_version=as_name(meta.get("cli_version")),
            attributes=workspace_attributes(meta.get("cwd"), dig(meta, "git", "branch")),
            forked_from=run_id(_AGENT, origin) if origin else None,
            missing_history=midway,
            warnings=(*([MISSING_HISTORY] if midway else []), *self._recorder.shrinkage_warnings()),
        )

    def _read_item(self, item: Json, line: int, time: float | None) -> None:
        parts = self._parse_item(item)
        if parts and item.get("role") in ("developer", "system"):
            if parts[0] in self._instructions and not self._recorder.turns:  # written twice
                parts = [part for part in parts if part not in self._instructions]
        elif as_text(item.get("type")).endswith("_call_output"):
            parts = self._unwrap_script(item, parts)
        if not parts or not is_output(parts[0]):
            (self._replies[-1].next_input if self._replies else self._pending_input).extend(parts)
            return
        if not self._replies or self._replies[-1].next_input:
            self._replies.append(_PendingReply(line, time))
        self._replies[-1].output += parts

    def _unwrap_script(self, item: Json, parts: list[Part]) -> list[Part]:
        """If this is a script's result, put the calls that it made in its place."""
        events, self._script_events = self._script_events, []
        for reply in self._replies:
            for at, call in enumerate(reply.output):
                if call.call_id == parts[0].call_id and code_mode.is_script(call, parts[0]):
                    pairs = code_mode.unwrap(call, parts[0], item.get("output"), events)
                    reply.output[at : at + 1] = [inner for inner, _ in pairs]
                    return [*(result for _, result in pairs), *parts[1:]]
        return parts

    def _parse_item(self, item: Json) -> list[Part]:
        if item.get("type") == "additional_tools":
            return _tool_definitions(item)
        parts = [codex_result(part) for part in parse_message(item)]
        if item.get("role") != "user" and item.get("type") != "agent_message":
            return parts
        # Only an event tells what a person typed from what the program sends as the user.
        texts = [flatten(item.get("content"))[0], *(part.text for part in parts)]
        if not self._typed_texts or any(text.strip() in self._typed_texts for text in texts):
            return parts
        return as_injected(parts)

    def _read_usage(self, info: Json, line: int, time: float | None) -> None:
        """Record the pending replies as turns, now that a `token_count` event gives the usage."""
        last, total = (parse_usage(info.get(f"{key}_token_usage")) for key in ("last", "total"))
        limit = as_count(info.get("model_context_window")) or self._base_info.window_limit
        self._base_info = replace(self._base_info, window_limit=limit)
        if total.input_tokens and as_count(dig(info, "last_token_usage", "input_tokens")) is None:
            last = minus(total, self._total_usage)
        if not last.input_tokens or (total.input_tokens and total == self._total_usage):
            return
        uncounted = minus(minus(total, self._total_usage), last)
        self._total_usage = total
        *earlier, reply = self._replies or [_PendingReply(line, time)]
        self._replies = []
        if uncounted.input_tokens or not total.input_tokens:
            # A call lacks its event. If it is the only one, the running total gives its usage.
            for each in earlier:
                self._record_turn(each, uncounted if len(earlier) == 1 else Usage())
        else:
            reply = self._merge_replies(earlier, reply)
        thought = as_count(dig(info, "last_token_usage", "reasoning_output_tokens"))
        reply.output = _with_reasoning_tokens(reply.output, thought)
        self._record_turn(reply, last)

    def _merge_replies(self, earlier: list[_PendingReply], last: _PendingReply) -> _PendingReply:
        """The pieces as one reply, since tools can answer while a reply streams.

        A piece that a prompt follows was cut off, and becomes input instead.
        """
        joined = None
        for reply in (*earlier, last):
            if joined and any(part.category == "user" for part in joined.next_input):
                self._pending_input += [*joined.output, *joined.next_input]
                joined = None
            joined = joined or _PendingReply(reply.line, reply.time)
            joined.output += reply.output
            joined.next_input += reply.next_input
        return joined or last

    def _record_turn(self, reply: _PendingReply, usage: Usage) -> None:
        provider = as_name(self._meta.get("model_provider"))
        info = replace(
            self._base_info,
            usage=replace(usage, tier=self._tier),
            provider=provider,
            started_at=reply.time,
            locator=f"line {reply.line}",
        )
        self._recorder.add(self._pending_input)
        self._current_turn = self._recorder.record_turn(reply.output, info).number
        self._pending_input = reply.next_input

    def _flush_replies(self) -> None:
        """Make unfinished replies input for the next call; or turns, if the file has no usage."""
        for reply in self._replies:
            if self._has_usage:
                self._pending_input += [*reply.output, *reply.next_input]
            else:
                self._record_turn(reply, Usage())
        self._replies = []

    def _compact(self, payload: Json) -> None:
        self._flush_replies()
        history = payload.get("replacement_history")
        kept = [part for item in as_dicts(history) for part in self._parse_item(item)]
        if not any(part.category == "summary" for part in kept):
            summary = as_text(payload.get("message"))
            kept.append(Part("summary", summary, hidden=not summary))
        if history is None:  # older versions keep the user's messages without saying so
            window = (block.part for block in self._recorder.window)
            kept = [*(part for part in window if part.category in ("user", "memory")), *kept]
        known = set(kept)
        unseen = kept_as_evidence(part for part in self._pending_input if part not in known)
        self._recorder.mark_compaction()
        prefix = [part for part in self._instructions if part not in known]
        self._pending_input = self._recorder.sync_except_new_tail([*prefix, *kept]) + unseen

    def _roll_back(self, prompts: int) -> None:
        self._flush_replies()
        if prompts and self._prompt_turns:
            self._current_turn = self._prompt_turns[-min(prompts, len(self._prompt_turns))]
            del self._prompt_turns[-prompts:]
            self._current_turn = min(self._current_turn, len(self._recorder.turns))
            self._recorder.rewind(self._current_turn)
            self._pending_input = [] if self._current_turn else list(self._instructions)


def _typed_text(event: Json) -> str | None:
    """What a person typed, if this is the event that says so."""
    if event.get("type") == "user_message":
        return as_text(event.get("message"))
    if dig(event, "item", "type") == "UserMessage":
        return "\n".join(
            as_text(block["text"])
            for block in as_dicts(event["item"].get("content"))
            if "text" in block
        )
    return None


def _tool_definitions(item: Json) -> list[Part]:
    listed = as_dicts(item.get("tools"))
    return parse_tools(
        [inner for tool in listed for inner in as_dicts(tool.get("tools")) or [tool]]
    )


def _with_reasoning_tokens(output: list[Part], tokens: int | None) -> list[Part]:
    """The output, with `tokens` shared among its reasoning, which is encrypted or summarised."""
    count = sum(part.category == "reasoning" for part in output)
    if not tokens or not count:
        return output
    return [replace(p, tokens=tokens // count) if p.category == "reasoning" else p for p in output]
