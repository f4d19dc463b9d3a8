"""Streamlit behind the gate, served by uvicorn."""

from __future__ import annotations

import contextlib

import streamlit as st
import uvicorn
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import FileResponse
from starlette.routing import Route
from streamlit.web import bootstrap

from rotscope_dashboard import app, assets
from rotscope_dashboard.gate import AccessGate
from rotscope_dashboard.launch import Options

MAX_UPLOAD_MB = 1024
STREAMLIT_OPTIONS = {
    "browser.gatherUsageStats": False,
    "client.showErrorDetails": "type",  # an exception's message may hold text from a trace
    "client.showErrorLinks": "false",
    "client.toolbarMode": "viewer",
    "global.developmentMode": False,
    "logger.level": "error",
    "server.baseUrlPath": "",
    "server.enableAgentApi": False,
    "server.fileWatcherType": "none",
    "server.headless": True,
    "server.maxUploadSize": MAX_UPLOAD_MB,
    # The gate refuses every other origin. Streamlit's own check would let other ports of this
    # machine in, and asks an outside service for the machine's address when it meets a stranger.
    "server.enableCORS": False,
    "server.enableXsrfProtection": False,
    "theme.baseFontSize": 15,
    "theme.baseRadius": "6px",
    "theme.showWidgetBorder": True,
    # These match --accent, --page, --card, --ink and --line in assets/theme.css.
    "theme.light.primaryColor": "#2b5fd0",
    "theme.light.backgroundColor": "#f6f7f9",
    "theme.light.secondaryBackgroundColor": "#ffffff",
    "theme.light.textColor": "#1a2030",
    "theme.light.borderColor": "#e0e3ea",
    "theme.dark.primaryColor": "#7ea6ff",
    "theme.dark.backgroundColor": "#0f1218",
    "theme.dark.secondaryBackgroundColor": "#181c25",
    "theme.dark.textColor": "#e6e9f0",
    "theme.dark.borderColor": "#2b3140",
}


def serve(options: Options) -> None:
    address = {"server.address": options.host, "server.port": options.port}
    dashboard = st.App(
        app.main,
        routes=[Route(assets.plotly_url(), _plotly)],
        middleware=[Middleware(AccessGate, token=options.token, port=options.port)],
    )
    bootstrap.load_config_options(STREAMLIT_OPTIONS | address)
    with contextlib.suppress(KeyboardInterrupt):
        uvicorn.run(
            dashboard,
            host=options.host,
            port=options.port,
            log_level="error",
            access_log=False,
            timeout_graceful_shutdown=2,
        )


async def _plotly(_: Request) -> FileResponse:
    # Its address holds its version. Naming an encoding spares it half a second of gzip.
    headers = {"Cache-Control": "max-age=31536000, immutable", "Content-Encoding": "identity"}
    return FileResponse(assets.plotly_path(), headers=headers)
