"""Spans and log records in, runs out. `pipeline` takes these steps, in this order:

1. `parsed_records` reads each record, and `traces` finds the model calls of each trace.
2. `duplicates` merges the spans that describe one call; `tool_spans` gives a call its tool spans.
3. `clocks` orders the calls, `linking` finds each one's predecessor, and `threads` cuts the chains.
4. `recovery` fills in what the telemetry lost, and `runs` writes each thread as a run.
5. `annotating` adds attributes and outcomes.

`sessions` takes the place of steps 1 to 4 for a coding CLI's events. `incremental` takes the same
steps for a conversation that grows. The other modules are helpers of these.
"""

from rotscope_collector.assembly.parsed_records import (
    UNGROUPED_LOGS_PREFIX,
    ParsedRecord,
    RecordParser,
    group_key,
)
from rotscope_collector.assembly.pipeline import assemble, assemble_with_groups, links

__all__ = [
    "UNGROUPED_LOGS_PREFIX",
    "ParsedRecord",
    "RecordParser",
    "assemble",
    "assemble_with_groups",
    "group_key",
    "links",
]
