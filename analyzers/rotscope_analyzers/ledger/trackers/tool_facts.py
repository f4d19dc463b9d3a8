"""What the tools showed, as a person would list it: checks, records, missing files, dead ends."""

from __future__ import annotations

from collections.abc import Hashable

from rotscope_analyzers.actions.action import Action, CallResult
from rotscope_analyzers.actions.file_kinds import is_prose
from rotscope_analyzers.language.quotes import shorten
from rotscope_analyzers.language.values import number_key
from rotscope_analyzers.ledger.beliefs import Beliefs, set_state
from rotscope_analyzers.ledger.tracker import Tracker
from rotscope_analyzers.ledger.trackers.result_records import Record, ResultRecords
from rotscope_analyzers.report import Belief

_MOST_FIELDS = 8
_MOST_RECORDS = 100
_LONGEST_FIELD = 40


class ToolFacts(Tracker):
    def __init__(self, beliefs: Beliefs, records: ResultRecords) -> None:
        self._beliefs, self._records = beliefs, records
        self._check_facts: dict[Hashable, Belief] = {}  # by kind and call signature
        self._record_facts: dict[int, tuple[Record, Belief]] = {}  # by call signature
        self._missing_paths: dict[str, Belief] = {}
        self._dead_ends: dict[tuple[str, int], Belief] = {}  # by tool and error signature
        self._failed_calls: dict[int, Belief] = {}  # the dead ends, by call signature

    def on_result(self, action: Action) -> None:
        result = action.result
        if result is None or not result.has_tool_output or action.effect == "think":
            return
        if not result.failed:
            self._invalidate_facts(action)
            self._add_record_fact(action, result)
            if dead_end := self._failed_calls.pop(action.signature, None):
                set_state(dead_end, action.turn, "overcome")
        elif not result.checks and not result.is_running_or_retryable:
            self._add_failure(action, result)
        for check in result.checks:
            outcome = shorten(check.line, 120) or ("passed" if check.passed else "failed")
            old = self._check_facts.get((check.kind, action.signature))
            self._check_facts[check.kind, action.signature] = self._update_fact(
                old, action, result, outcome
            )

    def _update_fact(
        self, old: Belief | None, action: Action, result: CallResult, outcome: str
    ) -> Belief:
        text = f"{action.describe()} → {outcome}"
        if old and old.text == text:
            return old
        if old:
            set_state(old, action.turn, "invalidated")
        return self._beliefs.add("fact", text, action.tool, "observed", result.block)

    def _invalidate_facts(self, action: Action) -> None:
        ended: list[Belief] = []
        if not all(map(is_prose, action.changed_targets)):
            ended += self._check_facts.values()
            self._check_facts = {}
        ended += [
            self._missing_paths.pop(path)
            for path in list(self._missing_paths)
            if path in action.text
        ]
        stale = [key for key, (record, _) in self._record_facts.items() if record.stale]
        ended += [self._record_facts.pop(key)[1] for key in stale]
        for fact in ended:
            set_state(fact, action.turn, "invalidated")

    def _add_record_fact(self, action: Action, result: CallResult) -> None:
        record = self._records.roots[-1] if self._records.roots else None
        # Of a list of search results, none is a fact worth carrying to a new conversation.
        if record is None or record.action is not action or action.command:
            return
        fields = [f"{name} {number_key(f'{n:f}')}" for name, n in record.numbers.items()]
        fields += [f"{k} {v}" for k, v in record.texts.items() if 0 < len(v) <= _LONGEST_FIELD]
        fields.sort(key=lambda field: not (record.status and field.endswith(record.status)))
        if len(fields) > 1 or record.status:
            _, old = self._record_facts.pop(action.signature, (None, None))
            fact = self._update_fact(old, action, result, ", ".join(fields[:_MOST_FIELDS]))
            self._record_facts[action.signature] = record, fact
        if len(self._record_facts) > _MOST_RECORDS:
            del self._record_facts[next(iter(self._record_facts))]

    def _add_failure(self, action: Action, result: CallResult) -> None:
        paths = [path for step in action.steps for path in step.shown_paths]
        # An error that names another path is about that one.
        about_it = len(paths) == 1 and (paths[0] in result.error or "/" not in result.error)
        if about_it and result.says_not_found and (paths[0] in result.error or not action.command):
            if paths[0] not in self._missing_paths:
                text = f"{paths[0]} does not exist"
                fact = self._beliefs.add("fact", text, action.tool, "observed", result.block)
                self._missing_paths[paths[0]] = fact
            return
        dead_end = self._dead_ends.get((action.tool, result.error_signature))
        if dead_end is None or dead_end.state == "overcome":
            text = f"{action.describe()} → {shorten(result.error, 160)}"
            dead_end = self._beliefs.add("dead_end", text, "agent", "tried", action.call)
            self._dead_ends[action.tool, result.error_signature] = dead_end
        else:
            set_state(dead_end, action.turn, "tried again")
        self._failed_calls[action.signature] = dead_end
