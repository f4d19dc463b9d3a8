"""Load users' own checks. Only a flag, an argument or an installed package names one.

No settings file does: one may lie in a folder that was just cloned, and a check is code.
"""

from __future__ import annotations

import hashlib
import inspect
import os
import runpy
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path
from pkgutil import resolve_name

from rotscope_analyzers.user_checks import CallCheck
from rotscope_collector.errors import RotscopeError

ENTRY_POINTS = "rotscope.checks"

# A file, a module, "module:name" or the check itself. A name can be sent to another process.
CheckSource = str | CallCheck
CheckSources = Iterable[CheckSource | os.PathLike[str]] | None


def find_checks(given: CheckSources) -> tuple[CheckSource, ...]:
    """The installed sources and the given ones, each known to load."""
    one_or_more = [given] if isinstance(given, str | os.PathLike | CallCheck) else given or ()
    sources = tuple(dict.fromkeys([*_installed(), *map(_absolute, one_or_more)]))
    names = [each.id for each in load_checks(sources)]
    if duplicate := next((name for name in names if names.count(name) > 1), None):
        raise RotscopeError(f"two checks are named {duplicate}: a check's name is its id")
    return sources


def load_checks(sources: Iterable[CheckSource]) -> tuple[CallCheck, ...]:
    found = ([s] if isinstance(s, CallCheck) else _load(s, _modified_time(s)) for s in sources)
    return tuple(dict.fromkeys(each for checks in found for each in checks))


def checks_digest(sources: Iterable[CheckSource]) -> str:
    """A digest of the checks' ids and files, so that reports are made again when one changes."""
    digest = hashlib.sha256()
    for each in load_checks(sources):
        digest.update(each.id.encode())
        with suppress(OSError, TypeError):
            digest.update(Path(inspect.getfile(each.function)).read_bytes())
    return digest.hexdigest()


@cache
def _installed() -> list[str]:
    from importlib.metadata import entry_points

    return sorted(point.value for point in entry_points(group=ENTRY_POINTS))


def _absolute(source: CheckSource | os.PathLike[str]) -> CheckSource:
    if isinstance(source, CallCheck):
        return source
    if not isinstance(source, str | os.PathLike):
        raise RotscopeError(f"{source!r:.80} is no check: mark it with @rotscope.checks.check()")
    name = os.fspath(source)
    return str(Path(name).resolve()) if name.endswith(".py") else name


def _modified_time(source: str) -> float:
    """The file's time, or 0. It keys the cache, since a cluster's worker outlives many edits."""
    with suppress(OSError, ValueError):
        return Path(source).stat().st_mtime
    return 0


@cache
def _load(source: str, _version: float) -> list[CallCheck]:
    try:
        loaded = runpy.run_path(source) if source.endswith(".py") else resolve_name(source)
    except Exception as error:
        cause = f"{type(error).__name__}: {error}"
        raise RotscopeError(f"cannot load the checks in {source}: {cause}") from error
    members = loaded if isinstance(loaded, dict) else getattr(loaded, "__dict__", {})
    if checks := [each for each in (loaded, *members.values()) if isinstance(each, CallCheck)]:
        return checks
    raise RotscopeError(f"{source} holds no check: mark a function with @rotscope.checks.check()")
