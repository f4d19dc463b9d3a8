"""`git blame` for a belief: from a turn or a phrase, back to where it came from."""

from __future__ import annotations

from collections.abc import Iterator

from rotscope_analyzers.events import EventEmitter
from rotscope_analyzers.language.normalize import normalize
from rotscope_analyzers.language.terms import fraction_in, terms
from rotscope_analyzers.language.values import mentions, values
from rotscope_analyzers.ledger import tracing
from rotscope_analyzers.ledger.tracing import Lead, keys_in
from rotscope_analyzers.ledger.trackers.history import History, Passage
from rotscope_analyzers.model import Run
from rotscope_analyzers.report import Candidate, RunReport
from rotscope_analyzers.settings import ToolSettings

_MOST_CANDIDATES = 5
_SAME_WORDS = 0.8  # of a phrase's terms, in one passage


def blame(
    run: Run, report: RunReport, tools: ToolSettings, turn: int, text: str | None = None
) -> list[Candidate]:
    """One candidate for each turn, best first; none for a phrase whose words do not occur."""
    history = _history_until(run, tools, turn)
    found = _from_phrase(history, text, turn) if text else _from_turn(history, report, turn)
    by_turn: dict[int, Candidate] = {}
    for candidate in found:
        by_turn.setdefault(candidate.turn, candidate)
    return list(by_turn.values())[:_MOST_CANDIDATES]


def _history_until(run: Run, tools: ToolSettings, turn: int) -> History:
    history = History()
    events = EventEmitter(lambda hook, event: getattr(history, hook.__name__)(event), tools)
    for each in run.turns[: turn + 1]:  # the next turn holds this one's results
        events.add_turn(each)
    events.add_inputs(run.tail if turn == len(run.turns) else ())
    return history


def _candidate(lead: Lead) -> Candidate:
    quoted = lead.passage.quote("", lead.key)
    reason = f"{lead.reason} ({quoted.note})" if quoted.note else lead.reason
    return Candidate(quoted.turn, quoted.quote, reason, quoted.speaker, quoted.block_id)


def _from_phrase(history: History, phrase: str, turn: int) -> Iterator[Candidate]:
    """The places where a phrase appears, best first. A tool, a document or the user may be one."""
    words = normalize(phrase).strip()
    keys = [value.key for value in values(phrase) if len(value.key) > 1]
    wanted = terms(words)
    words = keys[0] if len(keys) == 1 and not any(map(str.isalpha, words)) else words
    exact = [excerpt for excerpt in history.find(words) if excerpt.turn <= turn]
    for position, excerpt in enumerate(exact[:3]):
        reason = "it has the same words" if position else "these words first appear here"
        yield _candidate(Lead(excerpt, words, reason))
    for excerpt in (p for p in history.passages if p.turn <= turn and len(wanted) > 1):
        holds = all(mentions(key, excerpt.normalized) for key in keys)
        lines = excerpt.normalized[:8000].splitlines() if holds else []
        if lines and fraction_in(wanted, excerpt.terms) >= _SAME_WORDS:
            if line := next(
                (x for x in lines if fraction_in(wanted, terms(x)) >= _SAME_WORDS), None
            ):
                yield _candidate(Lead(excerpt, line.strip()[:80], "it says much the same"))
    # A bare number turns up anywhere, so only a name or an id is traced without its phrase.
    for key in (key for key in keys if not key.replace(".", "").isdigit() or len(key) > 2):
        for first in [p for p in history.find(key) if p.turn <= turn][:1]:
            yield _candidate(Lead(first, key, f"{key} first appears here"))


def _first_same_error(history: History, turn_passages: list[Passage]) -> Lead | None:
    """The first call that failed as one of this turn's did."""
    errors = {
        p.action.result.error_signature for p in turn_passages if p.action and p.action.result
    }
    for excerpt in history.passages:
        action = excerpt.action
        if action and action.result and action.failed and not excerpt.is_call:
            if action.result.error_signature in errors and excerpt not in turn_passages:
                return Lead(excerpt, "", "the same error first appears here")
    return None


def _from_turn(history: History, report: RunReport, turn: int) -> Iterator[Candidate]:
    """The earlier places that a turn's findings, errors, values and subject lead back to."""
    turn_passages = [excerpt for excerpt in history.passages if excerpt.turn == turn]
    user_text = "\n".join(p.text[:1000] for p in turn_passages if p.party == "user")
    agent_text = "\n".join(
        p.text[:700] for p in turn_passages if p.party == "agent" and not p.action
    )
    call_text = "\n".join(p.text[:300] for p in turn_passages if p.is_call)
    error_text = "\n".join(
        p.action.result.error for p in turn_passages if p.action and p.action.result
    )
    for finding in report.findings:
        if finding.origin_turn < turn and finding.turn <= turn + 1 and turn <= finding.last_turn:
            cited = next((e for e in finding.evidence if e.turn == finding.origin_turn), None)
            if cited and finding.severity != "info":
                yield Candidate(
                    cited.turn, cited.quote, finding.summary, cited.speaker, cited.block_id
                )
    text = "\n".join((user_text, agent_text, error_text, call_text if not agent_text else ""))
    subject = tracing.by_subject(history, text, turn)
    invented = tracing.by_value(
        history, keys_in(f"{user_text[:400]}\n{error_text}"), turn, own_only=True
    )
    leads = [
        _first_same_error(history, turn_passages),
        tracing.by_quote(history, user_text, turn),
        next(invented, None),
        tracing.last_reply(history, turn) if user_text else None,
        *subject[:1],
        next(tracing.by_value(history, keys_in(text), turn, own_only=False), None),
        *subject[1:_MOST_CANDIDATES],
        tracing.last_reply(history, turn),
    ]
    yield from map(_candidate, filter(None, leads))
