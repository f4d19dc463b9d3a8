"""Read request bodies within their limits."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator, Callable

from starlette.requests import Request

from rotscope_collector.decompression import (
    DamagedStream,
    decompressed_chunks,
)
from rotscope_collector.errors import InputError, RotscopeError
from rotscope_collector.responses import Busy, TooLarge

STALL_SECONDS = 30


class Unsupported(RotscopeError):
    """The body's type or encoding is not one that OTLP has."""


async def read_body(request: Request, limit: int, reserve: Callable[[int], None]) -> bytes:
    """The body. `reserve` is given each chunk's size, and may raise Busy.

    A refused body is read on and thrown away: many clients see no answer until it is sent.
    """
    declared = request.headers.get("content-length", "")
    if declared.isdecimal() and int(declared) > 2 * limit:
        raise _too_large(limit)
    chunks: list[bytes] = []
    size, busy = 0, None
    async for chunk in _chunks_with_timeout(request):
        size += len(chunk)
        if size > 2 * limit:
            break
        if size <= limit and not busy:
            try:
                reserve(len(chunk))
                chunks.append(chunk)
            except Busy as error:
                chunks, busy = [], error
    if size > limit:
        raise _too_large(limit)
    if busy:
        raise busy
    return b"".join(chunks)


async def _chunks_with_timeout(request: Request) -> AsyncIterator[bytes]:
    """The body's chunks. Raises Busy on a stall, so a lost sender frees its share of the queue."""
    stream = request.stream()
    while True:
        try:
            async with asyncio.timeout(STALL_SECONDS):
                chunk = await anext(stream, None)
        except TimeoutError:
            raise Busy(f"no more of the body came for {STALL_SECONDS} seconds") from None
        if chunk is None:
            return
        yield chunk


def decompress(body: bytes, encoding: str, limit: int, reserve: Callable[[int], None]) -> bytes:
    if encoding in ("", "identity"):
        return body
    if encoding not in ("gzip", "x-gzip", "deflate"):
        raise Unsupported(f"the content encoding must be gzip or none, not {encoding[:40]!a}")
    chunks = []
    try:
        for chunk in decompressed_chunks(
            body, encoding.removeprefix("x-"), limit, _too_large(limit)
        ):
            reserve(len(chunk))
            chunks.append(chunk)
    except DamagedStream as error:
        raise InputError(f"the body is not valid {encoding}: {error}") from None
    return b"".join(chunks)


def _too_large(limit: int) -> TooLarge:
    return TooLarge(f"the body is over the limit of {limit >> 20} MiB, once unzipped")
