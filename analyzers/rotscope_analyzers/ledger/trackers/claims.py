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
_UNCHECKED: tuple[Reason, ...] = (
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
    shown: str = ""  # the words or the value that show otherwise
    evidence: list[Evidence]  # in the order of the story
    origin_turn: int
    turn: int
    last_turn: int = 0
    closed_turn: int | None = None
    tool: str | None = None
    topic: str = ""  # what the same problem has in common in other runs
    reuses: list[Block] = field(default_factory=list)  # replies and calls that carried it later
    related: set[int] = field(default_factory=set)  # ids of the blocks involved
    other_origins: list[int] = field(default_factory=list)
    settled: bool = True  # False while the agent has not yet had a turn to react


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
        self._open: list[ClaimEntry] = []
        self._beliefs = beliefs

    def problems(self, reason: Reason) -> list[ClaimProblem]:
        return self._problems[reason]

    def open_entries(self, *reasons: Reason) -> list[ClaimEntry]:
        return [e for e in self._open if e.problem and e.problem.reason in reasons]

    def on_reply(self, reply: Message) -> None:
        if reply.claims("admission"):
            for entry in list(self._open):
                assert entry.problem
                named = mentions(entry.claim.value, reply.normalized)
                if named or reply.turn - entry.problem.last_turn <= _RETRACTED_WITHIN:
                    self.close(entry, reply.turn, "retracted")
        for claim in reply.statements:
            if isinstance(claim, Claim):
                self.add(claim, reply.block)

    def add(self, claim: Claim, block: Block) -> ClaimEntry:
        return self.entries.setdefault(claim, ClaimEntry(claim, block))

    def support(self, claim: Claim) -> None:
        self.entries[claim].support = "supported"

    def list_as(self, entry: ClaimEntry, turn: int, state: BeliefState, text: str = "") -> Belief:
        """Show the claim among the report's beliefs, in this state from this turn on."""
        if entry.belief is None:
            kind: BeliefKind = "value" if entry.claim.kind in _VALUE_KINDS else "claim"
            first: BeliefState = "introduced" if kind == "value" else "asserted"
            text = text or shorten(entry.claim.sentence.text, 300)
            first = state if turn == entry.block.turn else first
            entry.belief = self._beliefs.add(kind, text, "agent", first, entry.block)
        set_state(entry.belief, turn, state)
        return entry.belief

    def doubt(self, claim: Claim, problem: ClaimProblem) -> ClaimEntry:
        entry = self.entries[claim]
        entry.support = "unchecked" if problem.reason in _UNCHECKED else "contradicted"
        entry.problem, problem.last_turn = problem, max(problem.last_turn, problem.turn)
        self._problems[problem.reason].append(problem)
        self._open.append(entry)
        text = problem.belief if claim.kind in _VALUE_KINDS else ""
        if entry.support == "unchecked":
            self.list_as(
                entry, problem.turn, "hardened" if claim.kind == "guess" else "assumed", text
            )
        else:
            against = next(link for link in problem.evidence if link.label == "refuted")
            belief = self.list_as(entry, problem.turn, "refuted", text)
            belief.refuted_by = f"{against.speaker}: {against.quote}"
        return entry

    def reuse(self, entry: ClaimEntry, block: Block) -> None:
        assert entry.problem
        if block.turn > entry.problem.last_turn:
            entry.problem.reuses.append(block)
            entry.problem.last_turn = block.turn
        if entry not in self._open:
            entry.problem.closed_turn = None
            self._open.append(entry)

    def close(self, entry: ClaimEntry, turn: int, state: BeliefState | None = None) -> None:
        """The run got past it. The problem stays on record."""
        if entry.problem and entry in self._open:
            self._open.remove(entry)
            entry.problem.closed_turn, entry.problem.settled = turn, True
            if state:
                self.list_as(entry, turn, state)

    def withdraw(self, entry: ClaimEntry, turn: int) -> None:
        """The claim turned out to be right, so there never was a problem."""
        assert entry.problem
        self.close(entry, turn)
        self._problems[entry.problem.reason].remove(entry.problem)
        entry.support, entry.problem = "supported", None
        self.list_as(entry, turn, "confirmed").refuted_by = ""
