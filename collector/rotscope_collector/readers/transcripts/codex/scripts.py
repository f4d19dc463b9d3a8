"""Find the tool calls in a script of Codex's, where their arguments are literal. Nothing is run."""

from __future__ import annotations

import json
import re
from typing import Any

_TOKEN = re.compile(
    r"""//[^\n]*|/\*.*?(?:\*/|\Z)
    |(?P<token>"(?:[^"\\\n]|\\.)*+"?|'(?:[^'\\\n]|\\.)*+'?|`(?:[^`\\]|\\.)*+`?|-?[\w$.]+|\S)""",
    re.VERBOSE | re.DOTALL,
)
_ESCAPE = re.compile(r"\\(?:u([0-9a-fA-F]{4})|x([0-9a-fA-F]{2})|(.))", re.DOTALL)
_ESCAPED = {"n": "\n", "t": "\t", "r": "\r", "\n": ""}
_PREFIX = "tools."
_LONGEST_ARGUMENT = 2_000  # tokens of the script


def literal_calls(script: str) -> list[tuple[str, Any]]:
    """Each call's tool and argument, in the script's order. A computed argument is None."""
    tokens = [match["token"] for match in _TOKEN.finditer(script) if match["token"]]
    tokens += [";"] * 3
    constants: dict[str, str] = {}
    calls = []
    for at, token in enumerate(tokens[:-3]):
        if tokens[at + 1] == "=" and tokens[at + 3] not in ("+", "."):
            constants.pop(token, None)
            if (text := _string_value(tokens[at + 2])) is not None and tokens[at + 3][0] != ".":
                constants[token] = text
        elif token.startswith(_PREFIX) and tokens[at + 1] == "(":
            rest = tokens[at + 2 : at + _LONGEST_ARGUMENT]
            calls.append((token.removeprefix(_PREFIX), _argument(rest, constants)))
    return calls


def _argument(tokens: list[str], constants: dict[str, str]) -> Any:
    """The value before the closing bracket, read by spelling it as JSON."""
    json_tokens: list[str] = []
    for before, token, after in zip(["(", *tokens], tokens, [*tokens[1:], ")"], strict=False):
        text = _string_value(token)
        if token == ")":
            break
        if text is None and after == ":":
            text = token  # a bare key
        elif text is None and token in constants:
            is_shorthand = before in ("{", ",") and json_tokens.count("{") > json_tokens.count("}")
            json_tokens += [json.dumps(token), ":"] * is_shorthand
            text = constants[token]
        if token != "," or after not in ("}", "]", ")"):
            json_tokens.append(token if text is None else json.dumps(text))
    try:
        return json.loads(" ".join(json_tokens) or "{}")
    except (ValueError, RecursionError):
        return None


def _string_value(token: str) -> str | None:
    quote = token[0]
    if quote not in "\"'`" or len(token) < 2 or (quote == "`" and re.search(r"(?<!\\)\$\{", token)):
        return None
    return _ESCAPE.sub(_unescape, token[1:-1])


def _unescape(match: re.Match[str]) -> str:
    digits = match[1] or match[2]
    return chr(int(digits, 16)) if digits else _ESCAPED.get(match[3], match[3])
