"""Take a port, or say which flag changes it."""

from __future__ import annotations

import errno
import socket

from handspan_collector.errors import HandspanError


def listen(host: str, port: int, flag: str) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=1024)
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise HandspanError(f"port {port} is in use; choose another with {flag}") from None
        cause = str(error.strerror).partition(" (while")[0]
        raise HandspanError(f"cannot listen on --host {host} {flag} {port}: {cause}") from None
    # Connections inherit this. Without it, a reply's body waits 40 ms behind its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def probe(host: str, port: int, flag: str) -> int:
    """Check that a port is free for another server to take. Port 0 picks one."""
    with listen(host, port, flag) as listener:
        return int(listener.getsockname()[1])
