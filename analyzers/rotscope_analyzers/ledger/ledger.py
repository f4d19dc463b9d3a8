"""The ledger: its trackers, which see each event in this order."""

from __future__ import annotations

from collections.abc import Iterable

from rotscope_analyzers.judge.review import Judgement
from rotscope_analyzers.ledger.beliefs import Beliefs
from rotscope_analyzers.ledger.tracker import Tracker
from rotscope_analyzers.ledger.trackers.amount_claims import AmountClaims
from rotscope_analyzers.ledger.trackers.claim_changes import ClaimChanges
from rotscope_analyzers.ledger.trackers.claims import Claims
from rotscope_analyzers.ledger.trackers.corrections import Corrections
from rotscope_analyzers.ledger.trackers.eviction_audit import EvictionAudit
from rotscope_analyzers.ledger.trackers.field_claims import FieldClaims
from rotscope_analyzers.ledger.trackers.history import History
from rotscope_analyzers.ledger.trackers.id_claims import IdClaims
from rotscope_analyzers.ledger.trackers.judgements import Judgements
from rotscope_analyzers.ledger.trackers.outdated_reads import OutdatedReads
from rotscope_analyzers.ledger.trackers.refuted_values import RefutedValues
from rotscope_analyzers.ledger.trackers.removed_text import RemovedText
from rotscope_analyzers.ledger.trackers.repetitions import Repetitions
from rotscope_analyzers.ledger.trackers.requirements import Requirements
from rotscope_analyzers.ledger.trackers.result_records import ResultRecords
from rotscope_analyzers.ledger.trackers.rules import Rules
from rotscope_analyzers.ledger.trackers.success_claims import SuccessClaims
from rotscope_analyzers.ledger.trackers.tool_facts import ToolFacts
from rotscope_analyzers.ledger.trackers.user_values import UserValues
from rotscope_analyzers.settings import AnalysisSettings
from rotscope_analyzers.statements import Rule


class Ledger:
    def __init__(
        self,
        settings: AnalysisSettings,
        parent_rules: Iterable[Rule] = (),
        judgements: Iterable[Judgement] = (),
    ) -> None:
        """`parent_rules` are those that bind a sub-agent; `judgements` are the judge's findings."""
        self.beliefs = beliefs = Beliefs()
        self.history = history = History()
        self.claims = claims = Claims(beliefs)
        self.judgements = Judgements(history, claims, judgements)
        self.outdated_reads = OutdatedReads()
        self.requirements = Requirements(beliefs)
        self.rules = Rules(beliefs, history, settings.rules, parent_rules)
        self.repetitions = Repetitions(history, settings.thresholds)
        self.user_values = UserValues()
        self.removed_text = RemovedText(history)
        records, claim_changes = ResultRecords(), ClaimChanges(history, claims)
        self.eviction_audit = EvictionAudit(beliefs, history, self.rules, claim_changes)
        self.trackers: tuple[Tracker, ...] = (
            history,
            records,
            claims,
            self.outdated_reads,
            self.requirements,
            self.rules,
            ToolFacts(beliefs, records),
            IdClaims(history, records, claims),
            AmountClaims(history, records, claims),
            FieldClaims(history, records, claims),
            SuccessClaims(history, claims),
            RefutedValues(history, claims),
            claim_changes,
            Corrections(history, claims),
            self.repetitions,
            self.user_values,
            self.removed_text,
            self.eviction_audit,
            self.judgements,
        )
