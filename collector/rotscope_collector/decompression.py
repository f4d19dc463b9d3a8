"""Decompress gzip, deflate and zstd a chunk at a time, so that a bomb is seen early."""

from __future__ import annotations

import gzip
import io
import zlib
from collections.abc import Iterator

GZIP_MAGIC = b"\x1f\x8b"
ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
_CHUNK = 1 << 20


class DamagedStream(Exception):
    """The data is cut short or corrupt. The chunks before this are good."""


def decompressed_chunks(
    data: bytes, method: str, limit: int, too_large: Exception
) -> Iterator[bytes]:
    """Raises `too_large` as soon as the chunks add up to more than `limit` bytes."""
    size = 0
    try:
        for chunk in {"gzip": _gzip, "deflate": _deflate, "zstd": _zstd}[method](data):
            if (size := size + len(chunk)) > limit:
                raise too_large
            yield chunk
    except (EOFError, OSError, zlib.error) as error:
        raise DamagedStream(error) from None


def _gzip(data: bytes) -> Iterator[bytes]:
    with gzip.GzipFile(fileobj=io.BytesIO(data)) as stream:
        while chunk := stream.read1(_CHUNK):
            yield chunk


def _deflate(data: bytes) -> Iterator[bytes]:
    stream = zlib.decompressobj()
    while not stream.eof:
        chunk = stream.decompress(data, _CHUNK)
        data = stream.unconsumed_tail
        if not chunk and not stream.eof:
            raise EOFError("it ends too soon")
        yield chunk


def _zstd(data: bytes) -> Iterator[bytes]:
    import zstandard  # few files need it

    try:
        with zstandard.ZstdDecompressor().stream_reader(data, read_across_frames=True) as stream:
            while chunk := stream.read1(_CHUNK):
                yield chunk
    except zstandard.ZstdError as error:
        raise DamagedStream(error) from None
