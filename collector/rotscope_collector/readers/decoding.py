"""From the bytes of a file, however it was saved, to UTF-8."""

from __future__ import annotations

import re
from collections.abc import Iterator

import bytesense

from rotscope_collector.decompression import (
    GZIP_MAGIC,
    ZSTD_MAGIC,
    DamagedStream,
    decompressed_chunks,
)
from rotscope_collector.errors import InputError
from rotscope_collector.readers.base import NotATrace

MAX_BYTES = 2**30
TOO_LARGE = "is over the limit of 1 GiB for one file, once unzipped; split it"

_MAX_LAYERS = 3  # a download is sometimes zipped twice
_MAX_BUFFERED_BYTES = 2**26  # bytes; a larger stream is unzipped twice, first to measure it
_MAX_RATIO = 500  # beyond that size; traces reach about 50, and bombs 1,000
_CONTROL_BYTE = re.compile(rb"[\x00-\x06\x0e-\x1a]")
_ARCHIVES = {
    b"PK\x03\x04": "zip",
    b"\xfd7zXZ": "xz",
    b"BZh9": "bzip2",
}
_ENCODINGS = [
    *("ascii", "utf_8", "utf_8_sig", "utf_16", "utf_16_le", "utf_16_be", "utf_32"),
    *("gb18030", "big5hkscs", "cp1252"),
]


class DamagedFile(InputError):
    """Nothing of it could be decompressed."""


def may_be_trace(head: bytes) -> bool:
    """Whether a file too large to read starts like JSON, packed data or OTLP protobuf."""
    return head.startswith((GZIP_MAGIC, ZSTD_MAGIC, b"\n")) or _opens_json(to_utf8(head, []))


def is_binary(data: bytes) -> bool:
    head = to_utf8(data[:4096], [])
    return bool(_CONTROL_BYTE.search(head)) and not _opens_json(head)


def unpack(data: bytes, warnings: list[str]) -> bytes:
    """Undo gzip and zstd, within the size limit."""
    if len(data) > MAX_BYTES:
        raise InputError(TOO_LARGE)
    for _ in range(_MAX_LAYERS):
        if data.startswith((GZIP_MAGIC, ZSTD_MAGIC)):
            data = unzip(data, warnings, MAX_BYTES)
    kind = next((kind for magic, kind in _ARCHIVES.items() if data.startswith(magic)), None)
    if kind or data[257:263] in (b"ustar\0", b"ustar "):
        raise NotATrace(
            f"is packed with {kind or 'tar'}; unpack it first (gzip and zstd are read as they are)"
        )
    return data


def to_utf8(data: bytes, warnings: list[str]) -> bytes:
    found = bytesense.from_bytes(data, cp_isolation=_ENCODINGS, enable_fallback=False)
    encoding = found.encoding or "utf_8"
    text = data.decode(encoding, "replace")
    if not encoding.startswith(("utf", "ascii")):
        warnings.append(f"The file is not UTF-8 and was read as {encoding}; save it as UTF-8.")
    elif not found.encoding and "\ufffd" in text[:-1]:  # a cut at the end is a broken line
        warnings.append("Some bytes are not UTF-8 and were replaced.")
    return text.encode()


def _opens_json(head: bytes) -> bool:
    return head.lstrip(" \t\r\n\0\ufffd".encode())[:1] in (b"{", b"[")


def unzip(data: bytes, warnings: list[str], limit: int) -> bytes:
    """The data without one layer of gzip or zstd.

    A large stream is measured before it is kept, so that a bomb takes no memory.
    """
    kept, size = [], 0
    for chunk in _chunks(data, warnings, limit):
        size += len(chunk)
        if size <= _MAX_BUFFERED_BYTES:
            kept.append(chunk)
        elif size > _MAX_RATIO * len(data):
            raise InputError(f"unzips to over {_MAX_RATIO} times its size, which is the limit")
    return b"".join(kept if size <= _MAX_BUFFERED_BYTES else _chunks(data, [], limit))


def _chunks(data: bytes, warnings: list[str], limit: int) -> Iterator[bytes]:
    method, chunk = "zstd" if data.startswith(ZSTD_MAGIC) else "gzip", None
    try:
        for chunk in decompressed_chunks(data, method, limit, InputError(TOO_LARGE)):
            yield chunk
    except DamagedStream as error:
        if chunk is None:
            raise DamagedFile(f"is damaged {method}: {error}") from None
        warnings.append(f"The {method} data is cut short or damaged; what came before was read.")
