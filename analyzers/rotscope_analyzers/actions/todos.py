"""The to-do list that an agent keeps through its tools."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from rotscope_analyzers.actions.action import Action

_TITLE_KEYS = ("content", "step", "subject", "title", "description")
_UNFINISHED = ("pending", "in_progress")
_NUMBER = re.compile(r"#(\d+)")


class _Todo(NamedTuple):
    title: str
    status: str


def open_todos(actions: Iterable[Action], since: int) -> list[str]:
    """The unfinished items; none if the list was not touched since a turn, and so is abandoned."""
    latest = list(_list_versions(actions, since))[-1:]
    return [todo.title for todos in latest for todo in todos if todo.status in _UNFINISHED]


def done_todos(actions: Iterable[Action], since: int) -> list[str]:
    """The finished items of every list since a turn, the oldest first."""
    done = (todo for todos in _list_versions(actions, since) for todo in todos)
    return list(dict.fromkeys(todo.title for todo in done if todo.status == "completed"))


def _list_versions(actions: Iterable[Action], since: int) -> Iterator[list[_Todo]]:
    """The list after each change. Some tools take it whole; others add an item, or set a status."""
    todos: dict[object, _Todo] = {}
    for action in (action for action in actions if action.succeeded):
        arguments = action.arguments
        items = next((value for value in arguments.values() if _is_list_of_todos(value)), None)
        created = "subject" in arguments and action.result and _NUMBER.search(action.result.text)
        if items:
            todos = {n: _Todo(_title(item), item["status"]) for n, item in enumerate(items)}
        elif known := todos.get(number := str(arguments.get("taskId"))):
            todos[number] = _Todo(known.title, arguments.get("status", known.status))
        elif created and "task" in action.tool.lower():
            todos[created[1]] = _Todo(_title(arguments), "pending")
        else:
            continue
        if action.turn >= since:
            yield list(todos.values())


def _is_list_of_todos(value: object) -> bool:
    if not isinstance(value, list) or not value:
        return False
    return all(isinstance(item, dict) and "status" in item and _title(item) for item in value)


def _title(item: dict[str, Any]) -> str:
    return next((item[key] for key in _TITLE_KEYS if isinstance(item.get(key), str)), "")
