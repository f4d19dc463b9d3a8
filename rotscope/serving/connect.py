"""Reach a store: through its collector if one is running, else by opening the file."""

from __future__ import annotations

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

from rotscope.serving.store_files import beside, owner_only
from rotscope.settings import Settings
from rotscope_collector.check_loading import find_checks
from rotscope_collector.client import Client
from rotscope_collector.errors import RotscopeError
from rotscope_collector.responses import NotFound
from rotscope_collector.server.redaction import make_redactor, rule_digests
from rotscope_collector.server.service import Service
from rotscope_collector.settings import RedactSettings
from rotscope_collector.store.database import NeedsWriting, StoreInUse
from rotscope_collector.store.feed import Feed
from rotscope_collector.store.results import Stale
from rotscope_collector.store.store import Store
from rotscope_collector.worker.crash_marker import CrashMarker
from rotscope_collector.worker.engine import Engine
from rotscope_collector.worker.fingerprint import fingerprint
from rotscope_collector.worker.start_options import StartOptions


@contextmanager
def open_store(
    settings: Settings,
    db: Path | None = None,
    url: str | None = None,
    *,
    create: bool = False,
    imports: bool = True,
    read_only: bool = False,
    reports: bool = True,
) -> Iterator[Client | Service]:
    """A client of the store's collector if one runs, else a service on the file.

    Both have the methods that commands use, and raise the same errors. `create` makes a missing
    store, and unless `imports` is off, redacts as its collector does. With `read_only` no file
    changes, and `reports` says whether runs will be asked for, or only what was received.
    """
    path = settings.server.model_copy(update={"db": db or settings.server.db}).store_path()
    with ExitStack() as stack:
        if url is None:
            if not create and not path.exists():
                raise NotFound(f"there is no store at {path}")
            stack.enter_context(owner_only())
            try:
                store = _open(path, settings, stack, read_only, reports)
            except StoreInUse:
                with suppress(OSError):
                    url = beside(path, "url").read_text()
                if not url:
                    raise
            else:
                redact = (
                    _with_collectors_rules(store, settings.server.redact)
                    if create and imports
                    else settings.server.redact
                )
                yield _local_service(store, settings, redact)
                return
        yield stack.enter_context(Client(url, settings.server.access_token()))


def _open(
    path: Path, settings: Settings, stack: ExitStack, read_only: bool, reports: bool
) -> Store:
    made_by = fingerprint(settings.analysis, settings.server.analysis_timeout, find_checks(None))
    if not read_only:
        store = stack.enter_context(closing(Store(path, made_by)))
        # Left by a collector that was killed; another store's may have its port now.
        beside(path, "url").unlink(missing_ok=True)
        return store
    with suppress(NeedsWriting):
        store = stack.enter_context(closing(Store(path, made_by, read_only=True)))
        if reports:
            store.require_reports()
        return store
    # What it lacks is made in a copy, which is thrown away.
    try:
        copy = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="rotscope-")), "store")
        shutil.copyfile(path, copy)
        with suppress(FileNotFoundError):
            shutil.copyfile(beside(path, "wal"), beside(copy, "wal"))
    except OSError as error:
        raise RotscopeError(
            f"the store's reports must be made first, and a copy to make them in failed"
            f" ({error.strerror}): set TMPDIR, or start `rotscope serve`"
        ) from None
    store = stack.enter_context(closing(Store(copy, made_by)))
    if reports:
        _local_service(store, settings, None).wait_for_analysis()
    return store


def _with_collectors_rules(store: Store, own: RedactSettings) -> RedactSettings:
    """Our rules, with those that the store's collector last had. Raises if one is unknown here."""
    used = set((store.database.meta("redaction") or "").split())
    redact = own.model_copy(update={"secrets": own.secrets or "secrets" in used})
    if not used <= set(rule_digests(redact)):
        raise RotscopeError(
            "this store's collector redacts patterns that these settings lack, so nothing was"
            " imported: pass its settings file with --config, or start it first"
        )
    return redact


def _local_service(store: Store, settings: Settings, redact: RedactSettings | None) -> Service:
    options = StartOptions(settings.analysis, checks=find_checks(None))

    def catch_up() -> bool:
        """Analyse what is new. Reports made under other settings are left for the collector."""
        if not store.database.read_only:
            while not store.wait_for_analysis(0):
                with suppress(Stale):
                    Engine(Feed(store), options, CrashMarker()).catch_up(renew=False)
            store.reclaim_space()
        return True

    redactor = make_redactor(redact) if redact else None
    return Service(store, settings.analysis.tools, redactor, catch_up)
