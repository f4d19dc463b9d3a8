"""Kinds of file, by their names, and the code in them."""

from __future__ import annotations

import re

_PROSE = re.compile(
    r"\.(?:md|mdx|rst|adoc|log)$|(?:^|/)(?:readme|changelog|license|notes)[^/]*$", re.I
)
_TEST = re.compile(
    r"(?:^|/)(?:tests?|specs?|__tests__)/|(?:^|/)test_[^/]*\.(?:py|rb|c|cc|cpp|sh)$|[._]test\.\w+$|\.spec\.\w+$|_spec\.rb$"
)
_SOURCE = re.compile(
    r"\.(?:py|[cm]?[jt]sx?|go|rs|java|kt|scala|rb|php|c|cc|cpp|h|hpp|cs|swift|exs?|vue|svelte|dart)$"
    r"|(?:CMakeLists\.txt|Makefile|\.gradle|\.kts)$"
)
_SETUP = re.compile(
    r"\.(?:sh|sql|json|toml|mod|gradle|ipynb)$|requirements[^/]*\.txt$|[A-Z]\w+file$"
)
_COMMENT = ("#", "//", "/*", "*", "--", "<!--", '"""')


def is_prose(path: str) -> bool:
    return bool(_PROSE.search(path))


def is_test(path: str) -> bool:
    return bool(_TEST.search(path))


def is_project_source(path: str) -> bool:
    """True for a program's source or build file, unless it is a scratch file in /tmp."""
    return bool(_SOURCE.search(path)) and not path.startswith("/tmp/")


def is_source_or_config(path: str) -> bool:
    """True for source anywhere, and for scripts, SQL, JSON, TOML and lists of dependencies."""
    return bool(_SOURCE.search(path) or _SETUP.search(path))


def code_lines(text: str) -> list[str]:
    """The lines of the text, without indentation, blank lines and comments."""
    lines = (line.strip() for line in text.splitlines())
    return [line for line in lines if line and not line.startswith(_COMMENT)]
