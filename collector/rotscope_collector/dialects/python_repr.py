"""Values that a library recorded with Python's `repr`."""

from __future__ import annotations

import ast
import warnings
from typing import Any

from rotscope_collector.dialects.parsing import decode


def literal(text: Any) -> Any:
    """The list or dict that the text spells, in JSON or in Python; else None. Nothing is run."""
    if not isinstance(text, str):
        return text
    if text[:1] not in ("[", "{"):
        return None
    decoded, cut = decode(text)
    if decoded is not text and not cut:
        return decoded
    try:
        with warnings.catch_warnings(action="ignore"):  # of odd escapes in the text
            return _as_json_value(ast.literal_eval(text))
    except (SyntaxError, ValueError, TypeError, MemoryError, RecursionError):
        return None


def _as_json_value(value: Any) -> Any:
    if isinstance(value, dict):
        return {str(key): _as_json_value(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_as_json_value(item) for item in value]
    return value if isinstance(value, str | int | float) else None
