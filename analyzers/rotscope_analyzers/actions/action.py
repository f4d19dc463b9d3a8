"""A tool call, what it does, and what came of it."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, Literal

from rotscope_analyzers.language.normalize import normalize
from rotscope_analyzers.language.quotes import excerpt, shorten
from rotscope_analyzers.model import Block
from rotscope_analyzers.report import Evidence

# "run" is anything that may or may not change something: a script, a test, an unknown tool.
Effect = Literal["think", "read", "wait", "run", "write"]
EFFECTS: tuple[Effect, ...] = ("think", "read", "wait", "run", "write")  # weakest first
CheckKind = Literal["tests", "build", "lint"]


@dataclass(slots=True)
class Step:
    """One thing that a call does: a command of a pipeline, a statement, or the call as a whole."""

    effect: Effect
    words: list[str]  # a command's arguments, or a tool's name and short arguments
    # Paths are as the call spells them, so "./a" and "a" differ.
    shown_paths: list[str] = field(default_factory=list)  # by a read tool or `cat`; not by a search
    writes: list[str] = field(default_factory=list)  # paths or tables, new or existing
    deletes: list[str] = field(default_factory=list)  # paths, tables or ids, whole or in part
    named_paths: list[str] = field(default_factory=list)  # paths of a call whose effect is unknown
    appends: bool = False  # it adds to what it writes, and alters nothing that was there


@dataclass(frozen=True, slots=True)
class CheckResult:
    """The result of tests, a build or a linter."""

    kind: CheckKind
    passed: bool
    line: str  # the output's line that gives the result; empty if there is none
    count: int = 0  # of the tests that ran, if the output tells


@dataclass(slots=True)
class CallResult:
    """A tool's answer to a call."""

    block: Block
    text: str  # the output, without wrapping such as an exit code
    data: Any = None  # if it was JSON
    failed: bool = False
    error: str = ""  # the line that says why
    signature: int = 0  # equal for outputs that differ only in ids and times
    error_signature: int = 0  # the same, for `error`
    checks: tuple[CheckResult, ...] = ()  # the tests, builds and linters that the call ran
    says_not_found: bool = False  # the error says that something does not exist
    judged_by_wording: bool = False  # no flag, code or field says whether it failed
    is_running_or_retryable: bool = False  # the work goes on, or the failure is temporary
    timed_out: bool = False  # its error mentions a timeout, so it may have worked after all
    has_tool_output: bool = True  # False if it was not captured, or the call never ran


@dataclass(slots=True, eq=False)
class Action:
    """A tool call. Its `result` is set when the answer comes."""

    call: Block  # the block that holds the tool call
    tool: str
    arguments: dict[str, Any]
    text: str  # the arguments' values, one to a line
    signature: int  # equal for calls that ask the same
    steps: list[Step]
    effect: Effect  # the strongest of its steps'
    command: str = ""  # shell or SQL
    added: str = ""  # what it writes
    removed: str = ""  # what it writes over
    result: CallResult | None = None

    @property
    def turn(self) -> int:
        return self.call.turn

    @property
    def changed_targets(self) -> list[str]:
        """What its steps write or delete: mostly paths, but also tables and ids."""
        return [path for step in self.steps for path in (*step.writes, *step.deletes)]

    @property
    def succeeded(self) -> bool:
        """True if its output is known and shows no failure. It can be neither this nor `failed`."""
        return self.result is not None and self.result.has_tool_output and not self.result.failed

    @property
    def failed(self) -> bool:
        return self.result is not None and self.result.failed

    @property
    def is_command_or_edit(self) -> bool:
        """True for any command, or a write of text to a file. In these, a new name is normal."""
        return bool(self.command or (self.changed_targets and (self.added or self.removed)))

    def describe(self) -> str:
        """The call in one short line."""
        given = [
            line for line in self.text[:2000].splitlines()[:6] if line not in ("True", "False")
        ]
        return shorten(self.command or f"{self.tool}({', '.join(given)})", 100)

    def quote_call(self, label: str, around: str = "", note: str = "") -> Evidence:
        """A quote of the arguments, near the text `around` if that is given.

        `label` says what the quote shows, such as "edited". Code is quoted without its JSON.
        """
        around = normalize(around)
        fields = [text for text in (self.command, self.added, self.removed) if text]
        raw = self.call.part.text
        text = next(
            (t for t in fields if around in normalize(t) and (around or t is self.command)), raw
        )
        note = "; ".join(filter(None, (f"call to {self.tool}", note)))
        quote = excerpt(text, around) if self.arguments else self.tool
        return Evidence(self.turn, quote, label, "agent", note, self.call.id)

    def quote_result(self, label: str, line: str = "", around: str = "") -> Evidence:
        """A quote of `line`, else of the error, else of the result; near the text `around`."""
        if self.result is None or not (text := line or self.result.error or self.result.text):
            return self.quote_call(label)
        return Evidence(
            self.turn, excerpt(text, around), label, self.tool, "", self.result.block.id
        )
