"""Keep a running collector current with this machine's coding-agent logs."""

from __future__ import annotations

import logging
import threading
import time
from pathlib import Path

from rotscope.coding_agents.logs import find_logs
from rotscope.output.terminal import printable
from rotscope_collector.access import local_url
from rotscope_collector.client import Client, CollectorDown
from rotscope_collector.errors import RotscopeError
from rotscope_collector.readers import NotATrace, Source
from rotscope_collector.responses import Busy
from rotscope_collector.settings import ServerSettings

log = logging.getLogger(__name__)

POLL_SECONDS = 2
_PAUSE_FACTOR = 5  # a log is read whole, so a large one that keeps growing is read less often
_LONGEST_PAUSE = 30
_DAY = 86_400


def start_watching(server: ServerSettings, stop: threading.Event) -> int:
    """Follows the logs until `stop` is set, and returns how many there are now."""

    def follow() -> None:
        with Client(local_url(server.host, server.http_port), server.access_token()) as client:
            Watcher(client, server.retention_days).follow(stop)

    threading.Thread(target=follow, name="watch", daemon=True).start()
    return len(find_logs())


class Watcher:
    def __init__(self, client: Client, retention_days: float | None) -> None:
        self._client, self._retention_days = client, retention_days
        self._imported_versions: dict[Path, tuple[int, int]] = {}
        self._warned: set[Path] = set()

    def follow(self, stop: threading.Event) -> None:
        while True:
            began = time.monotonic()
            self.catch_up(stop)
            pause = min(_PAUSE_FACTOR * (time.monotonic() - began), _LONGEST_PAUSE)
            if stop.wait(max(pause, POLL_SECONDS)):
                return

    def catch_up(self, stop: threading.Event) -> None:
        """Import each log that is new or has changed, the newest first."""
        oldest = time.time() - self._retention_days * _DAY if self._retention_days else 0
        versions = {path: version for path in find_logs() if (version := _version(path))}
        for path in sorted(versions, key=versions.__getitem__, reverse=True):
            version = versions[path]
            if stop.is_set() or version[0] / 1e9 < oldest:
                return
            if self._imported_versions.get(path) == version:
                continue
            try:
                self._client.import_bytes(Source(str(path)).load(), str(path))
            except (CollectorDown, Busy):
                return  # until the next round
            except NotATrace:
                pass  # a conversation in which nothing has been said yet
            except RotscopeError as error:
                if path not in self._warned:
                    log.warning(printable(f"{path}: {error}"))
                self._warned.add(path)
            self._imported_versions[path] = version


def _version(path: Path) -> tuple[int, int] | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_mtime_ns, status.st_size
