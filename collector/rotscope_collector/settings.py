"""The [server] table of the settings file."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Annotated
from urllib.parse import urlsplit

from platformdirs import user_data_path
from pydantic import AfterValidator, Field

from rotscope_analyzers.report import Severity
from rotscope_analyzers.settings import RegexText, Section
from rotscope_collector.errors import RotscopeError

TOKEN_VARIABLE = "ROTSCOPE_TOKEN"


def _web_address(url: str) -> str:
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
        raise ValueError("should be an http:// or https:// address")
    return url


Port = Annotated[int, Field(ge=1, le=65535)]
HeaderName = Annotated[str, Field(pattern=r"^[A-Za-z0-9_-]+$")]
HeaderValue = Annotated[str, Field(pattern=r"^[!-~]([ -~]*[!-~])?$")]
Url = Annotated[str, AfterValidator(_web_address)]


class RedactSettings(Section):
    """What is replaced before anything is stored."""

    secrets: bool = False  # API keys, tokens, passwords and private keys
    patterns: tuple[RegexText, ...] = ()


class AlertSettings(Section):
    """The webhook. It is off until `url` is set."""

    url: Url | None = Field(default=None, repr=False)
    severity: Severity = "warning"
    dashboard_url: Url | None = None  # where links point, if not at this machine
    group_seconds: float = Field(default=300, ge=0, le=43_200)  # between alerts of one problem


class ExportSettings(Section):
    """Findings as OTLP events. It is off until `url` is set."""

    url: Url | None = Field(default=None, repr=False)  # as OTEL_EXPORTER_OTLP_ENDPOINT has it
    headers: dict[HeaderName, HeaderValue] = Field(default_factory=dict, repr=False)
    severity: Severity = "warning"

    def logs_url(self) -> str:
        parts = urlsplit(self.url or "")
        path = parts.path.rstrip("/").removesuffix("/v1/logs")
        return parts._replace(path=f"{path}/v1/logs").geturl()


class ServerSettings(Section):
    db: Path | None = None
    host: str = Field(default="127.0.0.1", min_length=1)
    http_port: Port = 4318
    grpc_port: Port = 4317
    dashboard_port: Port = 8501
    token: str | None = Field(default=None, repr=False)
    retention_days: float | None = Field(default=None, gt=0, le=36_500)
    queue_mib: int = Field(default=128, ge=1)
    analysis_timeout: float = Field(default=60, gt=0, le=86_400)  # seconds
    redact: RedactSettings = RedactSettings()
    alerts: AlertSettings = AlertSettings()
    export: ExportSettings = ExportSettings()

    def store_path(self) -> Path:
        default = user_data_path("rotscope") / "store.duckdb"
        return (self.db or default).expanduser().resolve()

    def access_token(self) -> str | None:
        token = (os.environ.get(TOKEN_VARIABLE) or self.token or "").strip()
        if not all("!" <= character <= "~" for character in token):
            raise RotscopeError("the token must be printable ASCII, with no spaces")
        return token or None
