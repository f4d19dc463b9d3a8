"""Which readings of files a later edit or reading left out of date."""

from __future__ import annotations

from rotscope_analyzers.actions.action import Action
from rotscope_analyzers.ledger.tracker import Tracker


class OutdatedReads(Tracker):
    def __init__(self) -> None:
        self.superseded: list[tuple[int, int]] = []  # (block id, since turn), for the meter to take
        self._blocks_by_path: dict[str, list[int]] = {}
        self._latest: dict[int, tuple[int, int]] = {}  # by call: the result's block and signature

    def on_result(self, action: Action) -> None:
        if not (action.succeeded and action.result):
            return
        block_id, signature = action.result.block.id, action.result.signature
        for path in action.changed_targets:
            self.superseded += [
                (old, action.turn + 1) for old in self._blocks_by_path.pop(path, ())
            ]
        paths = [path for step in action.steps for path in step.shown_paths]
        if action.effect != "read" or not paths:
            return
        for path in paths:
            self._blocks_by_path.setdefault(path, []).append(block_id)
        earlier = self._latest.get(action.signature)
        if earlier and earlier[1] != signature:
            self.superseded.append((earlier[0], action.turn + 1))
        self._latest[action.signature] = block_id, signature
