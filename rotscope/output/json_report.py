"""The JSON report, written one run at a time."""

from __future__ import annotations

import json
from collections.abc import Iterable, Sequence
from typing import BinaryIO

import msgspec

from rotscope_analyzers.report import SCHEMA_VERSION, RunReport, SourceError


def write(reports: Iterable[RunReport], errors: Sequence[SourceError], out: BinaryIO) -> None:
    """Write the report. `errors` is read last, so it may fill up while the reports are made."""
    out.write(b'{"schema_version":%d,"runs":[' % SCHEMA_VERSION)
    for number, report in enumerate(reports):
        out.write((b",\n" if number else b"\n") + encode(report))
    out.write(b'\n],"errors":%s}\n' % encode(errors))


def encode(value: object) -> bytes:
    try:
        return msgspec.json.encode(value)
    except UnicodeEncodeError:  # a file name that is not UTF-8, say
        return json.dumps(msgspec.to_builtins(value), separators=(",", ":")).encode()
