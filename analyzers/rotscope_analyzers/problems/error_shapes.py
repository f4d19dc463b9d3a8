"""What an error says in any run: its words, without the values of one call."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

from rotscope_analyzers.actions.action import Action
from rotscope_analyzers.language.normalize import normalize
from rotscope_analyzers.language.quotes import shorten
from rotscope_analyzers.language.sentences import sentences
from rotscope_analyzers.language.terms import terms
from rotscope_analyzers.language.values import locate, values

GAP = "…"  # stands for a value that was taken out
_MAX_SHAPE_CHARS = 160
_FEWEST_TERMS = 3  # with fewer, as in "not found", an error means something else for each tool
_MOST_ARGUMENTS = 50
_LABEL = re.compile(r"^\W*(?:error|err|错误|錯誤)\W*[:：]\s*", re.I)
_QUOTED = re.compile(r"""(?<!\w)(?:'[^']{1,200}'|"[^"]{1,200}")(?!\w)|[“「][^”」]{1,200}[”」]""")
_ADDRESS = re.compile(r"""\w+://[^\s'"]+""")
_STATUS = re.compile(r"(?:^|(?<=HTTP )|(?<=status )|(?<=code ))[45]\d\d\b", re.I)
_WITH_SUFFIX = re.compile(r"\b\d+[A-Za-z]{1,3}\b", re.ASCII)  # "12A", "3rd"
_GAPS = re.compile(rf"[$€£¥￥#-]?{GAP}(?:[\s,，、:/$€£¥￥#-]*{GAP})*")
_MESSAGE_KEYS = ("message", "msg", "errmsg", "detail", "reason", "error", "errors", "错误", "code")


def error_message(action: Action) -> str:
    """The error in a failed call's result, out of its JSON."""
    assert action.result
    error = action.result.error
    if not action.command and error in action.text:  # that line only quotes the call
        error = action.result.text.lstrip().partition("\n")[0]
    return (_message_in(action.result.data, 0) if error.startswith("{") else "") or error


def error_shape(action: Action) -> str:
    """The first sentence of the error, with a gap for each value.

    A program's quoted words stay: a missing module is a problem of its own.
    """
    text = _ADDRESS.sub(GAP, _LABEL.sub("", shorten(error_message(action), 2 * _MAX_SHAPE_CHARS)))
    if not action.command:
        text = _without_arguments(text, action)
    for value in reversed(values(text)):
        if value.kind != "symbol" and not _STATUS.match(text, value.start):
            text = f"{text[: value.start]}{GAP}{text[value.start + len(value.text) :]}"
    text = _GAPS.sub(GAP, _WITH_SUFFIX.sub(GAP, text))
    opening = next(iter(sentences(text)), None)
    is_enough = opening is not None and len(opening.terms) > 1
    return shorten(opening.text if opening and is_enough else text, _MAX_SHAPE_CHARS).rstrip(".。 ")


def is_specific(shape: str) -> bool:
    """True if it names its cause well enough to be one problem, whichever tool gave it."""
    return len(terms(normalize(shape))) >= _FEWEST_TERMS


def _without_arguments(text: str, action: Action) -> str:
    """The error with a gap for each quotation, and each argument's value that it repeats.

    The name of an argument stays even in quotes, since it says what was wrong.
    """
    text = _QUOTED.sub(lambda q: q[0] if _is_argument_name(q[0][1:-1], action) else GAP, text)
    given = [
        each for each, _ in zip(_strings_in(action.arguments), range(_MOST_ARGUMENTS), strict=False)
    ]
    for argument in sorted(given, key=len, reverse=True):
        # A plain word, such as "economy" or "refund", may as well be the error's own.
        is_plain = argument.isascii() and argument.isalpha() and argument.islower()
        if (
            len(argument) > 1
            and not is_plain
            and (at := locate(normalize(argument), normalize(text))) >= 0
        ):
            text = f"{text[:at]}{GAP}{text[at + len(argument) :]}"
    return text


def _is_argument_name(word: str, action: Action) -> bool:
    """True for a key of the arguments, or an identifier that the call's text does not hold."""
    is_identifier = word.isascii() and word.isidentifier() and word.islower()
    return word in action.arguments or (is_identifier and word not in action.text)


def _strings_in(value: Any) -> Iterator[str]:
    waiting = [value]
    while waiting:
        item = waiting.pop()
        if isinstance(item, dict | list):
            waiting += item.values() if isinstance(item, dict) else item
        elif isinstance(item, str) and len(item) < 2 * _MAX_SHAPE_CHARS:
            yield item.strip()


def _message_in(data: Any, depth: int) -> str:
    if isinstance(data, list):
        data = data[0] if data else None
    if not isinstance(data, dict) or depth > 3:
        return data if isinstance(data, str) else ""
    return next(filter(None, (_message_in(data.get(k), depth + 1) for k in _MESSAGE_KEYS)), "")
