"""What to change so that an error does not recur, by what it says and what worked after it."""

from __future__ import annotations

from collections.abc import Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

from rotscope_analyzers.actions.action import Action
from rotscope_analyzers.language.normalize import normalize
from rotscope_analyzers.language.quotes import shorten
from rotscope_analyzers.language.values import values
from rotscope_analyzers.problems.error_shapes import error_message

_MOST_CHANGED = 3  # words of a command, or arguments; with more it is another call
_SETUP_COMMANDS = ("cd", "export", "source", ".", "set", "echo")


class Fix(NamedTuple):
    advice: str  # for whoever can change the prompt, the tool or the harness
    instruction: str  # for the agent, as a line of its instructions


def code_span(text: str) -> str:
    """The trace's words as a Markdown code span, where no link, import or tag is acted on."""
    return f"`{shorten(text.replace('`', chr(39)), 160)}`"


def tool_or_program(action: Action, within: str = "", with_verb: bool = False) -> str:
    """The tool; for a command the program that `within` names, else the one that does most."""
    steps = [step for step in action.steps if step.words and step.words[0] not in _SETUP_COMMANDS]
    if not action.command or not steps:
        return action.tool
    step = max(steps, key=lambda s: (s.words[0] in within, s.effect == "write", s.effect == "run"))
    verbs = [word for word in step.words[1:2] if with_verb and word.isalpha() and word.islower()]
    return shorten(" ".join([step.words[0].rsplit("/", 1)[-1], *verbs]), 60) or action.tool


def fix_for_error(
    action: Action, shape: str, later: Sequence[Action], is_guess: bool, is_coding: bool
) -> Fix:
    """The fix for a failed call, given the next few calls in `later`.

    `is_guess` means that the agent made up an id. A coding agent's user cannot change its tools, so
    with `is_coding` the fix is always an instruction.
    """
    fix = _command_fix(action, shape, later) if action.command else None
    fix = fix or _tool_fix(action, shape, later, is_guess)
    return instruction_fix(fix.instruction) if is_coding else fix


def instruction_fix(line: str) -> Fix:
    """The fix that is to add this line to the agent's instructions."""
    return Fix(f"Add to the agent's instructions: {line}", line)


def _command_fix(action: Action, shape: str, later: Sequence[Action]) -> Fix:
    program = tool_or_program(action, shape)
    fails = f"{code_span(program)} has failed here with {code_span(shape)}."
    for retry in (each for each in later if each.command and each.succeeded):
        old, new = action.command.split()[:200], retry.command.split()[:200]
        edits = [e for e in SequenceMatcher(None, old, new).get_opcodes() if e[0] != "equal"]
        if len(edits) != 1:
            continue
        before, after = old[edits[0][1] : edits[0][2]], new[edits[0][3] : edits[0][4]]
        if max(len(before), len(after)) > _MOST_CHANGED or before == old:
            continue
        was, now = code_span(" ".join(before)), code_span(" ".join(after))
        way = f"Use {now} in place of {was}" if before else f"Add {now}"
        return instruction_fix(f"{fails} {way if after else f'Leave out {was}'}.")
    if f"{program}: command not found" in shape:
        return instruction_fix(f"{code_span(program)} is not installed here. Do without it.")
    return instruction_fix(f"{fails} Rule that out before you run it.")


def _tool_fix(action: Action, shape: str, later: Sequence[Action], is_guess: bool) -> Fix:
    assert action.result
    tool, named, error = action.tool, code_span(action.tool), code_span(shape)
    if action.result.is_running_or_retryable:
        return Fix(
            f"Retry inside {tool}, with a pause, so that the agent does not see a passing failure.",
            f"If {named} answers {error}, wait before you try again, and stop after two tries.",
        )
    if is_guess:
        return Fix(
            f"The agent made the value up. Tell it to give {tool} only what a tool or the user"
            " supplied, and give it a way to list the valid values.",
            f"Give {named} only values that a tool or the user supplied. Never guess one.",
        )
    if _disputes_figure(action):
        return Fix(
            f"Have a tool work out the figure that {tool} checks, and the agent only pass it on.",
            f"Work out figures for {named} with a tool: it refuses with {error}.",
        )
    if action.result.says_not_found and action.effect == "read":
        return Fix(
            f"Have {tool} return near matches, or say which detail did not match.",
            f"If {named} answers {error}, check the details that you gave before you try again.",
        )
    retry = next((each for each in later if each.tool == tool and each.succeeded), None)
    between = [each for each in later[: later.index(retry)] if each.succeeded] if retry else []
    if retry and between and retry.signature == action.signature:
        first = between[-1].tool
        return Fix(
            f"Tell the agent to call {first} before {tool}, or have {tool} do that step itself.",
            f"Call {code_span(first)} before {named}, which otherwise answers {error}.",
        )
    given = retry.arguments if retry else {}
    changed = [name for name, value in given.items() if action.arguments.get(name) != value]
    changed = changed if len(changed) <= _MOST_CHANGED else []
    what = " and ".join(map(code_span, changed))
    if changed and action.arguments.keys().isdisjoint(changed):
        return Fix(
            f"Say in the description of {tool} when it needs {what}, or give that a default.",
            f"Pass {what} to {named} where it would answer {error}.",
        )
    return Fix(
        f"State this condition in the description of {tool}, and tell the agent to check it"
        " before the call." + (f" A call that then worked changed {what}." if what else ""),
        f"{named} refuses with {error}. Check {what or 'for that'} before you call it.",
    )


def _disputes_figure(action: Action) -> bool:
    """True if the call sent a figure, and the error sets two against each other."""
    figures = {value.key for value in values(error_message(action)) if value.kind == "number"}
    sent = {value.key for value in values(normalize(action.text[:4000])) if value.kind == "number"}
    return len(figures) > 1 and bool(sent) and action.effect == "write"
