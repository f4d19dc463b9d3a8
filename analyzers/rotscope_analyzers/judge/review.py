"""A model's review of a run, as it is kept. Stores hold these structs: only add to them."""

from __future__ import annotations

import hashlib
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from rotscope_analyzers.model import Run
from rotscope_analyzers.report import ReviewSummary, RunReport

JudgedKind = Literal["refuted_belief", "contradiction", "unsupported_claim", "broken_constraint"]
UNREVIEWED_NOTE = (
    "no rule looks for a misread policy or a wrong theory"  # said of an unreviewed run
)


class Citation(Struct, frozen=True):
    turn: int
    quote: str


class Judgement(Struct, frozen=True):
    """One finding of an answer."""

    kind: JudgedKind
    belief: str
    origin: Citation
    evidence: Citation
    major: bool = False  # it changed the result, misled the user or made work to redo
    resolved: Citation | None = None


class ReviewedPart(Struct, frozen=True):
    """The answer to one request, which covered the blocks from `start` up to `end`."""

    start: int
    end: int
    content: str  # the entry of `content_hashes` for its last block
    last_turn: int
    findings: tuple[Judgement, ...] = ()
    dropped: int = 0  # findings that were malformed, or whose quotes were not in the run


class Review(Struct, frozen=True):
    reviewer: str
    parts: tuple[ReviewedPart, ...] = ()  # in the order of the run
    warnings: tuple[str, ...] = ()  # why some of the run has no answer
    interrupted: bool = False  # the model or the budget failed, so asking again may help
    recorded: bool = False  # no model was asked here: the answer came with a sample

    def findings(self) -> list[Judgement]:
        """Each finding once. A later part repeats one to say that it was resolved."""
        found: list[Judgement] = []
        for part in self.parts:
            earlier = {(f.kind, f.origin.turn, f.evidence.turn): i for i, f in enumerate(found)}
            for new in part.findings:
                at = earlier.get((new.kind, new.origin.turn, new.evidence.turn))
                if at is None:
                    found.append(new)
                else:
                    found[at] = replace(found[at], resolved=found[at].resolved or new.resolved)
        return found

    def summary(self) -> ReviewSummary | None:
        if not self.parts:
            return None
        last_turn = max(part.last_turn for part in self.parts)
        return ReviewSummary(reviewer=self.reviewer, last_turn=last_turn, recorded=self.recorded)

    def notes(self) -> list[str]:
        """The warnings for the run's report."""
        dropped = sum(part.dropped for part in self.parts)
        note = f"Dropped {dropped} of the judge's findings: their form or quotes did not check out."
        return [*self.warnings, *[note] * bool(dropped)]


def coverage_line(report: RunReport) -> str:
    """A line on who has read the run; or, for a clean one, on what nobody looked for."""
    if (review := report.review) is None:
        return f"Not reviewed: {UNREVIEWED_NOTE}." * (
            report.verdict == "clean" and report.kind != "side"
        )
    extent = f" up to turn {review.last_turn:,}" * (review.last_turn < len(report.turns))
    recorded = " The answer is a recorded one: no model was asked here." * review.recorded
    return f"Reviewed{extent} by {review.reviewer}.{recorded}"


def content_hashes(run: Run) -> dict[int, str]:
    """By block id, a hash of the run up to that block. It stays the same while the run grows."""
    so_far, hashes = hashlib.sha256(), {}
    for block in run.blocks():
        part = block.part
        text = f"{block.turn} {part.category} {part.name} {len(part.text)} {part.text}"
        so_far.update(text.encode("utf-8", "replace"))
        hashes[block.id] = so_far.hexdigest()[:32]
    return hashes
