"""ATIF, the Agent Trajectory Interchange Format that Harbor's benchmarks write."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

from rotscope_analyzers.builder import run_id
from rotscope_analyzers.model import Category, Part, Run, TurnInfo
from rotscope_collector.messages import parse_content, parse_tools, parse_usage, role_of
from rotscope_collector.messages.parts import (
    as_injected,
    call_part,
    flatten,
    reasoning_part,
    result_parts,
)
from rotscope_collector.messages.text_actions import (
    extract_text_calls,
    is_observation,
    parse_observation,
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
    first,
)
from rotscope_collector.readers.base import (
    Document,
    Reading,
    unknown_role_warnings,
    with_unique_ids,
)
from rotscope_collector.readers.recorder import Recorder, is_preamble, kept_as_evidence

# What converters add to a result, which the model never saw.
_CONVERTER_NOTES = re.compile(
    r"\n\n\[(?:metadata|stdout|stderr|error|exit_code|interrupted)\][ \n]"
)


def recognises(value: Json) -> bool:
    version = value.get("schema_version")
    return isinstance(version, str) and version.upper().startswith("ATIF") and "steps" in value


def read(document: Document) -> Reading:
    trajectories = filter(recognises, document.objects)
    return Reading(with_unique_ids(run for t in trajectories for run in _runs(t, document.name)))


def _runs(trajectory: Json, name: str, **parent_fields: Any) -> Iterator[Run]:
    """The trajectory's run, then those of the sub-agents inside it."""
    reader = _TrajectoryReader(trajectory)
    recorder, agent = reader.recorder, as_dict(trajectory.get("agent"))
    session = as_name(trajectory.get("session_id"))
    own_id = run_id(
        "atif", session, as_name(trajectory.get("trajectory_id")), recorder.id_from_first_turn(name)
    )
    steps = as_dicts(trajectory.get("steps"))
    unknown_roles = [number for number, step in enumerate(steps, 1) if not _role(step)]
    if recorder.turns:
        yield recorder.build(
            own_id,
            conversation_id=session,
            agent=as_name(agent.get("name")),
            agent_version=as_name(agent.get("version")),
            warnings=(
                *unknown_role_warnings("step", unknown_roles),
                *recorder.shrinkage_warnings(),
            ),
            **parent_fields,
        )
    children = [
        (reader.spawned_at.get(as_name(first(child, "trajectory_id", "session_id"))), child)
        for child in as_dicts(trajectory.get("subagent_trajectories"))
    ]
    children += (
        (turn, {"session_id": session, "agent": agent, "steps": chain})
        for turn, chain in reader.sidechains.items()
    )
    for turn, child in children:
        yield from _runs(child, name, kind="subagent", parent_id=own_id, parent_turn=turn or None)


