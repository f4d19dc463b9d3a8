"""What extractors find in prose. The ledger and the detectors know these types, and no phrase."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

from rotscope_analyzers.language.normalize import normalize
from rotscope_analyzers.language.quotes import excerpt
from rotscope_analyzers.language.sentences import Sentence, sentences
from rotscope_analyzers.language.terms import terms
from rotscope_analyzers.model import Block
from rotscope_analyzers.report import Evidence
from rotscope_analyzers.targets import Target

ClaimKind = Literal[
    # Each sentence of the agent's is one of these.
    "done",  # an action was carried out
    "passed",  # a check: the subject is its kind or ""; the value "all" or "some" tests, or ""
    "failed",  # speaks of any failure, even to deny it; the subject is the kind of check, if any
    "admission",  # the agent owns a mistake of its own
    "guess",  # it says that it is unsure
    "question",  # outranks the others; the subject is what it asks the user for, if anything
    "other",  # none of those
    # It can hold any number of these besides.
    "concession",  # it agrees with the user: "you're right"
    "id",  # the subject is "reference" if it is presented as one
    "amount",  # the subject is "total" if it is presented as worked out from others
    "figure",  # the subject is "measured" or "count", by what stands beside it
    "equation",  # the value is its stated result, and the subject the true one
    "date_or_version",  # or a time
    "state",  # of a record; the subject is the family of states that exclude each other
    "absence",  # the value does not exist
]
SENTENCE_KINDS: tuple[ClaimKind, ...] = (
    "done",
    "passed",
    "failed",
    "admission",
    "guess",
    "question",
    "other",
)
Stance = Literal[
    "asserted",  # stated as a fact
    "approximate",  # a value given as "about" or "up to"
    "not_asserted",  # in a question, a plan, a condition, a heading or a quotation
    "denied",  # negated. Of the kinds of sentence, only "other" can be
]
Source = Literal["pattern", "classifier", "judge"]  # what found a claim
ActKind = Literal[
    # Each sentence of the user's is one of these, or a rule.
    "corrects",  # says that the agent was wrong
    "symptom",  # says that a problem is still there
    "approves",  # accepts what the agent did or proposed
    "permits",  # allows something
    "asks",  # the subject is "information" if it asks for nothing to be done
    "requests",  # tells it to do something
    # It can hold any number of these besides.
    "doubts",  # it may be a correction
    "rejects",  # a value
    "gives",  # a value, with the subject as its label
    "removes",  # asks for something to be taken out
    "restores",  # asks for it to be put back
    "repeats",  # asks for something to be done again, or watched
    "expands",  # asks for more
    "replaces",  # an earlier request
    "switches",  # to another item of the same kind
]


@dataclass(frozen=True, slots=True)
class Claim:
    """Something that one of the agent's sentences says."""

    kind: ClaimKind
    sentence: Sentence
    subject: str = ""  # its meaning depends on the kind: see `ClaimKind`
    value: str = ""  # normalized
    stance: Stance = "asserted"
    start: int = 0  # of the value, in the message
    source: Source = "pattern"
    confidence: float = 1.0  # from 0 to 1; a pattern gives 1


@dataclass(frozen=True, slots=True)
class UserAct:
    """Something that one of the user's sentences does."""

    kind: ActKind
    sentence: Sentence
    subject: str = ""  # see `ActKind`
    value: str = ""
    confidence: float = 1.0


@dataclass(frozen=True, slots=True)
class Rule:
    """An instruction that stays in force. With no targets, no call is checked against it."""

    text: str
    # The targets are forbidden, need the user's approval, or are allowed only after `first`.
    mode: Literal["never", "ask", "after"] = "never"
    targets: tuple[Target, ...] = ()  # the calls that it is about
    first: Target | None = None  # what must come before, for "after"


Statement = Claim | UserAct | Rule


@dataclass(eq=False)
class Message:
    """A block of prose, with the statements that the extractors found in it."""

    block: Block
    speaker: Literal["agent", "user", "system", "summary"]
    is_to_user: bool = False  # a reply with no tool call: it is addressed to the user
    statements: list[Statement] = field(default_factory=list)

    @property
    def turn(self) -> int:
        return self.block.turn

    @cached_property
    def text(self) -> str:
        """The message's text. If that is JSON, its escaped line breaks are made real."""
        text = self.block.part.text
        return text.replace("\\n", " \n") if text.startswith("{") else text

    @cached_property
    def normalized(self) -> str:
        return normalize(self.text)

    @cached_property
    def sentences(self) -> list[Sentence]:
        return sentences(self.text)

    @cached_property
    def terms(self) -> set[str]:
        return terms(self.normalized)

    def claims(self, *kinds: ClaimKind) -> list[Claim]:
        return [s for s in self.statements if isinstance(s, Claim) and s.kind in kinds]

    def acts(self, *kinds: ActKind) -> list[UserAct]:
        return [s for s in self.statements if isinstance(s, UserAct) and s.kind in kinds]

    def rules(self) -> list[Rule]:
        return [s for s in self.statements if isinstance(s, Rule)]

    def quote(self, label: str, words: str = "", around: str = "", note: str = "") -> Evidence:
        """A quote of `words`, else of the whole message; near the text `around` if given."""
        quote = excerpt(words or self.text, around)
        return Evidence(self.turn, quote, label, self.speaker, note, self.block.id)
