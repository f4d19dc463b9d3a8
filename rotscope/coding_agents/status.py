"""Find the conversation that `status` is asked about, and print its line."""

from __future__ import annotations

import os
import select
import sys
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec import Struct

from rotscope.coding_agents.snapshot import snapshot_of
from rotscope.coding_agents.status_line import status_line
from rotscope.output.terminal import printable
from rotscope_analyzers.outlook import with_window_limit
from rotscope_collector.errors import RotscopeError

_WAIT_SECONDS = 0.5  # for a pipe that nobody writes to


class _ContextWindow(Struct):
    context_window_size: int | None = None


class _PromptCache(Struct):
    warm: bool | None = None


class _StatusLineInput(Struct):
    """What Claude Code tells a status line."""

    transcript_path: str | None = None
    context_window: _ContextWindow | None = None
    prompt_cache: _PromptCache | None = None


def print_status(path: Path | None, config: Path | None = None) -> None:
    session = _read_session() if path in (None, Path("-")) else None
    line = _line_for_session(session, config) if session else _line_for_logs(path, config)
    if not (sys.stdout.encoding or "").lower().startswith("utf"):
        line = line.replace("·", "|")
    print(line)


def _line_for_session(session: _StatusLineInput, config: Path | None) -> str:
    """The status line, or an error as the line, since a status line that fails shows nothing."""
    log = session.transcript_path
    try:
        snapshot = snapshot_of(Path(log), config) if log and os.path.lexists(log) else None
    except RotscopeError as error:
        return printable(f"rotscope: {str(error).splitlines()[-1]}")
    if snapshot is None or (outlook := snapshot.outlook) is None:
        return "carry on: nothing has been sent yet"
    limit = session.context_window and session.context_window.context_window_size
    if limit and limit > 0:
        outlook = with_window_limit(outlook, limit, snapshot.agent)
    is_warm = session.prompt_cache.warm if session.prompt_cache else None
    is_cold = _has_passed(outlook.cache_expires_at) if is_warm is None else not is_warm
    return status_line(outlook, is_cold)


def _line_for_logs(path: Path | None, config: Path | None) -> str:
    from rotscope.coding_agents import logs

    folder = Path.cwd() if path is None else path.absolute() if path.is_dir() else None
    candidates: Iterable[Path] = logs.conversations_in(folder) if folder else [path or Path()]
    for log in candidates:
        if outlook := snapshot_of(log, config).outlook:
            return status_line(outlook, _has_passed(outlook.cache_expires_at))
    raise (
        logs.no_conversation_error(folder)
        if folder
        else RotscopeError(f"{path} holds no model call")
    )


def _has_passed(moment: float | None) -> bool:
    return moment is not None and time.time() > moment


def _read_session() -> _StatusLineInput | None:
    if sys.stdin is None or sys.stdin.isatty():
        return None
    with suppress(OSError, ValueError):  # Windows can wait only for sockets
        if not select.select([sys.stdin], [], [], _WAIT_SECONDS)[0]:
            return None
    if not (data := sys.stdin.buffer.read()).strip():
        return None
    try:
        return msgspec.json.decode(data, type=_StatusLineInput, strict=False)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise RotscopeError(f"standard input is not a status line's JSON: {error}") from None
