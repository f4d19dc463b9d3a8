"""Read one input, whatever its format."""

from __future__ import annotations

import dataclasses
import re

from msgspec.structs import replace

from rotscope_collector.errors import InputError
from rotscope_collector.readers import json_stream
from rotscope_collector.readers.base import Document, NotATrace, Reader, Reading, numbered
from rotscope_collector.readers.decoding import is_binary, to_utf8, unpack
from rotscope_collector.readers.registry import BINARY_READERS, READERS
from rotscope_collector.readers.sources import Source

# What tells a broken trace from the other broken JSON in a folder.
_TRACE_KEYS = re.compile(
    rb"""["'](?:role|resource_?(?:Spans|Logs)|sessionId|steps|trace_?Id|trajectory_format)["']""",
    re.IGNORECASE,
)
# In a folder, an example of messages inside such a file is not a run.
_NOT_TRACES = (".md", ".rst", ".html", ".ipynb", ".py", ".js", ".ts", ".go", ".rs", ".java", ".sh")


def read(source: Source) -> Reading:
    """Read a source, or raise an `InputError`, such as `NotATrace`, that leaves out its name."""
    if not source.is_explicit and source.name.lower().endswith(_NOT_TRACES):
        raise NotATrace("is a document or source code")
    return read_bytes(source.load(), source.name)


def read_bytes(data: bytes, name: str) -> Reading:
    warnings: list[str] = []
    data = unpack(data, warnings)
    if not data or data.isspace():
        raise NotATrace("is empty")
    try:
        reading = _read_binary(data) or _read_text(data, name, warnings)
    except MemoryError:
        raise InputError("is too large for this machine's memory; split it") from None
    except (
        ArithmeticError,
        AttributeError,
        LookupError,
        RecursionError,
        TypeError,
        ValueError,
    ) as error:
        # A reader's oversight must not cost the report on the other files.
        raise InputError(f"has a shape that its reader does not expect: {error!r:.200}") from error
    warnings += reading.warnings
    if not reading.runs and not reading.records and not warnings:
        warnings.append("The file holds no model call.")
    runs = [replace(run, source=name, warnings=(*warnings, *run.warnings)) for run in reading.runs]
    return dataclasses.replace(reading, runs=runs, warnings=[] if runs else warnings)


def _read_binary(data: bytes) -> Reading | None:
    return next(filter(None, (reader.read(data) for reader in BINARY_READERS)), None)


def _read_text(data: bytes, name: str, warnings: list[str]) -> Reading:
    text = b"" if is_binary(data) else to_utf8(data, warnings)
    stream = json_stream.parse(text)
    document = Document(name, stream.roots)
    reader = _reader_for(document)
    if reader is None:
        if stream.first_error and _TRACE_KEYS.search(text):
            raise InputError(f"is not valid JSON: {stream.first_error}")
        formats = dict.fromkeys([r.name for r in READERS] + [r.name for r in BINARY_READERS])
        raise NotATrace(f"is not a trace in a known format ({'; '.join(formats)})")
    if stream.broken:
        count = len(stream.broken)
        where = numbered("line", stream.broken)
        warnings.append(f"Skipped {count} broken line{'s' * (count > 1)} ({where}).")
    return reader.read(document)


def _reader_for(document: Document) -> Reader | None:
    candidates = (r for value in document.objects for r in READERS if r.recognises(value))
    return next(candidates, None)