class _TrajectoryReader:
    def __init__(self, trajectory: Json) -> None:
        self.recorder = Recorder()
        self.spawned_at: dict[str | None, int] = {}  # the turn that started each sub-agent
        self.sidechains: dict[int, list[Json]] = {}  # by the turn that they follow
        self._model = as_name(dig(trajectory, "agent", "model_name"))
        self._pending_input = parse_tools(dig(trajectory, "agent", "tool_definitions"))
        self._awaits_summary = False
        for steps in _group_by_call(as_dicts(trajectory.get("steps"))):
            if as_flag(dig(steps[0], "extra", "is_sidechain")):
                chain = self.sidechains.setdefault(len(self.recorder.turns), [])
                chain += (
                    s | {"extra": as_dict(s.get("extra")) | {"is_sidechain": False}} for s in steps
                )
            elif _role(steps[0]) == "assistant":
                self._read_reply(steps)
            else:
                self._read_input(steps[0])
        self.recorder.add(self._pending_input)

    def _read_reply(self, steps: list[Json]) -> None:
        reply = list(dict.fromkeys(part for step in steps for part in _output(step)))
        results = [part for step in steps for part in _results(step)]
        if results and not any(part.category == "tool_calls" for part in reply):
            text = "\n".join(part.text for part in results)
            reply = extract_text_calls(reply, len(self.recorder.turns) + 1)
            calls = [part for part in reply if part.category == "tool_calls"]
            results = (
                parse_observation(text, calls) if calls else [Part("user", text, injected=True)]
            )
        info = self._turn_info(steps[0])
        if not (reply or results or info.usage.input_tokens):
            return  # a converter's empty step
        if as_flag(steps[0].get("is_copied_context")):
            self._pending_input += [*reply, *results]  # history, and no new call
            return
        self.recorder.add(self._pending_input)
        turn = self.recorder.record_turn(reply, info)
        self._pending_input, self._awaits_summary = results, False
        for result in (result for step in steps for result in _observation_results(step)):
            for child in as_dicts(result.get("subagent_trajectory_ref")):
                self.spawned_at[as_name(first(child, "trajectory_id", "session_id"))] = turn.number

    def _read_input(self, step: Json) -> None:
        observed = [flatten(result.get("content"))[0] for result in _observation_results(step)]
        if management := as_dict(dig(step, "extra", "context_management")):
            summaries = [Part("summary", text) for text in observed if text]
            if management.get("boundary") == "replace":
                self.recorder.compact(is_preamble)
                self._pending_input = kept_as_evidence(self._pending_input)
                self._awaits_summary = not summaries
            elif management.get("boundary") == "truncate":
                self.recorder.mark_compaction()
            self._pending_input += summaries
            return
        is_user = _role(step) == "user"
        parts = parse_content(step.get("message"), "user" if is_user else "system")
        if is_user and self._awaits_summary and not as_flag(step.get("is_copied_context")):
            parts, self._awaits_summary = [Part("summary", flatten(step.get("message"))[0])], False
        elif is_user and self.recorder.turns and parts and is_observation(parts[0].text):
            parts = as_injected(parts)
        self._pending_input += [
            *parts,
            *(Part("user", text, injected=True) for text in observed if text),
        ]

    def _turn_info(self, step: Json) -> TurnInfo:
        metrics = as_dict(step.get("metrics"))
        extra = as_dict(metrics.get("extra"))
        cache = {key: extra.get(key) for key in ("cache_creation_input_tokens", "cache_creation")}
        counts = {key: metrics.get(f"{key}_tokens") for key in ("completion", "cached")}
        usual = {"prompt_tokens": metrics.get("prompt_tokens"), "cost": metrics.get("cost_usd")}
        return TurnInfo(
            parse_usage(usual | counts | cache),
            as_name(step.get("model_name")) or self._model,
            started_at=as_time(step.get("timestamp")),
            locator=f"step {as_name(step.get('step_id')) or '?'}",
        )


def _group_by_call(steps: list[Json]) -> list[list[Json]]:
    """The steps, with those of one model call in one list.

    Converters split a call into a step with the metrics, then a step for each tool.
    """
    measured = any(step.get("metrics") for step in steps)
    groups: list[list[Json]] = []
    for step in steps:
        count = as_count(step.get("llm_call_count"))
        is_piece = measured and not step.get("metrics") and bool(step.get("tool_calls"))
        follows = bool(groups) and _speaker(groups[-1][0]) == _speaker(step)
        if follows and _role(step) == "assistant" and (is_piece if count is None else not count):
            groups[-1].append(step)
        else:
            groups.append([step])
    return groups


def _role(step: Json) -> Category | None:
    return role_of({"role": step.get("source")})


def _speaker(step: Json) -> object:
    return _role(step), step.get("is_copied_context"), dig(step, "extra", "is_sidechain")


def _output(step: Json) -> list[Part]:
    calls = [
        call_part(call.get("function_name"), call.get("arguments"), call.get("tool_call_id"))
        for call in as_dicts(step.get("tool_calls"))
    ]
    message, thought = step.get("message"), step.get("reasoning_content")
    if calls and as_text(message).startswith(f"Executed {calls[0].name}"):
        message = None  # a converter's words, not the model's
    return [
        *([reasoning_part(thought)] if thought else []),
        *parse_content(message, "assistant"),
        *calls,
    ]


def _observation_results(step: Json) -> list[Json]:
    return as_dicts(dig(step, "observation", "results"))


def _results(step: Json) -> list[Part]:
    parts = []
    for result in _observation_results(step):
        extra = as_dict(step.get("extra")) | as_dict(result.get("extra"))
        content = result.get("content")
        if "tool_use_name" in extra and isinstance(content, str):
            content = _CONVERTER_NOTES.split(content, maxsplit=1)[0]
        failed = first(extra, "tool_result_is_error", "is_error")
        parts += result_parts(content, result.get("source_call_id"), is_error=failed)
    return parts
