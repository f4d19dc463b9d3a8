"""A block as a person reads it: its text out of JSON, what a call concerns, where words stand."""

from __future__ import annotations

import json
import re
from collections import defaultdict, deque
from collections.abc import Iterable
from itertools import islice

from rotscope_analyzers.actions.calls import read_call
from rotscope_analyzers.language.quotes import shorten
from rotscope_analyzers.model import Block
from rotscope_analyzers.settings import ToolSettings

Span = tuple[int, int]

MAX_SPANS = 50
MAX_QUOTE = 500
SUBJECT_CHARS = 120
PATH_PARTS = 3  # of an absolute path, those that tell files apart
_ESCAPED_SPACE = r"\\[nrt]"
_TOOLS = ToolSettings()


def readable(block: Block) -> str:
    """The block's text, with a call's arguments one to a line."""
    return unpacked(block.part.text) if block.part.category == "tool_calls" else block.part.text


def unpacked(text: str) -> str:
    """A call's arguments one to a line, so that code in them has its line breaks back."""
    try:
        values = json.loads(text)
        lines = [
            f"{name}: {value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)}"
            for name, value in values.items()
        ]
    except (ValueError, RecursionError, AttributeError):
        return text
    return "\n".join(lines).encode("utf-8", "replace").decode() or text


def subject(call: Block) -> str:
    """The command that a call runs, else the files that it concerns, else its arguments."""
    action = read_call(call, _TOOLS)
    if action.command:
        return shorten(action.command, SUBJECT_CHARS)
    paths = [
        path
        for s in action.steps
        for path in (*s.shown_paths, *s.writes, *s.deletes, *s.named_paths)
    ]
    names = [
        "/".join(re.split(r"[/\\]", path)[-PATH_PARTS:]) if re.match(r"/|\w:\\", path) else path
        for path in dict.fromkeys(paths)
    ]
    words = [
        value
        for value in action.arguments.values()
        if isinstance(value, str) and value not in paths and not action.changed_targets
    ]
    lines = action.text[: 4 * SUBJECT_CHARS].splitlines()
    given = [*words[:1], *names] if names else [v for v in lines if v not in ("True", "False")]
    return shorten(", ".join(filter(None, given)), SUBJECT_CHARS)


def calls_by_result(blocks: Iterable[Block]) -> dict[int, Block]:
    """The call that each result answers, by the result's id."""
    waiting: dict[tuple[int, str | None], deque[Block]] = defaultdict(deque)
    answered = {}
    for block in blocks:
        key = block.turn, block.part.call_id
        if block.part.category == "tool_calls":
            waiting[key].append(block)
        elif block.part.category == "tool_results" and (calls := waiting.get(key)):
            # The last call stays, since a result may come in several parts.
            answered[block.id] = calls.popleft() if len(calls) > 1 else calls[0]
    return answered


def find_phrase(text: str, phrase: str) -> list[Span]:
    """Where the phrase occurs, in any case and however it is spaced."""
    pattern = r"\s+".join(map(re.escape, phrase[:MAX_QUOTE].split()))
    found = re.finditer(pattern, text, re.IGNORECASE) if pattern else ()
    return [match.span() for match in islice(found, MAX_SPANS)]


def find_quote(text: str, quote: str) -> list[Span]:
    """Where each piece of a quote stands. Either may be in JSON while the other is not."""
    spans: list[Span] = []
    for piece in filter(str.strip, quote[:MAX_QUOTE].split("…")):
        found = find_phrase(text, piece) or _find_words(text, piece)
        after = spans[-1][1] if spans else 0
        whole = [span for span in found if not _cuts_a_word(text, span)] or found
        spans += islice((span for span in whole if span[0] >= after), 1)
    return spans


def _cuts_a_word(text: str, span: Span) -> bool:
    pairs = (text[max(edge - 1, 0) : edge + 1] for edge in span)
    return any(len(pair) == 2 and pair.isascii() and pair.isalnum() for pair in pairs)


def _find_words(text: str, piece: str) -> list[Span]:
    words = re.findall(r"\w+", re.sub(_ESCAPED_SPACE, " ", piece))
    pattern = rf"(?:{_ESCAPED_SPACE}|\W)*+".join(map(re.escape, words))
    match = re.search(pattern, text, re.IGNORECASE) if words else None
    return [match.span()] if match else []
