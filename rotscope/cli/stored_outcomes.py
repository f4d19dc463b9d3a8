"""Give stored runs the outcomes in a file."""

from __future__ import annotations

from rotscope.cli.messages import note
from rotscope_analyzers.model import Outcome
from rotscope_analyzers.views.number_formats import counted
from rotscope_collector.client import Client
from rotscope_collector.readers.outcomes import OutcomeTable
from rotscope_collector.responses import OutcomeEntry
from rotscope_collector.server.service import Service
from rotscope_collector.store.queries import MOST_RUNS

ENTRIES_PER_REQUEST = 250


def set_stored_outcomes(store: Client | Service, table: OutcomeTable) -> None:
    """Match the rows to stored runs, and set their outcomes. Only this side can resolve paths."""
    entries: dict[str, OutcomeEntry] = {}
    offset = 0
    while runs := store.runs(offset=offset, limit=MOST_RUNS).runs:
        offset += len(runs)
        for run in runs:
            if (row := table.find(run)) and (row.outcome or row.attributes):
                outcome = row.outcome or Outcome()
                entries[run.id] = OutcomeEntry(
                    run.id, outcome.passed, outcome.score, row.attributes
                )
    found = list(entries.values())
    for start in range(0, len(found), ENTRIES_PER_REQUEST):
        store.set_outcomes(found[start : start + ENTRIES_PER_REQUEST])
    note(f"Set the outcomes of {counted(len(found), 'run')}.")
    for warning in table.warnings():
        note(warning)
