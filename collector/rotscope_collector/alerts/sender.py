"""Post what waits in the store, on threads that nothing else waits for."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from time import monotonic
from typing import NamedTuple

import msgspec

from rotscope_analyzers.dismissals import Dismissal
from rotscope_collector.alerts.compose import group_payload
from rotscope_collector.alerts.posting import Receiver, post
from rotscope_collector.responses import Busy
from rotscope_collector.settings import AlertSettings, ExportSettings
from rotscope_collector.store import dismissals
from rotscope_collector.store.database import Database, among

POLL_SECONDS = 0.25
PACE_SECONDS = 1.0  # between alerts; Slack takes one a second
LONGEST_RETRY_SECONDS = 300
GIVE_UP_SECONDS = 24 * 3600
EVENTS_PER_POST = 200


class _QueuedMessage(NamedTuple):
    keys: list[int]  # of the rows that it stands for
    body: bytes
    on_done: Callable[[], None] = lambda: None  # called once it needs no retry


class _AlertFields(msgspec.Struct):
    """What the queue reads of a payload. One queued by an earlier release has no fingerprint."""

    turn: int
    fingerprint: str = ""


def send_alerts(database: Database, settings: AlertSettings, stop: threading.Event) -> None:
    receiver = Receiver(
        "the alert webhook", str(settings.url), {"Content-Type": "application/json"}
    )
    queue = _AlertQueue(database, settings.group_seconds)
    _deliver(database, "outbox", queue.next, receiver, PACE_SECONDS, stop)


def send_findings(database: Database, settings: ExportSettings, stop: threading.Event) -> None:
    headers = settings.headers | {"Content-Type": "application/x-protobuf"}
    receiver = Receiver("the OTLP export", settings.logs_url(), headers)
    _deliver(database, "exports", partial(_next_export, database), receiver, 0, stop)


def _deliver(
    database: Database,
    table: str,
    next_message: Callable[[], _QueuedMessage | None],
    receiver: Receiver,
    pace: float,
    stop: threading.Event,
) -> None:
    """Post a table's messages, `pace` seconds apart and with retries, until `stop` is set."""
    pause = backoff = POLL_SECONDS
    while not stop.wait(pause):
        pause = POLL_SECONDS
        with suppress(Busy):
            if (message := next_message()) is None:
                continue
            # Taken out first: a crash in mid-call then loses it, but can never repeat it.
            removal = f"DELETE FROM {table} WHERE {among('key', message.keys)}"
            rows = database.query(f"{removal} RETURNING created_at, payload, key")
            unexpired = [row for row in rows if time.time() - row[0] < GIVE_UP_SECONDS]
            if not unexpired:
                pause = 0
            elif (retry_after := post(receiver, message.body)) is None:
                message.on_done()
                pause, backoff = pace, POLL_SECONDS
            else:
                backoff = min(4 * backoff, LONGEST_RETRY_SECONDS)
                pause = max(retry_after or backoff, pace)
                # By its key, since its run may have changed its id meanwhile, or been deleted.
                put_back = (
                    f"INSERT INTO {table} SELECT key, run_id, ?, ? FROM alerted WHERE key = ?"
                )
                with database.transaction() as cursor:
                    cursor.executemany(put_back, unexpired)


def _next_export(database: Database) -> _QueuedMessage | None:
    """The oldest waiting exports as one message: joined protobuf requests are one request."""
    rows = database.query(
        f"SELECT key, payload FROM exports ORDER BY created_at LIMIT {EVENTS_PER_POST}"
    )
    return (
        _QueuedMessage([key for key, _ in rows], b"".join(body for _, body in rows))
        if rows
        else None
    )


class _AlertQueue:
    """A problem's first alert goes at once. Those that follow wait, and then go as one."""

    def __init__(self, database: Database, group_seconds: float) -> None:
        self._database = database
        self._group_seconds = group_seconds
        self._quiet_until: dict[str, float] = {}  # by fingerprint
        self._fields: dict[int, _AlertFields] = {}  # by key, so that no waiting alert is read twice

    def next(self) -> _QueuedMessage | None:
        now = monotonic()
        self._quiet_until = {name: at for name, at in self._quiet_until.items() if at > now}
        runs = self._read_waiting()
        due = [key for key in runs if self._fields[key].fingerprint not in self._quiet_until]
        if not due:
            return None
        problem = self._fields[due[0]].fingerprint
        keys = [k for k in due if self._fields[k].fingerprint == problem] if problem else due[:1]
        dismissed = [
            each for each in dismissals.read(self._database) if each.fingerprint == problem
        ]
        if gone := [
            k for k in keys if any(_covers(d, runs[k], self._fields[k]) for d in dismissed)
        ]:
            self._database.query(f"DELETE FROM outbox WHERE {among('key', gone)}")
            return None
        query = "SELECT payload FROM outbox WHERE key = ?"
        if (newest := self._database.value(query, keys[-1])) is None:  # its run was just deleted
            return None
        run_ids = list(dict.fromkeys(runs[key] for key in reversed(keys)))
        return _QueuedMessage(
            keys, group_payload(newest, run_ids), partial(self._start_quiet_period, problem)
        )

    def _start_quiet_period(self, problem: str) -> None:
        if problem:
            self._quiet_until[problem] = monotonic() + self._group_seconds

    def _read_waiting(self) -> dict[int, str]:
        """The run of each alert, by its key, the oldest first."""
        runs = dict(self._database.query("SELECT key, run_id FROM outbox ORDER BY created_at"))
        if new := runs.keys() - self._fields.keys():
            rows = self._database.query(
                f"SELECT key, payload FROM outbox WHERE {among('key', new)}"
            )
            self._fields |= {
                key: msgspec.json.decode(body, type=_AlertFields) for key, body in rows
            }
        self._fields = {key: each for key, each in self._fields.items() if key in runs}
        return {key: run for key, run in runs.items() if key in self._fields}


def _covers(dismissal: Dismissal, run_id: str, alert: _AlertFields) -> bool:
    return dismissal.run_id is None or (dismissal.run_id, dismissal.turn) == (run_id, alert.turn)
