"""The ledger: its trackers, which see each event in this order."""

from __future__ import annotations

from collections.abc import Iterable

from rotscope_analyzers.judge.review import Judgement
from rotscope_analyzers.ledger.amounts import AmountChecks
from rotscope_analyzers.ledger.beliefs import Beliefs
from rotscope_analyzers.ledger.claims import Claims
from rotscope_analyzers.ledger.corrections import Corrections
from rotscope_analyzers.ledger.facts import Facts
from rotscope_analyzers.ledger.fields import FieldChecks
from rotscope_analyzers.ledger.files import OutdatedReads
from rotscope_analyzers.ledger.history import History
from rotscope_analyzers.ledger.ids import IdChecks
from rotscope_analyzers.ledger.judgements import Judgements
from rotscope_analyzers.ledger.outcomes import OutcomeChecks
from rotscope_analyzers.ledger.records import ResultRecords
from rotscope_analyzers.ledger.refuted_values import RefutedValues
from rotscope_analyzers.ledger.reminders import RemovedText, UserValues
from rotscope_analyzers.ledger.repetitions import Repetitions
from rotscope_analyzers.ledger.requirements import Requirements
from rotscope_analyzers.ledger.restatements import ClaimChanges
from rotscope_analyzers.ledger.retention import EvictionAudit
from rotscope_analyzers.ledger.rules import Rules
from rotscope_analyzers.ledger.tracker import Tracker
from rotscope_analyzers.settings import AnalysisSettings
from rotscope_analyzers.statements import Rule


class Ledger:
    def __init__(
        self,
        settings: AnalysisSettings,
        inherited: Iterable[Rule] = (),
        judged: Iterable[Judgement] = (),
    ) -> None:
        self.beliefs = beliefs = Beliefs()
        self.history = history = History()
        self.claims = claims = Claims(beliefs)
        self.judgements = Judgements(history, claims, judged)
        self.outdated_reads = OutdatedReads()
        self.requirements = Requirements(beliefs)
        self.rules = Rules(beliefs, history, settings.rules, inherited)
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
            Facts(beliefs, records),
            IdChecks(history, records, claims),
            AmountChecks(history, records, claims),
            FieldChecks(history, records, claims),
            OutcomeChecks(history, claims),
            RefutedValues(history, claims),
            claim_changes,
            Corrections(history, claims),
            self.repetitions,
            self.user_values,
            self.removed_text,
            self.eviction_audit,
            self.judgements,
        )
