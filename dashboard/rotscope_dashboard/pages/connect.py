"""Getting traces in. It is also what the Runs page shows while the store is empty."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from threading import Lock
from urllib.parse import urlsplit

import streamlit as st
from htpy import Element
from streamlit.runtime.uploaded_file_manager import UploadedFile

from rotscope_collector import access
from rotscope_collector.client import CollectorDown
from rotscope_collector.errors import RotscopeError
from rotscope_dashboard import session
from rotscope_dashboard.panels import connect, parts
from rotscope_dashboard.recipes import recipes

SETTLE_SECONDS = 15


@dataclass(slots=True)
class _Uploads:
    """A session's uploads. A redraw can cut the script short at any call to Streamlit, even one
    that sets its state, so they are changed in place."""

    generation: int = 0  # goes up after each upload, to give the uploader a new key
    outcomes: list[connect.Upload] = field(default_factory=list)
    page: str | None = None  # the path on which they were made
    _by_file_id: dict[str, connect.Upload] = field(default_factory=dict)
    _lock: Lock = field(default_factory=Lock)

    def store(self, files: Sequence[UploadedFile]) -> None:
        """Store each file once. A redraw can ask again, even while the first call goes on."""
        with self._lock:
            for file in files:
                if file.file_id not in self._by_file_id:
                    self._by_file_id[file.file_id] = _store(file)
            self.outcomes = [self._by_file_id[file.file_id] for file in files]


def page() -> None:
    session.redraw_on_change(seconds=3)
    show_content()


def show_content() -> None:
    client, has_token = session.client(), bool(session.options().token)
    stats, addresses = client.stats(), _addresses()
    all_recipes = recipes(addresses["HTTP"], has_token)
    chosen = next((r for r in all_recipes if r.name == st.query_params.get("via")), all_recipes[0])
    session.show("welcome", connect.welcome(stats))
    live, files = st.columns([3, 2])
    with live:
        lacks = connect.trace_warnings_card(client.warnings(), stats)
        session.show("recipes", connect.recipe_card(all_recipes, chosen, has_token), lacks)
    with files:
        with st.container(key="upload"):
            _show_uploader()
        session.show("endpoints", connect.endpoints_card(addresses))


def show_upload_results() -> None:
    """Show what became of each file that was uploaded on the first page, until it is closed.

    That page gives way to the list of runs once it has a run.
    """
    uploads = _uploads()
    if uploads.outcomes and uploads.page == "":
        close = parts.action("Close", "close", "")
        card = parts.card("Uploaded", _upload_results(uploads), aside=close)
        session.show("uploaded", card, on_action=lambda *_: uploads.outcomes.clear())


def _uploads() -> _Uploads:
    uploads: _Uploads = st.session_state.setdefault("uploads", _Uploads())
    return uploads


def _upload_results(uploads: _Uploads) -> Element:
    return connect.upload_results(
        uploads.outcomes, lambda key: session.client().runs(upload=key, limit=1)
    )


def _addresses() -> dict[str, str]:
    """The collector as the reader reaches it: on the host that serves them this page."""
    options = session.options()
    collector = urlsplit(options.collector_url)
    host = collector.hostname or options.host
    if not access.is_loopback(options.host):
        host = urlsplit(st.context.url or "").hostname or host
    ports = {"HTTP": collector.port, "gRPC": options.grpc_port}
    return {name: f"http://{access.address(host, port)}" for name, port in ports.items() if port}


def _show_uploader() -> None:
    uploads, path = _uploads(), st.session_state[session.PATH_KEY]
    # A new key empties the uploader, so that it holds no file in memory once that is stored.
    key = f"files-{uploads.generation}"

    def store() -> None:
        # It is also called with no files, as an uploader goes.
        if files := st.session_state.get(key):
            uploads.store(files)
            uploads.page = path
            uploads.generation += 1
            with suppress(RotscopeError):  # the page will say that the collector is down
                session.client().wait_for_analysis(SETTLE_SECONDS)

    session.show("upload-title", connect.upload_heading())
    st.file_uploader(
        "Trace files",
        accept_multiple_files=True,
        key=key,
        on_change=store,
        label_visibility="collapsed",
    )
    if uploads.outcomes:
        session.show("upload-results", _upload_results(uploads))


def _store(file: UploadedFile) -> connect.Upload:
    try:
        imported = session.client().import_bytes(file.getvalue(), file.name)
    except CollectorDown:
        return connect.Upload(file.name, "The collector is down. Upload it again when it is back.")
    except RotscopeError as error:
        return connect.Upload(file.name, str(error))
    return connect.Upload(file.name, imported)
