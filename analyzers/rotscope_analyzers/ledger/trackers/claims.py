"""Every claim of the agent's, and whether the run supports it."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Literal

from rotscope_analyzers.language.quotes import shorten
from rotscope_analyzers.language.values import mentions
from rotscope_analyzers.ledger.beliefs import Beliefs, set_state
from rotscope_analyzers.ledger.tracker import Tracker
from rotscope_analyzers.model import Block
from rotscope_analyzers.report import Belief, BeliefKind, BeliefState, Evidence
from rotscope_analyzers.statements import Claim, Message

Support = Literal["supported", "contradicted", "unchecked", "unknown"]
Reason = Literal[
    "id_without_source",
    "amount_without_source",
    "measurement_without_source",
    "record_differs",
    "result_differs",
    "sum_differs",
    "statement_differs",
    "value_refused",
    "write_failed",
    "write_missing",
    "check_failed",
    "check_shrank",
    "check_missing",
    "guess_unchecked",
    "corrected",
    "symptom_remains",
    "judged_wrong",
    "judged_unchecked",
]
_UNCHECKED_REASONS: tuple[Reason, ...] = (
    "id_without_source",
    "amount_without_source",
    "measurement_without_source",
    "write_missing",
    "check_missing",
    "guess_unchecked",
    "judged_unchecked",
)
_VALUE_KINDS = ("id", "amount", "figure")
_RETRACTED_WITHIN = 2  # turns, for an admission that does not name what it takes back


@dataclass(eq=False, kw_only=True)
class ClaimProblem:
    """Why a claim is contradicted or unchecked, and what came of it."""

    reason: Reason
    belief: str  # the words or the value, as written
    counterevidence: str = ""  # the words or the value that show otherwise
    evidence: list[Evidence]  # in the order of the story
    origin_turn: int
    turn: int
    last_turn: int = 0
    closed_turn: int | None = None
    tool: str | None = None
    topic: str = ""  # what the same problem has in common in other runs
    reuses: list[Block] = field(default_factory=list)  # replies and calls that carried it later
    related_block_ids: set[int] = field(default_factory=set)
    other_origins: list[int] = field(default_factory=list)  # other turns that may be the origin
    agent_could_react: bool = True  # False until the agent has had a turn since


@dataclass(eq=False, slots=True)
class ClaimEntry:
    claim: Claim
    block: Block
    support: Support = "unknown"
    problem: ClaimProblem | None = None
    belief: Belief | None = None  # set for the claims that a person would list


class Claims(Tracker):
    def __init__(self, beliefs: Beliefs) -> None:
        self.entries: dict[Claim, ClaimEntry] = {}
        self._problems: dict[Reason, list[ClaimProblem]] = defaultdict(list)
        self._open_entries: list[ClaimEntry] = []
        self._beliefs = beliefs

    def problems(self, reason: Reason) -> list[ClaimProblem]:
        return self._problems[reason]

    def open_entries(self, *reasons: Reason) -> list[ClaimEntry]:
        return [e for e in self._open_entries if e.problem and e.problem.reason in reasons]

    def on_reply(self, reply: Message) -> None:
        if reply.claims("admission"):
            for entry in list(self._open_entries):
                assert entry.problem
                named = mentions(entry.claim.value, reply.normalized)
                if named or reply.turn - entry.problem.last_turn <= _RETRACTED_WITHIN:
                    self.close(entry, reply.turn, "retracted")
        for claim in reply.statements:
            if isinstance(claim, Claim):
                self.add(claim, reply.block)

    def add(self, claim: Claim, block: Block) -> ClaimEntry:
        return self.entries.setdefault(claim, ClaimEntry(claim, block))

    def mark_supported(self, claim: Claim) -> None:
        self.entries[claim].support = "supported"

    def set_belief_state(
        self, entry: ClaimEntry, turn: int, state: BeliefState, text: str = ""
    ) -> Belief:
        """Show the claim among the report's beliefs, in this state from this turn on."""
        if entry.belief is None:
            kind: BeliefKind = "value" if entry.claim.kind in _VALUE_KINDS else "claim"
            first: BeliefState = "introduced" if kind == "value" else "asserted"
            text = text or shorten(entry.claim.sentence.text, 300)
            first = state if turn == entry.block.turn else first
            entry.belief = self._beliefs.add(kind, text, "agent", first, entry.block)
        set_state(entry.belief, turn, state)
        return entry.belief

    def record_problem(self, claim: Claim, problem: ClaimProblem) -> ClaimEntry:
        """Mark the claim as unchecked or contradicted, and open the problem."""
        entry = self.entries[claim]
        entry.support = "unchecked" if problem.reason in _UNCHECKED_REASONS else "contradicted"
        entry.problem, problem.last_turn = problem, max(problem.last_turn, problem.turn)
        self._problems[problem.reason].append(problem)
        self._open_entries.append(entry)
        text = problem.belief if claim.kind in _VALUE_KINDS else ""
        if entry.support == "unchecked":
            self.set_belief_state(
                entry, problem.turn, "hardened" if claim.kind == "guess" else "assumed", text
            )
        else:
            against = next(evidence for evidence in problem.evidence if evidence.label == "refuted")
            belief = self.set_belief_state(entry, problem.turn, "refuted", text)
            belief.refuted_by = f"{against.speaker}: {against.quote}"
        return entry

    def record_reuse(self, entry: ClaimEntry, block: Block) -> None:
        """Note that a later block carried the claim, and reopen its problem if it was closed."""
        assert entry.problem
        if block.turn > entry.problem.last_turn:
            entry.problem.reuses.append(block)
            entry.problem.last_turn = block.turn
        if entry not in self._open_entries:
            entry.problem.closed_turn = None
            self._open_entries.append(entry)

    def close(self, entry: ClaimEntry, turn: int, state: BeliefState | None = None) -> None:
        """Close the entry's problem, as the run got past it. It stays on record."""
        if entry.problem and entry in self._open_entries:
            self._open_entries.remove(entry)
            entry.problem.closed_turn, entry.problem.agent_could_react = turn, True
            if state:
                self.set_belief_state(entry, turn, state)

    def withdraw(self, entry: ClaimEntry, turn: int) -> None:
        """Delete the entry's problem, as the claim turned out to be right."""
        assert entry.problem
        self.close(entry, turn)
        self._problems[entry.problem.reason].remove(entry.problem)
        entry.support, entry.problem = "supported", None
        self.set_belief_state(entry, turn, "confirmed").refuted_by = ""
