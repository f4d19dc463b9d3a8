"""Which blocks the window holds, how large each is, and which of them are dead."""

from __future__ import annotations

import re
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from rotscope_analyzers.model import Block, Category, Turn, advance
from rotscope_analyzers.report import BlockState
from rotscope_analyzers.tokens.estimate import Sizer
from rotscope_analyzers.tokens.junk import junk_kind

NEVER = sys.maxsize

# What the agent is handed, as opposed to what it writes.
_INPUTS = frozenset({"tool_results", "retrieved", "memory", "skills", "user"})
_SMALLEST_DUPLICATE = 50  # tokens; a second "OK" is news, not a copy
_EDGE = 300  # characters at each end of a long text, where a tool stamps it
_STAMP = re.compile(
    r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d[\d:.]*|[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
    r"|\b\d{1,6}(?:\.\d{1,9})? ?(?:ms|s|seconds)\b"
)


@dataclass(slots=True, eq=False)
class Tenant:
    """A block and its time in the window."""

    block: Block
    tokens: int
    stays: list[range] = field(default_factory=list)  # the turns that were sent it
    state: BlockState = "live"
    dead: range = range(0)  # the turns on which `state` holds
    call: Block | None = None  # that asked for it
    read_again: bool = False  # the same call was made later
    junk: str | None = None  # what sort
    original: Tenant | None = None  # of a duplicate

    @property
    def entered(self) -> int:
        return self.stays[0].start

    @property
    def left(self) -> int | None:
        """The first turn without it, unless it is still there."""
        return None if not self.stays or self.stays[-1].stop == NEVER else self.stays[-1].stop

    def is_in(self, number: int) -> bool:
        return any(number in stay for stay in self.stays)

    def stays_within(self, first: int, stop: int) -> Iterator[range]:
        for stay in self.stays:
            if overlap := range(max(stay.start, first), min(stay.stop, stop)):
                yield overlap


@dataclass(frozen=True, slots=True)
class Edit:
    """The first place where a window stops continuing the one before it."""

    old: Block
    new: Block | None  # what stands there now
    behind: int  # tokens from there to the end of the old window


class Window:
    """Follows a run's window turn by turn, at a cost that follows the changes."""

    def __init__(self) -> None:
        self.blocks: list[Block] = []
        self.tenants: dict[int, Tenant] = {}
        self.dead: dict[int, Tenant] = {}  # in the order that they died
        self.changes: list[Tenant] = []  # each time that one came, left or died
        self.tokens: Counter[Category] = Counter()
        self.sizer = Sizer()
        self._calls: dict[str, Block] = {}
        self._answers: dict[tuple[str | None, str], Tenant] = {}  # the latest to each request
        self._copies: dict[str, list[Tenant]] = defaultdict(list)

    def move(self, turn: Turn, growth: int | None) -> tuple[list[Tenant], list[Tenant]]:
        """Go to the next turn, whose count grew by `growth`. Returns who is new and who left."""
        advance(self.blocks, turn)
        added = {block.id: block for _, block in turn.added}
        left = [self.tenants[b.id] for b in turn.removed if b.id not in added]
        for tenant in left:
            self._leave(tenant, turn.number)
        arriving = [self.tenant(block) for block in added.values()]
        new = [tenant for tenant in arriving if not tenant.stays]
        returning = [tenant for tenant in arriving if tenant.left is not None]
        only_grew = not left and not returning
        sizes = self.sizer.fit([t.block.part for t in new], growth if only_grew else None)
        for tenant, size in zip(new, sizes, strict=True):
            tenant.tokens = size
        for tenant in (*returning, *new):
            self._enter(tenant, turn.number)
        return new, left

    def first_edit(self, turn: Turn) -> Edit | None:
        """How the next turn disturbs the window as it stands. None if it only appends."""
        inserted = position = turn.added[0][0] if turn.added else NEVER
        if turn.removed:
            gone = {block.id for block in turn.removed}
            position = min(inserted, next(i for i, b in enumerate(self.blocks) if b.id in gone))
        if position >= len(self.blocks):
            return None
        behind = sum(self.tenants[block.id].tokens for block in self.blocks[position:])
        new = turn.added[0][1] if position == inserted else None
        return Edit(self.blocks[position], new, behind)

    def tenant(self, block: Block) -> Tenant:
        if (tenant := self.tenants.get(block.id)) is None:
            tenant = self.tenants[block.id] = Tenant(block, self.sizer.guess(block.part))
            if block.part.category != "tool_calls":
                tenant.call = self._calls.get(block.part.call_id or "")
            elif block.part.call_id:
                self._calls[block.part.call_id] = block
        return tenant

    def mark(self, tenant: Tenant, state: BlockState, since: int) -> None:
        """The first cause of death stands, except that being refuted outranks the others."""
        if tenant.state != "live":
            if state not in ("refuted", tenant.state):
                return
            since = min(since, tenant.dead.start)
        tenant.state, tenant.dead = state, range(since, NEVER)
        self.dead[tenant.block.id] = tenant
        self.changes.append(tenant)

    def _enter(self, tenant: Tenant, number: int) -> None:
        part = tenant.block.part
        tenant.stays.append(range(number, NEVER))
        self.changes.append(tenant)
        self.tokens[part.category] += tenant.tokens
        if not _is_comparable(tenant):
            return
        if tenant.call:
            request = tenant.call.part.name, tenant.call.part.text
            earlier = self._answers.get(request)
            if earlier and earlier.call is not tenant.call:
                earlier.read_again = True
            self._answers[request] = tenant
        copies = self._copies[_unstamped(part.text)]
        tenant.junk = junk_kind(part.text) if not copies else copies[0].junk
        if tenant.junk:
            self.mark(tenant, "junk", number)
        elif copies:
            tenant.original = copies[0]
            self.mark(tenant, "duplicate", number)
        copies.append(tenant)

    def _leave(self, tenant: Tenant, number: int) -> None:
        tenant.stays[-1] = range(tenant.stays[-1].start, number)
        self.changes.append(tenant)
        self.tokens[tenant.block.part.category] -= tenant.tokens
        if not _is_comparable(tenant):
            return
        copies = self._copies[_unstamped(tenant.block.part.text)]
        copies.remove(tenant)
        if copies and (heir := copies[0]).state == "duplicate":
            heir.dead = range(heir.dead.start, min(heir.dead.stop, number))
            self.changes.append(heir)


def _is_comparable(tenant: Tenant) -> bool:
    part = tenant.block.part
    return part.category in _INPUTS and tenant.tokens >= _SMALLEST_DUPLICATE and not part.hidden


def _unstamped(text: str) -> str:
    """A long text without the times and request ids in its header and footer."""
    if len(text) < 10 * _EDGE:
        return text
    head, tail = text[:_EDGE], text[-_EDGE:]
    if not _STAMP.search(head) and not _STAMP.search(tail):
        return text  # the same object, so that it is neither copied nor hashed again
    return _STAMP.sub("", head) + text[_EDGE:-_EDGE] + _STAMP.sub("", tail)
