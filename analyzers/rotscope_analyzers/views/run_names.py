"""Name a run and its turns as its owner knows them: coding agents show no ids or turn numbers."""

from __future__ import annotations

from contextlib import suppress
from datetime import datetime
from pathlib import PurePath

from rotscope_analyzers.coding_agents import RESUME_COMMANDS
from rotscope_analyzers.report import RunReport
from rotscope_analyzers.views.summary import RunSummary


def run_name(run: RunSummary | RunReport) -> str:
    """Its project, date and task, as far as they are known."""
    role = {"main": "", "subagent": "sub-agent: ", "side": "side call: "}[run.kind]
    task = role + (run.task or PurePath(run.source).name or run.id)
    date = format_local_time(run.started_at, "%Y-%m-%d")
    return " · ".join(filter(None, (run.attributes.get("project"), date, task)))


def turn_time(report: RunReport, number: int, zone: bool = False) -> str:
    """The local time of a turn, with the date if the run began on another; "" if unknown."""
    if not 0 < number <= len(report.turns):
        return ""
    timestamp = report.turns[number - 1].started_at
    is_same_day = format_local_time(timestamp, "%Y-%m-%d") == format_local_time(
        report.started_at, "%Y-%m-%d"
    )
    return format_local_time(timestamp, "%Y-%m-%d " * (not is_same_day) + "%H:%M" + " %Z" * zone)


def resume_words(report: RunReport) -> list[str]:
    """The command that reopens a coding agent's conversation; none for any other run."""
    program, conversation = RESUME_COMMANDS.get(report.agent), report.conversation_id
    is_plain_id = conversation and conversation[0].isalnum()  # not an option
    return (
        [*program, conversation or ""] if program and is_plain_id and report.kind == "main" else []
    )


def format_local_time(timestamp: float | None, pattern: str) -> str:
    """Unix seconds in a `strftime` pattern; "" if they are missing or out of range."""
    with suppress(OverflowError, OSError, ValueError):
        if timestamp is not None:
            return datetime.fromtimestamp(timestamp).astimezone().strftime(pattern)
    return ""
