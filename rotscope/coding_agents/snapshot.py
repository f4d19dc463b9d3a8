"""What `status` and `hook` need to know of a conversation: from the cache, or else worked out."""

from __future__ import annotations

import os
import sys
from pathlib import Path

import msgspec
from msgspec import Struct, field

from rotscope import cache
from rotscope_analyzers.outlook import Outlook
from rotscope_collector.errors import RotscopeError

TIMEOUT_SECONDS = 25  # within what `setup` allows a hook


class Note(Struct):
    key: str  # the same for as long as the note is about the same thing
    text: str


class Snapshot(Struct):
    """What `status` and `hook` need of a conversation. Empty if it has no model call yet."""

    agent: str | None = None
    outlook: Outlook | None = None
    loops: list[Note] = field(default_factory=list)  # that the newest call is part of
    false_claims: list[Note] = field(default_factory=list)  # of success, in the newest reply
    to_keep: str = ""  # for a compaction's instructions
    lost_rules: Note | None = None


class LatestEvent(Struct):
    """The latest tool result or compaction, which a hook was told of and the log may lack."""

    tool: str | None = None
    call_id: str | None = None
    result: str = ""
    is_error: bool | None = None
    compacted: bool = False


class SnapshotRequest(Struct):
    log: bytes  # paths need not be UTF-8
    config: bytes | None
    stamp: bytes  # the digest of the code and the settings
    newest: LatestEvent


def snapshot_of(
    log: Path, config: Path | None = None, newest: LatestEvent | None = None
) -> Snapshot:
    log, newest = log.absolute(), newest or LatestEvent()
    if (digest := cache.file_digest(log)) is None:
        raise RotscopeError(f"{log} is not a file that can be read")
    stamp = cache.code_and_settings_digest(config)
    entry, version = cache.CacheEntry("snapshot", log), stamp + digest + msgspec.json.encode(newest)
    if (encoded := entry.load(version)) is None:
        settings_file = os.fsencode(config) if config else None
        request = SnapshotRequest(os.fsencode(log), settings_file, stamp, newest)
        encoded = snapshot_in_subprocess(msgspec.json.encode(request))
        if cache.file_digest(log) == digest:
            entry.save(version, encoded)
    return msgspec.json.decode(encoded, type=Snapshot)


def snapshot_in_subprocess(request: bytes) -> bytes:
    """The encoded snapshot, made by a child process with a fixed hash seed.

    An analysis holds hashes of text, so only such a process can resume it.
    """
    import subprocess

    try:
        done = subprocess.run(
            [sys.executable, "-P", "-m", "rotscope.coding_agents.worker"],
            input=request,
            capture_output=True,
            timeout=TIMEOUT_SECONDS,
            env=os.environ | {"PYTHONHASHSEED": "0", "OPENBLAS_NUM_THREADS": "1"},
        )
    except subprocess.TimeoutExpired:
        raise RotscopeError(f"the analysis took over {TIMEOUT_SECONDS} seconds") from None
    if done.returncode:
        raise RotscopeError(done.stderr.decode(errors="replace").strip() or "the analysis died")
    return done.stdout
