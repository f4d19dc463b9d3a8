"""Put a run's statements to the judge, and turn its rulings into alarms."""

from __future__ import annotations

from rotscope_analyzers.alarm import Alarm
from rotscope_analyzers.judge.excerpts import questions, statements
from rotscope_analyzers.judge.question import Judge, JudgeError, Passage, Question, Ruling
from rotscope_analyzers.language.quotes import shorten
from rotscope_analyzers.model import Run
from rotscope_analyzers.report import Evidence
from rotscope_analyzers.settings import AnalysisSettings
from rotscope_analyzers.tokens.naming import speaker


def review(run: Run, judge: Judge, settings: AnalysisSettings) -> tuple[list[Alarm], list[str]]:
    """Alarms, and warnings of what went unchecked. A judge that fails never fails the report."""
    if run.kind == "side":
        return [], []
    limits, candidates = settings.judge, statements(run)
    alarms: dict[tuple[int, str], Alarm] = {}
    warnings, unusable = [], 0
    try:
        for question in questions(run, candidates[: limits.calls_per_run], limits.excerpt_chars):
            ruling = judge.rule(question)
            unusable += ruling.outcome == "unusable"
            if ruling.outcome == "contradiction":
                alarm = _alarm(question, ruling)
                # Saying it again against the same evidence is the same episode.
                shown = alarm.evidence[0]
                alarms.setdefault((shown.turn, shown.quote), alarm).last_turn = alarm.turn
    except Exception as error:
        # Only a JudgeError's message is known to be free of the key.
        cause = error if isinstance(error, JudgeError) else type(error).__name__
        warnings.append(f"The judge did not finish: {cause}.")
    else:
        if len(candidates) > limits.calls_per_run:
            warnings.append(
                f"The judge checked {limits.calls_per_run} of {len(candidates)} statements. "
                "Raise judge.calls_per_run to check more."
            )
    if unusable:
        warnings.append(
            f"Dropped {unusable} of the judge's answers, for being unreadable or for quotes "
            "that do not check out against the trace."
        )
    return list(alarms.values()), warnings


def _alarm(question: Question, ruling: Ruling) -> Alarm:
    statement, passage = question.statement, question.passages[ruling.passage]
    turn = statement.block.turn
    return Alarm(
        kind="contradiction",
        severity="warning",
        origin_turn=turn,
        turn=turn,
        last_turn=turn,
        summary=f"The judge reads this statement as contradicting turn {passage.block.turn}.",
        advice=f"Compare the two quotes. If they do conflict, restart from before turn {turn}.",
        evidence=[
            _quote(passage, ruling.passage_span, "evidence"),
            _quote(statement, ruling.statement_span, "claimed"),
        ],
        links={f"block:{statement.block.id}"},
        by_judge=True,
        detector="judge",
        belief=shorten(statement.text[slice(*ruling.statement_span)]),
    )


def _quote(passage: Passage, span: tuple[int, int], label: str) -> Evidence:
    block, words = passage.block, shorten(passage.text[slice(*span)])
    return Evidence(block.turn, words, label, speaker(block), block_id=block.id)
