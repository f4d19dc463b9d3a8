"""Spans and log records in, runs out."""

from rotscope_collector.assembly.parsed_records import (
    LOOSE_LOGS,
    ParsedRecord,
    RecordParser,
    group_key,
)
from rotscope_collector.assembly.pipeline import assemble, assemble_with_groups, links

__all__ = [
    "LOOSE_LOGS",
    "ParsedRecord",
    "RecordParser",
    "assemble",
    "assemble_with_groups",
    "group_key",
    "links",
]
