"""Who may talk to the collector and the dashboard."""

from __future__ import annotations

import base64
import hmac
import ipaddress
import logging
from functools import cache
from urllib.parse import urlsplit

from rotscope_collector.errors import RotscopeError


def is_loopback(host: str) -> bool:
    """By its spelling alone: a name that merely resolves to this machine may be an attacker's."""
    try:
        return host.lower() == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def require_token(host: str, token: str | None) -> None:
    if not token and not is_loopback(host):
        raise RotscopeError(
            f"other machines can reach {host}, so a token is required: "
            "set ROTSCOPE_TOKEN, or token under [server] in the settings"
        )


def refusal(host: str | None, origin: str | None, *, has_token: bool) -> str | None:
    """Why a request with these Host and Origin headers may be a web page's doing, if it may.

    Behind a token any host name will do, since a page on a rebound name does not have the token.
    """
    try:
        if not has_token and not is_loopback(urlsplit(f"//{host or ''}").hostname or ""):
            return "the Host header must be localhost or a loopback address, unless a token is set"
        if origin is not None and urlsplit(origin).netloc.lower() != (host or "?").lower():
            return "requests from other web pages are refused"
    except ValueError:
        return "the Host or Origin header is malformed"
    return None


@cache
def log_refused_token(protocol: str) -> None:
    """Once: exporters keep quiet about a refusal, and try again with every batch."""
    logging.getLogger(__name__).warning(
        "refused a request over %s: its token is missing or wrong. Send the header "
        "'Authorization: Bearer <token>'. Further refusals are not logged.",
        protocol,
    )


def authorized(authorization: str | None, token: str | None) -> bool:
    """The token comes as a bearer token, or as the password of Basic, which Langfuse sends."""
    if not token:
        return True
    scheme, _, value = (authorization or "").strip().partition(" ")
    given = value.strip().encode("utf-8", "replace")
    if scheme.lower() == "basic":
        try:
            given = base64.b64decode(given).partition(b":")[2]
        except ValueError:
            return False
    elif scheme.lower() != "bearer":
        return False
    return hmac.compare_digest(given, token.encode())


def local_url(host: str, port: int) -> str:
    """Where this machine reaches a server that listens on `host`."""
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://{address(host, port)}"


def address(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
