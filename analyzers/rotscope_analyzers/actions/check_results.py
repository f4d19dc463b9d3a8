"""Recognise runs of tests, builds and linters, and whether they passed."""

from __future__ import annotations

import re

from rotscope_analyzers.actions.action import Action, CheckKind, CheckResult, Step
from rotscope_analyzers.language.normalize import normalize
from rotscope_analyzers.language.patterns import Pattern
from rotscope_analyzers.language.terms import keywords

_PROGRAMS: dict[CheckKind, set[str]] = {
    "tests": keywords("test runtests tox nox ctest nextest"),
    "build": keywords("build ninja cmake tsc javac gcc rustc webpack"),
    "lint": keywords("lint mypy pyright vet typecheck"),
}
# Summary lines of the common runners and compilers.
_FAILED: dict[CheckKind, Pattern] = {
    "tests": Pattern(
        r"\b[1-9]\d{0,6} (?:tests? |examples? |specs? )?(?:failed|failing|fail|failures?)\b"
        r"|^\W{0,4}FAIL(?:ED|URES)?\b|\b(?:Failures|Errors|Failed): +[1-9]|test result: FAILED"
        r"|(?:^ *|[,;] *|[Tt]ests? )failed: +[1-9]|^ *[✕✗] "
        r"|^not ok \d|^\W fail [1-9]|\b[1-9]\d{0,6} (?:error|exception)s?,? in \d"
        r"|[1-9]\d{0,6} ?[个個]?\S{0,4}失[败敗]|失[败敗][:： ]+[1-9]",
        re.M,
    ),
    "build": Pattern(
        r"^error\[E\d+\]|could not compile|\berror (?:TS|CS)\d+|BUILD FAIL|[Bb]uild failed"
        r"|[Cc]ompilation (?:failed|error)|COMPILATION ERROR|Failed to compile|:\d+: error:"
        r"|^\S+\.go:\d+:\d+: ",
        re.M,
    ),
    "lint": Pattern(r"Found [1-9]\d{0,6} errors?|\([1-9]\d{0,6} errors?, \d+ warnings?\)"),
}
_TESTS_PASSED = Pattern(
    r"\b\d{1,7} (?:tests? )?(?:passed|passing|pass)\b|\nOK\b|\nok\s+\S|\nPASS\b|test result: ok"
    r"|\b0 failures|Failures: 0|^\W fail 0|[Aa]ll tests passed|Passed!"
    r"|\d{1,7} ?[个個]?\S{0,4}通[过過]",
    re.M,
)
_PASSING_TEST = re.compile(r"^ *(?:[✓✔√]|ok \d+|--- PASS:) .*", re.M)  # its name can say anything
_FAILING_TEST = re.compile(r"^\W*FAIL(?:ED)?:? (?:\S+::)?(\w{6,})(?![\w./])", re.M)
_TEST_COUNT = Pattern(r"(\d{1,7}) (?:tests? )?(?:passed|passing|failed|failing)\b")
_TEST_TOTAL = Pattern(r"^Ran (\d{1,7}) tests?|Tests run: (\d{1,7})|(\d{1,7}) examples?,", re.M)
_NEVER_RAN = Pattern(r"No module named \w+$|command not found|No such file")
_BUILD_VERDICT = Pattern(r"BUILD (?:FAIL|SUCCESS)|[Bb]uild (?:failed|FAILED|succeeded)")
_ENDS = 6000  # characters at each end of an output in which a summary is looked for


def read_checks(action: Action, output: str, failed: bool) -> tuple[CheckResult, ...]:
    """The checks that a call ran. `failed` is how the call as a whole ended."""
    running = [step for step in action.steps if step.effect == "run"]
    if not running:
        return ()
    named = {word for step in running for word in _program_keywords(step)}
    kinds = [kind for kind, programs in _PROGRAMS.items() if named & programs]
    text = output if len(output) <= 2 * _ENDS else f"{output[:_ENDS]}\n{output[-_ENDS:]}"
    passing = _last_line(_TESTS_PASSED, text) if action.command or len(text) < _ENDS else ""
    if passing and "tests" not in kinds:
        kinds.append("tests")
    if "build" not in kinds and _BUILD_VERDICT.search(text[-300:]):
        kinds.append("build")
    # A pipe or a later command hides a program's exit code.
    own_exit = action.steps[-1] is running[-1]
    checks = []
    for kind in kinds:
        if line := _last_line(_FAILED[kind], _PASSING_TEST.sub("", text)):
            checks.append(CheckResult(kind, False, line, _test_count(text)))
        elif kind == "tests" and passing:
            checks.append(CheckResult(kind, True, passing, _test_count(text)))
        elif not failed and (own_exit or not text):
            checks.append(CheckResult(kind, True, ""))
        elif failed and own_exit and len(running) == len(kinds) == 1:
            checks += [] if _NEVER_RAN.search(text[-300:]) else [CheckResult(kind, False, "")]
    return tuple(checks)


def failing_tests(output: str) -> set[str]:
    """The normalized names that the runner lists as failed."""
    return set(map(normalize, _FAILING_TEST.findall(output[-_ENDS:])))


def _program_keywords(step: Step) -> set[str]:
    """The keywords that name a program. A path among its arguments says only what it looks at."""
    words = [word.rsplit("/", 1)[-1] for word in step.words[:2]]
    words += [word for word in step.words[2:4] if "/" not in word]
    return keywords(normalize(" ".join(word for word in words if " " not in word)))


def _last_line(pattern: Pattern, text: str) -> str:
    text = "\n" + text  # a line break before a word is quicker to find than "^"
    if not (starts := [match.end() - 1 for match in pattern.finditer(text)]):
        return ""
    lines = [text[text.rfind("\n", 0, at) + 1 :].partition("\n")[0] for at in starts[-3:]]
    # A bare "FAIL" says less than the line before it.
    return next((line for line in reversed(lines) if len(line) > 12), lines[-1]).strip("= \t")


def _test_count(text: str) -> int:
    if totals := _TEST_TOTAL.findall(text[-1500:]):
        return int("".join(totals[-1]))
    return sum(map(int, _TEST_COUNT.findall(_last_line(_TEST_COUNT, text[-1500:]))))
