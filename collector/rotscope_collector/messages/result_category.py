"""Results that bring a skill, a memory or retrieved text into the window."""

from __future__ import annotations

import re
from functools import lru_cache

from msgspec.structs import replace

from rotscope_analyzers.actions.verbs import effect_on_storage
from rotscope_analyzers.language.terms import name_words
from rotscope_analyzers.model import Category, Part
from rotscope_collector.messages.values import as_dict, as_name, first, from_json

_MEMORY = frozenset({"memory", "memories", "recall"})
_RETRIEVAL = frozenset({"retrieve", "retriever", "retrieval", "rag", "vectorstore"})
_CORPUS = frozenset({"web", "url", "knowledge", "kb", "vector", "semantic", "documentation"})
_LOOKUP_VERBS = frozenset({"search", "fetch", "query", "lookup", "read"})
_ACTIVATION_VERBS = frozenset({"use", "activate", "invoke"})
# A program's memory, and a record that merely has an id, are no retrieval of text.
_NOT_TEXT_WORDS = frozenset({"usage", "stats", "info", "metrics", "limit", "status", "id", "order"})

_SKILL_OR_MEMORY_FILE = re.compile(
    r"(?:^|[/\\])(?:(?P<skill>[^/\\]{1,100})[/\\]SKILL\.md"
    r"|(?P<memory>(?:CLAUDE|AGENTS|GEMINI|MEMORY)(?:\.local)?\.md|memor(?:y|ies)/[^/\\]{1,100}\.md))$"
)
_SHELL_READ = re.compile(r"""(?:cat|head|sed -n \S+) +(?:-n? ?\d+ +)?["']?([^\s"';|&>]+)["']?""")
_SHORTEST_SKILL = 200  # characters; less is a receipt, and the skill comes in another message


def recategorized(result: Part, call: Part) -> Part:
    """The result under the category of what it delivers, and its name. It keeps the call's id."""
    if result.category != "tool_results" or result.is_error or result.injected:
        return result
    tool = (call.name or "").rpartition("__")[2]  # MCP puts the server's name before it
    category = _category_of_tool(tool)
    if category is None and ".md" not in call.text[:1000]:
        return result
    arguments = as_dict(from_json(call.text))
    command = as_name(first(arguments, "command", "cmd", "action")) or ""
    name = as_name(first(arguments, "skill", "skill_name", "name", "path", "file_path", "url"))
    if category == "memory" and command and not _reads(command):
        return result  # one tool for every operation, and this one writes
    if category is None:
        category, name = _file_read(tool, command, name)
    if category is None or (category == "skills" and len(result.text) < _SHORTEST_SKILL):
        return result
    return replace(result, category=category, name=name or call.name)


def _reads(name: str) -> bool:
    """True if a tool or an operation reads. A shell's command line is neither."""
    return " " not in name and effect_on_storage(name) == "read"


@lru_cache(maxsize=1024)
def _category_of_tool(tool: str) -> Category | None:
    words = set(name_words(tool).split())
    if words & _NOT_TEXT_WORDS:
        return None
    if "skill" in words and (len(words) == 1 or _reads(tool) or words & _ACTIVATION_VERBS):
        return "skills"
    if words & _MEMORY and (len(words) == 1 or _reads(tool)):
        return "memory"
    if words & _CORPUS and words & (_LOOKUP_VERBS | _RETRIEVAL):
        return "retrieved"
    # "retrieve_customer" fetches a record.
    rest = words - _RETRIEVAL - _LOOKUP_VERBS - {"tool", "docs", "documents", "context", "passages"}
    return "retrieved" if words & _RETRIEVAL and not rest else None


def _file_read(tool: str, command: str, path: str | None) -> tuple[Category | None, str | None]:
    """The category and the name, if the call reads a skill's file or a memory file."""
    if shell := _SHELL_READ.fullmatch(command):
        path = shell[1]
    elif not (_reads(tool) or _reads(command)):
        return None, None
    if not (file := _SKILL_OR_MEMORY_FILE.search(path or "")):
        return None, None
    return ("skills", file["skill"]) if file["skill"] else ("memory", path)
