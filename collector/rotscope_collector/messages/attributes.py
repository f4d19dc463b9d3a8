"""A run's attributes and outcome, out of JSON that anyone may have written."""

from __future__ import annotations

import math
import re
from pathlib import PureWindowsPath
from typing import Any

from rotscope_analyzers.model import Outcome
from rotscope_analyzers.selection import TAGS
from rotscope_collector.messages.values import Json, as_dict, as_flag, as_text, from_json

MAX_ATTRIBUTES = 32
MAX_KEY_CHARS, MAX_VALUE_CHARS = 64, 300

_STANDARD_KEYS = ("project", "branch", "user", "environment", "release", "task", TAGS)
_KEY_ALIASES = {"user_id": "user", "userId": "user", "env": "environment", "task_id": "task"}
# Frameworks keep their own bookkeeping in the user's metadata.
_INTERNAL_PREFIXES = ("_", "langgraph_", "checkpoint_", "ls_", "lc_")
# An answer to "passed?". As an evaluator's label it could mean either.
_PASSED_BY_ANSWER = {"yes": True, "是": True, "no": False, "否": False}
_PASSED_BY_SCORE: dict[float | None, bool] = {0: False, 1: True}
_PASSED_BY_LABEL = {
    **dict.fromkeys(("pass", "passed", "success", "correct", "通过", "成功"), True),
    **dict.fromkeys(("fail", "failed", "failure", "incorrect", "未通过", "失败"), False),
}
_WORKTREE = re.compile(r"[/\\]\.(?:claude[/\\])?worktrees[/\\].*")


def as_attributes(values: Json) -> dict[str, str]:
    """The plain values as text. Objects are left out, and of lists all but the tags."""
    found: dict[str, str] = {}
    for key, value in values.items():
        if key == TAGS and isinstance(tags := from_json(value), list):
            value = ",".join(tag for tag in tags if isinstance(tag, str))
        if isinstance(value, str | int | float) and not key.startswith(_INTERNAL_PREFIXES):
            if (text := as_text(value).strip()) and len(found) < MAX_ATTRIBUTES:
                name = _KEY_ALIASES.get(key) or as_text(key)[:MAX_KEY_CHARS]
                found.setdefault(name, text[:MAX_VALUE_CHARS])
    return found


def chat_attributes(request: Json) -> dict[str, str]:
    named = {key: request.get(key) for key in (*_STANDARD_KEYS, *_KEY_ALIASES) if key in request}
    return as_attributes(as_dict(request.get("metadata")) | named)


def workspace_attributes(folder: Any, branch: Any = None) -> dict[str, str]:
    """The attributes project, folder and branch. A worktree inside a project belongs to it."""
    project = PureWindowsPath(_WORKTREE.sub("", folder)).name if isinstance(folder, str) else None
    return as_attributes({"project": project, "folder": folder, "branch": branch})


def as_outcome(values: Json) -> Outcome | None:
    """The outcome that `passed`, `reward` and `score` give, if any.

    A reward of 1 passes and one of 0 fails. A score has no known scale, and decides nothing.
    """
    reward, given = as_score(values.get("reward")), values.get("passed")
    answer = _PASSED_BY_ANSWER.get(str(given).lower(), as_flag(given))
    signs = (
        answer,
        as_passed(given),
        _PASSED_BY_SCORE.get(as_score(given)),
        _PASSED_BY_SCORE.get(reward),
    )
    passed = next((sign for sign in signs if sign is not None), None)
    score = as_score(values.get("score")) if reward is None else reward
    return None if passed is None and score is None else Outcome(passed, score)


def as_passed(label: Any) -> bool | None:
    return _PASSED_BY_LABEL.get(label.strip().lower()) if isinstance(label, str) else None


def as_score(value: Any) -> float | None:
    try:
        return float(value) if math.isfinite(float(value)) else None
    except (TypeError, ValueError, OverflowError):
        return None
