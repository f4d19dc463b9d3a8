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
    """True if the host is spelt as loopback. A name that resolves to it may be an attacker's."""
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


def cross_origin_problem(host: str | None, origin: str | None, *, has_token: bool) -> str | None:
    """The reason to refuse a request that may come from a web page, by its headers; else None.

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
    """Log a refused token, once: exporters keep quiet about it, and retry with every batch."""
    logging.getLogger(__name__).warning(
        "refused a request over %s: its token is missing or wrong. Send the header "
        "'Authorization: Bearer <token>'. Further refusals are not logged.",
        protocol,
    )


def authorized(authorization: str | None, token: str | None) -> bool:
    """True if no token is set, or the header has it: as Bearer, or as Basic's password.

    Langfuse sends Basic.
    """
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
