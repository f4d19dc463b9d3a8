"""One session of Codex: the history as Responses items, with usage in events between them."""

from __future__ import annotations

from dataclasses import dataclass, field

from msgspec.structs import replace

from rotscope_analyzers.builder import run_id
from rotscope_analyzers.model import Part, Run, TurnInfo, Usage
from rotscope_collector.messages import parse_message, parse_tools, parse_usage
from rotscope_collector.messages.attributes import workspace
from rotscope_collector.messages.parser import is_output
from rotscope_collector.messages.parts import as_injected, flatten, text_parts
from rotscope_collector.messages.shell_results import codex_result
from rotscope_collector.messages.usage import minus, priced_tier
from rotscope_collector.messages.values import (
    Json,
    as_count,
    as_dict,
    as_name,
    as_text,
    as_time,
    dicts,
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
    after: list[Part] = field(default_factory=list)  # results and messages, for the next call


def parent_of(meta: Json) -> str | None:
    spawn = dig(meta, "source", "subagent", "thread_spawn", "parent_thread_id")
    return as_name(spawn or meta.get("parent_thread_id"))


class Rollout:
    """A call's usage is written after its results, so replies wait until it comes."""

    def __init__(self, lines: Lines) -> None:
        payloads = [as_dict(record.get("payload")) for _, record in lines]
        self._typed = {text.strip() for text in map(_typed_text, payloads) if text is not None}
        # Some versions tell of a prompt in both ways.
        self._has_prompt_events = any(p.get("type") == "user_message" for p in payloads)
        self._recorder = Recorder()
        self._meta: Json = {}
        self._replayed_from: str | None = None
        self._instructions: list[Part] = []
        self._tier: str | None = None
        self._steps: list[Json] = []  # what the running script has done
        self._context = TurnInfo()
        self._total = Usage()
        self._counts_calls = any(dig(p, "info", "last_token_usage") for p in payloads)
        self._waiting: list[Part] = []
        self._replies: list[_PendingReply] = []
        self._prompts: list[int] = []  # the turn that each prompt of the user follows
        self._tip = 0
        for line, record in lines:
            self._take(line, record)

    def _take(self, line: int, record: Json) -> None:
        payload, time = as_dict(record.get("payload")), as_time(record.get("timestamp"))
        match record.get("type"), payload.get("type"):
            case "session_meta", _ if not self._meta:
                self._meta = payload
                text = dig(payload, "base_instructions", "text")
                self._instructions = text_parts(text, "system")
                self._waiting[:0] = self._instructions
            case "session_meta", _ if payload.get("id") != self._meta.get("id"):
                self._replayed_from = self._replayed_from or as_name(payload.get("id"))
            case "turn_context", _:
                self._context = replace(self._context, model=as_name(payload.get("model")))
            case "event_msg", "thread_settings_applied":
                self._tier = priced_tier(dig(payload, "thread_settings", "service_tier"))
            case "event_msg", "task_started" if limit := as_count(
                payload.get("model_context_window")
            ):
                self._context = replace(self._context, window_limit=limit)
            case "event_msg", "item_completed" if _typed_text(payload) is None:
                self._steps.append(as_dict(payload.get("item")))
            case "response_item", kind if kind != "ghost_snapshot":
                self._item(payload, line, time)
            case "event_msg", "token_count":
                self._count(as_dict(payload.get("info")), line, time)
            case "event_msg", kind if kind == (
                "user_message" if self._has_prompt_events else "item_completed"
            ):
                self._flush()
                self._prompts.append(self._tip)
            case "event_msg", "thread_rolled_back":
                self._roll_back(as_count(payload.get("num_turns")) or 0)
            case "compacted", _:
                self._compact(payload)

    def finish(self) -> Run:
        self._flush()
        self._recorder.add(self._waiting)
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
            attributes=workspace(meta.get("cwd"), dig(meta, "git", "branch")),
            forked_from=run_id(_AGENT, origin) if origin else None,
            missing_history=midway,
            warnings=(*([MISSING_HISTORY] if midway else []), *self._recorder.unexplained_drops()),
        )

    def _item(self, item: Json, line: int, time: float | None) -> None:
        parts = self._parse(item)
        if parts and item.get("role") in ("developer", "system"):
            if parts[0] in self._instructions and not self._recorder.turns:  # written twice
                parts = [part for part in parts if part not in self._instructions]
        elif as_text(item.get("type")).endswith("_call_output"):
            parts = self._unwrap_script(item, parts)
        if not parts or not is_output(parts[0]):
            (self._replies[-1].after if self._replies else self._waiting).extend(parts)
            return
        if not self._replies or self._replies[-1].after:
            self._replies.append(_PendingReply(line, time))
        self._replies[-1].output += parts

    def _unwrap_script(self, item: Json, parts: list[Part]) -> list[Part]:
        """If this is a script's result, put the calls that it made in its place."""
        steps, self._steps = self._steps, []
        for reply in self._replies:
            for at, call in enumerate(reply.output):
                if call.call_id == parts[0].call_id and code_mode.is_script(call, parts[0]):
                    pairs = code_mode.unwrap(call, parts[0], item.get("output"), steps)
                    reply.output[at : at + 1] = [inner for inner, _ in pairs]
                    return [*(result for _, result in pairs), *parts[1:]]
        return parts

    def _parse(self, item: Json) -> list[Part]:
        if item.get("type") == "additional_tools":
            return _tools(item)
        parts = [codex_result(part) for part in parse_message(item)]
        if item.get("role") != "user" and item.get("type") != "agent_message":
            return parts
        # Only an event tells what a person typed from what the program sends as the user.
        texts = [flatten(item.get("content"))[0], *(part.text for part in parts)]
        if not self._typed or any(text.strip() in self._typed for text in texts):
            return parts
        return as_injected(parts)

    def _count(self, info: Json, line: int, time: float | None) -> None:
        last, total = (parse_usage(info.get(f"{key}_token_usage")) for key in ("last", "total"))
        limit = as_count(info.get("model_context_window")) or self._context.window_limit
        self._context = replace(self._context, window_limit=limit)
        if total.input_tokens and as_count(dig(info, "last_token_usage", "input_tokens")) is None:
            last = minus(total, self._total)
        if not last.input_tokens or (total.input_tokens and total == self._total):
            return
        uncounted = minus(minus(total, self._total), last)
        self._total = total
        *earlier, reply = self._replies or [_PendingReply(line, time)]
        self._replies = []
        if uncounted.input_tokens or not total.input_tokens:
            # A call lacks its event. If it is the only one, the running total gives its usage.
            for each in earlier:
                self._call(each, uncounted if len(earlier) == 1 else Usage())
        else:
            reply = self._joined(earlier, reply)
        thought = as_count(dig(info, "last_token_usage", "reasoning_output_tokens"))
        reply.output = _size_reasoning(reply.output, thought)
        self._call(reply, last)

    def _joined(self, earlier: list[_PendingReply], last: _PendingReply) -> _PendingReply:
        """Tools can answer while a reply streams; a prompt in between means it was cut off."""
        joined = None
        for reply in (*earlier, last):
            if joined and any(part.category == "user" for part in joined.after):
                self._waiting += [*joined.output, *joined.after]
                joined = None
            joined = joined or _PendingReply(reply.line, reply.time)
            joined.output += reply.output
            joined.after += reply.after
        return joined or last

    def _call(self, reply: _PendingReply, usage: Usage) -> None:
        provider = as_name(self._meta.get("model_provider"))
        info = replace(
            self._context,
            usage=replace(usage, tier=self._tier),
            provider=provider,
            started_at=reply.time,
            locator=f"line {reply.line}",
        )
        self._recorder.add(self._waiting)
        self._tip = self._recorder.record_turn(reply.output, info).number
        self._waiting = reply.after

    def _flush(self) -> None:
        """A reply that was cut off, or is still being written, is history but not yet a call."""
        for reply in self._replies:
            if self._counts_calls:
                self._waiting += [*reply.output, *reply.after]
            else:
                self._call(reply, Usage())
        self._replies = []

    def _compact(self, payload: Json) -> None:
        self._flush()
        history = payload.get("replacement_history")
        kept = [part for item in dicts(history) for part in self._parse(item)]
        if not any(part.category == "summary" for part in kept):
            summary = as_text(payload.get("message"))
            kept.append(Part("summary", summary, hidden=not summary))
        if history is None:  # older versions keep the user's messages without saying so
            held = (block.part for block in self._recorder.window)
            kept = [*(part for part in held if part.category in ("user", "memory")), *kept]
        known = set(kept)
        unseen = kept_as_evidence(part for part in self._waiting if part not in known)
        self._recorder.mark_compaction()
        prefix = [part for part in self._instructions if part not in known]
        self._waiting = self._recorder.sync_except_new_tail([*prefix, *kept]) + unseen

    def _roll_back(self, prompts: int) -> None:
        self._flush()
        if prompts and self._prompts:
            self._tip = self._prompts[-min(prompts, len(self._prompts))]
            del self._prompts[-prompts:]
            self._tip = min(self._tip, len(self._recorder.turns))
            self._recorder.rewind(self._tip)
            self._waiting = [] if self._tip else list(self._instructions)


def _typed_text(event: Json) -> str | None:
    """What a person typed, if this is the event that says so."""
    if event.get("type") == "user_message":
        return as_text(event.get("message"))
    if dig(event, "item", "type") == "UserMessage":
        return "\n".join(
            as_text(block["text"])
            for block in dicts(event["item"].get("content"))
            if "text" in block
        )
    return None


def _tools(item: Json) -> list[Part]:
    listed = dicts(item.get("tools"))
    return parse_tools([inner for tool in listed for inner in dicts(tool.get("tools")) or [tool]])


def _size_reasoning(output: list[Part], tokens: int | None) -> list[Part]:
    """Reasoning is encrypted, or only summarised, but the usage says how large it is."""
    count = sum(part.category == "reasoning" for part in output)
    if not tokens or not count:
        return output
    return [replace(p, tokens=tokens // count) if p.category == "reasoning" else p for p in output]
