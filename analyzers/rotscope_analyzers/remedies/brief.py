"""A prompt to restart with: what still holds, and what proved wrong."""

from __future__ import annotations

from collections.abc import Sequence

from rotscope_analyzers.language.normalize import normalize
from rotscope_analyzers.language.values import mentions, number_key
from rotscope_analyzers.remedies.wording import wording
from rotscope_analyzers.report import Belief, BeliefKind, RunReport

# Requirements and rules are never cut. Of the rest, the latest are the useful ones.
_MOST_FACTS = 20
_MOST_OTHERS = 8
_GUESS_TURNS = 20  # an older guess that nothing was built on is about finished work


def brief(report: RunReport, turn: int | None = None) -> str:
    """As of a turn, by default the last. What was refuted even later is marked as wrong."""
    at = len(report.turns) + 1 if turn is None else turn

    def held(kind: BeliefKind, *states: str) -> list[Belief]:
        # What the user opened with belongs to turn 1, but holds before it too.
        when = max(at, 1) if kind in ("goal", "requirement", "rule") else at
        return [b for b in report.beliefs if b.kind == kind and b.state_at(when) in states]

    goal = held("goal", "stated", "evicted")
    asked = held("requirement", "stated", "evicted")
    words = wording([belief.text for belief in (*goal, *asked)] or [report.task])
    wrong = [belief for belief in report.beliefs if _is_refuted(belief)]
    wrong_values = [
        number_key(normalize(b.text)) if b.text[0].isdigit() else normalize(b.text)
        for b in wrong
        if b.kind == "value"
    ]

    def tainted(belief: Belief) -> bool:
        return any(mentions(value, normalize(belief.text)) for value in wrong_values)

    rules = [
        rule for rule in held("rule", "stated", "evicted", "broken") if rule.speaker != "system"
    ]
    lifted = [rule for rule in held("rule", "lifted") if rule.speaker != "system"]
    facts = [fact for fact in held("fact", "observed") if not tainted(fact)]
    guesses = [
        guess
        for guess in held("claim", "assumed", "hardened")
        if _is_worth_doubting(guess, at) and guess not in wrong and not tainted(guess)
    ]
    sections = {
        "requirements": [b.text + (words["tainted"] if tainted(b) else "") for b in asked],
        "rules": [rule.text for rule in rules],
        "lifted": [rule.text for rule in lifted],
        "facts": [fact.text for fact in facts[-_MOST_FACTS:]],
        "dead_ends": [b.text for b in held("dead_end", "tried", "tried again")[-_MOST_OTHERS:]],
        "guesses": [
            guess.text + words["judged"] * guess.by_judge for guess in guesses[-_MOST_OTHERS:]
        ],
        "refuted": [_with_evidence(b) + words["judged"] * b.by_judge for b in wrong[-_MOST_FACTS:]],
    }
    parts = [words["opening"], *(f"## {words['goal']}\n{belief.text}" for belief in goal)]
    parts += [f"## {words[name]}\n{_bullets(lines)}" for name, lines in sections.items() if lines]
    return "\n\n".join([*parts, f"## {words['now']}\n{words['closing']}\n"])


def _is_worth_doubting(guess: Belief, at: int) -> bool:
    """A table's row, or the lead-in to a list, means nothing on its own."""
    if guess.text.startswith("|") or guess.text.rstrip("* ").endswith((":", "：")):
        return False
    return guess.state_at(at) == "hardened" or at - guess.history[0].turn <= _GUESS_TURNS


def _is_refuted(belief: Belief) -> bool:
    return belief.history[-1].state in ("refuted", "retracted")


def _with_evidence(belief: Belief) -> str:
    return f"{belief.text} ← {belief.refuted_by}" if belief.refuted_by else belief.text


def _bullets(lines: Sequence[str]) -> str:
    return "\n".join("- " + line.replace("\n", "\n  ") for line in dict.fromkeys(lines))
