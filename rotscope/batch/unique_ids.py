"""The ids that a batch has given out. Chats in two files can open alike, and so share one."""

from __future__ import annotations

from dataclasses import replace

from rotscope.batch.results import Analyzed
from rotscope_analyzers.builder import run_id


class UniqueIds:
    def __init__(self) -> None:
        self._files: dict[str, tuple[str, ...]] = {}

    def add(self, result: Analyzed) -> Analyzed:
        """Gives the result back, under a new id if a run in another file has its own."""
        report = result.report
        if report.parent_id and (renamed := run_id(report.parent_id, report.source)) in self._files:
            report.parent_id = renamed
        if report.id in self._files:
            files = tuple(dict.fromkeys(self._files[report.id] + result.files))
            report.id, result = run_id(report.id, report.source), replace(result, files=files)
        self._files[report.id] = result.files
        return result
