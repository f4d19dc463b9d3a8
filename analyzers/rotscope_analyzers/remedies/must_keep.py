"""What must outlive a restart or a compaction: the user's rules, and what was shown wrong."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from rotscope_analyzers.extractors.requests import has_only_pronoun_object, is_own_rule
from rotscope_analyzers.language.normalize import normalize
from rotscope_analyzers.language.quotes import shorten
from rotscope_analyzers.language.sentences import sentences
from rotscope_analyzers.language.terms import fraction_in, terms
from rotscope_analyzers.model import Run
from rotscope_analyzers.remedies.excerpts import reply_ending
from rotscope_analyzers.report import Belief, RunReport

# The ids of the detectors that find an untrue report of success.
FALSE_SUCCESSES = ("failed_write", "failed_check", "shrunk_check", "missing_write", "missing_check")
_TOO_EARLY = (*FALSE_SUCCESSES, "failed_fix")
_LONGEST_RULE = 300  # characters; a longer sentence is a request
_FEWEST_TERMS = 3  # "Done!" tells nobody what was wrong
_CONTEXT_CHARS = 260  # of what a rule refers to
_RESTATED_SHARE = 0.8  # of a rule's terms, in one sentence


class UserRule(NamedTuple):
    text: str
    in_context: str  # after the sentence before it, if it needs that to be understood


def standing_rules(run: Run, report: RunReport, turn: int | None = None) -> list[UserRule]:
    """The rules in force at a turn.

    Those of a system prompt or an instruction file are left out: they come back by themselves.
    """
    at = len(report.turns) + 1 if turn is None else max(turn, 1)
    parts = (block.part for block in run.blocks())
    messages = [part.text for part in parts if part.category == "user" and not part.injected]
    found = (
        _rule_in_context(rule.text, messages)
        if rule.speaker == "user"
        else UserRule(*[rule.text] * 2)
        for rule in report.beliefs
        if rule.kind == "rule"
        and rule.speaker != "system"
        and rule.state_at(at) in ("stated", "evicted", "broken")
        and len(rule.text) <= _LONGEST_RULE
    )
    return list(filter(None, found))


def _rule_in_context(rule: str, messages: Sequence[str]) -> UserRule | None:
    """The rule with what it refers to; None if not the user's, or if only the agent named that."""
    start = rule.split()[0]
    message = next(
        (t for t in messages if start in t and is_own_rule(rule, t, t == messages[0])), None
    )
    if message is None:
        return None
    before = sentences(message.partition(rule)[0]) if rule in message else []
    is_fragment = before and len(terms(normalize(rule))) <= _FEWEST_TERMS and rule[0].islower()
    if not (has_only_pronoun_object(rule) or is_fragment):
        return UserRule(rule, rule)
    named = next((s for s in reversed(before[-3:]) if not has_only_pronoun_object(s.text)), None)
    if named is None:
        return None
    # In a list, "those" may be all the items above.
    lead = message.partition(rule)[0].rstrip("-* \n")
    is_listed = message[: named.start].endswith(("- ", "* "))
    context = (
        reply_ending(lead, _CONTEXT_CHARS) if is_listed else shorten(named.text, _CONTEXT_CHARS)
    )
    return UserRule(rule, f"({context}) {rule}")


def refuted_beliefs(report: RunReport) -> list[Belief]:
    """The refuted beliefs that a finding above `info` backs, and that say something on their own.

    A report of success that came too early is left out once it is closed: it may be true by now.
    """
    warned_turns = {
        turn
        for finding in report.findings
        if finding.severity != "info"
        and not (finding.detector in _TOO_EARLY and finding.closed_turn is not None)
        for turn in (finding.origin_turn, *(link.turn for link in finding.evidence))
    }
    return [
        belief
        for belief in report.beliefs
        if belief.state in ("refuted", "retracted")
        and belief.history[0].turn in warned_turns
        and (belief.kind == "value" or _is_a_statement(belief.text))
        and not _is_only_questioned(belief)
    ]


def _is_only_questioned(belief: Belief) -> bool:
    """True if all that stands against it is a question about something else."""
    against = normalize(belief.refuted_by or "")
    return against.endswith("?") and terms(against).isdisjoint(terms(normalize(belief.text)))


def _is_a_statement(text: str) -> bool:
    has_substance = len(terms(normalize(text))) >= _FEWEST_TERMS or len(text.split()) > 2
    return has_substance and not text.startswith("|")


def rules_lost_in_compaction(
    rules: Sequence[UserRule], run: Run, just_compacted: bool = False
) -> list[UserRule]:
    """The rules that a compaction took out of the window, and that nothing in it retells.

    With `just_compacted` there was one after the last call, whether or not the run shows it.
    """
    summaries = [n for n, block in enumerate(run.tail) if block.part.category == "summary"]
    if summaries or just_compacted:
        window = list(run.tail[summaries[-1] :]) if summaries else []
    elif any(turn.compacted for turn in run.turns):
        window = [*run.window(len(run.turns)), *run.tail]
    else:
        return []
    categories = ("user", "summary", "system", "memory")
    texts = [block.part.text for block in window if block.part.category in categories]
    summary_terms = [
        sentence.terms
        for block in window
        if block.part.category == "summary"
        for sentence in sentences(block.part.text)
    ]

    def is_kept(rule: str) -> bool:
        wanted = terms(normalize(rule))
        is_quoted = any(rule in text for text in texts)
        return is_quoted or any(
            fraction_in(wanted, sentence) >= _RESTATED_SHARE for sentence in summary_terms
        )

    return [rule for rule in rules if not is_kept(rule.text)]
