"""What users say about stored runs: how they ended, and which findings are false alarms."""

from __future__ import annotations

import re
import time
from collections.abc import Sequence

from msgspec.structs import replace

from rotscope_analyzers.dismissals import Dismissal
from rotscope_collector.errors import InputError
from rotscope_collector.messages.attributes import as_attributes
from rotscope_collector.responses import NotFound, OutcomeEntry, OutcomesSet
from rotscope_collector.server.redaction import Redactor
from rotscope_collector.store.store import Store

LONGEST_TEXT = 500
_FINGERPRINT = re.compile(r"[0-9a-f]{16}")


class Triage:
    """The service's methods for outcomes and dismissals. Their text is redacted as a trace's is."""

    store: Store
    _redactor: Redactor | None

    def set_outcomes(self, entries: Sequence[OutcomeEntry]) -> OutcomesSet:
        """Store outcomes. An id that names no run or conversation is kept for a later run."""
        cleaned = [
            replace(
                each,
                attributes=as_attributes(
                    {k: self._clean_text(v) for k, v in each.attributes.items()}
                ),
            )
            for each in entries
        ]
        unmatched = self.store.set_outcomes(cleaned)
        return OutcomesSet(len({entry.run_id for entry in entries}) - len(unmatched), unmatched)

    def dismissals(self) -> list[Dismissal]:
        return list(self.store.dismissals)

    def dismiss(self, dismissal: Dismissal) -> Dismissal:
        """Store a dismissal, and return it as stored.

        The run need not be stored: a dismissal also holds for the same run in a file.
        """
        if not _FINGERPRINT.fullmatch(dismissal.fingerprint):
            raise InputError(
                f"{dismissal.fingerprint[:40]!r} is no fingerprint: it has 16 hex digits"
            )
        if dismissal.run_id and not (dismissal.kind and 0 < (dismissal.turn or 0) < 2**31):
            raise InputError("to dismiss a run's finding, give its kind and its turn")
        kept = replace(
            dismissal,
            run_id=dismissal.run_id or None,
            turn=dismissal.turn if dismissal.run_id else None,
            title=self._clean_text(dismissal.title),
            reason=self._clean_text(dismissal.reason),
            created_at=time.time(),
        )
        self.store.change_dismissal(kept, is_active=True)
        return kept

    def restore(self, id: str) -> Dismissal:
        """Undo a dismissal or a mute."""
        if (found := next((each for each in self.store.dismissals if each.id == id), None)) is None:
            raise NotFound(f"nothing is dismissed or muted under the id {id[:40]!r}")
        self.store.change_dismissal(found, is_active=False)
        return found

    def _clean_text(self, text: str) -> str:
        return (self._redactor.text(text) if self._redactor else text)[:LONGEST_TEXT]
