"""One POST to the user's own receiver, within a fixed time."""

from __future__ import annotations

import asyncio
import logging
import time
from collections.abc import Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import NamedTuple
from urllib.parse import urlsplit

import httpx

from rotscope_collector.access import is_loopback

log = logging.getLogger(__name__)

TIMEOUT_SECONDS: float = 10
LONGEST_RETRY_AFTER = 3600  # seconds
# Errors that prove that nothing was delivered.
_NOT_SENT = (httpx.ConnectError, httpx.ConnectTimeout, httpx.ProxyError)


class Receiver(NamedTuple):
    name: str  # for the log: the address and the headers hold secrets
    url: str
    headers: Mapping[str, str]


def post(receiver: Receiver, body: bytes) -> float | None:
    """Post the body. Returns the seconds to wait before a retry, or None for no retry.

    0 means that the receiver named no time.
    """
    try:
        status, retry_after = asyncio.run(_post(receiver, body))
    except (httpx.HTTPError, httpx.InvalidURL, TimeoutError) as error:
        log.warning("%s failed: %s", receiver.name, type(error).__name__)
        return 0 if isinstance(error, _NOT_SENT) else None
    if status >= 300:
        log.warning("%s answered with status %d", receiver.name, status)
    return _parse_retry_after(retry_after) if status == 429 or status >= 500 else None


async def _post(receiver: Receiver, body: bytes) -> tuple[int, str]:
    """The answer's status and Retry-After header, within one overall time-out.

    The client's own time-outs are for each read, so a very slow answer would never end.
    """
    address = urlsplit(receiver.url)
    async with (
        httpx.AsyncClient(
            timeout=httpx.Timeout(None, connect=TIMEOUT_SECONDS / 2),
            trust_env=not is_loopback(address.hostname or ""),
        ) as http,
        asyncio.timeout(TIMEOUT_SECONDS),
        http.stream("POST", receiver.url, content=body, headers=receiver.headers) as response,
    ):
        return response.status_code, response.headers.get("retry-after", "")


def _parse_retry_after(retry_after: str) -> float:
    """The seconds to wait, from a header that holds a number or a date; 0 if it is invalid."""
    seconds = 0.0
    with suppress(ValueError, OverflowError):
        is_number = retry_after.strip().replace(".", "", 1).isdecimal()
        until = None if is_number else parsedate_to_datetime(retry_after).timestamp()
        seconds = float(retry_after) if until is None else until - time.time()
    return min(max(seconds, 0), LONGEST_RETRY_AFTER)
