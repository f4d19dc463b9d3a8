"""Count and price a run, one turn at a time."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import accumulate

from msgspec.structs import replace

from rotscope_analyzers.alarm import Waste
from rotscope_analyzers.model import Block, Run, Turn, apply_turn
from rotscope_analyzers.report import BlockState, DeadBlock, TimelineEvent, Totals, TurnReport
from rotscope_analyzers.settings import AnalysisSettings
from rotscope_analyzers.tokens.bill import Bill
from rotscope_analyzers.tokens.charges import Charge, Charges
from rotscope_analyzers.tokens.estimate import valid_count
from rotscope_analyzers.tokens.metered_call import MeteredCall
from rotscope_analyzers.tokens.prices import ModelPricing
from rotscope_analyzers.tokens.timeline import Timeline
from rotscope_analyzers.tokens.window import NEVER, Window

# Some clients log the count from the start of a stream, a few tokens for a reply of any length.
_PLACEHOLDER_RATIO = 5
_SMALLEST_CHECKED_REPLY = 30
_LARGEST_WINDOW = 10_000_000  # that any model offers


class Meter:
    """Counts and prices calls. The provider's count is the total; estimates only share it out."""

    def __init__(self, settings: AnalysisSettings) -> None:
        self.calls: list[MeteredCall] = []  # one for each turn
        self.window = Window()
        self._charges = Charges(settings.models)
        self._bill = Bill(self.window)
        self._timeline = Timeline(self.calls, self.window.window_blocks)
        self._reports: list[TurnReport] = []  # what no later turn can change
        self._totals = Totals()
        self._cost = 0.0
        self._has_priced_call = False
        self._pricing_by_turn: list[ModelPricing] = []
        self._peaks: dict[str | None, int] = {}  # the largest count that each model accepted
        self._unseen_tokens = 0  # at the last counted turn, what the trace did not hold
        self._depths: dict[tuple[int, int], int | None] = {}  # by block id and turn

    def add(self, turn: Turn) -> None:
        """Fold in the next turn, abandoned or not."""
        before = self.calls[-1] if self.calls else None
        info, usage = turn.info, turn.info.usage
        model = info.model or (before.model if before else None)
        counted = valid_count(usage.input_tokens) or None
        growth = None
        if counted and before and not before.estimated and before.model == model:
            growth = counted - before.input_tokens
        edit = self.window.first_edit(turn)
        new, left = self.window.apply(turn, growth)

        visible = self.window.tokens.total()
        if counted:
            self._unseen_tokens = counted - visible
            self._peaks[model] = max(counted, self._peaks.get(model, 0))
        elif left:
            self._unseen_tokens = max(self._unseen_tokens, 0)
        total = counted or max(visible + self._unseen_tokens, 0)
        output, output_estimated = self._output_tokens(turn)
        cache_read = min(valid_count(usage.cache_read_tokens) or 0, total)
        cache_write = min(valid_count(usage.cache_write_tokens) or 0, total - cache_read)
        usage = replace(
            usage,
            input_tokens=total,
            output_tokens=output,
            cache_read_tokens=cache_read,
            cache_write_tokens=cache_write,
        )
        pricing = self._charges.pricing(model, info)
        billed = bool(counted or turn.output or not info.error)
        if billed:
            charge = self._charges.charge(model, info, usage) if total else Charge()
        else:
            charge = Charge(pricing.rates(total, info.started_at))
        call = MeteredCall(
            turn=turn,
            model=model,
            input_tokens=total,
            output_tokens=output,
            cache_read_tokens=cache_read,
            cache_write_tokens=cache_write,
            estimated=not counted,
            output_estimated=output_estimated,
            billed=billed,
            usage=usage,
            rates=charge.rates,
            passes_cost=charge.passes_cost,
            visible=dict(self.window.tokens),
            visible_tokens=visible,
            new_blocks=new,
            new_tokens=sum([window_block.tokens for window_block in new]),
            removed_blocks=left,
            edit=edit,
        )
        self.calls.append(call)
        self._pricing_by_turn.append(pricing)
        self._bill.add(call)
        self._add_to_totals(call)

    def mark_dead(self, block_id: int, state: BlockState, since_turn: int) -> None:
        """Record that a block has been dead weight since a turn."""
        if window_block := self.window.window_blocks.get(block_id):
            self.window.mark(window_block, state, since_turn)

    def totals(self) -> Totals:
        """The sums so far. The cost is that of the calls whose price is known, if there are any."""
        known = self._cost > 0 or (self._has_priced_call and not self._totals.unpriced_turns)
        return replace(self._totals, cost_usd=self._cost if known else None)

    def warnings(self) -> list[str]:
        """What makes the cost doubtful."""
        found = self._charges.warnings()
        if (peak := max(self._peaks.values(), default=0)) > _LARGEST_WINDOW:
            found.append(
                f"A call reports {peak:,} input tokens, more than any model takes, and is billed "
                "for them. Check that the trace's usage is that of one call."
            )
        return found

    def input_tokens(self, number: int) -> int:
        return self.calls[number - 1].input_tokens

    def window_limit(self, number: int) -> int | None:
        """The limit from the settings, else the trace, else the price list unless outgrown."""
        call, pricing = self.calls[number - 1], self._pricing_by_turn[number - 1]
        if stated := pricing.declared_window or valid_count(call.turn.info.window_limit):
            return stated
        listed = pricing.listed_window
        return listed if listed and self._peaks.get(call.model, 0) <= listed else None

    def price(self, wastes: Iterable[Waste]) -> tuple[int, float | None]:
        """The wastes in tokens and dollars. A token that is blamed twice counts once."""
        return self._bill.price(wastes)

    def savings(self) -> tuple[int, float | None]:
        """What masking dead and old results would have saved, net of the cache that it breaks."""
        return self._bill.savings()

    def depth(self, block_id: int, number: int) -> int | None:
        """How many tokens follow a block in a turn's window, or None if it is not there."""
        window_block = self.window.window_blocks.get(block_id)
        if window_block is None or number > len(self.calls) or not window_block.is_in(number):
            return None
        if (block_id, number) not in self._depths:
            blocks = self._window_at(number)
            position = next(i for i, block in enumerate(blocks) if block.id == block_id)
            following = sum(self.window.window_blocks[b.id].tokens for b in blocks[position + 1 :])
            self._depths[block_id, number] = round(following * self.calls[number - 1].scale)
        return self._depths[block_id, number]

    def turns(self, run: Run) -> list[TurnReport]:
        """A report for each turn. `run` tells which of them a later rewind abandoned."""
        self._reports += map(_turn_report, self.calls[len(self._reports) :])
        rows = zip(self._reports, self.calls, run.turns, self._dead_tokens(), strict=False)
        return [
            replace(
                report,
                purity=round(1 - dead / seen, 4) if (seen := call.visible_tokens) else None,
                window_limit=self.window_limit(report.number),
                abandoned=turn.abandoned,
            )
            for report, call, turn, dead in rows
        ]

    def events(self) -> list[TimelineEvent]:
        return self._timeline.events()

    def dead_blocks(self) -> list[DeadBlock]:
        """The dead blocks, except a duplicate that outlived its original: no other copy is left."""
        return [
            DeadBlock(block_id, window_block.state, window_block.dead_turns.start)
            for block_id, window_block in sorted(self.window.dead.items())
            if window_block.dead_turns.stop >= (window_block.left_turn or NEVER)
        ]

    def block_tokens(self, tail: Iterable[Block] = ()) -> list[int]:
        """Sizes by block id, with those of a run's tail if given. An unused id has size 0."""
        sizes = {block.id: self.window.estimator.guess(block.part) for block in tail}
        sizes |= {
            block_id: window_block.tokens
            for block_id, window_block in self.window.window_blocks.items()
        }
        return [sizes.get(block_id, 0) for block_id in range(max(sizes, default=-1) + 1)]

    def _output_tokens(self, turn: Turn) -> tuple[int, bool]:
        """The size of the reply, and whether it had to be estimated."""
        guess = sum(self.window.window_block(block).tokens for block in turn.output)
        counted = valid_count(turn.info.usage.output_tokens)
        if counted is None:
            return guess, bool(guess) or not turn.info.error
        if guess >= _SMALLEST_CHECKED_REPLY and counted * _PLACEHOLDER_RATIO < guess:
            return guess, True
        return counted, False

    def _add_to_totals(self, call: MeteredCall) -> None:
        totals = self._totals
        totals.input_tokens += call.input_tokens
        totals.output_tokens += call.output_tokens
        totals.peak_input_tokens = max(totals.peak_input_tokens, call.input_tokens)
        totals.tokens_estimated |= call.estimated
        self._cost += call.cost or 0.0
        self._has_priced_call |= call.rates is not None
        totals.unpriced_turns += call.rates is None and call.billed

    def _dead_tokens(self) -> Iterable[int]:
        """For each turn, the size of the dead blocks in its window."""
        change = [0] * (len(self.calls) + 1)
        for window_block in self.window.dead.values():
            for turns_in in window_block.turn_ranges_within(
                window_block.dead_turns.start, min(window_block.dead_turns.stop, len(change))
            ):
                change[turns_in.start - 1] += window_block.tokens
                change[turns_in.stop - 1] -= window_block.tokens
        return accumulate(change)

    def _window_at(self, number: int) -> list[Block]:
        if number == len(self.calls):
            return self.window.blocks
        blocks: list[Block] = []
        for call in self.calls[:number]:
            apply_turn(blocks, call.turn)
        return blocks


def _turn_report(call: MeteredCall) -> TurnReport:
    info, output = call.turn.info, call.turn.output
    return TurnReport(
        number=call.number,
        input_tokens=call.input_tokens,
        output_tokens=call.output_tokens,
        cache_read_tokens=call.cache_read_tokens,
        cache_write_tokens=call.cache_write_tokens,
        cost_usd=call.cost,
        tokens_estimated=call.estimated,
        output_estimated=call.output_estimated,
        composition=call.composition(),
        model=call.model,
        started_at=info.started_at,
        tools=[block.part.name or "" for block in output if block.part.category == "tool_calls"],
        error=info.error,
        locator=info.locator,
    )
