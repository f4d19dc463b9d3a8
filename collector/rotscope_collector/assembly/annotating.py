"""Give assembled runs the attributes of the spans above them, and the outcomes of evaluations."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from rotscope_analyzers.model import Outcome, Run, Turn
from rotscope_collector.assembly.parsed_records import ParsedRecord
from rotscope_collector.assembly.runs import Assembled, locator_of
from rotscope_collector.dialects.annotations import Evaluation
from rotscope_collector.dialects.facts import ModelCall
from rotscope_collector.messages.attributes import MAX_ATTRIBUTES


class Annotator:
    """Collects records, in any order, then gives runs their attributes, outcomes and stops."""

    def __init__(self) -> None:
        self._records: dict[str, ParsedRecord] = {}  # by locator
        self._locators: dict[str, str] = {}  # by response id
        self._with_evaluations: list[ParsedRecord] = []

    def add(self, parsed_records: Iterable[ParsedRecord]) -> None:
        for parsed in parsed_records:
            if parsed.evaluations:
                self._with_evaluations.append(parsed)
            if parsed.is_span or parsed.fact is not None:
                at = locator_of(parsed)
                self._records[at] = max(self._records.get(at, parsed), parsed, key=_completeness)
                if isinstance(parsed.fact, ModelCall) and parsed.fact.response_id:
                    self._locators[parsed.fact.response_id] = at

    def annotate(self, assembled: list[Assembled]) -> list[Assembled]:
        evaluations = self._evaluations_by_run(assembled) if self._with_evaluations else {}
        return [
            (self._annotated(run, evaluations.get(run.id, [])), groups) for run, groups in assembled
        ]

    def _annotated(self, run: Run, evaluations: list[Evaluation]) -> Run:
        """The run, annotated. Only its first and last calls give attributes, to bound the cost."""
        found: dict[str, str] = {}
        for turn in (*run.turns[-1:], *run.turns[:1]):
            for parsed in reversed(list(self._span_and_ancestors(turn))):
                found.update(parsed.attributes)
        attributes = dict(list(found.items())[:MAX_ATTRIBUTES])
        stops = (each.stop for each in evaluations if each.stop)
        stop = max(stops, key=lambda each: (each.time, each.summary), default=None)
        return replace(run, attributes=attributes, outcome=_outcome(evaluations), stop=stop)

    def _span_and_ancestors(self, turn: Turn) -> Iterator[ParsedRecord]:
        locator, seen = turn.info.locator, set()
        while locator not in seen and (parsed := self._records.get(locator)):
            seen.add(locator)
            yield parsed
            locator = f"span {parsed.group}/{parsed.parent_id}"

    def _evaluations_by_run(self, assembled: list[Assembled]) -> dict[str, list[Evaluation]]:
        """By run id. An evaluation is of the runs under its span, or its trace's one main run."""
        runs_at: dict[str, dict[str, Run]] = defaultdict(dict)
        for run, groups in assembled:
            spans = (
                locator_of(parsed)
                for turn in run.turns
                for parsed in self._span_and_ancestors(turn)
            )
            calls = (
                f"call {b.part.call_id}" for t in run.turns for b in t.output if b.part.call_id
            )
            for key in (*spans, *calls, *groups, f"conversation {run.conversation_id}"):
                runs_at[key][run.id] = run
        found: dict[str, list[Evaluation]] = defaultdict(list)
        for parsed in self._with_evaluations:
            named = f"conversation {parsed.conversation_id or ''}"
            near = [
                r for r in (runs_at[parsed.group] or runs_at[named]).values() if not r.parent_id
            ]
            for evaluation in parsed.evaluations:
                response = self._locators.get(evaluation.response_id or "", "")
                callers = runs_at[f"call {evaluation.call_id}"]  # some libraries count ids from 1
                runs = runs_at[response] or (
                    callers if len(callers) == 1 else runs_at[locator_of(parsed)]
                )
                tops = [run for run in runs.values() if run.parent_id not in runs]
                for run in tops or (near if len(near) == 1 else []):
                    found[run.id].append(evaluation)
        return found


def _completeness(parsed: ParsedRecord) -> tuple[object, ...]:
    return parsed.is_span, len(parsed.attributes), parsed.attributes, parsed.parent_id


def _outcome(evaluations: list[Evaluation]) -> Outcome | None:
    """The outcome by each evaluator's last result, where one failure fails the run.

    It has a score only if one evaluator gives one, since several scores share no scale.
    """
    in_order = sorted(evaluations, key=lambda each: (each.time_ns, repr(each)))
    latest = {each.name: each for each in in_order}.values()
    verdicts = [each.passed for each in latest if each.passed is not None]
    scores = [each.score for each in latest if each.score is not None]
    outcome = Outcome(all(verdicts) if verdicts else None, scores[0] if len(scores) == 1 else None)
    return None if outcome == Outcome() else outcome
