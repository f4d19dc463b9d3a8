"""Take a Model Context Protocol result out of its envelope."""

from __future__ import annotations

import ast
import re

import msgspec

# How the Python SDK's result prints.
_PRINTED = re.compile(r"(?:meta=\S+ )?content=\[TextContent\(.*isError=(True|False)\s*", re.S)
_PRINTED_TEXT = re.compile(r"""type='text', text=('(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+")""")


class _Text(msgspec.Struct):
    text: str


class _Result(msgspec.Struct):
    content: list[_Text]
    is_error: bool = msgspec.field(name="isError")


def unwrap(text: str, is_error: bool | None) -> tuple[str, bool | None]:
    """The text inside, and whether any envelope marks an error. A gateway wraps one in another."""
    while "isError" in text[-200:] and (inner := _unwrap_once(text)):
        text, is_error = inner[0], is_error or inner[1]
    return text, is_error


def _unwrap_once(text: str) -> tuple[str, bool] | None:
    try:
        if printed := _PRINTED.fullmatch(text):
            texts = map(ast.literal_eval, _PRINTED_TEXT.findall(text))
            return "\n".join(texts), printed[1] == "True"
        result = msgspec.json.decode(text, type=_Result)
    except (ValueError, SyntaxError, RecursionError):
        return None
    return "\n".join(part.text for part in result.content), result.is_error
