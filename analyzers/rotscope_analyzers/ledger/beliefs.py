"""Add the report's beliefs, and change their states. Only the ledger imports this."""

from __future__ import annotations

from rotscope_analyzers.model import Block
from rotscope_analyzers.report import Belief, BeliefChange, BeliefKind, BeliefState


class Beliefs(list[Belief]):
    def add(
        self, kind: BeliefKind, text: str, speaker: str, state: BeliefState, block: Block | None
    ) -> Belief:
        belief = Belief(
            kind=kind,
            text=text,
            speaker=speaker,
            block_id=block.id if block else None,
            history=[BeliefChange(block.turn if block else 1, state)],
        )
        self.append(belief)
        return belief


def set_state(belief: Belief, turn: int, state: BeliefState) -> None:
    last = belief.history[-1]
    if (change := BeliefChange(max(turn, last.turn), state)) != last:
        belief.history.append(change)
