"""Chat messages as an agent holds them: dicts, SDK objects, or a mix."""

from __future__ import annotations

import dataclasses
import inspect
from collections.abc import Mapping, Sequence
from types import SimpleNamespace
from typing import Any

from rotscope_collector.errors import InputError
from rotscope_collector.messages import role_of

_SCHEMAS = ("params_json_schema", "parameters_json_schema", "input_schema", "parameters", "args")


def plain_message(message: Any) -> dict[str, Any]:
    """A copy made of dicts, lists and scalars alone."""
    try:
        plain = _plain(message)
    except RecursionError:
        raise InputError("a message is nested too deeply, or holds itself") from None
    if not isinstance(plain, dict):
        kind = type(message).__name__
        raise InputError(f"a message should be a dict or an SDK's message object, not {kind}")
    return plain


def plain_tools(tools: Any) -> Any:
    """Definitions as a request has them, out of functions and the tool objects of frameworks."""
    return list(map(_definition, tools)) if isinstance(tools, list | tuple) else tools


def _definition(tool: Any) -> Any:
    if inspect.isroutine(tool):
        signature = str(inspect.signature(tool))
        return {"name": tool.__name__, "description": tool.__doc__, "parameters": signature}
    if isinstance(tool, Mapping) or not isinstance(getattr(tool, "name", None), str):
        return tool
    schemas = (getattr(tool, name, None) for name in _SCHEMAS)
    parameters = next((each for each in schemas if isinstance(each, Mapping)), None)
    description = getattr(tool, "description", None)
    return {"name": tool.name, "description": description, "parameters": parameters}


def require_roles(messages: Sequence[dict[str, Any]]) -> None:
    """Raise if no message has a role: a history in an unknown shape must not pass as clean."""
    if messages and not any("choices" in m or role_of(m) for m in messages):
        raise InputError(
            "none of the messages has a role: give them in OpenAI, Anthropic, Gemini or LangChain"
            " shape, or use rotscope.instrument()"
        )


def _plain(value: Any) -> Any:
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if callable(dump := getattr(value, "model_dump", None)):
        return _plain(dump())
    if dataclasses.is_dataclass(value):
        return {f.name: _plain(getattr(value, f.name)) for f in dataclasses.fields(value)}
    return _plain(vars(value)) if isinstance(value, SimpleNamespace) else value
