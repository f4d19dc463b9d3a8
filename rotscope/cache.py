"""Results kept from one command to the next. Only their owner can read them, and any may go."""

from __future__ import annotations

import hashlib
import os
import stat
import sys
import time
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

from platformdirs import user_cache_path, user_data_path

from rotscope import settings_file

_DAY = 86_400
# By the kind of entry. An analysis holds a conversation's text, so it is kept for the least.
_DAYS_KEPT = {"analysis": 2, "snapshot": 2, "spend": 30, "given": 30, "places": 30, "partial": 1}
_PACKAGES = ("rotscope", "rotscope_analyzers", "rotscope_collector", "genai_prices")


def private_folder() -> Path:
    """The cache's folder. Raises OSError if it cannot be made, or is another user's."""
    folder = user_cache_path("rotscope") / "results"
    folder.mkdir(0o700, parents=True, exist_ok=True)
    if sys.platform != "win32":
        status = folder.stat()
        if status.st_uid != os.getuid():
            raise PermissionError(f"{folder} belongs to another user")
        if stat.S_IMODE(status.st_mode) != 0o700:
            folder.chmod(0o700)
    return folder


def file_digest(path: str | Path) -> bytes | None:
    """A digest of a file's content, since its size and time can stay the same; None if no file."""
    with suppress(OSError, ValueError):
        if Path(path).is_file():
            with Path(path).open("rb") as file:
                return hashlib.file_digest(file, "sha256").digest()
    return None


def code_and_settings_digest(config: Path | None) -> bytes:
    """A digest of all that a result depends on besides its input."""
    file = config or settings_file.find()
    facts: list[object] = [sys.version, file and file_digest(file), file is None]
    for package in _PACKAGES:
        spec = find_spec(package)
        for place in (spec and spec.submodule_search_locations) or ():
            for folder, inner, names in os.walk(place):
                inner[:] = sorted(set(inner) - {"__pycache__"})
                found = (os.stat(f"{folder}/{name}") for name in sorted(names))  # noqa: PTH116
                facts += [(each.st_size, each.st_mtime_ns, each.st_ctime_ns) for each in found]
    stamp = hashlib.sha256(repr(facts).encode()).digest()
    store, dismissals = _store_files(config, file, stamp)
    return stamp + ((Path(store).exists() and file_digest(dismissals)) or b"")


def _store_files(config: Path | None, file: Path | None, stamp: bytes) -> list[str]:
    """The paths of the store and of its dismissals, cached since reading the settings is slow."""
    entry = CacheEntry(
        "places", (file and Path.cwd(), file, user_data_path("rotscope"), Path.home())
    )
    if (places := entry.load(stamp)) is None:
        from rotscope import settings
        from rotscope_collector.dismissal_files import copy_path

        store = settings.load(config).server.store_path()
        entry.save(stamp, places := b"\0".join(map(os.fsencode, (store, copy_path(store)))))
    return os.fsdecode(places).split("\0")


class CacheEntry:
    """One value, which is given back only whole and only under the stamp that it was saved with."""

    def __init__(self, kind: str, name: object) -> None:
        self._file_name = f"{hashlib.sha256(ascii(name).encode()).hexdigest()[:32]}.{kind}"

    def load(self, stamp: bytes) -> bytes | None:
        with suppress(OSError):
            content = (private_folder() / self._file_name).read_bytes()
            checksum, value = content[:32], content[32:]
            if checksum == _checksum(stamp, value):
                return value
        return None

    def save(self, stamp: bytes, value: bytes) -> None:
        """Store the value. A full or read-only disk is ignored, and only slows the next command."""
        from tempfile import NamedTemporaryFile

        with suppress(OSError):
            folder = private_folder()
            _prune(folder)
            with NamedTemporaryFile(dir=folder, suffix=".partial", delete=False) as file:
                file.writelines((_checksum(stamp, value), value))
            Path(file.name).replace(folder / self._file_name)

    def claim(self) -> bool:
        """True for the first process that asks, even of several at once. Raises OSError."""
        try:
            (private_folder() / self._file_name).touch(0o600, exist_ok=False)
        except FileExistsError:
            return False
        return True


def _checksum(stamp: bytes, value: bytes) -> bytes:
    checksum = hashlib.sha256(stamp)
    checksum.update(value)
    return checksum.digest()


def _prune(folder: Path) -> None:
    for path in folder.iterdir():
        with suppress(OSError, KeyError):
            if time.time() - path.stat().st_mtime > _DAYS_KEPT[path.suffix[1:]] * _DAY:
                path.unlink()
