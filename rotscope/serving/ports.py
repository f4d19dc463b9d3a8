"""Claim ports, with a one-line message when one cannot be had."""

from __future__ import annotations

import errno
import socket

from rotscope_collector.access import address
from rotscope_collector.errors import RotscopeError


def listen(host: str, port: int, option: str) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=1024)
    except (OSError, TypeError) as error:
        if getattr(error, "errno", None) == errno.EADDRINUSE:
            message = f"port {port} is in use: stop what is using it, or pass {option}"
        else:
            message = f"cannot listen on {address(host, port)}: {error}"
        raise RotscopeError(message) from None
    # Connections inherit this. Without it a small answer can wait 40 ms for an acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def free_port(host: str, port: int) -> int:
    """This port if it is free, else any that is."""
    try:
        listener = listen(host, port, "")
    except RotscopeError:
        listener = listen(host, 0, "")
    with listener:
        return int(listener.getsockname()[1])
